#include <Eigen/Eigenvalues>
#include <algorithm>

#include "latdim/errors.hpp"
#include "numerics/eigenvectors.hpp"

namespace latdim::numerics {
namespace {

Eigen::EigenSolver<Matrix> solve_eigenproblem(const MatrixIn& square, bool with_vectors) {
  if (!square.allFinite()) throw Error("the dynamics matrix is not finite: the fit has diverged");
  Eigen::EigenSolver<Matrix> solver(square, with_vectors);
  if (solver.info() != Eigen::Success) throw Error("the poles of the dynamics could not be found");
  return solver;
}

}  // namespace

std::vector<std::complex<double>> compute_eigenvalues(const MatrixIn& square) {
  if (square.size() == 0) return {};
  const auto solver = solve_eigenproblem(square, false);
  return {solver.eigenvalues().begin(), solver.eigenvalues().end()};
}

std::vector<Eigenpair> compute_projected_eigenpairs(const MatrixIn& square,
                                                    const MatrixIn& projection) {
  if (square.size() == 0) return {};
  const auto solver = solve_eigenproblem(square, true);
  // A conjugate pair has two adjacent columns: the real part, then the imaginary part.
  const Matrix columns = multiply_matrices(projection, solver.pseudoEigenvectors());
  std::vector<Eigenpair> pairs;
  for (Index i = 0; i < square.rows(); ++i) {
    Eigenpair pair{solver.eigenvalues()(i), columns.col(i).cast<std::complex<double>>()};
    if (pair.value.imag() != 0) pair.vector.imag() = columns.col(++i);
    pairs.push_back(std::move(pair));
  }
  return pairs;
}

double compute_spectral_radius(const MatrixIn& square) {
  double radius = 0;
  for (const auto& value : compute_eigenvalues(square)) radius = std::max(radius, std::abs(value));
  return radius;
}

}  // namespace latdim::numerics
