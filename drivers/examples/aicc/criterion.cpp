// Akaike's criterion, with Hurvich and Tsai's correction for small samples.

#include <cmath>
#include <latdim/kit/criterion.hpp>

namespace {

using namespace latdim;

struct Criterion {
  static Json describe() {
    return {{"name", "aicc"},
            {"version", "1.0"},
            {"help", "AIC, corrected for small samples"},
            {"per_nat", 2}};
  }

  /// Lower is better. NaN leaves a candidate unscored.
  static double score(const kit::Row& row, const kit::Table& table) {
    const double k = row.parameters;
    const double residual_dof = table.steps - k - 1;
    return residual_dof > 0 ? -2 * row.log_likelihood + 2 * k + 2 * k * (k + 1) / residual_dof
                            : std::nan("");
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(Criterion)
