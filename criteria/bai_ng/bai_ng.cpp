// ICp2 of Bai and Ng (Econometrica, 2002), for the principal components of standardised channels.

#include <algorithm>
#include <cmath>

#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

// Below this, the residual variance of standardised channels is rounding error.
constexpr double kMinResidualVariance = 1e-12;

struct BaiNg {
  static Json describe() {
    return {{"name", "bai-ng"},
            {"version", LATDIM_VERSION},
            {"help", "Bai and Ng's ICp2, from the residual variance of the principal components"},
            {"methods",
             "Candidates were ranked by the criterion ICp2 of Bai and Ng (2002), on the principal "
             "components of the standardised channels."},
            {"references",
             Json::array({"Bai, J., & Ng, S. (2002). Determining the number of factors in "
                          "approximate factor models. Econometrica, 70(1), 191-221."})},
            {"unscaled", true},
            {"needs", {"residual_variance", "channel_count"}},
            {"only_when_named", true}};
  }

  static double score(const kit::Row& row, const kit::Table& table) {
    const double channel_count = row.quantities.at("channel_count");
    const double residual_variance = row.quantities.at("residual_variance");
    return std::log(std::max(residual_variance, kMinResidualVariance)) +
           row.candidate.dim * (1 / channel_count + 1 / table.steps) *
               std::log(std::min(channel_count, table.steps));
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(BaiNg)
