#include "components/composed/linear_plugin.hpp"

namespace latdim {
namespace {

/// The linear process, with Poisson observations by default.
class PoissonLds : public components::LinearPlugin {
 public:
  static constexpr const char* kDefaultFamily = "poisson";

  static Json describe() {
    return complete_description(
        {{"name", "poisson-lds"},
         {"version", LATDIM_VERSION},
         {"help", "linear dynamics with Poisson counts, at the rate exp(C x + d)"},
         {"methods",
          "We used a linear dynamical system for counts (Macke et al., 2011), in which a latent "
          "state with linear Gaussian dynamics sets each channel's rate, fitted by approximate "
          "expectation-maximisation."},
         {"references",
          Json::array({"Macke, J. H., Buesing, L., Cunningham, J. P., Yu, B. M., Shenoy, K. V., & "
                       "Sahani, M. (2011). Empirical models of spiking in neural populations. "
                       "Advances in Neural Information Processing Systems, 24."})},
         {"kinds", {"counts", "real"}},
         {"default_for", {"counts"}},
         // A user who names no model has not assumed that the counts are free of bursts.
         {"automatic_options", {{"observations", "negative-binomial"}}},
         {"data_copies", 2},
         {"screening", "constant"}},
        kDefaultFamily);
  }
  static Candidate identify(const Json& params) { return identify_system(params, kDefaultFamily); }
  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    return simulate_system(params, view, seed, kDefaultFamily);
  }

  PoissonLds(const kit::Host& host, const kit::View& view, const Json& options)
      : LinearPlugin(host, view, options, kDefaultFamily) {}
};

}  // namespace
}  // namespace latdim

LATDIM_EXPORT_MODEL(latdim::PoissonLds)
