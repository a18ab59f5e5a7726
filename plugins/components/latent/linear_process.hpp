#pragma once

#include "components/latent/latent_process.hpp"
#include "components/latent/linear/collapsed_smoother.hpp"
#include "components/latent/linear/newton_smoother.hpp"

namespace latdim::components {

/// x(t+1) = A x(t) + b + B u(t) + N(0, Q). Time-invariant potentials take the collapsed smoother,
/// which keeps only sums and has a steady state. All others take the Newton smoother.
class LinearProcess : public LatentProcess {
 public:
  LinearProcess(const Recording& recording, Dynamics dynamics, DynamicsConstraints constraints,
                const std::shared_ptr<ObservationModel>& observation, NewtonOptions newton = {});

  double compute_posterior(PosteriorUse use) override;
  LatentPosterior get_posterior() override;
  void update_parameters() override;
  LikelihoodEstimate estimate_log_likelihood() override;

  void append_coordinates(std::vector<double>& values) const override;
  void read_coordinates(std::span<const double>& values) override;
  void write_gradient(std::span<double>& values) const override;
  void apply_preconditioner(std::span<double>& values) const override;

  [[nodiscard]] LinearSystem get_system() const {
    return {dynamics_, observations_.front()->get_parameters()};
  }

  // These three run an E-step for PosteriorUse::kFinal, unless that was the last one.

  /// Only for time-invariant potentials.
  const CollapsedPosterior& get_collapsed_posterior();
  /// Only for other potentials. Its path has lag-one covariances.
  const NewtonSmoother& get_newton_posterior();
  /// The sum over steps of E [x; 1; v] [x; 1; v]'.
  Matrix compute_regressor_moments();

 protected:
  [[nodiscard]] double compute_log_prior() const override;

 private:
  [[nodiscard]] const DynamicsStatistics& get_statistics() const {
    return smoother_ ? smoother_->statistics : collapsed_->dynamics;
  }
  /// Converges only as far as the fit's recent gains require.
  double run_inexact_newton(PosteriorUse use);

  const Recording* recording_;
  Dynamics dynamics_;
  DynamicsConstraints constraints_;
  DynamicsCoordinates coordinates_;
  NewtonOptions newton_;
  std::unique_ptr<CollapsedPosterior> collapsed_;
  std::unique_ptr<NewtonSmoother> smoother_;
  bool is_final_ = false;  ///< The posterior is fully converged, at the current parameters.
  std::optional<double> bound_gap_;
  std::optional<double> best_objective_;
  bool is_best_ = true;
  double recent_gain_ = 1e3;
};

/// x(t) ~ N(0, I) at every step. It is the linear process with A = 0, and has no parameters.
class IndependentProcess final : public LinearProcess {
 public:
  IndependentProcess(const Recording& recording, Index dim,
                     const std::shared_ptr<ObservationModel>& observation);
};

/// The dynamics of an IndependentProcess.
Dynamics make_independent_dynamics(Index dim);

}  // namespace latdim::components
