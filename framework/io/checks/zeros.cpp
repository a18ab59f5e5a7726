// Zeros that a logger or a script wrote in place of missing values.

#include <algorithm>
#include <cmath>

#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

/// Whether 0 is more than four standard deviations from the mean of the other `values`, and more
/// than one from the nearest, `nearest_value`.
bool is_zero_an_outlier(const std::vector<double>& values, double nearest_value) {
  double count = 0;
  double mean = 0;
  double sum_of_squares = 0;
  for (const double value : values) {
    if (value == 0 || std::isnan(value)) continue;
    const double offset = value - mean;
    mean += offset / ++count;
    sum_of_squares += offset * (value - mean);
  }
  const double deviation = std::sqrt(sum_of_squares / count);
  return std::abs(mean) > 4 * deviation && std::abs(nearest_value) > deviation;
}

void mask_zero_rows(CheckContext& context) {
  const ZeroRows zeros(context);
  if (zeros.is_otherwise_dense && 4 * count_range_rows(zeros.interior) < context.count_rows() &&
      count_range_rows(zeros.interior) >= kMinFaultyRowCount &&
      zeros.compute_neighbor_size(context, zeros.interior) >= kMinAbruptNeighborSize) {
    context.mask_rows(zeros.interior, "0 in every channel");
  }
}

void mask_outlying_zeros(CheckContext& context) {
  const std::vector<RowRange> trials = context.get_trials();
  ChannelRanges ranges;
  for (std::size_t channel = 0; channel < context.get_width(); ++channel) {
    const ChannelProfile& profile = context.get_profiles()[channel];
    const Extreme& zero = profile.minimum.value == 0 ? profile.minimum : profile.maximum;
    if (zero.value != 0 || 3 * zero.count > profile.observed_count ||
        10 * std::abs(zero.next_value) < profile.get_range() || !is_continuous(context, channel)) {
      continue;
    }
    const std::vector<double> values = context.copy_channel(channel);
    if (!is_zero_an_outlier(values, zero.next_value)) continue;
    std::vector<RowRange> found =
        find_ranges(trials, [&](std::size_t row) { return values[row] == 0; });
    // A step response is 0 only before it rises.
    const bool is_initial_state = std::ranges::all_of(found, [&](RowRange range) {
      return range.begin == trials[context.get_trial_index(range.begin)].begin;
    });
    if (!is_initial_state) ranges[channel] = std::move(found);
  }
  context.mask_values(ranges, "zeros far from all other values");
}

}  // namespace

void mask_zeros(CheckContext& context) {
  mask_zero_rows(context);
  mask_outlying_zeros(context);
}

}  // namespace latdim::io
