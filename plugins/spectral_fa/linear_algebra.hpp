#pragma once

// Dense products and decompositions. Each is compiled once, behind a non-template function.

#include <Eigen/Core>
#include <functional>

namespace latdim::spectral_fa {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using MatrixIn = Eigen::Ref<const Matrix>;

/// a b, a' b and a b'.
Matrix multiply(const MatrixIn& a, const MatrixIn& b);
Matrix multiply_transposed_left(const MatrixIn& a, const MatrixIn& b);
Matrix multiply_transposed_right(const MatrixIn& a, const MatrixIn& b);

/// a' a, at half the cost of the general product.
Matrix compute_gram(const MatrixIn& a);

/// The lower Cholesky factor of a positive semidefinite matrix, whose diagonal is inflated by the
/// smallest relative amount that makes it definite. Throws if the matrix is not finite.
Matrix factor_semidefinite(const MatrixIn& symmetric);

/// For a lower Cholesky factor L: L^-1 b, (L L')^-1 b and log det(L L').
Matrix solve_triangular(const MatrixIn& lower, const MatrixIn& b);
Matrix solve_cholesky(const MatrixIn& lower, const MatrixIn& b);
double compute_log_determinant(const MatrixIn& lower);

struct Eigenpairs {
  Vector values;  ///< Descending.
  Matrix vectors;
};

Eigenpairs decompose_symmetric(const MatrixIn& symmetric);

/// An orthonormal basis of the columns of `a`.
Matrix orthonormalize(const MatrixIn& a);

using LinearOperator = std::function<Matrix(const Matrix&)>;

/// The leading Ritz vector of a symmetric operator after `step_count` Lanczos steps from `start`.
Vector find_leading_eigenvector(const LinearOperator& apply, const Vector& start, Index step_count);

/// An orthonormal basis near the `count` leading eigenvectors of a positive semidefinite operator
/// on vectors of length `size`, by subspace iteration.
Matrix find_leading_subspace(const LinearOperator& apply, Index size, Index count,
                             int iteration_count = 6);

/// Pseudo-random entries in [-1, 1] that are the same on every call.
Matrix make_start_vectors(Index size, Index count);

double compute_quantile(Vector values, double probability);

}  // namespace latdim::spectral_fa
