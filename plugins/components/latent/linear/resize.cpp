#include "components/latent/linear/resize.hpp"

#include <cmath>

#include "latdim/errors.hpp"
#include "numerics/lyapunov.hpp"
#include "numerics/steady_smoother.hpp"
#include "numerics/whiteness.hpp"

namespace latdim::components {
namespace {

constexpr double kGramianRadius = 0.999;
constexpr double kMinNewStateVariance = 0.02;
constexpr Index kBlockSteps = 1024;
constexpr Index kMaxConcurrentEntries = 1'000'000;

}  // namespace

LinearSystem append_state(const LinearSystem& system, const Vector& loadings, double pole) {
  const Index d = system.get_dim();
  LinearSystem larger = system.change_basis(Matrix::Identity(d + 1, d), Matrix::Identity(d, d + 1));
  larger.dynamics.get_A()(d, d) = pole;
  larger.dynamics.transition.noise.values(d, d) = 1 - pole * pole;
  larger.dynamics.first.noise.values(d, d) = 1;
  larger.get_C().col(d) = loadings;
  return larger;
}

LinearSystem pad_system(LinearSystem system, Index dim, double strength) {
  const Vector deviations = system.observation.noise.get_variances().cwiseSqrt();
  for (Index added = 0, original_dim = system.get_dim(); system.get_dim() < dim; ++added) {
    // Reusing an existing direction keeps the start independent of the channels' order.
    Vector direction =
        original_dim > 0 ? Vector(system.get_C().col(added % original_dim)) : deviations;
    direction *= strength / std::max(direction.cwiseQuotient(deviations).norm(), 1e-300);
    const double golden_angle = 2.399963229728653;
    system = append_state(system, direction,
                          0.85 * std::cos(0.9 + golden_angle * static_cast<double>(added)));
  }
  return system;
}

LinearSystem grow_system(const LinearSystem& system, RowMatrix innovations,
                         std::span<const double> poles) {
  const FactoredCovariance noise(system.observation.noise);
  const Matrix whitened_loadings = noise.whiten_columns(system.get_C());
  const FilterBasis basis =
      compute_filter_basis(system.dynamics.get_A(), system.dynamics.get_Q(), whitened_loadings);
  // The innovations' covariance is R^1/2 (I + G G') R^1/2', and G's columns are orthogonal.
  const Matrix G = multiply_matrices(whitened_loadings, basis.from);
  const Eigen::ArrayXd root = (1 + basis.information.array()).sqrt();
  const auto scale_along_loadings = [&G](const Matrix& x, const Vector& amounts) -> Matrix {
    return x + multiply_matrices(G * amounts.asDiagonal(), multiply_transposed_left(G, x));
  };
  // They are as large as the data, so everything is done in place.
  RowMatrix& whitened = innovations;
  const Index steps = whitened.rows();
  for (Index first = 0; first < steps; first += kBlockSteps) {
    auto block = whitened.middleRows(first, std::min(kBlockSteps, steps - first)).transpose();
    block = scale_along_loadings(noise.whiten_columns(block), -1 / (root * (root + 1)));
  }

  double best_variance = -1;
  double best_pole = 0;
  Matrix best_direction;
  for (const double pole : poles) {
    for (Index t = 1; t < steps; ++t) whitened.row(t) += pole * whitened.row(t - 1);
    const Matrix direction = compute_leading_directions(whitened, 1);
    const double variance =
        (1 - pole * pole) *
        multiply_transposed_left(direction, whitened.transpose()).squaredNorm() /
        static_cast<double>(steps);
    for (Index t = steps - 1; t > 0; --t) whitened.row(t) -= pole * whitened.row(t - 1);
    // Smoothing leaves fewer independent steps, so chance alone gives a larger excess.
    const double excess = 1 + (variance - 1) * std::sqrt((1 - pole * pole) / (1 + pole * pole));
    if (direction.cols() == 0 || excess <= best_variance) continue;
    best_variance = excess;
    best_pole = pole;
    best_direction = direction;
  }
  if (best_variance < 0)
    return pad_system(system, system.get_dim() + 1, std::sqrt(kMinNewStateVariance));
  const double size = std::sqrt(std::max(0.5 * (best_variance - 1), kMinNewStateVariance));
  return append_state(system,
                      size * noise.apply_root(scale_along_loadings(best_direction, 1 / (root + 1))),
                      best_pole);
}

LinearSystem grow_system(const LinearSystem& system, const Recording& recording,
                         std::span<const double> poles) {
  // Large recordings are processed one at a time, so that only one copy is in memory.
  static std::mutex mutex;
  std::unique_lock lock(mutex, std::defer_lock);
  if (recording.get_layout().get_step_count() * recording.get_channel_count() >
      kMaxConcurrentEntries)
    lock.lock();
  return grow_system(system, compute_innovations(recording, system), poles);
}

BalancedBasis compute_balanced_basis(const Matrix& controllability, const Matrix& observability) {
  const Matrix root = compute_matrix_root(
      controllability, std::max(1e-14 * compute_max_abs(controllability), 1e-300));
  const Eigendecomposition spectrum =
      decompose_symmetric(apply_transposed_congruence(root, observability));
  const Matrix from = multiply_matrices(root, spectrum.vectors);
  return {spectrum.values.cwiseMax(0).cwiseSqrt(),
          solve_lu(from, make_identity(from.rows())).solution, from};
}

LinearSystem truncate_system(const LinearSystem& given, Index dim) {
  const FilterBasis basis = compute_filter_basis(
      given.dynamics.get_A(), given.dynamics.get_Q(),
      FactoredCovariance(given.observation.noise).whiten_columns(given.get_C()));
  const LinearSystem system = given.change_basis(basis.to, basis.from);
  const Matrix A = limit_spectral_radius(system.dynamics.get_A(), kGramianRadius);
  const Vector posterior_variances = (1 + basis.information.array()).inverse();
  const Matrix controllability = compute_stationary_covariance(
      A, system.dynamics.get_Q() + compute_gram_matrix(system.dynamics.get_B()));
  // The filter's information about the state, which unlike C' C is invariant to the channels'
  // units.
  Matrix observability = compute_stationary_covariance(
      limit_spectral_radius(system.dynamics.get_A() * posterior_variances.asDiagonal(),
                            kGramianRadius)
          .transpose(),
      basis.information.cwiseProduct(posterior_variances).asDiagonal());
  // Full noise can absorb a state that carries no information about later steps.
  if (system.observation.noise.is_full())
    observability = apply_transposed_congruence(A, observability);

  const auto [singular_values, to, from] = compute_balanced_basis(controllability, observability);
  LinearSystem smaller = system.change_basis(to.topRows(dim), from.leftCols(dim));
  const Matrix dropped = multiply_matrices(system.get_C(), from.rightCols(system.get_dim() - dim));
  Covariance& noise = smaller.observation.noise;
  noise.values += noise.compute_outer_product(dropped, dropped);
  return smaller;
}

}  // namespace latdim::components
