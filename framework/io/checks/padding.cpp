// Rows of zeros, or of another constant, that extend trials to a common length.

#include <algorithm>
#include <format>

#include "core/messages.hpp"
#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

/// Whether most trials have `padding`, in different amounts.
bool is_uneven_padding(const std::vector<RowRange>& padding, std::size_t trial_count) {
  if (2 * padding.size() < trial_count || count_range_rows(padding) <= 2 * padding.size())
    return false;
  const auto [shortest, longest] = std::ranges::minmax(padding, {}, &RowRange::size);
  return padding.size() < trial_count || shortest.size() < longest.size();
}

std::vector<RowRange> find_zero_padding(CheckContext& context) {
  const ZeroRows zeros(context);
  const std::vector<RowRange> trials = context.get_trials();
  const auto is_abrupt = [&](const std::vector<RowRange>& ranges) {
    return !ranges.empty() &&
           zeros.compute_neighbor_size(context, ranges) >= kMinAbruptNeighborSize;
  };
  std::vector<RowRange> padding;
  // In sparse data, such as spike counts, rows of zeros also occur inside trials.
  const bool are_zero_rows_rare = 100 * count_range_rows(zeros.interior) < context.count_rows();
  const bool is_intermittent = 10 * count_range_rows(zeros.interior) > context.count_rows();
  if (((zeros.is_otherwise_dense && !is_intermittent) ||
       (are_zero_rows_rare && is_uneven_padding(zeros.trailing, trials.size()))) &&
      is_abrupt(zeros.trailing)) {
    padding = zeros.trailing;
  }
  // A system that starts from rest has leading zeros too.
  if (zeros.is_otherwise_dense && !context.has_inputs() &&
      is_uneven_padding(zeros.leading, trials.size()) &&
      (!padding.empty() || is_abrupt(zeros.leading))) {
    padding.append_range(zeros.leading);
  }
  return padding;
}

/// Rows in which every channel has one nonzero value, if they occur only at the ends of trials.
std::vector<RowRange> find_constant_padding(CheckContext& context) {
  const std::vector<RowRange> trials = context.get_trials();
  const auto is_uniform = [&](std::size_t row) {
    const std::span<const double> values = context.get_row(row);
    return values[0] != 0 && std::ranges::all_of(values, [&](double v) { return v == values[0]; });
  };
  const auto ends_uniformly = [&](RowRange trial) { return is_uniform(trial.end - 1); };
  if (context.get_width() < 3 || std::ranges::none_of(trials, ends_uniformly) ||
      !is_continuous(context, 0)) {
    return {};
  }
  const std::vector<RowRange> ranges = find_ranges(trials, is_uniform);
  const double value = context.get_row(ranges.front().begin)[0];
  const bool is_padding = std::ranges::all_of(ranges, [&](RowRange range) {
    return range.end == trials[context.get_trial_index(range.begin)].end &&
           context.get_row(range.begin)[0] == value && context.get_row(range.end - 1)[0] == value;
  });
  return is_padding && trials.size() > 1 && is_uneven_padding(ranges, trials.size())
             ? ranges
             : std::vector<RowRange>();
}

}  // namespace

void drop_padding(CheckContext& context) {
  std::vector<RowRange> padding = find_zero_padding(context);
  if (padding.empty()) padding = find_constant_padding(context);
  if (padding.empty()) return;
  const std::vector<RowRange> trials = context.get_trials();
  const double value = context.get_row(padding.front().begin)[0];

  std::vector<bool> is_padding(context.count_rows());
  for (const RowRange& range : padding) {
    for (std::size_t row = range.begin; row < range.end; ++row) is_padding[row] = true;
  }
  RowOrder order;
  for (const RowRange& range :
       find_ranges(trials, [&](std::size_t row) { return !is_padding[row]; })) {
    for (std::size_t row = range.begin; row < range.end; ++row)
      order.add_row(row, row == range.begin);
  }
  context.keep_rows(order);
  context.report_repair(std::format("dropped {} of padding with {} at the ends of trials",
                                    format_count(count_range_rows(padding), "row"),
                                    format_double(value)));
}

}  // namespace latdim::io
