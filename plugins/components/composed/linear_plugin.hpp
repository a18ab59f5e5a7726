#pragma once

#include "components/composed/linear_model.hpp"
#include "latdim/kit/model.hpp"

namespace latdim::components {

/// The linear process with any observation family, as the plugin kit asks for it. A plugin derives
/// from it to give a name and a default family.
class LinearPlugin {
 public:
  class Fit : public ComposedEm {
   public:
    Fit(const LinearPlugin& plugin, const LinearModel& model, ComposedEm em)
        : ComposedEm(std::move(em)), plugin_(&plugin), model_(&model) {}

    Json write(kit::WriteAs as);
    Answer quantities(const Json& request);
    Answer summarise(const Json& request);
    Answer infer(const Json& request);

   private:
    /// An importance-sampling estimate that evaluates about `entry_count` log-densities.
    Json sample_log_likelihood(double entry_count, std::uint64_t seed);
    /// Inference on the view that the system sees through its front end.
    Answer infer_on_model_view(const Json& request);

    const LinearPlugin* plugin_;
    const LinearModel* model_;
  };

  [[nodiscard]] Json plan() const { return get_selected_model().plan(); }
  [[nodiscard]] Json count(const Candidate& candidate) const {
    return get_selected_model().count(candidate);
  }
  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t index, std::uint64_t seed) const;
  [[nodiscard]] Fit adapt(const Candidate& candidate, const Json& params, bool explore) const;
  [[nodiscard]] Fit load(const Json& params) const;

 protected:
  LinearPlugin(const kit::Host& host, const kit::View& view, const Json& options,
               std::string default_family);

  /// Adds the axes, the options and the other keys that all linear models share.
  static Json complete_description(Json description, const std::string& default_family);
  static Candidate identify_system(const Json& params, const std::string& default_family);
  static Answer simulate_system(const Json& params, const kit::View& view, std::uint64_t seed,
                                const std::string& default_family);

 private:
  /// The models behind one front end, made on first use.
  [[nodiscard]] const LinearModelCache& get_models(const FrontEnd& front_end) const;
  /// The model of new fits. Its front end is that of a resumed model, or else is estimated.
  [[nodiscard]] const LinearModel& get_selected_model() const;
  [[nodiscard]] FrontEnd choose_front_end() const;

  kit::Host host_;
  kit::View view_;
  Json options_;
  std::string default_family_;
  Lazy<FrontEnd> front_end_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, LinearModelCache> models_;
};

}  // namespace latdim::components
