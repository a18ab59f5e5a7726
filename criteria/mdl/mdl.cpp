#include <cmath>
#include <numbers>

#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

struct Mdl {
  static Json describe() {
    return {{"name", "mdl"},
            {"version", LATDIM_VERSION},
            {"help", "minimum description length with a Lyapunov term"},
            {"methods",
             "Candidates were ranked by a minimum description length criterion (Rissanen, 1978) "
             "that includes the log-determinant of the model's stationary output covariance."},
            {"references", Json::array({"Rissanen, J. (1978). Modeling by shortest data "
                                        "description. Automatica, 14(5), 465-471."})},
            {"needs", {"output_log_det"}}};
  }

  static double score(const kit::Row& row, const kit::Table& table) {
    const double lattice = std::log(2 * std::pow(table.steps / (2 * std::numbers::pi), 2));
    return -row.log_likelihood + row.quantities.at("output_log_det").get<double>() / 2 +
           row.parameters / 4 * lattice;
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(Mdl)
