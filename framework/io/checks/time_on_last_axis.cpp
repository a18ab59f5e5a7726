#include "io/checks/time_on_last_axis.hpp"

#include <cmath>

#include "core/messages.hpp"

namespace latdim::io {

void reject_time_on_last_axis(const Array& array, const std::string& source) {
  const std::size_t middle = array.shape[1];
  const std::size_t last = array.shape[2];
  if (last <= middle || last < 16 || middle < 2) return;
  // The sums of squared differences between neighbors along each axis, in a sample of the trials.
  double middle_roughness = 0;
  double last_roughness = 0;
  const std::size_t stride = array.values.size() / 1'000'000 + 1;
  for (std::size_t trial = 0; trial < array.shape[0]; trial += stride) {
    const double* values = &array.values[trial * middle * last];
    for (std::size_t i = last; i < middle * last; ++i) {
      const double middle_change = values[i] - values[i - last];
      const double last_change = values[i] - values[i - 1];
      if (i % last == 0 || !std::isfinite(middle_change + last_change)) continue;
      middle_roughness += middle_change * middle_change;
      last_roughness += last_change * last_change;
    }
  }
  // A far longer axis is suspect unless the other is smoother. A single trial is weaker evidence,
  // and is also how a matrix with more channels than steps states its orientation.
  const double max_ratio = array.shape[0] == 1 ? 0.3 : last >= 20 * middle ? 1.02 : 0.9;
  if (!(last_roughness < max_ratio * middle_roughness)) return;
  throw_input_error(
      "{0}: the last axis of this {1} array looks like time, by its length and smoothness. Give "
      "--transpose for {3} steps of {2} channels, or --no-transpose for {2} steps of {3} channels",
      source, format_shape(array.shape), middle, last);
}

}  // namespace latdim::io
