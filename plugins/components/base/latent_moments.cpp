#include "components/base/latent_moments.hpp"

#include "components/base/parameter_json.hpp"

namespace latdim::components {

LatentMoments::LatentMoments(Index steps, Index dim)
    : dim(dim), moments(make_padded_matrix(steps, get_moment_width(dim))) {
  moments.col(get_moment_width(dim) - 1).setOnes();
}

LatentMoments LatentMoments::extract_leading(Index count) const {
  LatentMoments leading(moments.rows(), count);
  leading.moments.leftCols(count_pairs(count)) = moments.leftCols(count_pairs(count));
  leading.moments.middleCols(count_pairs(count), count) = get_means().leftCols(count);
  if (lagged.rows() == 0) return leading;
  leading.allocate_lagged();
  for (Index i = 0; i < count; ++i)
    leading.lagged.middleCols(i * count, count) = lagged.middleCols(i * dim, count);
  return leading;
}

LatentMoments LatentMoments::extract_means() const {
  LatentMoments point_mass(moments.rows(), dim);
  point_mass.moments.middleCols(count_pairs(dim), dim) = get_means();
  return point_mass;
}

void LatentMoments::mix_moments(const LatentMoments& other, double share,
                                const TrialOffsets& trials) {
  const RowMatrix difference = std::sqrt(share * (1 - share)) * (other.get_means() - get_means());
  moments += share * (other.moments - moments);
  lagged += share * (other.lagged - lagged);
  for (Index t = 0; t < moments.rows(); ++t) {
    const bool has_successor = !std::ranges::binary_search(trials, t + 1);
    for (Index i = 0; i < dim; ++i) {
      moments.row(t).segment(count_pairs(i), i + 1) +=
          difference(t, i) * difference.row(t).head(i + 1);
      if (has_successor)
        lagged.row(t).segment(i * dim, dim) += difference(t + 1, i) * difference.row(t);
    }
  }
}

Matrix sum_regressor_moments(const LatentMoments& path, const RowMatrix& inputs) {
  const Index d = path.dim;
  Matrix means(d + 1 + inputs.cols(), path.moments.rows());
  means.topRows(d + 1) = path.moments.middleCols(count_pairs(d), d + 1).transpose();
  means.bottomRows(inputs.cols()) = inputs.transpose();
  Matrix moments = compute_gram_matrix(means);
  moments.topLeftCorner(d, d) += unpack_symmetric(Vector(path.moments.colwise().sum()).data(), d);
  return moments;
}

void add_latent_arrays(Answer& answer, const LatentMoments& path) {
  const Index steps = path.moments.rows();
  answer.arrays.push_back(make_step_array("smoothed_means", "dim", path.get_means()));
  if (path.lagged.rows() == 0) return;
  RowMatrix covariances(steps, path.dim * path.dim);
  for (Index t = 0; t < steps; ++t) covariances.row(t) = path.get_covariance(t).reshaped();
  const std::vector<std::size_t> shape = make_shape(steps, path.dim, path.dim);
  answer.arrays.push_back(
      make_array("smoothed_covariances", shape, {"step", "dim", "dim"}, "table", covariances));
  answer.arrays.push_back(
      make_array("lag_one_covariances", shape, {"step", "dim", "dim"}, "table", path.lagged));
  answer.arrays.back().about["between_steps"] = true;
}

}  // namespace latdim::components
