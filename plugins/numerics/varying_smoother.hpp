#pragma once

// The Kalman smoother for observations with time-varying information, such as missing data. Each
// lane has its own covariances. The chunks of one trial are joined exactly.

#include <span>

#include "numerics/gaussian_chain.hpp"

namespace latdim::numerics {

/// The smoother's interface to an observation model. Matrices are d x d and row-major. Lanes beyond
/// the end of their chunk hold unspecified finite values.
class StepObserver {
 public:
  virtual ~StepObserver() = default;

  /// Sets the lower triangle of J = `information`, and h = `information_vector`, so that the
  /// log-density of the observation is h' x - x' J x / 2 + constant. May be called twice per step.
  virtual void write_potentials(const SimdBatch& batch, Index t, Lanes* information,
                                Lanes* information_vector) = 0;

  /// Called once for each step of a batch, in order.
  virtual void on_filtered(const SimdBatch& /*batch*/, Index /*t*/, const Lanes* /*predicted_mean*/,
                           const Lanes* /*mean*/, const Lanes* /*covariance*/) {}

  /// Called after filtering, once for each step in reverse order. `lagged` is Cov(x(t+1), x(t)),
  /// and 0 at a trial's end.
  virtual void on_smoothed(const SimdBatch& batch, Index t, const Lanes* mean,
                           const Lanes* covariance, const Lanes* lagged) = 0;
};

/// There is one observer for each group of batches. The chain should be in a basis where the
/// filter's covariance is near the identity.
/// Trailing coordinates may have no noise, as lagged copies of the state do. Q^-1 is then 0 there.
ChainPosterior run_time_varying_smoother(const kit::Host& host, const ChainData& data,
                                         const GaussianChain& chain,
                                         std::span<StepObserver* const> observers,
                                         const MeanSink& sink);

}  // namespace latdim::numerics
