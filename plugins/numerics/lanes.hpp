#pragma once

// SIMD primitives. A recursion cannot be vectorised along time, so four chunks of the recording are
// processed together, one per lane of a vector register.

#include <algorithm>
#include <vector>

#include "numerics/matrix.hpp"

namespace latdim::numerics {

inline constexpr int kLanes = 4;
using Lanes = double __attribute__((vector_size(kLanes * sizeof(double))));

inline Lanes broadcast_scalar(double value) { return Lanes{} + value; }
inline double sum_lanes(Lanes v) { return (v[0] + v[1]) + (v[2] + v[3]); }

/// A strided matrix view: entry k of row i is data[i * row_stride + k * column_stride].
template <class T>
struct StridedRows {
  const T* data;
  Index count;
  Index row_stride;
  Index column_stride;
};

inline StridedRows<double> get_rows(const Matrix& a) { return {a.data(), a.rows(), 1, a.rows()}; }
inline StridedRows<Lanes> get_rows(const Lanes* a, Index count, Index width) {
  return {a, count, width, 1};
}
inline StridedRows<Lanes> get_columns(const Lanes* a, Index count, Index width) {
  return {a, count, 1, width};
}

namespace detail {

// Adds R x C dot products to `sums`, which are held in registers.
template <int R, int C, class T>
[[gnu::always_inline]] inline void add_dot_block(const StridedRows<T>& a, Index i,
                                                 const StridedRows<Lanes>& b, Index j, Index depth,
                                                 Lanes (&sums)[R][C]) {
  const T* left = a.data + i * a.row_stride;
  const Lanes* right = b.data + j * b.row_stride;
  for (Index k = 0; k < depth; ++k, left += a.column_stride, right += b.column_stride) {
#pragma GCC unroll 4
    for (int r = 0; r < R; ++r) {
#pragma GCC unroll 3
      for (int c = 0; c < C; ++c) sums[r][c] += left[r * a.row_stride] * right[c * b.row_stride];
    }
  }
}

// The largest block needs all 16 registers. If it is inlined, GCC keeps one for the caller and
// spills a sum, which halves the speed.
template <class T>
[[gnu::noinline]] void compute_largest_block(const StridedRows<T>& a, Index i,
                                             const StridedRows<Lanes>& b, Index j, Index depth,
                                             Lanes (&result)[4][3]) {
  Lanes sums[4][3] = {};
  add_dot_block(a, i, b, j, depth, sums);
#pragma GCC unroll 12
  for (int k = 0; k < 12; ++k) result[k / 3][k % 3] = sums[k / 3][k % 3];
}

template <int R, int C, class T, class Emit>
[[gnu::always_inline]] inline void compute_dot_block(const StridedRows<T>& a, Index i,
                                                     const StridedRows<Lanes>& b, Index j,
                                                     Index depth, const Emit& emit) {
  const auto emit_sums = [&](const Lanes(&sums)[R][C]) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (int r = 0; r < R; ++r) {
#pragma GCC unroll 3
      for (int c = 0; c < C; ++c) emit(i + r, j + c, sums[r][c]);
    }
  };
  if constexpr (R * C == 12) {
    Lanes sums[R][C];
    compute_largest_block(a, i, b, j, depth, sums);
    emit_sums(sums);
  } else {
    Lanes sums[R][C] = {};
    add_dot_block(a, i, b, j, depth, sums);
    emit_sums(sums);
  }
}

template <int C, class T, class Emit>
[[gnu::always_inline]] inline void compute_dot_strip(const StridedRows<T>& a, Index i,
                                                     const StridedRows<Lanes>& b, Index j,
                                                     Index depth, const Emit& emit) {
  // Six rows are split 3 + 3, since two accumulators cannot hide the multiply-add latency.
  for (; a.count - i == 4 || a.count - i > 6; i += 4)
    compute_dot_block<4, C>(a, i, b, j, depth, emit);
  for (; a.count - i >= 3; i += 3) compute_dot_block<3, C>(a, i, b, j, depth, emit);
  if (a.count - i == 2) compute_dot_block<2, C>(a, i, b, j, depth, emit);
  if (a.count - i == 1) compute_dot_block<1, C>(a, i, b, j, depth, emit);
}

template <bool kLowerOnly, class T, class Emit>
inline void compute_dot_products(const StridedRows<T> a, const StridedRows<Lanes> b, Index depth,
                                 const Emit emit) {
  Index j = 0;
  for (; b.count - j == 3 || b.count - j > 4; j += 3) {
    compute_dot_strip<3>(a, kLowerOnly ? j : 0, b, j, depth, emit);
  }
  for (; b.count - j >= 2; j += 2) compute_dot_strip<2>(a, kLowerOnly ? j : 0, b, j, depth, emit);
  if (j < b.count) compute_dot_strip<1>(a, kLowerOnly ? j : 0, b, j, depth, emit);
}

}  // namespace detail

/// Calls emit(i, j, row i of a . row j of b) for every pair of rows.
template <class T, class Emit>
inline void for_each_dot(StridedRows<T> a, StridedRows<Lanes> b, Index depth, Emit emit) {
  detail::compute_dot_products<false>(a, b, depth, emit);
}

/// Like `for_each_dot`, but only for j <= i, for a symmetric result.
template <class T, class Emit>
inline void for_each_lower_dot(StridedRows<T> a, StridedRows<Lanes> b, Index depth, Emit emit) {
  detail::compute_dot_products<true>(a, b, depth, [emit](Index i, Index j, Lanes value) {
    if (j <= i) emit(i, j, value);
  });
}

/// Calls emit(i, row i of a . x).
template <class T, class Emit>
[[gnu::always_inline]] inline void for_each_dot(StridedRows<T> a, const Lanes* x, Index depth,
                                                Emit emit) {
  detail::compute_dot_strip<1>(a, 0, StridedRows<Lanes>{x, 1, 0, 1}, 0, depth,
                               [&emit](Index i, Index, Lanes value) { emit(i, value); });
}

/// out = a x. It has enough accumulators to hide the latency of a recursion in time.
void multiply_lanes(const Matrix& a, const Lanes* x, Lanes* out);

/// Adds to sum(i, j) the product of column i of a and column j of b, over `steps` and all lanes.
void add_cross_products(StridedRows<Lanes> a, StridedRows<Lanes> b, Index steps, Matrix& sum);

/// Like `add_cross_products` with b = a, but only for the lower triangle of `sum`.
void add_lower_products(StridedRows<Lanes> a, Index steps, Matrix& sum);

/// One lane of a row-major matrix of Lanes.
Matrix get_lane(const Lanes* source, int lane, Index rows, Index columns = 1);
void set_lane(Lanes* target, int lane, const MatrixIn& value);

/// A reusable buffer that never shrinks, so that iterations make no large allocations.
class LaneBuffer {
 public:
  Lanes* reserve(Index count) {
    if (count > static_cast<Index>(storage_.size())) storage_.resize(count);
    return storage_.data();
  }

 private:
  std::vector<Lanes> storage_;
};

}  // namespace latdim::numerics
