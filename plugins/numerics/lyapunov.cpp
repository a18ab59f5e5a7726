#include "numerics/lyapunov.hpp"

#include <cmath>

namespace latdim::numerics {
namespace {

constexpr double kNegligibleEntry = 1e-16;
constexpr std::size_t kMaxSquarings = 40;

}  // namespace

std::optional<MatrixPowers> MatrixPowers::try_compute(const MatrixIn& a) {
  MatrixPowers powers;
  powers.squares_.reserve(16);
  powers.squares_.emplace_back(a);
  while (powers.squares_.size() <= kMaxSquarings) {
    Matrix next = multiply_matrices(powers.squares_.back(), powers.squares_.back());
    const double size = compute_max_abs(next);
    if (size < kNegligibleEntry) return powers;
    if (!(size < 1e100)) break;
    powers.squares_.push_back(std::move(next));
  }
  return {};
}

MatrixPowers MatrixPowers::make_transposed() const {
  MatrixPowers powers = *this;
  for (Matrix& square : powers.squares_) square.transposeInPlace();
  return powers;
}

Index MatrixPowers::compute_horizon() const {
  Index n = get_power_limit() / 2;
  Matrix current_power = squares_.back();
  // The result is only an upper bound on a recursion's length, so 1/16 precision suffices.
  Index stride = n;
  for (auto square = squares_.rbegin() + 1;
       square != squares_.rend() && stride > get_power_limit() / 32; ++square) {
    stride /= 2;
    Matrix next = multiply_matrices(current_power, *square);
    if (compute_max_abs(next) < kNegligibleEntry) continue;
    current_power = std::move(next);
    n += stride;
  }
  return n + stride;
}

Matrix MatrixPowers::compute_power(Index n) const {
  const Index size = squares_.front().rows();
  if (n >= get_power_limit()) return Matrix::Zero(size, size);
  Matrix result = make_identity(size);
  for (std::size_t bit = 0; n != 0; ++bit, n /= 2) {
    if (n % 2 != 0) result = multiply_matrices(result, squares_[bit]);
  }
  return result;
}

Matrix MatrixPowers::solve_lyapunov(const MatrixIn& x) const {
  Matrix sum = x;
  for (const Matrix& square : squares_)
    sum += multiply_transposed_right(multiply_matrices(square, sum), square);
  return symmetrise_matrix(sum);
}

Matrix MatrixPowers::sum_lyapunov_terms(const MatrixIn& x, Index n) const {
  if (n >= get_power_limit()) return solve_lyapunov(x);
  Matrix sum = Matrix::Zero(x.rows(), x.cols());
  Matrix block = x;  // The sum over 2^bit terms.
  for (std::size_t bit = 0; n != 0; ++bit, n /= 2) {
    if (n % 2 != 0) sum = block + apply_congruence(squares_[bit], sum);
    if (n > 1) block += apply_congruence(squares_[bit], block);
  }
  return sum;
}

Matrix MatrixPowers::compute_convolution(const MatrixIn& x, Index n) const {
  Matrix sum = Matrix::Zero(x.rows(), x.cols());
  if (n >= 2 * get_power_limit()) return sum;
  const Matrix zero = sum;
  Matrix accumulated_power = make_identity(x.rows());  // a to the number of terms in `sum`.
  Matrix block = x;
  for (std::size_t bit = 0; n != 0; ++bit, n /= 2) {
    const Matrix& square = bit < squares_.size() ? squares_[bit] : zero;
    if (n % 2 != 0) {
      sum = multiply_matrices(square, sum) + multiply_matrices(block, accumulated_power);
      accumulated_power = multiply_matrices(accumulated_power, square);
    }
    if (n > 1) block = multiply_matrices(square, block) + multiply_matrices(block, square);
  }
  return sum;
}

std::optional<Matrix> solve_filter_riccati(const Matrix& a, const Matrix& q, const Matrix& j) {
  // The doubling algorithm: each pass doubles the number of filter steps that (transition,
  // information, covariance) represents.
  const Index d = a.rows();
  Matrix transition = a;
  Matrix information = j;
  Matrix covariance = q;
  Matrix right_hand_sides(d, 2 * d);
  for (std::size_t pass = 0; pass < kMaxSquarings; ++pass) {
    right_hand_sides << transition, covariance;
    const Matrix solved =
        solve_lu(make_identity(d) + multiply_matrices(covariance, information), right_hand_sides)
            .solution;
    const Matrix increment = apply_congruence(transition, solved.rightCols(d));
    covariance += increment;
    if (!covariance.allFinite()) break;
    // Convergence is quadratic: the remaining error is about the square of this change.
    if ((increment.diagonal().array().abs() <= 1e-9 * covariance.diagonal().array()).all()) {
      return covariance;
    }
    information += symmetrise_matrix(
        multiply_transposed_left(transition, multiply_matrices(information, solved.leftCols(d))));
    transition = multiply_matrices(transition, solved.leftCols(d));
  }
  return {};
}

Matrix limit_spectral_radius(const Matrix& a, double radius) {
  const double current = compute_spectral_radius(a);
  return current > radius ? Matrix(a * (radius / current)) : a;
}

}  // namespace latdim::numerics
