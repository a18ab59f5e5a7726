#pragma once

#include "components/latent/linear/dynamics.hpp"
#include "components/observation/observation_family.hpp"

namespace latdim::components {

struct NewtonOptions {
  Linearization linearization = Linearization::kExpected;
  int max_iterations = 20;
  double tolerance = 1e-6;  ///< In nats.
};

/// The Gaussian posterior of linear dynamics under potentials that vary in time. Each Newton step
/// is one pass of the Kalman smoother over the potentials at the previous posterior. A conjugate
/// family needs only one pass.
class NewtonSmoother {
 public:
  NewtonSmoother(const Recording& recording, std::shared_ptr<ObservationModel> observation,
                 Index dim);

  /// Continues from the previous posterior, if there is one.
  void converge_posterior(const Dynamics& dynamics, const NewtonOptions& options);
  /// Makes the next call start from the posterior before the last one.
  void discard_posterior() { discarded_ = true; }
  /// A copy with an observation model of its own, which can be converged independently.
  [[nodiscard]] NewtonSmoother clone_smoother() const;
  [[nodiscard]] ObservationModel& get_observation() const { return *observation_; }

  /// Of [x(t); x(t-1); ...], with the observation model's number of lags.
  LatentMoments path;
  /// If set, it receives each step's mean given the earlier steps.
  std::optional<LatentMoments> predictions;
  RowMatrix potentials;  ///< The coefficients that gave `path`.
  DynamicsStatistics statistics;
  double log_det = 0;  ///< As ChainPosterior::log_det.
  /// The variational bound, or the Laplace approximation for Linearization::kMode.
  double log_likelihood = 0;

 private:
  /// Returns the objective that a Newton step must increase.
  double run_smoother(const Dynamics& dynamics, Linearization linearization);
  [[nodiscard]] double estimate_remaining_gain() const;

  const Recording* recording_;
  std::shared_ptr<ObservationModel> observation_;
  RowMatrix previous_moments_;
  Linearization linearization_ = Linearization::kExpected;
  bool has_posterior_ = false;
  bool discarded_ = false;
};

}  // namespace latdim::components
