#include "components/base/regression.hpp"

namespace latdim::components {
namespace {

constexpr double kMinVarianceFraction = 0.1;
constexpr double kFloorMargin = 1e-3;

void append_entries(const Matrix& block, std::vector<double>& values) {
  values.insert(values.end(), block.data(), block.data() + block.size());
}

Index count_free_columns(const RegressionConstraints& constraints) {
  return std::ssize(constraints.free_columns);
}

Index count_root_rows(const Covariance& noise) {
  return noise.form == CovarianceForm::kIsotropic ? 1 : noise.size();
}

// The gradient vanishes at a root of 0, so noise at its floor starts slightly above it.
Matrix compute_excess_root(const Covariance& noise, const Matrix& floor) {
  if (floor.size() == 0) return compute_matrix_root(noise.values);
  if (!noise.is_full()) {
    return (noise.values - floor)
        .cwiseMax(kFloorMargin * floor)
        .cwiseSqrt()
        .topRows(count_root_rows(noise));
  }
  if (auto lower = compute_cholesky(noise.values - floor)) return *lower;
  if (auto lower = compute_cholesky(noise.values - (1 - kFloorMargin) * floor)) return *lower;
  if (auto lower = compute_cholesky(noise.values)) return *lower;
  return compute_matrix_root(noise.values);
}

}  // namespace

void RegressionCoordinates::append_coordinates(const Regression& regression,
                                               const RegressionConstraints& constraints,
                                               std::vector<double>& values) const {
  append_entries(regression.weights(Eigen::all, constraints.free_columns), values);
  if (!constraints.noise_fixed)
    append_entries(compute_excess_root(regression.noise, constraints.floor), values);
}

void RegressionCoordinates::read_coordinates(std::span<const double>& values,
                                             const RegressionConstraints& constraints,
                                             Regression& regression) {
  Covariance& noise = regression.noise;
  const Index rows = regression.weights.rows();
  regression.weights(Eigen::all, constraints.free_columns) =
      take_coordinates(values, rows, count_free_columns(constraints));
  if (constraints.noise_fixed) return;
  root_ = {noise.form, take_coordinates(values, count_root_rows(noise), noise.values.cols())};
  if (noise.form == CovarianceForm::kIsotropic)
    root_.values = Matrix::Constant(rows, 1, root_.values(0));
  noise.values = noise.is_full() ? compute_gram_matrix(root_.values) : root_.values.cwiseAbs2();
  if (constraints.floor.size() > 0) noise.values += constraints.floor;
}

void RegressionCoordinates::write_gradient(const RegressionGradient& gradient,
                                           const RegressionConstraints& constraints,
                                           std::span<double>& values) const {
  take_coordinates(values, gradient.weights.rows(), count_free_columns(constraints)) =
      gradient.weights(Eigen::all, constraints.free_columns);
  if (constraints.noise_fixed) return;
  const Matrix root_gradient = Covariance{root_.form, gradient.noise}.multiply_by(root_.values);
  auto target = take_coordinates(values, count_root_rows(root_), root_gradient.cols());
  if (root_.form == CovarianceForm::kIsotropic) {
    target(0) = root_gradient.sum();
  } else {
    target = root_gradient;
  }
}

void RegressionCoordinates::apply_preconditioner(const Curvature& curvature,
                                                 const RegressionConstraints& constraints,
                                                 std::span<double>& values) const {
  const Matrix& extra = curvature.extra;
  const auto apply_covariance = [&](const MatrixIn& x) -> Matrix {
    if (extra.size() == 0) return curvature.noise.multiply_by(x);
    return curvature.noise.multiply_by(x) +
           multiply_matrices(extra, multiply_transposed_left(extra, x));
  };
  const Index rows = curvature.noise.size();
  const auto& free = constraints.free_columns;
  auto weights = take_coordinates(values, rows, count_free_columns(constraints));
  weights = multiply_matrices(apply_covariance(weights), invert_moments(curvature.xx(free, free)));
  if (constraints.noise_fixed) return;

  auto root = take_coordinates(values, count_root_rows(root_), root_.values.cols());
  const double scale = 1 / (2 * std::max(curvature.count, 1.0));
  if (root_.is_full()) {
    root = scale * apply_covariance(root);
    if (extra.size() > 0) return;
    // A column of the root that is small relative to the total noise has little curvature.
    const Matrix fractions =
        apply_transposed_congruence(root_.values, invert_moments(curvature.noise.values));
    root = multiply_matrices(
        root, invert_moments(fractions + kMinVarianceFraction * make_identity(rows)));
    return;
  }
  // A channel's noise is measured against what the other channels and the past cannot predict.
  Vector unpredicted = curvature.noise.get_variances();
  if (extra.size() > 0) {
    const Vector noise_variances = unpredicted;
    const Matrix whitened = noise_variances.cwiseSqrt().cwiseInverse().asDiagonal() * extra;
    const Matrix posterior_covariance =
        invert_moments(make_identity(extra.cols()) + multiply_transposed_left(whitened, whitened));
    const Vector leverage =
        multiply_matrices(whitened, posterior_covariance).cwiseProduct(whitened).rowwise().sum();
    unpredicted = (noise_variances.array() / (1 - leverage.array()).max(1e-12))
                      .min((noise_variances + extra.rowwise().squaredNorm()).array());
  }
  if (root_.form == CovarianceForm::kIsotropic) {
    root *= scale * unpredicted.mean() / static_cast<double>(rows);
  } else {
    root = scale * root.cwiseProduct(unpredicted);
  }
}

}  // namespace latdim::components
