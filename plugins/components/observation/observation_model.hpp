#pragma once

// The distribution of y given the linear predictor C x + d + D v. An observation model meets a
// latent process only through GaussianPotentials and LatentPosterior. Every virtual call is a pass
// over the data or a block of it, and everything is in working units.

#include <memory>

#include "components/base/latent_moments.hpp"
#include "components/base/regression.hpp"
#include "components/observation/observation_data.hpp"
#include "numerics/random.hpp"

namespace latdim::components {

/// `weights` is [C, d, D] and `noise` is R. Counts have no R, and `noise` is then the variance of
/// the Gaussian noise on the predictor that would be about as informative.
struct ObservationParameters : Regression {
  Vector shape{};  ///< The family's unit-free parameter for each channel, if it has one.
};

/// The log-density of each step's observation as a quadratic function of the latent state.
struct GaussianPotentials {
  /// A row for each step, laid out as LatentMoments: the coefficients on the pairs of [x; 1]. They
  /// hold minus half the precision, the information vector and a constant.
  RowMatrix coefficients;
  /// Set if the potentials are those of one Gaussian regression at every step. A process may then
  /// work from that regression, and leave `coefficients` uncomputed.
  const Regression* time_invariant = nullptr;
};

/// The sufficient statistics that a smoother accumulates for time-invariant potentials.
struct CollapsedStatistics {
  FactoredCovariance noise;
  Moments observation;
  Matrix uncertainty;      ///< Cov(x), summed over all steps.
  Matrix prediction_root;  ///< A square root of the filter's steady-state prediction covariance.
};

/// What an E-step passes to an observation model. Exactly one of the pointers is set.
struct LatentPosterior {
  const LatentMoments* moments = nullptr;
  const CollapsedStatistics* statistics = nullptr;
  bool is_best = true;  ///< False at a trial point of a line search that lowered the objective.
};

/// Where a log-density that is not quadratic is approximated.
enum class Linearization {
  kMode,      ///< At the posterior mean, which gives the Laplace approximation.
  kExpected,  ///< Averaged over the posterior, which gives the variational Gaussian approximation.
};

/// A mean and a central interval for each entry.
struct Prediction {
  RowMatrix mean;
  RowMatrix lower;
  RowMatrix upper;
};

/// The parts of the difference between the log-likelihood and its variational bound.
struct BoundCorrection {
  RowMatrix third_derivatives;  ///< Padded: of each entry's log-density in its predictor.
  Vector step_terms;            ///< Terms that are added as they are. Either member may be empty.
};

struct ObservationFamily;

struct ObservationSetup {
  const ObservationFamily* family = nullptr;
  /// May be null for sampling, and for a process that uses time-invariant potentials.
  const ObservationData* data = nullptr;
  ObservationParameters parameters;
  RegressionConstraints constraints;
};

class ObservationModel {
 public:
  explicit ObservationModel(ObservationSetup setup);
  ObservationModel(const ObservationModel&) = delete;
  ObservationModel& operator=(const ObservationModel&) = delete;
  virtual ~ObservationModel() = default;

  [[nodiscard]] const ObservationFamily& get_family() const { return *family_; }
  [[nodiscard]] const ObservationData& get_data() const { return *data_; }
  [[nodiscard]] const ObservationParameters& get_parameters() const { return parameters_; }
  [[nodiscard]] const GaussianPotentials& get_potentials() const { return potentials_; }
  /// True if the parameters have changed since the potentials were computed.
  [[nodiscard]] bool has_stale_potentials() const { return stale_; }
  /// The potentials are over [x(t); x(t-1); ...], with this many earlier states.
  [[nodiscard]] virtual Index get_lag_count() const { return 0; }
  /// Each channel's lag-one noise autocorrelation. Empty if the noise is independent in time.
  [[nodiscard]] virtual Vector get_noise_autocorrelations() const { return {}; }
  /// A model of the same family and data with other parameters, and no constraints.
  [[nodiscard]] std::shared_ptr<ObservationModel> create_with(
      ObservationParameters parameters) const;

  /// Computes potentials without a posterior. They are exact for a conjugate family.
  virtual void initialize_potentials() = 0;
  /// Computes the potentials at `moments`. Returns the expected log-likelihood there.
  virtual double compute_potentials(const LatentMoments& moments, Linearization linearization);
  /// The M-step. `step_weights` is a discrete state's probability at each step, or null for 1.
  virtual void update_parameters(const LatentPosterior& posterior, const Vector* step_weights) = 0;
  /// Draws the observation of one step. Calls are made in the order of the steps.
  virtual Vector sample_observations(const Vector& predictor, bool starts_trial,
                                     RandomStream& random) = 0;
  [[nodiscard]] virtual double compute_log_prior() const = 0;

  // The free parameters as part of a flat vector. Each call consumes the front of `values`.
  virtual void append_coordinates(std::vector<double>& values) const = 0;
  virtual void read_coordinates(std::span<const double>& values) = 0;
  virtual void write_gradient(const LatentPosterior& posterior, std::span<double>& values) = 0;
  virtual void apply_preconditioner(const LatentPosterior& posterior,
                                    std::span<double>& values) const = 0;

  /// The distribution of entries whose predictors are Gaussian with these means and variances.
  [[nodiscard]] virtual Prediction predict_entries(const RowMatrix& means,
                                                   const RowMatrix& variances, double level) const;
  /// The posterior mean of each entry, for use in its gaps.
  [[nodiscard]] virtual RowMatrix compute_expected_values(const LatentMoments& moments) const;
  /// Residuals on the scale of `noise`, and 0 where missing. It may overwrite the potentials.
  virtual RowMatrix compute_residuals(const LatentMoments& moments) = 0;
  /// `moments` must be those of the last call of compute_potentials.
  [[nodiscard]] virtual BoundCorrection compute_bound_correction(
      const LatentMoments& /*moments*/) const {
    return {};
  }

  /// A discrete state with no more steps than this keeps its parameters, so they cannot collapse.
  [[nodiscard]] double get_min_step_count() const;
  /// The channel whose likelihood only the floor on R keeps finite, if there is one.
  std::optional<Index> find_noiseless_channel(const LatentPosterior& posterior, Index step_count);
  /// The floor comes from a rough estimate of R, so it may be lowered once. Returns false if it
  /// already has been.
  bool lower_noise_floor();

 protected:
  [[nodiscard]] Index get_channel_count() const { return parameters_.weights.rows(); }
  [[nodiscard]] Index get_dim() const {
    return parameters_.weights.cols() - 1 - data_->inputs.cols();
  }
  /// Twice the derivative of the log-likelihood in R, stored as R is.
  virtual Matrix compute_noise_gradient(const LatentPosterior& posterior) = 0;

  const ObservationFamily* family_;
  const ObservationData* data_;
  ObservationParameters parameters_;
  RegressionConstraints constraints_;
  GaussianPotentials potentials_;
  bool stale_ = true;

 private:
  bool floor_lowered_ = false;
};

/// One model for all discrete states, or one for each.
using ObservationModels = std::vector<std::shared_ptr<ObservationModel>>;

/// The posterior mean and variance of each entry's predictor, for blocks of steps.
class PredictorMoments {
 public:
  PredictorMoments(const Matrix& weights, Index dim);

  /// Writes the rows of the steps from `first` on.
  void write_means(const LatentMoments& moments, const RowMatrix& inputs, Index first,
                   PaddedView means) const;
  void write_variances(const LatentMoments& moments, Index first, PaddedView variances) const;

  /// Padded: row k has each channel's coefficient on pair k of the state's covariance.
  RowMatrix variance_weights;

 private:
  RowMatrix mean_weights_;
  RowMatrix input_weights_;
};

/// The posterior distribution of every entry, whether it was observed or not.
Prediction predict_observations(const ObservationModel& observation, const LatentMoments& moments,
                                double level);

}  // namespace latdim::components
