#include "io/checks/context.hpp"

#include <algorithm>
#include <format>

#include "core/label_selection.hpp"
#include "core/messages.hpp"

namespace latdim::io {
namespace {

/// Removes the items of each row of `width` items whose column is a key of `reasons`.
template <typename Item>
void erase_columns(std::vector<Item>& items, std::size_t width,
                   const std::map<std::size_t, std::string>& reasons) {
  std::vector<std::size_t> kept;
  for (std::size_t column = 0; column < width; ++column) {
    if (!reasons.contains(column)) kept.push_back(column);
  }
  std::size_t next = 0;
  for (std::size_t first = 0; first < items.size(); first += width) {
    for (const std::size_t column : kept) items[next++] = items[first + column];
  }
  items.resize(next);
}

}  // namespace

std::vector<RowRange> CheckContext::get_trials() const {
  const std::vector<std::size_t>& offsets = recording_.data.trial_offsets;
  std::vector<RowRange> trials;
  for (std::size_t i = 1; i < offsets.size(); ++i) trials.push_back({offsets[i - 1], offsets[i]});
  return trials;
}

std::size_t CheckContext::get_trial_index(std::size_t row) const {
  const std::vector<std::size_t>& offsets = recording_.data.trial_offsets;
  return std::ranges::upper_bound(offsets, row) - offsets.begin() - 1;
}

std::vector<double> CheckContext::copy_channel(std::size_t channel) const {
  std::vector<double> values(count_rows());
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = get_row(row)[channel];
  return values;
}

bool CheckContext::has_inputs() const {
  return recording_.side.contains(kStateInputs) || recording_.side.contains(kObsInputs);
}

bool CheckContext::have_equal_side_values(std::size_t row, std::size_t other_row) const {
  return std::ranges::all_of(recording_.side, [&](const auto& entry) {
    const std::span values(entry.second.values);
    const std::size_t width = entry.second.get_width();
    return std::ranges::equal(values.subspan(row * width, width),
                              values.subspan(other_row * width, width), are_same_value);
  });
}

const std::vector<ChannelProfile>& CheckContext::get_profiles() {
  if (profiles_.empty()) profiles_ = compute_profiles(recording_.channels);
  return profiles_;
}

void CheckContext::mask_values(const ChannelRanges& ranges, std::string_view description) {
  std::vector<std::string> names;
  std::size_t count = 0;
  std::size_t first_row = count_rows();
  for (const auto& [channel, channel_ranges] : ranges) {
    if (!channel_ranges.empty()) names.push_back(quote_text(get_channel_name(channel)));
    for (const RowRange& range : channel_ranges) {
      count += range.size();
      first_row = std::min(first_row, range.begin);
      for (std::size_t row = range.begin; row < range.end; ++row) {
        recording_.channels.values[row * get_width() + channel] = kMissing;
      }
    }
  }
  if (count == 0) return;
  profiles_.clear();
  report_repair(std::format("took {} of {} as missing ({}), from {}", format_count(count, "value"),
                            format_list(names), description,
                            format_step(recording_.data.trial_offsets, first_row)));
}

void CheckContext::mask_rows(const std::vector<RowRange>& ranges, std::string_view description) {
  if (ranges.empty()) return;
  std::size_t count = 0;
  for (const RowRange& range : ranges) {
    count += range.size();
    std::fill_n(&recording_.channels.values[range.begin * get_width()], range.size() * get_width(),
                kMissing);
  }
  profiles_.clear();
  report_repair(std::format("took {} as missing ({}), from {}", format_count(count, "row"),
                            description,
                            format_step(recording_.data.trial_offsets, ranges.front().begin)));
}

void CheckContext::keep_rows(const RowOrder& order) {
  const auto compact_block = [&](Block& block) {
    const std::size_t width = block.get_width();
    std::size_t next = 0;
    for (const std::size_t row : order.rows) {
      for (std::size_t i = 0; i < width; ++i) block.values[next++] = block.values[row * width + i];
    }
    block.values.resize(next);
  };
  compact_block(recording_.channels);
  for (auto& [name, block] : recording_.side) compact_block(block);

  Dataset& data = recording_.data;
  std::vector<std::size_t> offsets;
  std::vector<std::size_t> trials;
  for (std::size_t step = 0; step < order.rows.size(); ++step) {
    if (!order.starts[step]) continue;
    offsets.push_back(step);
    trials.push_back(get_trial_index(order.rows[step]));
  }
  offsets.push_back(order.rows.size());
  data.trial_offsets = std::move(offsets);
  select_labels(data, trials, order.rows);
  trial_names_ = select_entries(trial_names_, trials);
  profiles_.clear();
}

void CheckContext::scale_time_step(double factor) { recording_.rows_per_step *= factor; }

void CheckContext::exclude_channels(const std::map<std::size_t, std::string>& reasons) {
  if (reasons.empty()) return;
  Preparation& saved = recording_.data.preparation;
  const std::size_t width = get_width();
  if (saved.excluded_channels.empty()) saved.checked_channel_count = width;
  std::vector<std::size_t> positions;
  for (std::size_t position = 1; position <= saved.checked_channel_count; ++position) {
    if (!std::ranges::binary_search(saved.excluded_channels, position))
      positions.push_back(position);
  }
  std::vector<std::string> descriptions;
  for (const auto& [channel, reason] : reasons) {
    recording_.data.set_aside.push_back({get_channel_name(channel), reason});
    descriptions.push_back(std::format("{} ({})", quote_text(get_channel_name(channel)), reason));
    saved.excluded_channels.push_back(positions[channel]);
  }
  std::ranges::sort(saved.excluded_channels);
  if (saved.columns.size() == width) erase_columns(saved.columns, width, reasons);
  erase_columns(recording_.channels.values, width, reasons);
  erase_columns(recording_.channels.names, width, reasons);
  profiles_.clear();
  if (!check_name_.empty()) report_repair("set aside " + format_list(descriptions));
}

void CheckContext::report_repair(std::string_view repair) {
  recording_.data.notes.push_back(
      std::format("{}; --skip-checks {} prevents that", repair, check_name_));
}

void CheckContext::throw_ambiguity(std::string_view message) const {
  throw_input_error("{}: {}. To model the data as it is, give --skip-checks {}",
                    recording_.data.name, message, check_name_);
}

}  // namespace latdim::io
