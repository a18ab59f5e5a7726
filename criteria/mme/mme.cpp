#include <cmath>

#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

struct Mme {
  static Json describe() {
    return {
        {"name", "mme"},
        {"version", LATDIM_VERSION},
        {"help", "minimum message length, after Figueiredo and Jain"},
        {"methods",
         "Candidates were ranked by a minimum message length criterion, after Figueiredo and Jain "
         "(2002)."},
        {"references", Json::array({"Figueiredo, M. A. T., & Jain, A. K. (2002). Unsupervised "
                                    "learning of finite mixture models. IEEE Transactions on "
                                    "Pattern Analysis and Machine Intelligence, 24(3), 381-396."})},
        {"uses", {"state_occupancy", "state_parameters"}}};
  }

  static double score(const kit::Row& row, const kit::Table& table) {
    double length = -row.log_likelihood + row.parameters / 2 * (1 + std::log(table.steps / 12));
    // A state's own parameters are known only from the steps that it occupies.
    const double own = row.quantities.value("state_parameters", 0.0);
    for (const double share : row.quantities.value("state_occupancy", std::vector<double>{})) {
      length += own / 2 * std::log(std::max(share, std::min(12 / table.steps, 1.0)));
    }
    return length;
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(Mme)
