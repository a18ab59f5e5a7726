#include "numerics/lanes.hpp"

#include <array>

namespace latdim::numerics {
namespace {

// Returns how many steps of `width` columns fit in cache, since each tile of the result rereads
// them.
Index choose_block_length(Index width) { return std::clamp<Index>(2048 / (width + 1), 64, 128); }

StridedRows<Lanes> skip_steps(StridedRows<Lanes> rows, Index step) {
  rows.data += step * rows.column_stride;
  return rows;
}

constexpr Index kMaxBlockRows = 12;

template <Index kRows>
void multiply_row_block(const double* column, Index stride, Index depth, const Lanes* x,
                        Lanes* out) {
  Lanes sums[kRows] = {};
  for (Index k = 0; k < depth; ++k, column += stride) {
#pragma GCC unroll 12
    for (Index i = 0; i < kRows; ++i) sums[i] += column[i] * x[k];
  }
#pragma GCC unroll 12
  for (Index i = 0; i < kRows; ++i) out[i] = sums[i];
}

}  // namespace

void multiply_lanes(const Matrix& a, const Lanes* x, Lanes* out) {
  static constexpr auto kKernels = []<Index... kRows>(std::integer_sequence<Index, kRows...>) {
    return std::array{&multiply_row_block<kRows + 1>...};
  }(std::make_integer_sequence<Index, kMaxBlockRows>{});
  for (Index first = 0; first < a.rows();) {
    const Index remaining = a.rows() - first;
    // The last two blocks share their rows evenly.
    const Index count =
        remaining <= kMaxBlockRows ? remaining : std::min(kMaxBlockRows, (remaining + 1) / 2);
    kKernels[count - 1](a.data() + first, a.rows(), a.cols(), x, out + first);
    first += count;
  }
}

void add_cross_products(StridedRows<Lanes> a, StridedRows<Lanes> b, Index steps, Matrix& sum) {
  const Index block_length = choose_block_length(a.count + b.count);
  for (Index t = 0; t < steps; t += block_length) {
    // The rows of `a`, usually the wide one, are the outer loop: each is read from memory once.
    for_each_dot(skip_steps(b, t), skip_steps(a, t), std::min(block_length, steps - t),
                 [&sum](Index j, Index i, Lanes value) { sum(i, j) += sum_lanes(value); });
  }
}

void add_lower_products(StridedRows<Lanes> a, Index steps, Matrix& sum) {
  const Index block_length = choose_block_length(a.count);
  for (Index t = 0; t < steps; t += block_length) {
    for_each_lower_dot(skip_steps(a, t), skip_steps(a, t), std::min(block_length, steps - t),
                       [&sum](Index i, Index j, Lanes value) { sum(i, j) += sum_lanes(value); });
  }
}

Matrix get_lane(const Lanes* source, int lane, Index rows, Index columns) {
  Matrix value(rows, columns);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) value(i, j) = source[i * columns + j][lane];
  }
  return value;
}

void set_lane(Lanes* target, int lane, const MatrixIn& value) {
  for (Index i = 0; i < value.rows(); ++i) {
    for (Index j = 0; j < value.cols(); ++j) target[i * value.cols() + j][lane] = value(i, j);
  }
}

}  // namespace latdim::numerics
