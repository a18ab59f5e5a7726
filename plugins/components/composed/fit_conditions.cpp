#include "components/composed/fit_conditions.hpp"

#include <format>

#include "components/composed/summaries.hpp"
#include "latdim/join.hpp"

namespace latdim::components {

void add_front_end(Answer& summary, const FrontEnd& front_end, const kit::View& view) {
  if (front_end.equalizer.size() > 0) {
    summary.facts["equalized"] = true;
    append_headline(
        summary, "The data has passed an anti-alias filter, which the dimension does not count.");
  }
  const std::vector<Index>& shifts = front_end.delays.state_inputs;
  if (shifts.empty()) return;
  const std::optional<double> seconds = get_time_step(view);
  std::vector<std::string> parts;
  for (std::size_t input = 0; input < shifts.size(); ++input) {
    const Index lag = shifts[input] + 1;
    summary.facts["input_delay"].push_back(lag > 1 ? lag : 0);
    if (lag == 1) continue;
    std::string& part = parts.emplace_back(std::format("{} steps", lag));
    if (seconds) part += std::format(" ({:.3g} s)", *seconds * static_cast<double>(lag));
    if (shifts.size() > 1) part += std::format(" for input {}", input + 1);
  }
  append_headline(summary, std::format("Input delay: {}, which neither the dimension nor the "
                                       "input-to-output order counts",
                                       join_strings(parts, ", ")));
}

void add_exactness(Answer& summary) {
  summary.facts["exact"] = true;
  summary.facts["adequate"] = true;
  append_headline(summary, "The fit is exact: it reproduces the data to within rounding.");
}

}  // namespace latdim::components
