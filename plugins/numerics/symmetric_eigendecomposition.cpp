#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "latdim/errors.hpp"
#include "numerics/matrix.hpp"

namespace latdim::numerics {
namespace {

Eigendecomposition run_eigensolver(const MatrixIn& symmetric, int options) {
  if (symmetric.size() == 0) return {};
  if (!symmetric.allFinite()) throw Error("a covariance is not finite: the fit has diverged");
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(symmetric, options);
  Eigendecomposition decomposition{solver.eigenvalues().reverse(), {}};
  if (options == Eigen::ComputeEigenvectors) {
    decomposition.vectors = solver.eigenvectors().rowwise().reverse();
  }
  return decomposition;
}

// Runs one sweep of one-sided Jacobi rotations, which orthogonalise the columns of `a` without
// forming a' a. Returns true if any rotation was applied.
bool rotate_columns(Matrix& a, Matrix& vectors) {
  bool rotated = false;
  const double rounding = 1e-31 * a.squaredNorm();
  for (Index i = 0; i < a.cols(); ++i) {
    for (Index j = i + 1; j < a.cols(); ++j) {
      const double first = a.col(i).squaredNorm();
      const double second = a.col(j).squaredNorm();
      const double cross = a.col(i).dot(a.col(j));
      if (std::abs(cross) <= 1e-15 * std::sqrt(first * second) + rounding) continue;
      Eigen::JacobiRotation<double> rotation;
      rotation.makeJacobi(first, cross, second);
      a.applyOnTheRight(i, j, rotation);
      vectors.applyOnTheRight(i, j, rotation);
      rotated = true;
    }
  }
  return rotated;
}

}  // namespace

Eigendecomposition decompose_symmetric(const MatrixIn& symmetric) {
  return run_eigensolver(symmetric, Eigen::ComputeEigenvectors);
}

Vector compute_symmetric_eigenvalues(const MatrixIn& symmetric) {
  return run_eigensolver(symmetric, Eigen::EigenvaluesOnly).values;
}

Eigendecomposition decompose_column_gram(const MatrixIn& a) {
  Eigendecomposition decomposition = decompose_symmetric(multiply_transposed_left(a, a));
  decomposition.values = decomposition.values.cwiseMax(0);
  if (compute_max_abs(decomposition.values) < 1e4) return decomposition;

  Matrix columns = multiply_matrices(a, decomposition.vectors);
  for (int sweep = 0; sweep < 10 && rotate_columns(columns, decomposition.vectors);) ++sweep;
  const Vector values = columns.colwise().squaredNorm();
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index i, Index j) { return values(i) > values(j); });
  return {values(order), decomposition.vectors(Eigen::all, order)};
}

Matrix compute_matrix_root(const MatrixIn& symmetric, double min_eigenvalue) {
  const Eigendecomposition decomposition = decompose_symmetric(symmetric);
  return decomposition.vectors *
         decomposition.values.cwiseMax(min_eigenvalue).cwiseSqrt().asDiagonal();
}

Matrix compute_whitening_matrix(const MatrixIn& symmetric, double cutoff) {
  const Eigendecomposition decomposition = decompose_symmetric(symmetric);
  const Index rank =
      (decomposition.values.array() > cutoff * compute_max_abs(decomposition.values)).count();
  return decomposition.vectors.leftCols(rank) *
         decomposition.values.head(rank).cwiseSqrt().cwiseInverse().asDiagonal();
}

}  // namespace latdim::numerics
