#pragma once

#include "components/latent/gaussian_process/trial_smoother.hpp"
#include "components/latent/gaussian_process/whittle_information.hpp"
#include "components/latent/latent_process.hpp"

namespace latdim::components {

/// The range of a time scale, in steps. Beyond it a latent is white or constant.
inline constexpr std::array kTimeScaleRange{0.05, 1e8};

/// Independent latents of unit variance, each with a squared-exponential kernel of its own time
/// scale. The observation model must have no lags, and Gaussian noise must be diagonal.
class GaussianProcess final : public LatentProcess {
 public:
  GaussianProcess(Vector time_scales, const std::shared_ptr<ObservationModel>& observation);

  double compute_posterior(PosteriorUse use) override;
  LatentPosterior get_posterior() override;
  /// Takes a scoring step in the time scales, and keeps it if the objective has not fallen.
  void update_parameters() override;
  LikelihoodEstimate estimate_log_likelihood() override;

  void append_coordinates(std::vector<double>& values) const override;
  void read_coordinates(std::span<const double>& values) override;
  void write_gradient(std::span<double>& values) const override;
  void apply_preconditioner(std::span<double>& values) const override;

  [[nodiscard]] const Vector& get_time_scales() const { return time_scales_; }
  [[nodiscard]] ObservationModel& get_observation() const { return *observations_.front(); }
  [[nodiscard]] const WhittleInformation& get_information() const;
  /// The converged posterior of each step.
  const LatentMoments& compute_path();
  /// The potentials that gave the result of compute_path.
  [[nodiscard]] const RowMatrix& get_potentials() const;

 protected:
  [[nodiscard]] double compute_log_prior() const override { return 0; }

 private:
  void set_time_scales(const Vector& time_scales);
  /// One pass of the smoother under get_potentials(). Sets the log-likelihood or its bound.
  void run_smoother();
  /// Newton steps, until the next would gain less than `tolerance` nats.
  void converge_bound(double tolerance, int max_iterations);

  Vector time_scales_;
  TrialGroups groups_;
  Vector squares_;  ///< Each channel's sum of squares. Empty unless the E-step can be collapsed.
  std::optional<CollapsedStatistics> collapsed_;
  LatentMoments path_;
  RowMatrix potentials_;    ///< Only for a family that is not conjugate.
  RowMatrix best_moments_;  ///< Those of the best objective, where Newton steps start.
  Vector gradient_;
  double log_likelihood_ = 0;
  double objective_ = 0;
  std::optional<double> best_objective_;
  double recent_gain_ = 1e3;
  bool is_best_ = true;
  bool is_current_ = false;  ///< The posterior is at the current parameters.
  bool is_final_ = false;    ///< It is also fully converged.
  mutable std::optional<WhittleInformation> information_;
};

}  // namespace latdim::components
