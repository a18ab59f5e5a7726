#include "components/latent/linear/diffuse_start.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::components {
namespace {

constexpr double kNegligiblePower = 1e-10;
// Under feedback, an unstable plant stays near its operating point. Its sum ends once the fastest
// mode has grown by this factor, but not before kMinDiffuseTerms terms.
constexpr double kMaxDiffuseGrowth = 30;
constexpr double kMinDiffuseTerms = 8;

/// The sum has 2 to this power terms.
std::size_t count_doublings(const MatrixIn& A, Index horizon) {
  const auto terms = std::max(static_cast<double>(horizon), kMinDiffuseTerms);
  const double doublings = std::ceil(std::log2(terms));
  const double growth_rate = std::log(compute_spectral_radius(A));
  if (!(growth_rate > 0)) return static_cast<std::size_t>(doublings);
  const double limit = std::max(std::log(kMaxDiffuseGrowth) / growth_rate, kMinDiffuseTerms);
  return static_cast<std::size_t>(std::min(doublings, std::floor(std::log2(limit))));
}

Vector compute_velocity(const Dynamics& dynamics) {
  const Matrix& x0 = dynamics.first.weights;
  return multiply_matrices(dynamics.get_A(), x0) + dynamics.get_b() - x0;
}

}  // namespace

DiffuseCovariance::DiffuseCovariance(const Dynamics& dynamics)
    : dynamics_(dynamics),
      sources_(dynamics.transition.weights.rightCols(1 + dynamics.get_input_count())),
      powers_{dynamics.get_A()} {
  sources_.col(0) = compute_velocity(dynamics);
  const auto is_negligible = [&] { return compute_max_abs(powers_.back()) < kNegligiblePower; };
  const auto horizon = static_cast<std::size_t>(dynamics.diffuse.horizon);
  while (std::size_t{1} << (powers_.size() - 1) < std::max<std::size_t>(horizon, 8) &&
         !is_negligible())
    powers_.push_back(multiply_matrices(powers_.back(), powers_.back()));
  // The eigenvalues are needed only where the last power does not prove stability.
  const bool is_stable = powers_.back().norm() < 1;
  powers_.pop_back();
  if (!is_stable) {
    powers_.resize(
        std::min(powers_.size(), count_doublings(dynamics.get_A(), dynamics.diffuse.horizon)));
  }
  sums_.reserve(powers_.size() + 1);
  sums_.emplace_back(dynamics.get_Q() + dynamics.diffuse.weight * compute_gram_matrix(sources_));
  for (const Matrix& power : powers_)
    sums_.emplace_back(sums_.back() + apply_congruence(power, sums_.back()));
}

DiffuseCovariance::Gradient DiffuseCovariance::propagate_gradient(const Matrix& gradient) const {
  const Index d = dynamics_.get_dim();
  Matrix on_sum = gradient;
  Matrix on_power = Matrix::Zero(d, d);
  for (std::size_t k = powers_.size(); k-- > 0;) {
    const Matrix carried = multiply_matrices(on_sum, powers_[k]);
    on_power = multiply_matrices(carried, sums_[k]) +
               multiply_transposed_right(on_power, powers_[k]) +
               multiply_transposed_left(powers_[k], on_power);
    on_sum += symmetrise_matrix(multiply_transposed_left(powers_[k], carried));
  }
  const Matrix on_sources = dynamics_.diffuse.weight * multiply_matrices(on_sum, sources_);
  Matrix on_weights(d, d + on_sources.cols());
  on_weights.leftCols(d) =
      on_power + multiply_transposed_right(on_sources.col(0), dynamics_.first.weights);
  on_weights.rightCols(on_sources.cols()) = on_sources;
  return {{on_weights, on_sum},
          multiply_transposed_left(dynamics_.get_A(), on_sources.col(0)) - on_sources.col(0)};
}

Matrix DiffuseCovariance::estimate_mean_covariance(const Matrix& uncertainty) const {
  const Matrix precision = invert_moments(get_value() + uncertainty);
  Matrix on_velocity = precision;
  for (const Matrix& power : powers_)
    on_velocity += apply_transposed_congruence(power, on_velocity);
  const Matrix to_velocity = dynamics_.get_A() - make_identity(dynamics_.get_dim());
  return invert_moments(precision + dynamics_.diffuse.weight *
                                        apply_transposed_congruence(to_velocity, on_velocity));
}

void initialize_diffuse_start(Dynamics& dynamics, const DiffuseScale& scale) {
  dynamics.diffuse = scale;
  const Matrix identity = make_identity(dynamics.get_dim());
  const Vector estimate = dynamics.first.weights;
  const Matrix scatter = dynamics.first.noise.values;
  const Vector velocity = compute_velocity(dynamics);
  Regression best = dynamics.first;
  double best_deviance = std::numeric_limits<double>::infinity();
  // Each rate is that of an implicit Euler step along the dynamics. The first hardly moves.
  for (const double rate : {1e6, 0.3, 0.1, 0.03, 0.01, 0.003}) {
    const Vector move = solve_lu((1 + rate) * identity - dynamics.get_A(), velocity).solution;
    dynamics.first.weights = estimate + move;
    const Matrix covariance = DiffuseCovariance(dynamics).get_value() + scatter;
    const auto root = compute_cholesky(covariance);
    if (!root) continue;
    const double deviance =
        compute_cholesky_log_det(*root) + solve_lower_triangular(*root, move).squaredNorm();
    if (!(deviance < best_deviance)) continue;
    best_deviance = deviance;
    best = {dynamics.first.weights, {CovarianceForm::kFull, covariance}};
  }
  dynamics.first = std::move(best);
}

}  // namespace latdim::components
