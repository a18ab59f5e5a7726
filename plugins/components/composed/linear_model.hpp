#pragma once

#include "components/composed/composed_em.hpp"
#include "components/latent/linear/constraint_options.hpp"
#include "components/latent/linear/exact_realization.hpp"
#include "components/latent/linear/front_end.hpp"
#include "components/latent/linear/parameter_count.hpp"
#include "components/latent/linear/subspace.hpp"
#include "latdim/candidate.hpp"

namespace latdim::components {

/// The linear process with one observation family, prepared on one view. It gives the feasible
/// sizes, their parameter counts, and fits that are ready to run.
class LinearModel {
 public:
  /// `view` has already passed through `front_end`.
  LinearModel(const kit::Host& host, const kit::View& view, const Json& options,
              const ObservationFamily& family, FrontEnd front_end = {});

  [[nodiscard]] Json plan() const;
  [[nodiscard]] Json count(const Candidate& candidate) const;
  [[nodiscard]] ComposedEm start(const Candidate& candidate, std::size_t index,
                                 std::uint64_t seed) const;
  /// These two take a system that match_system has returned.
  [[nodiscard]] ComposedEm adapt(const Candidate& candidate, LinearSystem system,
                                 bool explore) const;
  [[nodiscard]] ComposedEm load(const LinearSystem& system) const { return create_em(system, {}); }

  /// Checks a system of `source_family` against the data, and converts it to working units and to
  /// this model's family.
  [[nodiscard]] LinearSystem match_system(LinearSystem system,
                                          const ObservationFamily& source_family) const;
  /// The system in the data's units, with any fixed values exactly as they were given.
  [[nodiscard]] LinearSystem export_system(const LinearSystem& system) const;
  /// Clamps the shape to its range, and adds the floor on R or the prior that counts need.
  void constrain_observation(ObservationParameters& observation,
                             std::optional<CovarianceForm> noise,
                             RegressionConstraints& constraints) const;

  [[nodiscard]] std::shared_ptr<ObservationModel> create_observation(
      const ObservationParameters& parameters) const;
  [[nodiscard]] NewtonSmoother smooth_system(const LinearSystem& system,
                                             const NewtonOptions& newton,
                                             bool keeps_predictions = false) const;
  /// A row for each step: innovations for real values, and Pearson residuals for counts.
  [[nodiscard]] RowMatrix compute_residuals(const LinearSystem& system) const;

  [[nodiscard]] const ObservationFamily& get_family() const { return family_; }
  [[nodiscard]] const kit::View& get_view() const { return view_; }
  [[nodiscard]] const ConstraintOptions& get_constraints() const { return constraints_; }
  [[nodiscard]] const Units& get_units() const { return units_; }
  [[nodiscard]] const Recording& get_recording() const { return recording_; }
  [[nodiscard]] const ObservationData& get_data() const;
  [[nodiscard]] const NewtonOptions& get_newton_options() const { return newton_; }
  [[nodiscard]] InitialState get_initial_state() const;
  [[nodiscard]] const FrontEnd& get_front_end() const { return front_end_; }
  [[nodiscard]] const InputDelays& get_input_delays() const { return front_end_.delays; }
  /// Whether `system` is large enough to reproduce data that has no noise, and does so.
  [[nodiscard]] bool is_exact(const LinearSystem& system) const;
  /// The form of R, or nothing for counts.
  [[nodiscard]] std::optional<CovarianceForm> get_noise_form(const Candidate& candidate) const;
  [[nodiscard]] SystemShape get_shape(Index dim, std::optional<CovarianceForm> noise) const;
  [[nodiscard]] SystemShape get_shape(const LinearSystem& system) const {
    return get_shape(system.get_dim(), family_.is_discrete()
                                           ? std::nullopt
                                           : std::optional(system.observation.noise.form));
  }

 private:
  /// The units of the subspace starts, in which counts are standardized too.
  [[nodiscard]] const Units& get_standard_units() const { return standard_ ? *standard_ : units_; }
  [[nodiscard]] const SubspaceInitializer& get_subspace() const;
  [[nodiscard]] const ExactStructure& get_exact_structure() const;
  /// The noise variance of the most predictable channel, approximately.
  [[nodiscard]] double estimate_least_noise() const;
  [[nodiscard]] DiffuseScale get_diffuse_scale() const;
  /// The exact system with constant parameters, if there is one of at most this dimension.
  [[nodiscard]] std::optional<ComposedEm> create_exact_em(const Candidate& candidate) const;
  [[nodiscard]] std::vector<CovarianceForm> list_noise_forms(Json& notes) const;
  [[nodiscard]] Json compute_dim_range(std::optional<CovarianceForm> noise) const;
  [[nodiscard]] Index count_parameters(Index dim, std::optional<CovarianceForm> noise) const;
  [[nodiscard]] double count_informative_steps() const;
  [[nodiscard]] double compute_gain_inflation(Index dim, CovarianceForm noise) const;

  /// [d, D] of the model with no latents. Only for counts.
  [[nodiscard]] const Matrix& get_baseline_weights() const;
  /// Starting point number `index`, as a Gaussian system in standard units.
  [[nodiscard]] LinearSystem create_subspace_start(Index dim, std::size_t index,
                                                   std::uint64_t seed) const;
  /// Converts such a start to the scale of a count family's predictor.
  void apply_link(LinearSystem& system) const;
  /// Sets any shape that is absent, and the equivalent noise of counts.
  void complete_observation(ObservationParameters& observation) const;
  [[nodiscard]] ComposedEm create_constrained_em(LinearSystem system,
                                                 std::optional<CovarianceForm> noise) const;
  [[nodiscard]] ComposedEm create_em(const LinearSystem& system,
                                     SystemConstraints constraints) const;

  const ObservationFamily& family_;
  kit::View view_;
  FrontEnd front_end_;
  std::string initial_option_;
  std::string noise_option_;
  NewtonOptions newton_;
  ConstraintOptions constraints_;
  Units units_;
  std::optional<Units> standard_;
  Recording recording_;
  Lazy<ObservationData> data_;
  Lazy<SubspaceInitializer> subspace_;
  Lazy<ExactStructure> exact_;
  Lazy<Matrix> baseline_weights_;
  Lazy<double> informative_step_count_;
};

/// A LinearModel for each family, made on first use. A loaded model names its own family, which
/// need not be the one that the options select.
class LinearModelCache {
 public:
  LinearModelCache(const kit::Host& host, const kit::View& view, Json options,
                   const std::string& family_name, FrontEnd front_end = {});

  [[nodiscard]] const LinearModel& get_model(const ObservationFamily& family) const;
  [[nodiscard]] const LinearModel& get_selected_model() const { return get_model(*selected_); }
  [[nodiscard]] const Json& get_options() const { return options_; }
  [[nodiscard]] const FrontEndView& get_front_end_view() const { return view_; }

 private:
  kit::Host host_;
  FrontEnd front_end_;
  FrontEndView view_;
  Json options_;
  const ObservationFamily* selected_;
  std::map<const ObservationFamily*, Lazy<LinearModel>> models_;
};

/// The description of the option `noise`.
Json describe_noise_option(bool offers_autoregressive);

/// Q's floor relative to the prediction covariance, for a smoother that inverts Q.
inline constexpr double kInvertibleStateFloor = 1e-6;

/// The steady-state covariance of the state given the earlier steps.
Matrix compute_prediction_covariance(const LinearSystem& system);

}  // namespace latdim::components
