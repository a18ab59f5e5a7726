#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <cmath>

#include "latdim/errors.hpp"
#include "numerics/matrix.hpp"

namespace latdim::numerics {
namespace {

// Inverts `lower` in place. Recursive 2 x 2 blocking skips the zero upper triangle.
void invert_lower_triangular(Eigen::Ref<Matrix> lower) {
  const Index size = lower.rows();
  if (size <= 16) {
    for (Index j = 0; j < size; ++j) lower(j, j) = 1 / lower(j, j);
    for (Index j = 0; j < size; ++j) {
      for (Index i = j + 1; i < size; ++i) {
        double sum = 0;
        for (Index k = j; k < i; ++k) sum += lower(i, k) * lower(k, j);
        lower(i, j) = -sum * lower(i, i);
      }
    }
    return;
  }
  const Index top = size / 2;
  const Index bottom = size - top;
  invert_lower_triangular(lower.topLeftCorner(top, top));
  invert_lower_triangular(lower.bottomRightCorner(bottom, bottom));
  lower.bottomLeftCorner(bottom, top) = -multiply_matrices(
      lower.bottomRightCorner(bottom, bottom),
      multiply_matrices(lower.bottomLeftCorner(bottom, top), lower.topLeftCorner(top, top)));
}

}  // namespace

std::optional<Matrix> compute_cholesky(const MatrixIn& symmetric) {
  if (symmetric.size() == 0) return Matrix();
  const Eigen::LLT<Matrix> factors(symmetric);
  if (factors.info() != Eigen::Success || !factors.matrixLLT().diagonal().allFinite()) return {};
  return Matrix(factors.matrixL());
}

Matrix solve_lower_triangular(const MatrixIn& lower, const MatrixIn& b) {
  if (b.size() == 0) return b;
  return lower.triangularView<Eigen::Lower>().solve(b);
}

Matrix solve_cholesky(const MatrixIn& lower, const MatrixIn& b) {
  if (b.size() == 0) return b;
  return lower.transpose().triangularView<Eigen::Upper>().solve(solve_lower_triangular(lower, b));
}

Matrix compute_cholesky_inverse(const MatrixIn& lower) {
  Matrix inverse = lower;
  invert_lower_triangular(inverse);
  inverse.transposeInPlace();
  return compute_gram_matrix(inverse);
}

double compute_cholesky_log_det(const MatrixIn& lower) {
  double sum = 0;
  for (Index i = 0; i < lower.rows(); ++i) sum += std::log(lower(i, i));
  return 2 * sum;
}

Matrix invert_moments(const MatrixIn& moments) {
  const Vector scale =
      moments.diagonal().unaryExpr([](double v) { return v > 0 ? 1 / std::sqrt(v) : 0.0; });
  Matrix correlation = scale.asDiagonal() * moments * scale.asDiagonal();
  for (const double damping : {1e-13, 1e-10, 1e-7, 1e-4, 1.0}) {
    correlation.diagonal().setConstant(1 + damping);
    if (const auto lower = compute_cholesky(correlation)) {
      return scale.asDiagonal() * compute_cholesky_inverse(*lower) * scale.asDiagonal();
    }
  }
  throw Error("the latent states' second moments are not finite: the dynamics have diverged");
}

LuSolution solve_lu(const MatrixIn& a, const MatrixIn& b) {
  if (a.size() == 0) return {b, 0};
  const Eigen::PartialPivLU<Matrix> factors(a);
  LuSolution result{factors.solve(b), 0};
  for (Index i = 0; i < a.rows(); ++i) {
    result.log_abs_det += std::log(std::abs(factors.matrixLU()(i, i)));
  }
  return result;
}

}  // namespace latdim::numerics
