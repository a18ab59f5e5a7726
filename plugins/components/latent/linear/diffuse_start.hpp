#pragma once

// The covariance of a diffuse first state:
//
//   sum over i < N of A^i (Q + weight (v v' + B B')) A^i',   v = A x0 + b - x0.
//
// The state k < N steps later has the mean x0 + sum A^i (v + B u), so for inputs of unit variance
// its squared Mahalanobis distance is at most about k / weight. A model therefore applies from any
// starting row, and a fit cannot gain by tuning its first state.

#include "components/latent/linear/dynamics.hpp"

namespace latdim::components {

class DiffuseCovariance {
 public:
  /// `dynamics` must outlive this object.
  explicit DiffuseCovariance(const Dynamics& dynamics);

  [[nodiscard]] const Matrix& get_value() const { return sums_.back(); }

  struct Gradient {
    RegressionGradient transition;
    Vector x0;
  };
  /// `gradient` is twice the derivative in the covariance.
  [[nodiscard]] Gradient propagate_gradient(const Matrix& gradient) const;
  /// The approximate inverse information of one trial about x0. `uncertainty` is the covariance of
  /// the first state given the data.
  [[nodiscard]] Matrix estimate_mean_covariance(const Matrix& uncertainty) const;

 private:
  const Dynamics& dynamics_;
  Matrix sources_;              ///< [v, B].
  std::vector<Matrix> powers_;  ///< Entry k is A^(2^k).
  std::vector<Matrix> sums_;    ///< Entry k is the sum of the first 2^k terms.
};

/// Turns the estimate x0 of the first states, and their scatter P0, into a diffuse first state
/// that covers them. x0 moves towards the equilibrium as far as that raises their density.
void initialize_diffuse_start(Dynamics& dynamics, const DiffuseScale& scale);

}  // namespace latdim::components
