// Rows that repeat the one before, as when a logger runs faster than its sensors.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/messages.hpp"
#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

/// The probability that all channels keep their values by chance, from how often each does so in
/// the rows that are not among the `repeat_count` repeats.
double estimate_repeat_probability(CheckContext& context, std::size_t repeat_count) {
  double probability = 1;
  for (std::size_t channel = 0; channel < context.get_width(); ++channel) {
    if (!is_continuous(context, channel)) continue;
    const ChannelProfile& profile = context.get_profiles()[channel];
    const auto excess = [&](std::size_t count) {
      return static_cast<double>(count > repeat_count ? count - repeat_count : 0) + 1;
    };
    probability *= std::min(
        1.0, excess(profile.repeat_count + profile.zero_count) / excess(profile.observed_count));
  }
  return probability;
}

/// Whether `channel` changes direction as noise does in the rows before `row`.
bool follows_noise(const CheckContext& context, std::size_t row, std::size_t channel) {
  constexpr std::size_t kRowCount = 20;
  std::vector<double> values;
  values.reserve(kRowCount);
  for (std::size_t earlier = row - std::min(row, kRowCount); earlier < row; ++earlier)
    values.push_back(context.get_row(earlier)[channel]);
  return is_noisy(values) && count_levels(values, kRowCount) >= kMinContinuousLevels;
}

/// Whether some channel enters `row` amid noise or by an ordinary step, and most are not at a
/// limit. A signal that settles or saturates repeats its values without any fault.
bool is_entered_abruptly(CheckContext& context, std::size_t row) {
  if (row == 0) return false;
  std::size_t limited_count = 0;
  bool has_ordinary_step = false;
  for (std::size_t channel = 0; channel < context.get_width(); ++channel) {
    const ChannelProfile& profile = context.get_profiles()[channel];
    const double value = context.get_row(row)[channel];
    if (value == 0 || profile.is_extreme(value)) {
      limited_count += profile.is_varying() ? 1 : 0;
    } else if (std::abs(value - context.get_row(row - 1)[channel]) > 0.01 * profile.get_range() ||
               follows_noise(context, row, channel)) {
      has_ordinary_step = true;
    }
  }
  return has_ordinary_step && 2 * limited_count < context.get_width();
}

void drop_repeats(CheckContext& context, const std::vector<bool>& is_repeat) {
  RowOrder order;
  for (const RowRange& trial : context.get_trials()) {
    for (std::size_t row = trial.begin; row < trial.end; ++row) {
      if (!is_repeat[row]) order.add_row(row, row == trial.begin);
    }
  }
  const std::size_t dropped_count = context.count_rows() - order.rows.size();
  const double factor =
      static_cast<double>(context.count_rows()) / static_cast<double>(order.rows.size());
  context.keep_rows(order);
  context.scale_time_step(std::abs(factor - std::round(factor)) < 0.02 ? std::round(factor)
                                                                       : factor);
  context.report_repair(std::format("dropped {} of the row before, so a step is {:.3g} rows",
                                    format_count(dropped_count, "repeat"), factor));
}

}  // namespace

void remove_repeated_rows(CheckContext& context) {
  const std::vector<RowRange> trials = context.get_trials();
  std::vector<bool> is_repeat(context.count_rows());
  for (const RowRange& trial : trials) {
    for (std::size_t row = trial.begin + 1; row < trial.end; ++row) {
      const std::span<const double> values = context.get_row(row);
      is_repeat[row] = std::ranges::equal(values, context.get_row(row - 1), are_same_value) &&
                       std::ranges::any_of(values, [](double v) { return !std::isnan(v); }) &&
                       context.have_equal_side_values(row, row - 1);
    }
  }
  std::vector<RowRange> repeats =
      find_ranges(trials, [&](std::size_t row) -> bool { return is_repeat[row]; });
  const std::size_t repeat_count = count_range_rows(repeats);
  if (repeat_count < kMinFaultyRowCount) return;
  const std::size_t distinct_count = context.count_rows() - repeat_count;
  const double probability = estimate_repeat_probability(context, repeat_count);
  if (probability > 1e-3) return;

  // With two clocks, each value lasts for one of two consecutive numbers of rows.
  std::vector<double> lengths;
  lengths.reserve(repeats.size());
  for (const RowRange& range : repeats) lengths.push_back(static_cast<double>(range.size()));
  const double median_length = compute_median(lengths);
  const auto regular_count = static_cast<std::size_t>(std::ranges::count_if(
      lengths, [&](double length) { return std::abs(length - median_length) <= 1; }));
  // A few long runs are the levels of a piecewise constant signal.
  if (10 * regular_count >= 9 * distinct_count &&
      static_cast<double>(distinct_count) > 5 * median_length)
    return drop_repeats(context, is_repeat);

  if (probability * static_cast<double>(distinct_count) > 0.01) return;
  std::erase_if(repeats, [&](RowRange range) {
    return range.size() + 1 >= kMinStuckLength || !is_entered_abruptly(context, range.begin - 1);
  });
  // Piecewise constant signals have few rows that stand alone.
  if (median_length <= 2 || 4 * repeat_count < distinct_count)
    context.mask_rows(repeats, "repeats of the row before");
}

}  // namespace latdim::io
