#include "core/data_view.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/label_selection.hpp"

namespace latdim::host {

DataView::DataView(const Dataset& source) : data(&source), channels(source.channels()) {
  std::iota(channels.begin(), channels.end(), 0);
  for (std::size_t trial = 0; trial < source.trials(); ++trial) {
    const std::size_t first = source.trial_offsets[trial];
    segments.push_back({first, source.trial_offsets[trial + 1] - first});
  }
}

DataView DataView::with_segments(Segments replacement) const {
  DataView view = *this;
  view.segments = std::move(replacement);
  return view;
}

std::string DataView::get_label(const latdim_segment& segment) const {
  if (data->trial_labels.empty()) return "";
  const auto next = std::ranges::upper_bound(data->trial_offsets, segment.first_row);
  return data->trial_labels[next - data->trial_offsets.begin() - 1];
}

std::size_t DataView::count_steps() const {
  std::size_t total = 0;
  for (const auto& segment : segments) total += segment.length;
  return total;
}

std::size_t DataView::count_observed_steps() const {
  std::size_t total = 0;
  for (const auto& [first, length] : segments) {
    for (std::size_t row = first; row < first + length; ++row) {
      const auto is_present = [&](std::size_t c) {
        return !std::isnan(data->observations(row, c));
      };
      if (std::ranges::any_of(channels, is_present)) ++total;
    }
  }
  return total;
}

Dataset copy_segments(const Dataset& data, const Segments& segments) {
  const auto copy_rows = [&](const Columns& columns) {
    std::vector<double> values;
    for (const auto& [first_row, length] : segments) {
      values.append_range(
          columns.values().subspan(first_row * columns.width(), length * columns.width()));
    }
    return Columns(std::move(values), columns.names());
  };
  Dataset copy = data;
  copy.observations = copy_rows(data.observations);
  for (auto& [name, columns] : copy.side) columns = copy_rows(columns);
  copy.trial_offsets = {0};
  std::vector<std::size_t> trials;
  std::vector<std::size_t> rows;
  trials.reserve(segments.size());
  for (const auto& [first_row, length] : segments) {
    copy.trial_offsets.push_back(copy.trial_offsets.back() + length);
    const auto next_trial = std::ranges::upper_bound(data.trial_offsets, first_row);
    trials.push_back(next_trial - data.trial_offsets.begin() - 1);
    if (data.row_index) rows.append_range(std::views::iota(first_row, first_row + length));
  }
  select_labels(copy, trials, rows);
  return copy;
}

}  // namespace latdim::host
