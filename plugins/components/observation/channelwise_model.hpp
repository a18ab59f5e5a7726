#pragma once

// The M-step and the flat coordinates of every family whose channels are independent given the
// latent states, and whose M-step has no closed form.

#include "components/observation/observation_family.hpp"

namespace latdim::components {

/// The columns of a matrix of dispersions, which has a row for each channel.
enum Dispersion : Index { kNoiseVariance, kShape, kDispersionCount };

/// Each channel's expected log-likelihood and its derivatives, a row each.
struct ChannelDerivatives {
  Vector log_likelihoods;
  Matrix weight_gradients;
  Matrix dispersion_gradients;
  Matrix dispersion_information;  ///< An estimate of the diagonal of the Fisher information.
};

class ChannelwiseModel : public ObservationModel {
 public:
  using ObservationModel::ObservationModel;

  /// One Newton step for each channel, with a backtracking line search.
  void update_parameters(const LatentPosterior& posterior, const Vector* step_weights) final;
  [[nodiscard]] double compute_log_prior() const final { return compute_channel_priors().sum(); }

  void append_coordinates(std::vector<double>& values) const final;
  void read_coordinates(std::span<const double>& values) final;
  void write_gradient(const LatentPosterior& posterior, std::span<double>& values) final;
  void apply_preconditioner(const LatentPosterior& posterior,
                            std::span<double>& values) const final;

 protected:
  /// The first of the three calls for any `moments` and `step_weights`.
  virtual ChannelDerivatives compute_derivatives(const LatentMoments& moments,
                                                 const Vector* step_weights) = 0;
  /// Each channel's information about its weights. `covariance_weight` scales the part that comes
  /// from the posterior covariance of the state.
  [[nodiscard]] virtual std::vector<Matrix> compute_weight_information(
      const LatentMoments& moments, const Vector* step_weights, double covariance_weight) const = 0;
  /// ChannelDerivatives::log_likelihoods after a change of the parameters.
  virtual Vector compute_channel_likelihoods(const LatentMoments& moments,
                                             const Vector* step_weights) = 0;

 private:
  /// The matrix-normal prior on the weights has the identity as its row covariance.
  [[nodiscard]] Vector compute_channel_priors() const;
  [[nodiscard]] Matrix compute_prior_gradient() const;
  [[nodiscard]] std::vector<Matrix> invert_information(std::vector<Matrix> information) const;
  Matrix compute_noise_gradient(const LatentPosterior& posterior) final;

  /// Calls `visit(channel, dispersion, interval)` for each dispersion that is fitted.
  template <class Visit>
  void for_each_dispersion(const Visit& visit) const;

  Matrix angles_;  ///< The coordinates of the dispersions, as last read.
  Matrix angle_information_;
  std::vector<Matrix> weight_covariances_;
  int preconditioner_age_ = 0;
};

/// Adds a weak prior on D unless there is a prior already. Without it, a channel that is silent
/// under some input has no finite estimate.
void add_input_prior(Prior& prior, const Matrix& weights, Index dim);

}  // namespace latdim::components
