// A signal counts if its gain in a test of the residuals exceeds the threshold that noise sets. The
// model supplies both as running sums. docs/shared-signals.md derives them.

#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

struct Signals {
  static Json describe() {
    return {
        {"name", "signals"},
        {"version", LATDIM_VERSION},
        {"help",
         "each shared signal must stand out from the residual noise; the default of spectral-fa"},
        {"methods",
         "Signals were added one at a time while each stood out from the residual noise, by a "
         "threshold based on the distribution of the largest eigenvalue (Johnstone, 2001), and "
         "were counted up to a clear gap in their strengths or, without one, up to 95% of the "
         "shared variance (latdim's own signals criterion, which is not peer reviewed)."},
        {"references",
         Json::array({"Johnstone, I. M. (2001). On the distribution of the largest eigenvalue in "
                      "principal components analysis. The Annals of Statistics, 29(2), 295-327."})},
        {"needs", {"signal_gain", "signal_threshold"}},
        {"only_when_named", true}};
  }

  static double score(const kit::Row& row, const kit::Table& /*table*/) {
    return row.quantities.at("signal_threshold").get<double>() -
           row.quantities.at("signal_gain").get<double>();
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(Signals)
