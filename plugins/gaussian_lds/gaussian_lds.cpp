#include "components/composed/linear_plugin.hpp"

namespace latdim {
namespace {

/// The linear process, with Gaussian observations by default.
class GaussianLds : public components::LinearPlugin {
 public:
  static constexpr const char* kDefaultFamily = "gaussian";

  static Json describe() {
    return complete_description(
        {{"name", "gaussian-lds"},
         {"version", LATDIM_VERSION},
         {"help", "linear dynamics with Gaussian observations"},
         {"methods",
          "We used a linear dynamical system, in which a latent state with linear Gaussian "
          "dynamics drives the channels, fitted by expectation-maximisation (Shumway & Stoffer, "
          "1982)."},
         {"references", Json::array({"Shumway, R. H., & Stoffer, D. S. (1982). An approach to time "
                                     "series smoothing and forecasting using the EM algorithm. "
                                     "Journal of Time Series Analysis, 3(4), 253-264."})},
         {"kinds", {"real", "counts"}},
         {"default_for", {"real"}},
         {"data_copies", 1}},
        kDefaultFamily);
  }
  static Candidate identify(const Json& params) { return identify_system(params, kDefaultFamily); }
  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    return simulate_system(params, view, seed, kDefaultFamily);
  }

  GaussianLds(const kit::Host& host, const kit::View& view, const Json& options)
      : LinearPlugin(host, view, options, kDefaultFamily) {}
};

}  // namespace
}  // namespace latdim

LATDIM_EXPORT_MODEL(latdim::GaussianLds)
