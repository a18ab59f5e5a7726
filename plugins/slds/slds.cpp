#include "components/composed/co_smoothing.hpp"
#include "components/composed/switching_plugin.hpp"
#include "components/transition/recurrent.hpp"

namespace latdim {
namespace {

using namespace components;

/// The switching process, with any observation family.
class Slds : public SwitchingPlugin {
 public:
  using SwitchingPlugin::SwitchingPlugin;

  static Json describe() {
    const Json options = Json::array(
        {describe_observations_option("auto",
                                      "auto takes poisson for spike counts, and otherwise "
                                      "gaussian, or student where heavy tails score better"),
         Json{{"name", "emissions"},
              {"default", "auto"},
              {"choices", {"auto", "shared", "per-state"}},
              {"help",
               "whether the states have one C, d and R, or each its own; auto is per-state only at "
               "dimension 0"}},
         describe_noise_option(false), describe_transitions_option("the last latent position"),
         describe_stickiness_option(), ConstraintOptions::describe_options().front()});
    return {{"name", "slds"},
            {"version", LATDIM_VERSION},
            {"help", "linear dynamics that switch among states"},
            {"methods",
             "We used a switching linear dynamical system, in which a discrete state selects the "
             "linear dynamics of a continuous latent state, fitted by variational "
             "expectation-maximisation (after Ghahramani & Hinton, 2000)."},
            {"references",
             Json::array({"Ghahramani, Z., & Hinton, G. E. (2000). Variational learning for "
                          "switching state-space models. Neural Computation, 12(4), 831-864."})},
            {"kinds", {"real", "counts"}},
            {"axes", {"dim", "states"}},
            {"quantity", "state-order"},
            {"held_out_measures", describe_held_out_measures()},
            {"inputs", true},
            {"data_copies", 2},
            {"options", options}};
  }
};

}  // namespace
}  // namespace latdim

LATDIM_EXPORT_MODEL(latdim::Slds)
