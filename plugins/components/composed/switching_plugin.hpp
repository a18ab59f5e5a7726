#pragma once

#include "components/composed/hmm_starts.hpp"
#include "components/composed/linear_model.hpp"
#include "components/latent/switching_process.hpp"
#include "latdim/kit/model.hpp"

namespace latdim::components {

/// The switching process with any observation family, as the plugin kit asks for it.
class SwitchingPlugin {
 public:
  /// With one state, its process is a LinearProcess.
  class Fit : public ComposedEm {
   public:
    Fit(const SwitchingPlugin& plugin, const LinearModel& model, ComposedEm em)
        : ComposedEm(std::move(em)), plugin_(&plugin), model_(&model) {}

    Json write(kit::WriteAs as);
    Answer quantities(const Json& request);
    Answer summarise(const Json& request);
    Answer infer(const Json& request);

   private:
    [[nodiscard]] SwitchingSystem get_system() const;
    [[nodiscard]] SwitchingProcess create_process(const SwitchingSystem& system) const;
    /// The switching posterior at the current parameters, converged.
    SwitchingProcess& converge_posterior();
    /// In the canonical basis, with the states in descending order of usage.
    SwitchingSystem canonicalize_system();
    /// Each dimension's share of the variance, from the converged posterior.
    Vector compute_variance_shares();

    const SwitchingPlugin* plugin_;
    const LinearModel* model_;
    std::unique_ptr<SwitchingProcess> single_state_process_;
  };

  static Candidate identify(const Json& params);
  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed);

  SwitchingPlugin(const kit::Host& host, const kit::View& view, const Json& options);

  [[nodiscard]] Json plan() const;
  [[nodiscard]] Json count(const Candidate& candidate) const;
  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t index, std::uint64_t seed) const;
  [[nodiscard]] Fit adapt(const Candidate& candidate, const Json& params, bool explore) const;
  [[nodiscard]] Fit load(const Json& params) const;

 private:
  /// A one-state system after a few EM steps, and the states that its latents cluster into.
  struct Initializer {
    SwitchingSystem system;
    HmmInitializer hmm;
  };

  /// What the fits of one observation family share.
  struct FamilyCache {
    Lazy<SwitchingData> data;
    std::vector<Lazy<Initializer>> initializers;  ///< By dimension.
  };

  [[nodiscard]] const LinearModel& get_model(const Candidate& candidate) const;
  [[nodiscard]] const SwitchingData& get_data(const LinearModel& model) const;
  [[nodiscard]] const Initializer& get_initializer(const LinearModel& model, Index dim) const;
  [[nodiscard]] bool shares_emissions(Index dim) const;
  /// True for several states with their own emissions and no latents, which is a hidden Markov
  /// model.
  [[nodiscard]] bool is_hmm(Index dim, Index states) const {
    return dim == 0 && states > 1 && !shares_emissions(dim);
  }
  [[nodiscard]] const HmmRecording& get_hmm_recording() const;
  [[nodiscard]] const HmmStarts& get_hmm_starts() const;
  /// The parameters that each further state adds, apart from its transitions.
  [[nodiscard]] Index count_state_parameters(const LinearModel& model,
                                             const SystemShape& shape) const;
  [[nodiscard]] ComposedEm create_constrained_em(const LinearModel& model, SwitchingSystem system,
                                                 std::optional<CovarianceForm> noise) const;
  [[nodiscard]] Fit start_from_states(const Candidate& candidate, const HmmFit& hmm) const;
  [[nodiscard]] Fit start_from_hmm(const Candidate& candidate, HmmEm em) const;

  LinearModelCache models_;
  std::string emissions_option_;
  bool is_recurrent_;
  MarkovPrior prior_;
  std::map<const ObservationFamily*, FamilyCache> caches_;
  Lazy<HmmRecording> hmm_recording_;
  Lazy<HmmStarts> hmm_starts_;
};

}  // namespace latdim::components
