#pragma once

#include "components/composed/composed_em.hpp"
#include "components/latent/gaussian_process.hpp"
#include "gpfa/initializer.hpp"
#include "latdim/candidate.hpp"

namespace latdim::gpfa {

/// Gaussian-process latents with one observation family, prepared on one view. Parameters are in
/// working units, except as stated.
class PreparedModel {
 public:
  PreparedModel(const kit::Host& host, const kit::View& view, const ObservationFamily& family);

  [[nodiscard]] Json plan() const;
  [[nodiscard]] Json count(const Candidate& candidate) const;

  [[nodiscard]] Parameters create_start(Index dim, std::size_t index, std::uint64_t seed) const;
  /// Drops the weakest latents, or adds new ones. Unless `explore`, new ones have zero loadings.
  [[nodiscard]] Parameters resize_latents(Parameters parameters, Index dim, bool explore) const;
  /// A process whose parameters can be fitted.
  [[nodiscard]] std::unique_ptr<GaussianProcess> create_free_process(Parameters parameters) const;
  /// A process at exactly these parameters.
  [[nodiscard]] std::unique_ptr<GaussianProcess> create_process(
      const Parameters& parameters, RegressionConstraints constraints = {}) const;

  /// From the data's units and any compatible family. Checks the shapes against the data.
  [[nodiscard]] Parameters import_parameters(Parameters parameters) const;
  /// To the data's units.
  [[nodiscard]] Parameters export_parameters(Parameters parameters) const;

  [[nodiscard]] const kit::View& get_view() const { return view_; }
  [[nodiscard]] const Units& get_units() const { return units_; }
  [[nodiscard]] const ObservationData& get_data() const { return data_; }

 private:
  [[nodiscard]] Index count_parameters(Index dim) const;
  /// Sets any shape that is absent, and the equivalent noise of counts.
  void complete_observation(ObservationParameters& observation) const;
  /// Shifts the offsets of counts so that their means stay as they are when the variances of
  /// their predictors grow by `variances`.
  void preserve_mean_counts(Parameters& parameters, const Vector& variances) const;

  const ObservationFamily& family_;
  kit::View view_;
  Units units_;
  ObservationData data_;
  Lazy<Initializer> initializer_;
};

Parameters get_parameters(const GaussianProcess& process);

}  // namespace latdim::gpfa
