#include <cmath>
#include <numbers>

#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

struct MdlPrinted {
  static Json describe() {
    return {{"name", "mdl-printed"},
            {"version", LATDIM_VERSION},
            {"help", "the Lyapunov criterion as first published; it overestimates"},
            {"methods",
             "Candidates were ranked by a minimum description length criterion (Rissanen, 1978) "
             "whose data term is conditional on the smoothed states, which tends to overestimate "
             "the dimension."},
            {"references", Json::array({"Rissanen, J. (1978). Modeling by shortest data "
                                        "description. Automatica, 14(5), 465-471."})},
            {"unscaled", true},
            {"needs", {"conditional_log_likelihood", "output_log_det"}},
            {"only_when_named", true}};
  }

  static double score(const kit::Row& row, const kit::Table& table) {
    const double lattice = std::log(2 * std::pow(table.steps / (2 * std::numbers::pi), 2));
    return -row.quantities.at("conditional_log_likelihood").get<double>() +
           row.quantities.at("output_log_det").get<double>() / 2 +
           row.candidate.dim / 2.0 * lattice;
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(MdlPrinted)
