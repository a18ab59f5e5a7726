#include "execution/serialization.hpp"

#include <format>

namespace latdim::host {

DataView ProblemDescription::create_view(const Dataset& data) const {
  DataView view = DataView(data).with_segments({});
  for (const auto& [first_row, length] : segments) view.segments.push_back({first_row, length});
  view.channels = channels;
  view.average_referenced = average_referenced;
  return view;
}

ProblemDescription describe_problem(const Problem& problem) {
  const auto& [data, segments, channels, average_referenced] = problem.view;
  ProblemDescription description{problem.model.get_info().name,
                                 format_versions(problem.model),
                                 problem.settings,
                                 {},
                                 channels,
                                 average_referenced};
  for (const auto& [first_row, length] : segments)
    description.segments.push_back({first_row, length});
  return description;
}

std::string format_versions(const Model& model) {
  return std::format("latdim {} with {} {}", LATDIM_VERSION, model.get_info().name,
                     model.get_info().version);
}

}  // namespace latdim::host
