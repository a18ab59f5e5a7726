#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

struct Aic {
  static Json describe() {
    return {{"name", "aic"},
            {"version", LATDIM_VERSION},
            {"help", "Akaike's information criterion"},
            {"methods",
             "Candidates were ranked by Akaike's information criterion (Akaike, 1974), counting "
             "only identifiable parameters."},
            {"references",
             Json::array({"Akaike, H. (1974). A new look at the statistical model identification. "
                          "IEEE Transactions on Automatic Control, 19(6), 716-723."})},
            {"per_nat", 2}};
  }

  static std::vector<double> estimate_penalties(double /*steps*/, double /*channels*/) {
    return {1};
  }

  static double score(const kit::Row& row, const kit::Table& /*table*/) {
    return -2 * row.log_likelihood + 2 * row.parameters;
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(Aic)
