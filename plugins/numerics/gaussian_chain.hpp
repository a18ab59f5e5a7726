#pragma once

// The input and output types of the steady-state and time-varying Kalman smoothers.

#include <functional>

#include "numerics/simd_batches.hpp"

namespace latdim::numerics {

/// x(1) ~ N(x0, P0), and x(t+1) ~ N(A x(t) + drive u(t), Q). The first entry of u is 1.
struct GaussianChain {
  Vector x0;
  Matrix P0;
  Matrix A;
  Matrix drive;
  Matrix Q;

  [[nodiscard]] Index get_dim() const { return A.rows(); }

  /// Returns the equivalent chain for the state `to` x. `from` is the inverse of `to`.
  [[nodiscard]] GaussianChain change_basis(const Matrix& to, const Matrix& from) const {
    return {multiply_matrices(to, x0), apply_congruence(to, P0),
            multiply_matrices(multiply_matrices(to, A), from), multiply_matrices(to, drive),
            apply_congruence(to, Q)};
  }
};

/// The observed columns of a recording. The entries of u start at column `drive_column`.
struct ChainData {
  const BatchLayout& layout;
  const BatchColumns& columns;
  Index drive_column;
};

/// Posterior covariances, summed over all steps. w(t) is the process noise between x(t) and x(t+1).
/// Using Q^-1 w instead of w keeps the likelihood gradient accurate for nearly singular Q.
struct ChainPosterior {
  Matrix covariance;         ///< Cov(x).
  Matrix last_covariance;    ///< Cov(x) at the last step of each trial.
  Matrix noise_state;        ///< Cov(Q^-1 w, x).
  Matrix noise_information;  ///< Q^-1 - Cov(Q^-1 w).
  Matrix first_scores;       ///< P0^-1 (E x(1) - x0), a column for each trial.
  Matrix first_information;  ///< P0^-1 - Cov(P0^-1 x(1)).
  double log_det = 0;  ///< log det(prior covariance of all x) - log det(posterior covariance).
};

/// Receives the smoothed means of `batch`: E x and then E Q^-1 w for each step, 0 in the padding.
using MeanSink = std::function<void(std::size_t group, const SimdBatch& batch, const Lanes* means)>;

}  // namespace latdim::numerics
