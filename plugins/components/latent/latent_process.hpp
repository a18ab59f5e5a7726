#pragma once

// The prior on the latent states. A process sees the data only through the GaussianPotentials of
// its observation models, and gives them back a LatentPosterior. All is in working units.

#include "components/observation/observation_family.hpp"

namespace latdim::components {

/// What an E-step is for, which determines how far an iterative one is run.
enum class PosteriorUse { kEmStep, kLineSearch, kFinal };

/// The log-likelihood of the current parameters.
struct LikelihoodEstimate {
  double value = 0;
  std::optional<double> bound{};  ///< The quantity that EM maximizes, if that is another.
  std::string_view method{};      ///< Empty if `value` is exact.
  /// A channel that is reproduced exactly, so that the likelihood is unbounded.
  std::optional<Index> noiseless_channel{};
};

class LatentProcess {
 public:
  explicit LatentProcess(ObservationModels observations) : observations_(std::move(observations)) {}
  LatentProcess(const LatentProcess&) = delete;
  LatentProcess& operator=(const LatentProcess&) = delete;
  virtual ~LatentProcess() = default;

  [[nodiscard]] const ObservationModels& get_observations() const { return observations_; }
  [[nodiscard]] const ObservationFamily& get_family() const {
    return observations_.front()->get_family();
  }

  /// The E-step. Returns the log-likelihood or the variational bound on it.
  virtual double compute_posterior(PosteriorUse use) = 0;
  /// The result of the last E-step.
  virtual LatentPosterior get_posterior() = 0;
  /// The probability at each step that observation model `index` applies. Empty if it always does.
  [[nodiscard]] virtual Vector get_step_weights(Index /*index*/) const { return {}; }
  /// The M-step for the process's own parameters.
  virtual void update_parameters() = 0;
  virtual LikelihoodEstimate estimate_log_likelihood() = 0;

  /// The log-prior of the process and its observation models, without constants.
  [[nodiscard]] double compute_total_log_prior() const {
    double sum = compute_log_prior();
    for (const auto& observation : observations_) sum += observation->compute_log_prior();
    return sum;
  }

  // The process's own parameters as part of a flat vector. Each call consumes the front of
  // `values`. The last two follow an E-step for PosteriorUse::kLineSearch.
  virtual void append_coordinates(std::vector<double>& values) const = 0;
  virtual void read_coordinates(std::span<const double>& values) = 0;
  virtual void write_gradient(std::span<double>& /*values*/) const {}
  virtual void apply_preconditioner(std::span<double>& /*values*/) const {}

 protected:
  [[nodiscard]] virtual double compute_log_prior() const = 0;

  ObservationModels observations_;
};

}  // namespace latdim::components
