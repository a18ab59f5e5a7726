#include "gpfa/initializer.hpp"

#include <cmath>

namespace latdim::gpfa {
namespace {

// As fractions of a channel's variance and of the mean noise variance.
constexpr double kMinInitialNoise = 1e-3;
constexpr double kMinInitialSignal = 0.05;
// A time scale is read from the first lag whose autocorrelation is below this.
constexpr double kDecayedCorrelation = 0.7;
constexpr int kPowerIterationCount = 12;
constexpr double kTimeScalePerBinWidth = 0.6;

/// Sums each `width` rows of a trial and divides by the root of their number, which leaves white
/// noise with the same variance. Updates `trials`.
RowMatrix bin_rows(const RowMatrix& rows, TrialOffsets& trials, Index width) {
  TrialOffsets binned_trials{0};
  for (std::size_t trial = 1; trial < trials.size(); ++trial)
    binned_trials.push_back(binned_trials.back() +
                            (trials[trial] - trials[trial - 1] + width - 1) / width);
  RowMatrix binned = RowMatrix::Zero(binned_trials.back(), rows.cols());
  Index bin = 0;
  for (std::size_t trial = 1; trial < trials.size(); ++trial) {
    for (Index first = trials[trial - 1]; first < trials[trial]; first += width, ++bin) {
      const Index count = std::min(width, trials[trial] - first);
      for (Index t = first; t < first + count; ++t)
        binned.row(bin) += rows.row(t) / std::sqrt(static_cast<double>(count));
    }
  }
  trials = std::move(binned_trials);
  return binned;
}

/// The symmetric covariances of `scores`, which has a column for each step, at the lags 1, 2, 4 ...
/// They end at half a trial, or when every variance has decayed.
std::vector<Matrix> compute_lagged_covariances(const Matrix& scores, const TrialOffsets& trials) {
  std::vector<Matrix> covariances;
  for (Index lag = 1;; lag *= 2) {
    Matrix later = Matrix::Zero(scores.rows(), scores.cols());
    Index pair_count = 0;
    for (std::size_t trial = 1; trial < trials.size(); ++trial) {
      const Index count = trials[trial] - trials[trial - 1] - lag;
      if (count <= 0) continue;
      later.middleCols(trials[trial - 1], count) =
          scores.middleCols(trials[trial - 1] + lag, count);
      pair_count += count;
    }
    if (lag > 1 && 2 * pair_count < scores.cols()) return covariances;
    covariances.emplace_back(symmetrise_matrix(multiply_transposed_right(scores, later)) /
                             static_cast<double>(std::max<Index>(pair_count, 1)));
    if (compute_symmetric_eigenvalues(covariances.back())(0) < kDecayedCorrelation / 2)
      return covariances;
  }
}

double estimate_time_scale(const std::vector<Matrix>& covariances, const Vector& direction) {
  double time_scale = 1;
  double lag = 1;
  for (const Matrix& covariance : covariances) {
    const double correlation = direction.dot(Vector(multiply_matrices(covariance, direction)));
    time_scale = lag / std::sqrt(-2 * std::log(std::clamp(correlation, 0.2, 0.9)));
    if (correlation < kDecayedCorrelation) break;
    lag *= 2;
  }
  return time_scale;
}

}  // namespace

Initializer::Initializer(const ObservationData& data) : data_(data) {
  const Index p = data.channel_count;
  Matrix regressors = Matrix::Ones(1 + data.inputs.cols(), data.get_step_count());
  regressors.bottomRows(data.inputs.cols()) = data.inputs.transpose();
  Matrix values = data.values.leftCols(p).transpose();
  const Matrix mask =
      data.has_gaps() ? Matrix(data.mask.leftCols(p).transpose()) : Matrix::Ones(p, values.cols());
  const Vector counts = mask.rowwise().sum().cwiseMax(1);
  const Vector means = values.rowwise().sum().cwiseQuotient(counts);
  values = (values.colwise() - means).cwiseProduct(mask);
  offsets = multiply_matrices(multiply_transposed_right(values, regressors),
                              invert_moments(compute_gram_matrix(regressors)));
  values -= multiply_matrices(offsets, regressors).cwiseProduct(mask);
  offsets.col(0) += means;
  scales = values.rowwise().squaredNorm().cwiseQuotient(counts).cwiseMax(1e-12).cwiseSqrt();
  Vector factors = scales.cwiseInverse();
  for (const Index c : data.sparse_channels) factors(c) = 0;
  standardized_ = (factors.asDiagonal() * values).transpose();
}

InitialEstimate Initializer::create_start(Index dim, std::size_t index, std::uint64_t seed) const {
  const Index p = data_.channel_count;
  if (dim == 0) return {{}, Matrix(p, 0), Vector::Ones(p)};
  const std::size_t width_index = index % kBinWidths.size();
  const Matrix& all_directions = directions_[width_index].get_or_create([&] {
    TrialOffsets trials = data_.trials;
    const RowMatrix binned = bin_rows(standardized_, trials, kBinWidths[width_index]);
    return decompose_symmetric(compute_gram_matrix(binned.transpose())).vectors;
  });
  const Matrix directions = all_directions.leftCols(dim);
  const Matrix scores = multiply_transposed_left(directions, standardized_.transpose());
  const auto steps = static_cast<double>(scores.cols());
  const Eigendecomposition principal = decompose_symmetric(compute_gram_matrix(scores) / steps);
  const double unexplained = standardized_.squaredNorm() / steps - principal.values.sum();
  const double noise =
      std::max(dim < p ? unexplained / static_cast<double>(p - dim) : principal.values(dim - 1) / 2,
               kMinInitialNoise);
  const Vector deviations =
      (principal.values.array() - noise).max(kMinInitialSignal * noise).sqrt();

  // Independent latents have diagonal covariances at every lag.
  const Matrix whitening = principal.vectors * deviations.cwiseInverse().asDiagonal();
  const std::vector<Matrix> covariances =
      compute_lagged_covariances(multiply_transposed_left(whitening, scores), data_.trials);
  Matrix sum = Matrix::Zero(dim, dim);
  for (const Matrix& covariance : covariances) sum += covariance;
  if (index >= kBinWidths.size())
    sum = symmetrise_matrix(RandomStream(seed, index).draw_normal(dim, dim));
  const Matrix rotation = decompose_symmetric(sum).vectors;

  InitialEstimate estimate{Vector(dim), {}, {}};
  for (Index i = 0; i < dim; ++i)
    estimate.time_scales(i) = estimate_time_scale(covariances, rotation.col(i));
  estimate.loadings = multiply_matrices(
      directions, multiply_matrices(principal.vectors * deviations.asDiagonal(), rotation));
  estimate.noise_variances = (1 - estimate.loadings.rowwise().squaredNorm().array()).max(noise / 4);
  return estimate;
}

ResidualLatent find_residual_latent(RowMatrix residuals, TrialOffsets trials) {
  const Index p = residuals.cols();
  const auto step_count = static_cast<double>(residuals.rows());
  ResidualLatent best;
  double best_gain = -1;
  for (;; residuals = bin_rows(residuals, trials, 2)) {
    const auto bin_count = static_cast<double>(residuals.rows());
    // The row of largest norm is a start that does not depend on the order of the channels.
    Index row = 0;
    residuals.rowwise().squaredNorm().maxCoeff(&row);
    Vector direction = residuals.row(row).normalized();
    double variance = 0;
    for (int iteration = 0; iteration < kPowerIterationCount; ++iteration) {
      const Vector scores = multiply_transposed_left(residuals.transpose(), direction);
      direction = multiply_matrices(residuals.transpose(), scores);
      variance = direction.norm() / bin_count;
      direction.normalize();
    }
    const double excess = std::max(variance - 1, std::sqrt(static_cast<double>(p) / bin_count) / 4);
    const double gain = bin_count * (excess - std::log1p(excess));
    if (gain > best_gain) {
      const double width = step_count / bin_count;
      best_gain = gain;
      best = {kTimeScalePerBinWidth * width, direction * std::sqrt(excess / width)};
    }
    if (residuals.rows() < std::ssize(trials)) return best;
  }
}

}  // namespace latdim::gpfa
