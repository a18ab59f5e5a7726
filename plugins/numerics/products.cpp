#include <algorithm>

#include "numerics/matrix.hpp"

namespace latdim::numerics {
namespace {

// Below these multiplication counts, the packing cost of Eigen's blocked product exceeds its
// benefit.
constexpr Index kSmallProduct = 64'000;
constexpr Index kSmallSquare = 16'000;

using Quad = double __attribute__((vector_size(32), aligned(8)));

/// out = a b, where entry (k, j) of b is b[k * b_row_stride + j * b_column_stride].
struct SmallProduct {
  const double* a;
  Index rows;
  Index depth;
  Index stride;
  const double* b;
  Index b_row_stride;
  Index b_column_stride;
  double* out;

  /// Q quads of rows by C columns, held in registers. The last quad may overlap the one before.
  template <int Q, int C>
  void compute_block(Index i, Index j) const {
    Index starts[Q];
    for (Index q = 0; q < Q; ++q) starts[q] = std::min(i + 4 * q, rows - 4);
    Quad sums[C][Q] = {};
    const double* left = a;
    const double* right = b + j * b_column_stride;
    for (Index k = 0; k < depth; ++k, left += stride, right += b_row_stride) {
#pragma GCC unroll 4
      for (int c = 0; c < C; ++c) {
#pragma GCC unroll 2
        for (int q = 0; q < Q; ++q)
          sums[c][q] +=
              *reinterpret_cast<const Quad*>(left + starts[q]) * right[c * b_column_stride];
      }
    }
#pragma GCC unroll 4
    for (int c = 0; c < C; ++c) {
#pragma GCC unroll 2
      for (int q = 0; q < Q; ++q)
        *reinterpret_cast<Quad*>(out + (j + c) * rows + starts[q]) = sums[c][q];
    }
  }

  template <int C>
  void compute_strip(Index j) const {
    Index i = 0;
    for (; rows - i > 4; i += 8) compute_block<2, C>(i, j);
    if (i < rows) compute_block<1, C>(i, j);
  }

  void compute_scalar_column(Index j) const {
    for (Index i = 0; i < rows; ++i) {
      double sum = 0;
      for (Index k = 0; k < depth; ++k)
        sum += a[i + k * stride] * b[k * b_row_stride + j * b_column_stride];
      out[i + j * rows] = sum;
    }
  }
};

Matrix multiply_small_matrices(const MatrixIn& a, const double* b, Index b_row_stride,
                               Index b_column_stride, Index columns) {
  Matrix out(a.rows(), columns);
  const SmallProduct product{a.data(), a.rows(),     a.cols(),        a.outerStride(),
                             b,        b_row_stride, b_column_stride, out.data()};
  Index j = 0;
  if (a.rows() < 4) {
    for (; j < columns; ++j) product.compute_scalar_column(j);
  }
  for (; columns - j >= 4; j += 4) product.compute_strip<4>(j);
  if (columns - j == 3) product.compute_strip<3>(j);
  if (columns - j == 2) product.compute_strip<2>(j);
  if (columns - j == 1) product.compute_strip<1>(j);
  return out;
}

Matrix average_triangles(Matrix a) {
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = j + 1; i < a.rows(); ++i) a(i, j) = a(j, i) = 0.5 * (a(i, j) + a(j, i));
  }
  return a;
}

}  // namespace

double compute_max_abs(const MatrixIn& a) {
  return a.size() == 0 ? 0.0 : a.cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

Matrix multiply_matrices(const MatrixIn& a, const MatrixIn& b) {
  if (a.size() * b.cols() > kSmallProduct) return a * b;
  return multiply_small_matrices(a, b.data(), 1, b.outerStride(), b.cols());
}

Matrix multiply_transposed_left(const MatrixIn& a, const MatrixIn& b) {
  if (b.cols() == 1 || a.size() * b.cols() > kSmallProduct) return a.transpose() * b;
  return multiply_matrices(Matrix(a.transpose()), b);
}

Matrix multiply_transposed_right(const MatrixIn& a, const MatrixIn& b) {
  if (a.size() * b.rows() > kSmallProduct) return a * b.transpose();
  return multiply_small_matrices(a, b.data(), b.outerStride(), 1, b.rows());
}

Matrix compute_gram_matrix(const MatrixIn& a) {
  if (a.size() * a.rows() <= kSmallSquare) return multiply_transposed_right(a, a);
  Matrix out = Matrix::Zero(a.rows(), a.rows());
  out.selfadjointView<Eigen::Lower>().rankUpdate(a);
  for (Index j = 0; j < out.cols(); ++j) {
    for (Index i = j + 1; i < out.rows(); ++i) out(j, i) = out(i, j);
  }
  return out;
}

Matrix apply_congruence(const MatrixIn& a, const MatrixIn& s) {
  return average_triangles(multiply_transposed_right(multiply_matrices(a, s), a));
}

Matrix apply_transposed_congruence(const MatrixIn& a, const MatrixIn& s) {
  return apply_congruence(Matrix(a.transpose()), s);
}

Matrix symmetrise_matrix(const MatrixIn& a) { return average_triangles(a); }

}  // namespace latdim::numerics
