#pragma once

// Compile-time specialisation for small matrix sizes, where loop overhead dominates a smoother
// step. A size parameter declared `auto d` accepts a FixedSize or an Index.

#include <type_traits>

#include "numerics/lanes.hpp"

namespace latdim::numerics {

template <Index D>
using FixedSize = std::integral_constant<Index, D>;

inline constexpr Index kMaxFixedSize = 10;

template <Index D = 1, class Body>
inline void dispatch_size(Index size, const Body& body) {
  if constexpr (D > kMaxFixedSize) {
    body(size);
  } else if (size == D) {
    body(FixedSize<D>{});
  } else {
    dispatch_size<D + 1>(size, body);
  }
}

/// The rows of a square column-major matrix.
inline StridedRows<double> get_rows(const Matrix& square, Index size) {
  return {square.data(), size, 1, size};
}

namespace detail {

template <Index D, class T, class Emit>
[[gnu::always_inline]] inline void compute_fixed_row(const StridedRows<T>& a, Index i,
                                                     const StridedRows<Lanes>& b, Index columns,
                                                     const Emit& emit) {
  Lanes sums[D] = {};
  for (Index k = 0; k < D; ++k) {
    const T left = a.data[i * a.row_stride + k * a.column_stride];
#pragma GCC unroll 16
    for (Index j = 0; j < columns; ++j)
      sums[j] += left * b.data[j * b.row_stride + k * b.column_stride];
  }
#pragma GCC unroll 16
  for (Index j = 0; j < columns; ++j) emit(i, j, sums[j]);
}

}  // namespace detail

template <Index D, class T, class Emit>
[[gnu::always_inline]] inline void for_each_dot(StridedRows<T> a, StridedRows<Lanes> b,
                                                FixedSize<D>, Emit emit) {
  for (Index i = 0; i < D; ++i) detail::compute_fixed_row<D>(a, i, b, D, emit);
}

template <Index D, class T, class Emit>
[[gnu::always_inline]] inline void for_each_lower_dot(StridedRows<T> a, StridedRows<Lanes> b,
                                                      FixedSize<D>, Emit emit) {
#pragma GCC unroll 16
  for (Index i = 0; i < D; ++i) detail::compute_fixed_row<D>(a, i, b, i + 1, emit);
}

template <Index D, class T, class Emit>
[[gnu::always_inline]] inline void for_each_dot(StridedRows<T> a, const Lanes* x, FixedSize<D>,
                                                Emit emit) {
  Lanes sums[D] = {};
  for (Index k = 0; k < D; ++k) {
#pragma GCC unroll 16
    for (Index i = 0; i < D; ++i) sums[i] += a.data[i * a.row_stride + k * a.column_stride] * x[k];
  }
#pragma GCC unroll 16
  for (Index i = 0; i < D; ++i) emit(i, sums[i]);
}

}  // namespace latdim::numerics
