#include "latdim/errors.hpp"
#include "numerics/lyapunov.hpp"
#include "numerics/steady_smoother.hpp"

namespace latdim::numerics {
namespace {

constexpr double kSteadyTolerance = 1e-12;
constexpr int kMaxRefinements = 4;

// Transforms `basis` so that `covariance`, expressed in it, becomes the identity. Returns false if
// `covariance` is not positive definite.
bool whiten_basis(FilterBasis& basis, const Matrix& covariance, const Matrix& whitened_loadings) {
  const auto lower = compute_cholesky(covariance);
  if (!lower) return false;
  const Matrix from = multiply_matrices(basis.from, *lower);
  const Eigendecomposition spectrum =
      decompose_column_gram(multiply_matrices(whitened_loadings, from));
  basis.from = multiply_matrices(from, spectrum.vectors);
  basis.to = multiply_transposed_left(spectrum.vectors, solve_lower_triangular(*lower, basis.to));
  basis.information = spectrum.values;
  return true;
}

}  // namespace

FilterBasis compute_filter_basis(const Matrix& A, const Matrix& Q,
                                 const Matrix& whitened_loadings) {
  const Index d = A.rows();
  FilterBasis basis{make_identity(d), make_identity(d), Vector::Zero(d), false};
  Matrix information = multiply_transposed_left(whitened_loadings, whitened_loadings);
  // The doubling algorithm loses precision at high signal-to-noise ratios. It only supplies the
  // initial estimate, which Newton's method refines in a whitened basis.
  const double signal_to_noise = (information.array() * Q.array()).sum();
  if (signal_to_noise > 1e9) information *= 1e9 / signal_to_noise;
  const auto initial_covariance = solve_filter_riccati(A, Q, information);
  if (!initial_covariance || !whiten_basis(basis, *initial_covariance, whitened_loadings)) {
    if (!whiten_basis(basis, Q, whitened_loadings)) {
      throw Error("the state noise Q is not positive definite");
    }
    return basis;
  }
  for (int refinement = 0; refinement <= kMaxRefinements; ++refinement) {
    const Matrix transition = multiply_matrices(multiply_matrices(basis.to, A), basis.from);
    const Matrix closed_loop =
        transition * (1 + basis.information.array()).inverse().matrix().asDiagonal();
    const Matrix residual = symmetrise_matrix(multiply_transposed_right(closed_loop, transition)) +
                            apply_congruence(basis.to, Q) - make_identity(d);
    const double error = compute_max_abs(residual);
    basis.steady = error < (refinement < 2 ? kSteadyTolerance : 100 * kSteadyTolerance);
    if (basis.steady || refinement == kMaxRefinements) break;
    const auto powers = MatrixPowers::try_compute(closed_loop);
    if (!powers || !whiten_basis(basis, make_identity(d) + powers->solve_lyapunov(residual),
                                 whitened_loadings))
      break;
  }
  return basis;
}

}  // namespace latdim::numerics
