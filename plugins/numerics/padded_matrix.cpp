#include "numerics/padded_matrix.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <numbers>
#include <span>

namespace latdim::numerics {
namespace {

constexpr auto kInverseFactorials = [] {
  std::array<double, 14> values{1};
  for (std::size_t n = 1; n < values.size(); ++n)
    values[n] = values[n - 1] / static_cast<double>(n);
  return values;
}();

template <bool kAdd>
void compute_product(StridedRows<double> a, ConstPaddedView b, PaddedView out) {
  const Index step = out.width / kLanes;
  Lanes* const target = cast_to_lanes(out.data);
  for_each_dot(a, get_columns(cast_to_lanes(b.data), b.width / kLanes, b.width / kLanes), b.rows,
               [=](Index i, Index j, Lanes value) {
                 target[i * step + j] = kAdd ? target[i * step + j] + value : value;
               });
}

}  // namespace

RowMatrix pad_matrix(const MatrixIn& values) {
  RowMatrix padded = make_padded_matrix(values.rows(), values.cols());
  padded.leftCols(values.cols()) = values;
  return padded;
}

void multiply_padded(ConstPaddedView a, ConstPaddedView b, PaddedView out) {
  compute_product<false>({a.data, a.rows, a.width, 1}, b, out);
}

void add_product(ConstPaddedView a, ConstPaddedView b, PaddedView out) {
  compute_product<true>({a.data, a.rows, a.width, 1}, b, out);
}

void add_transposed_product(ConstPaddedView a, ConstPaddedView b, PaddedView out) {
  compute_product<true>({a.data, out.rows, 1, a.width}, b, out);
}

// Eigen's exp is three times slower: it divides, and handles arguments that the bounds exclude.
void exponentiate_entries(PaddedView values, double lower, double upper) {
  using Bits = std::uint64_t __attribute__((vector_size(sizeof(Lanes))));
  // Adding this constant rounds to an integer, which is left in the low mantissa bits.
  constexpr double kRounder = 0x1.8p52;
  constexpr double kLogTwoHigh = 0x1.62e42fee00000p-1;
  constexpr double kLogTwoLow = 0x1.a39ef35793c76p-33;
  for (Lanes& value : std::span(cast_to_lanes(values.data), values.rows * values.width / kLanes)) {
    Lanes x = value < lower ? broadcast_scalar(lower) : value;
    x = x > upper ? broadcast_scalar(upper) : x;
    const Lanes shifted = x * std::numbers::log2e + kRounder;
    const Lanes exponent = shifted - kRounder;
    const Lanes remainder = (x - exponent * kLogTwoHigh) - exponent * kLogTwoLow;
    const Lanes square = remainder * remainder;
    Lanes even{};
    Lanes odd{};
#pragma GCC unroll 7
    for (int power = 12; power >= 0; power -= 2) {
      even = even * square + kInverseFactorials[power];
      odd = odd * square + kInverseFactorials[power + 1];
    }
    value = (even + odd * remainder) *
            std::bit_cast<Lanes>((std::bit_cast<Bits>(shifted) + 1023) << 52);
  }
}

Matrix unpack_symmetric(const double* pairs, Index size) {
  Matrix symmetric(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) symmetric(i, j) = symmetric(j, i) = *pairs++;
  }
  return symmetric;
}

void pack_quadratic_form(const MatrixIn& form, double* pairs) {
  for (Index i = 0; i < form.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) *pairs++ = i == j ? form(i, i) : form(i, j) + form(j, i);
  }
}

}  // namespace latdim::numerics
