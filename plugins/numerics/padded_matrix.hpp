#pragma once

// Row-major matrices whose rows are padded to a multiple of the SIMD width. Their products need no
// packing, so they are fast for thin factors too. A row is usually one time step.

#include "numerics/lanes.hpp"

namespace latdim::numerics {

constexpr Index get_padded_width(Index columns) { return (columns + kLanes - 1) / kLanes * kLanes; }

/// Returns a zero matrix, with `columns` rounded up to a multiple of kLanes.
inline RowMatrix make_padded_matrix(Index rows, Index columns) {
  return RowMatrix::Zero(rows, get_padded_width(columns));
}
RowMatrix pad_matrix(const MatrixIn& values);

/// A view of consecutive rows of a padded matrix.
template <class Value>
struct RowSpan {
  Value* data;
  Index rows;
  Index width;

  Value* operator[](Index row) const { return data + row * width; }
  operator RowSpan<const double>() const { return {data, rows, width}; }
};
using ConstPaddedView = RowSpan<const double>;
using PaddedView = RowSpan<double>;

inline ConstPaddedView view_rows(const RowMatrix& matrix, Index first, Index count) {
  return {matrix.data() + first * matrix.cols(), count, matrix.cols()};
}
inline PaddedView view_rows(RowMatrix& matrix, Index first, Index count) {
  return {matrix.data() + first * matrix.cols(), count, matrix.cols()};
}
inline ConstPaddedView view_matrix(const RowMatrix& matrix) {
  return view_rows(matrix, 0, matrix.rows());
}
inline PaddedView view_matrix(RowMatrix& matrix) { return view_rows(matrix, 0, matrix.rows()); }

inline const Lanes* cast_to_lanes(const double* row) { return reinterpret_cast<const Lanes*>(row); }
inline Lanes* cast_to_lanes(double* row) { return reinterpret_cast<Lanes*>(row); }

/// out = a b and out += a b, over the first `b.rows` columns of `a`, which need not be padded.
void multiply_padded(ConstPaddedView a, ConstPaddedView b, PaddedView out);
void add_product(ConstPaddedView a, ConstPaddedView b, PaddedView out);
/// out += a' b, over the first `out.rows` columns of `a`.
void add_transposed_product(ConstPaddedView a, ConstPaddedView b, PaddedView out);

/// Replaces each entry x by exp(clamp(x, `lower`, `upper`)). Both bounds must lie in [-700, 700].
void exponentiate_entries(PaddedView values, double lower, double upper);

/// Returns the index of entry (`i`, `j`), j <= i, in a packed lower triangle.
constexpr Index get_pair_index(Index i, Index j) { return i * (i + 1) / 2 + j; }
constexpr Index count_pairs(Index size) { return get_pair_index(size, 0); }
Matrix unpack_symmetric(const double* pairs, Index size);
/// Writes to `pairs` the coefficients of z(i) z(j), j <= i, in the quadratic form z' `form` z.
void pack_quadratic_form(const MatrixIn& form, double* pairs);

/// Writes the pairs of the `size` values at `z`.
inline void write_pairs(const double* z, Index size, double* pairs) {
  for (Index i = 0; i < size; pairs += ++i) {
#pragma omp simd
    for (Index j = 0; j <= i; ++j) pairs[j] = z[i] * z[j];
  }
}

}  // namespace latdim::numerics
