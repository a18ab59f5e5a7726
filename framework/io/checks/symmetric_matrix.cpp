// A matrix of correlations, covariances or distances has variables on both axes.

#include <cmath>
#include <format>

#include "io/checks/context.hpp"

namespace latdim::io {

void reject_symmetric_matrix(CheckContext& context) {
  const std::size_t size = context.get_width();
  if (size < 3 || size != context.count_rows()) return;
  bool has_unit_diagonal = true;
  std::size_t informative_count = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const double diagonal = context.get_row(i)[i];
    if (diagonal < 0) return;
    has_unit_diagonal = has_unit_diagonal && std::abs(diagonal - 1) < 1e-6;
    for (std::size_t j = 0; j < i; ++j) {
      // A comparison with NaN is false, so one triangle may be empty.
      const double lower = context.get_row(i)[j];
      const double upper = context.get_row(j)[i];
      if (std::abs(lower - upper) > 1e-5 * std::abs(lower)) return;
      informative_count += std::fmax(std::abs(lower), std::abs(upper)) > 0 ? 1 : 0;
    }
  }
  if (informative_count < size) return;
  context.throw_ambiguity(
      std::format("this {0} x {0} matrix is symmetric, so it holds {1} between variables, not "
                  "steps. Give the observations from which it was computed",
                  size, has_unit_diagonal ? "correlations" : "covariances or distances"));
}

}  // namespace latdim::io
