#include "spectral_fa/linear_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>

namespace latdim::spectral_fa {

Matrix multiply(const MatrixIn& a, const MatrixIn& b) { return a * b; }
Matrix multiply_transposed_left(const MatrixIn& a, const MatrixIn& b) { return a.transpose() * b; }
Matrix multiply_transposed_right(const MatrixIn& a, const MatrixIn& b) { return a * b.transpose(); }

Matrix compute_gram(const MatrixIn& a) {
  Matrix gram = Matrix::Zero(a.cols(), a.cols());
  if (a.size() > 0) gram.selfadjointView<Eigen::Lower>().rankUpdate(a.transpose());
  return gram.selfadjointView<Eigen::Lower>();
}

Matrix factor_semidefinite(const MatrixIn& symmetric) {
  if (symmetric.size() == 0) return {};
  Matrix inflated = symmetric;
  const double minimum = 1e-20 * symmetric.diagonal().maxCoeff() + 1e-290;
  for (int exponent = -13; exponent <= 0; ++exponent) {
    const Eigen::LLT<Matrix> cholesky(inflated);
    if (cholesky.info() == Eigen::Success && cholesky.matrixLLT().diagonal().allFinite())
      return cholesky.matrixL();
    inflated.diagonal().array() =
        symmetric.diagonal().array().max(minimum) * (1 + std::pow(10.0, exponent));
  }
  throw std::runtime_error("a covariance matrix is not finite and positive semidefinite");
}

Matrix solve_triangular(const MatrixIn& lower, const MatrixIn& b) {
  Matrix solution = b;
  if (b.size() > 0) lower.triangularView<Eigen::Lower>().solveInPlace(solution);
  return solution;
}

Matrix solve_cholesky(const MatrixIn& lower, const MatrixIn& b) {
  if (b.size() == 0) return b;
  if (b.cols() == 1) {
    const Vector half = lower.triangularView<Eigen::Lower>().solve(b.col(0));
    return Vector(lower.transpose().triangularView<Eigen::Upper>().solve(half));
  }
  Matrix solution = solve_triangular(lower, b);
  lower.transpose().triangularView<Eigen::Upper>().solveInPlace(solution);
  return solution;
}

double compute_log_determinant(const MatrixIn& lower) {
  return 2 * lower.diagonal().array().log().sum();
}

Eigenpairs decompose_symmetric(const MatrixIn& symmetric) {
  if (symmetric.size() == 0) return {};
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(symmetric);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

Matrix orthonormalize(const MatrixIn& a) {
  Matrix basis = a;
  // The second Cholesky QR pass removes the rounding error of the first.
  for (int pass = 0; pass < 2 && a.cols() > 0; ++pass) {
    const Matrix transposed = basis.transpose();
    basis = solve_triangular(factor_semidefinite(compute_gram(basis)), transposed).transpose();
  }
  return basis;
}

Vector find_leading_eigenvector(const LinearOperator& apply, const Vector& start,
                                Index step_count) {
  step_count = std::min(step_count, start.size());
  Matrix basis(start.size(), step_count);
  Matrix projection = Matrix::Zero(step_count, step_count);
  Vector next = start;
  Index size = 0;
  while (size < step_count) {
    basis.col(size) = next.normalized();
    next = apply(basis.col(size));
    const double norm = next.norm();
    const auto known = basis.leftCols(size + 1);
    const Vector coefficients = multiply_transposed_left(known, next);
    projection.row(size).head(size + 1) = coefficients;
    next -= multiply(known, coefficients);
    next -= multiply(known, multiply_transposed_left(known, next));
    ++size;
    if (next.norm() <= 1e-9 * norm) break;
  }
  return multiply(basis.leftCols(size),
                  decompose_symmetric(projection.topLeftCorner(size, size)).vectors.col(0));
}

Matrix find_leading_subspace(const LinearOperator& apply, Index size, Index count,
                             int iteration_count) {
  Matrix basis = make_start_vectors(size, count);
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    const Matrix image = apply(basis);
    // The shift keeps the basis at full rank where the operator has a lower one.
    basis = orthonormalize(image + (1e-6 * image.norm() + 1e-100) * basis);
  }
  return basis;
}

Matrix make_start_vectors(Index size, Index count) {
  std::minstd_rand generator(static_cast<unsigned>(size));
  Matrix vectors(size, count);
  for (double& value : vectors.reshaped())
    value = 2 * static_cast<double>(generator()) / std::minstd_rand::max() - 1;
  return vectors;
}

double compute_quantile(Vector values, double probability) {
  const Index index = std::lround(probability * static_cast<double>(values.size() - 1));
  std::nth_element(values.data(), values.data() + index, values.data() + values.size());
  return values(index);
}

}  // namespace latdim::spectral_fa
