#include <cmath>

#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

struct Bic {
  static Json describe() {
    return {{"name", "bic"},
            {"version", LATDIM_VERSION},
            {"help", "Schwarz's Bayesian information criterion"},
            {"methods",
             "Candidates were ranked by the Bayesian information criterion (Schwarz, 1978), "
             "counting only identifiable parameters."},
            {"references", Json::array({"Schwarz, G. (1978). Estimating the dimension of a model. "
                                        "The Annals of Statistics, 6(2), 461-464."})},
            {"per_nat", 2}};
  }

  static std::vector<double> estimate_penalties(double steps, double /*channels*/) {
    return {std::log(steps) / 2};
  }

  static double score(const kit::Row& row, const kit::Table& table) {
    return -2 * row.log_likelihood + row.parameters * std::log(table.steps);
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(Bic)
