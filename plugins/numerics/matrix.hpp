#pragma once

// Dense algebra. Each decomposition is compiled once, behind a plain function.

#include <Eigen/Core>
#include <complex>
#include <optional>
#include <vector>

namespace latdim::numerics {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixIn = Eigen::Ref<const Matrix>;

inline constexpr double kLogTwoPi = 1.8378770664093454836;

inline Matrix make_identity(Index size) { return Matrix::Identity(size, size); }

/// The largest absolute entry, and 0 for an empty matrix.
double compute_max_abs(const MatrixIn& a);

/// a b, a' b and a b'.
Matrix multiply_matrices(const MatrixIn& a, const MatrixIn& b);
Matrix multiply_transposed_left(const MatrixIn& a, const MatrixIn& b);
Matrix multiply_transposed_right(const MatrixIn& a, const MatrixIn& b);

/// a a', at half the cost of the general product.
Matrix compute_gram_matrix(const MatrixIn& a);

/// a s a' and a' s a, exactly symmetric.
Matrix apply_congruence(const MatrixIn& a, const MatrixIn& s);
Matrix apply_transposed_congruence(const MatrixIn& a, const MatrixIn& s);

/// (a + a') / 2.
Matrix symmetrise_matrix(const MatrixIn& a);

/// Returns the lower Cholesky factor, or nullopt if `symmetric` is not positive definite.
std::optional<Matrix> compute_cholesky(const MatrixIn& symmetric);

/// For a lower factor L: L^-1 b, (L L')^-1 b, (L L')^-1 and log det(L L').
Matrix solve_lower_triangular(const MatrixIn& lower, const MatrixIn& b);
Matrix solve_cholesky(const MatrixIn& lower, const MatrixIn& b);
Matrix compute_cholesky_inverse(const MatrixIn& lower);
double compute_cholesky_log_det(const MatrixIn& lower);

/// Returns the regularised inverse of the positive semidefinite `moments`. Directions with less
/// than 1e-13 of their coordinates' variance are damped, so the result is finite.
Matrix invert_moments(const MatrixIn& moments);

struct LuSolution {
  Matrix solution;
  double log_abs_det = 0;
};

/// a^-1 b for any square a.
LuSolution solve_lu(const MatrixIn& a, const MatrixIn& b);

struct Eigendecomposition {
  Vector values;  ///< Descending.
  Matrix vectors;
};

Eigendecomposition decompose_symmetric(const MatrixIn& symmetric);
Vector compute_symmetric_eigenvalues(const MatrixIn& symmetric);

/// Returns the eigendecomposition of a' a, with accurate small eigenvalues.
Eigendecomposition decompose_column_gram(const MatrixIn& a);

/// Returns f with f f' = `symmetric`, after clamping its eigenvalues to at least `min_eigenvalue`.
Matrix compute_matrix_root(const MatrixIn& symmetric, double min_eigenvalue = 0);

/// Returns w with w' `symmetric` w = I, on the eigenvectors whose eigenvalue exceeds `cutoff` times
/// the largest.
Matrix compute_whitening_matrix(const MatrixIn& symmetric, double cutoff);

std::vector<std::complex<double>> compute_eigenvalues(const MatrixIn& square);
double compute_spectral_radius(const MatrixIn& square);

}  // namespace latdim::numerics
