#include "components/base/regression.hpp"

#include <numeric>

namespace latdim::components {

Moments& Moments::operator+=(const Moments& other) {
  count += other.count;
  xx += other.xx;
  ex += other.ex;
  ee += other.ee;
  return *this;
}

RegressionGradient& RegressionGradient::operator+=(const RegressionGradient& other) {
  weights += other.weights;
  noise += other.noise;
  return *this;
}

RegressionConstraints make_free_constraints(Index regressors, Matrix floor) {
  RegressionConstraints constraints;
  constraints.free_columns.resize(regressors);
  std::iota(constraints.free_columns.begin(), constraints.free_columns.end(), 0);
  constraints.floor = std::move(floor);
  return constraints;
}

Moments convert_to_moments(const RegressionGradient& gradient, const Covariance& noise, Matrix xx,
                           double count) {
  return {count, std::move(xx), noise.multiply_by(gradient.weights),
          count * noise.values + noise.compute_sandwich(gradient.noise)};
}

RegressionGradient convert_to_gradient(const Moments& moments, const FactoredCovariance& noise) {
  const Covariance& precision = noise.get_precision();
  return {precision.multiply_by(moments.ex),
          precision.compute_sandwich(moments.ee) - moments.count * precision.values};
}

Moments compute_prior_moments(const Regression& regression, const Prior& prior) {
  const Index rows = regression.weights.rows();
  const Index columns = regression.weights.cols();
  Moments moments{0, Matrix::Zero(columns, columns), Matrix::Zero(rows, columns),
                  Matrix::Zero(rows, regression.noise.values.cols())};
  if (prior.precision.size() > 0) {
    const Matrix deviation = prior.mean - regression.weights;
    moments.count += prior.weighted_columns;
    moments.xx = prior.precision;
    moments.ex = multiply_matrices(deviation, prior.precision);
    moments.ee = regression.noise.compute_outer_product(moments.ex, deviation);
  }
  if (prior.scale.size() > 0) {
    moments.count += prior.dof + static_cast<double>(rows) + 1;
    moments.ee += prior.scale;
  }
  return moments;
}

double compute_expected_log_density(const Moments& moments, const FactoredCovariance& noise) {
  return -0.5 * (moments.count * noise.get_log_det() +
                 noise.get_precision().values.cwiseProduct(moments.ee).sum());
}

double compute_log_prior(const Regression& regression, const Prior& prior) {
  if (prior.empty()) return 0;
  return compute_expected_log_density(compute_prior_moments(regression, prior),
                                      FactoredCovariance(regression.noise));
}

RegressionGradient compute_prior_gradient(const Regression& regression, const Prior& prior) {
  return convert_to_gradient(compute_prior_moments(regression, prior),
                             FactoredCovariance(regression.noise));
}

Moments shift_moments(const Moments& moments, const Covariance& noise, const Matrix& change) {
  Moments result = moments;
  result.ex -= multiply_matrices(change, moments.xx);
  result.ee -= noise.compute_outer_product(change, moments.ex + result.ex);
  return result;
}

void add_state_uncertainty(Moments& moments, const Matrix& weights, const Covariance& noise,
                           const Matrix& covariance, const Matrix* missing_with_state,
                           const Matrix* missing_covariance) {
  const Index d = covariance.rows();
  const auto C = weights.leftCols(d);
  Matrix with_state = -multiply_matrices(C, covariance);
  Matrix paired = with_state;
  if (missing_covariance != nullptr) {
    with_state += *missing_with_state;
    paired += 2 * *missing_with_state;
    moments.ee += *missing_covariance;
  }
  moments.xx.topLeftCorner(d, d) += covariance;
  moments.ex.leftCols(d) += with_state;
  moments.ee -= noise.compute_outer_product(paired, C);
}

Matrix compute_weight_update(const Moments& moments, const RegressionConstraints& constraints) {
  const auto& free = constraints.free_columns;
  Matrix change = Matrix::Zero(moments.ex.rows(), moments.ex.cols());
  change(Eigen::all, free) =
      multiply_matrices(moments.ex(Eigen::all, free), invert_moments(moments.xx(free, free)));
  return change;
}

Covariance apply_noise_floor(Covariance noise, const Matrix& floor) {
  if (floor.size() == 0) return noise;
  noise.values =
      noise.is_full() ? apply_covariance_floor(noise.values, floor) : noise.values.cwiseMax(floor);
  return noise;
}

Covariance estimate_noise(const Moments& moved_moments, const Covariance& current,
                          const RegressionConstraints& constraints) {
  if (constraints.noise_fixed || moved_moments.count <= 0) return current;
  Covariance noise{current.form, moved_moments.ee / moved_moments.count};
  if (noise.form == CovarianceForm::kIsotropic) noise = noise.convert_to(noise.form);
  return apply_noise_floor(std::move(noise), constraints.floor);
}

void run_m_step(Regression& regression, Moments moments, const RegressionConstraints& constraints) {
  if (!constraints.prior.empty()) moments += compute_prior_moments(regression, constraints.prior);
  const Matrix change = compute_weight_update(moments, constraints);
  regression.weights += change;
  regression.noise = estimate_noise(shift_moments(moments, regression.noise, change),
                                    regression.noise, constraints);
}

Matrix discount_uncertainty(Matrix moments, const Matrix& uncertainty) {
  constexpr double kUncertaintyWeight = 0.2;
  moments.topLeftCorner(uncertainty.rows(), uncertainty.cols()) -=
      (1 - kUncertaintyWeight) * uncertainty;
  return moments;
}

}  // namespace latdim::components
