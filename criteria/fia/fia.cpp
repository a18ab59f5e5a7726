#include <cmath>
#include <numbers>

#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

struct Fia {
  static Json describe() {
    return {{"name", "fia"},
            {"version", LATDIM_VERSION},
            {"help", "Fisher information approximation to the stochastic complexity"},
            {"methods",
             "Candidates were ranked by the Fisher information approximation to the description "
             "length (Rissanen, 1996), with its integral approximated over a bounded region."},
            {"references",
             Json::array({"Rissanen, J. (1996). Fisher information and stochastic complexity. IEEE "
                          "Transactions on Information Theory, 42(1), 40-47."})},
            {"needs", {"fisher_log_volume"}}};
  }

  static double score(const kit::Row& row, const kit::Table& table) {
    return -row.log_likelihood +
           row.parameters / 2 * std::log(table.steps / (2 * std::numbers::pi)) +
           row.quantities.at("fisher_log_volume").get<double>();
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(Fia)
