#include "components/composed/canonical_basis.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::components {
namespace {

/// The basis vectors, as columns.
Matrix compute_canonical_basis(const Matrix& C, const Matrix& A, const Matrix& state_covariance) {
  const Index d = C.cols();
  const Index p = C.rows();
  const Matrix root =
      compute_matrix_root(state_covariance, 1e-15 * compute_max_abs(state_covariance));
  Matrix basis = multiply_matrices(root, decompose_column_gram(multiply_matrices(C, root)).vectors);
  // Latents beyond the number of channels have no loadings. The observability matrix orders them.
  const Index hidden_count = std::max<Index>(d - p, 0);
  Matrix observability(p * (hidden_count + 1), d);
  Matrix response = C;
  for (Index lag = 0; lag <= hidden_count; ++lag, response = multiply_matrices(response, A))
    observability.middleRows(lag * p, p) = response;
  auto hidden = basis.rightCols(hidden_count);
  hidden = multiply_matrices(
      hidden, decompose_column_gram(multiply_matrices(observability, hidden)).vectors);
  for (Index j = 0; j < d; ++j) {
    const Vector loadings =
        multiply_matrices(j < d - hidden_count ? C : observability, basis.col(j));
    if (loadings.maxCoeff() < -loadings.minCoeff()) basis.col(j) *= -1;
  }
  return basis;
}

}  // namespace

// Unless the observation inputs are partialled out, C x and D v could cancel, and each would
// explain more than all the variance.
Matrix compute_latent_covariance(const Matrix& regressor_moments, Index dim) {
  const Index known_count = regressor_moments.rows() - dim;
  return (regressor_moments.topLeftCorner(dim, dim) -
          apply_congruence(
              regressor_moments.topRightCorner(dim, known_count),
              invert_moments(regressor_moments.bottomRightCorner(known_count, known_count)))) /
         regressor_moments(dim, dim);
}

LinearSystems transform_to_canonical_basis(LinearSystems systems, const Matrix& regressor_moments,
                                           const ObservationFamily& family) {
  const LinearSystem& first = systems.front();
  const Index d = first.get_dim();
  const double step_count = regressor_moments(d, d);
  const Vector mean = regressor_moments.col(d).head(d) / step_count;
  const Matrix covariance = compute_latent_covariance(regressor_moments, d);
  const Matrix C = family.is_discrete()
                       ? FactoredCovariance(first.observation.noise).whiten_columns(first.get_C())
                       : Matrix(first.get_C());
  const Matrix from = compute_canonical_basis(C, first.dynamics.get_A(), covariance);
  const Matrix to = solve_lu(from, make_identity(d)).solution;
  const bool has_offset = std::ranges::any_of(systems, [](const LinearSystem& system) {
    return compute_max_abs(system.dynamics.get_b()) > 0;
  });
  for (LinearSystem& system : systems) {
    if (has_offset) system.shift_origin(mean);
    system = system.change_basis(to, from);
  }
  return systems;
}

LinearSystems canonicalize_systems(
    const LinearSystems& systems, const Matrix& regressor_moments, const ObservationFamily& family,
    const std::function<double(const LinearSystems&)>& compute_log_likelihood, double tolerance) {
  try {
    LinearSystems canonical = transform_to_canonical_basis(systems, regressor_moments, family);
    const auto is_valid = [](const LinearSystem& system) {
      return compute_cholesky(system.dynamics.get_Q()) &&
             compute_cholesky(system.dynamics.first.noise.values);
    };
    if (std::ranges::all_of(canonical, is_valid) &&
        std::abs(compute_log_likelihood(canonical) - compute_log_likelihood(systems)) < tolerance) {
      return canonical;
    }
  } catch (const Interrupted&) {
    throw;
  } catch (const Error&) {
    return systems;
  }
  return systems;
}

}  // namespace latdim::components
