#pragma once

// The exact E-step for time-invariant Gaussian potentials. Observations are collapsed to C' R^-1 y,
// and only sums are kept. Everything here is in working units.

#include "components/latent/linear/linear_system.hpp"

namespace latdim::components {

struct CollapsedPosterior : CollapsedStatistics {
  DynamicsStatistics dynamics;
  double log_likelihood = 0;
  double conditional_log_likelihood = 0;  ///< log p(y | the smoothed means).
  double posterior_log_det = 0;           ///< As ChainPosterior::log_det.
};

/// Results for every step, a row each. Only the arrays that the caller has sized are filled.
struct StepTrace {
  RowMatrix innovations;  ///< y less its prediction from the steps before; 0 where y is missing.
  RowMatrix filtered_means;
  RowMatrix filtered_covariances;
  RowMatrix smoothed_means;
  RowMatrix smoothed_covariances;
  RowMatrix lagged_covariances;
  RowMatrix imputed_means;  ///< y, with each missing entry's posterior mean.
  RowMatrix imputed_variances;
};

/// `nats` is the rounding error that the log-likelihood may have. Allowing more can be faster.
inline constexpr double kReportedPrecision = 1e-7;
CollapsedPosterior run_collapsed_smoother(const Recording& recording, const LinearSystem& system,
                                          StepTrace* trace = nullptr,
                                          double nats = kReportedPrecision);

RowMatrix compute_innovations(const Recording& recording, const LinearSystem& system);

}  // namespace latdim::components
