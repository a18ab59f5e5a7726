#pragma once

// Sums over the powers of a matrix, by repeated squaring, so none costs more than log(length).

#include <optional>
#include <vector>

#include "numerics/matrix.hpp"

namespace latdim::numerics {

/// The powers a, a^2, a^4, ... up to the first that is negligible in double precision.
class MatrixPowers {
 public:
  /// Returns nullopt unless a^n is negligible for some n <= 2^40.
  static std::optional<MatrixPowers> try_compute(const MatrixIn& a);

  [[nodiscard]] MatrixPowers make_transposed() const;
  /// Returns an upper bound on the smallest n for which a^n is negligible.
  [[nodiscard]] Index compute_horizon() const;
  [[nodiscard]] Matrix compute_power(Index n) const;
  /// The sum of a^i x a'^i over all i >= 0, which solves the Lyapunov equation s = a s a' + x.
  [[nodiscard]] Matrix solve_lyapunov(const MatrixIn& x) const;
  /// The sum of a^i x a'^i over i < n.
  [[nodiscard]] Matrix sum_lyapunov_terms(const MatrixIn& x, Index n) const;
  /// The sum of a^(n-1-i) x a^i over i < n.
  [[nodiscard]] Matrix compute_convolution(const MatrixIn& x, Index n) const;

 private:
  /// Returns a power of two n for which a^n is negligible.
  [[nodiscard]] Index get_power_limit() const { return Index{1} << squares_.size(); }

  std::vector<Matrix> squares_;
};

/// Solves the Riccati equation p = a (p^-1 + j)^-1 a' + q for the steady-state prediction
/// covariance, where `j` is one observation's information matrix. Returns nullopt on divergence.
std::optional<Matrix> solve_filter_riccati(const Matrix& a, const Matrix& q, const Matrix& j);

/// `a` scaled down, where needed, to a spectral radius of at most `radius`.
Matrix limit_spectral_radius(const Matrix& a, double radius);

}  // namespace latdim::numerics
