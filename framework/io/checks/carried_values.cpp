// A channel that is measured less often than the others, with each value carried forward.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kMinReadingCount = 10;

/// The largest squared correlation, times the sample size, between the change of `channel` at the
/// start of run i and the change of another channel over the rows that `get_interval(i)` gives.
double compute_max_association(const CheckContext& context, std::size_t channel,
                               const std::vector<RowRange>& runs, auto get_interval) {
  constexpr std::size_t kMaxChannelCount = 32;
  const std::size_t run_count = std::min<std::size_t>(runs.size() - 1, 1000);
  double max_association = 0;
  for (std::size_t other = 0; other < std::min(context.get_width(), kMaxChannelCount); ++other) {
    if (other == channel) continue;
    double xx = 0;
    double xy = 0;
    double yy = 0;
    for (std::size_t i = 1; i < run_count; ++i) {
      const RowRange interval = get_interval(i);
      const double x =
          context.get_row(runs[i].begin)[channel] - context.get_row(runs[i - 1].begin)[channel];
      const double y =
          context.get_row(interval.end)[other] - context.get_row(interval.begin)[other];
      if (std::isnan(y)) continue;
      xx += x * x, xy += x * y, yy += y * y;
    }
    if (xx * yy > 0) max_association = std::max(max_association, xy * xy / (xx * yy));
  }
  return max_association * static_cast<double>(run_count);
}

enum class StepCause : std::uint8_t { kUnknown, kInput, kLateReading };

/// Other channels change at or after a step in an input, but before a late reading of the process.
StepCause identify_step_cause(const CheckContext& context, std::size_t channel,
                              const std::vector<RowRange>& runs) {
  const double before = compute_max_association(context, channel, runs, [&](std::size_t i) {
    return RowRange{runs[i - 1].begin, runs[i].begin};
  });
  double after = compute_max_association(context, channel, runs, [&](std::size_t i) {
    return RowRange{runs[i].begin, runs[i + 1].begin};
  });
  if (count_range_rows(runs) >= 4 * runs.size()) {
    after = std::max(after, compute_max_association(context, channel, runs, [&](std::size_t i) {
                       return RowRange{runs[i].begin - 1, runs[i].begin};
                     }));
  }
  if (after > 7 && after > 0.8 * before) return StepCause::kInput;
  return before > 12 && before > 2 * after ? StepCause::kLateReading : StepCause::kUnknown;
}

/// Whether the runs last for a common period, such as 10 rows or the days of a month.
bool has_regular_period(const std::vector<RowRange>& runs) {
  std::vector<double> lengths;
  lengths.reserve(runs.size());
  for (const RowRange& run : runs) lengths.push_back(static_cast<double>(run.size()));
  const double period = compute_median(lengths);
  const auto regular_count = std::ranges::count_if(
      lengths, [&](double length) { return std::abs(length - period) <= 0.11 * period; });
  return period > 1 && 4 * regular_count >= 3 * std::ssize(runs);
}

/// How often a run has the value of the last run but one, which is how often values that are
/// common in this channel are equal by chance.
double compute_return_rate(const std::vector<double>& values, const std::vector<RowRange>& runs) {
  double count = 0;
  for (std::size_t i = 2; i < runs.size(); ++i) {
    count += values[runs[i].begin] == values[runs[i - 2].begin] ? 1 : 0;
  }
  return count / static_cast<double>(runs.size());
}

/// Whether the runs have the geometric lengths of readings that fail at random, and are too common
/// for chance to explain.
bool has_random_dropouts(const std::vector<RowRange>& runs, double tie_probability) {
  const auto row_count = static_cast<double>(count_range_rows(runs));
  const double repeat_rate = 1 - static_cast<double>(runs.size()) / row_count;
  const auto max_length = static_cast<double>(std::ranges::max(runs, {}, &RowRange::size).size());
  return repeat_rate > std::max(0.05, 10 * tie_probability) &&
         row_count * std::pow(repeat_rate, max_length - 1) > 1e-4;
}

}  // namespace

void mask_carried_values(CheckContext& context) {
  if (context.get_width() < 2) return;
  const std::vector<RowRange> trials = context.get_trials();
  ChannelRanges ranges;
  for (std::size_t channel = 0; channel < context.get_width(); ++channel) {
    const ChannelProfile& profile = context.get_profiles()[channel];
    if (20 * profile.repeat_count < profile.observed_count || profile.is_discrete()) continue;
    const std::vector<double> values = context.copy_channel(channel);
    std::vector<RowRange> runs = find_equal_runs(values, trials);
    const double tie_probability = estimate_tie_probability(compute_change_sizes(values));
    if (runs.size() < kMinReadingCount || tie_probability > 0.6 ||
        count_levels(values, kMinReadingCount) < kMinReadingCount) {
      continue;
    }
    const StepCause cause = identify_step_cause(context, channel, runs);
    if (cause == StepCause::kInput) continue;
    if (!has_regular_period(runs)) {
      // Long holds of irregular length are as typical of a setting as of a measurement.
      if (count_range_rows(runs) > 4 * runs.size() && cause != StepCause::kLateReading) continue;
      // A limit, or a value that many runs share, repeats without being carried forward.
      std::vector<double> repeated_values;
      std::erase_if(runs, [&](RowRange run) {
        return values[run.begin] == 0 || profile.count_extreme(values[run.begin]) > run.size();
      });
      for (const RowRange& run : runs) {
        if (run.size() > 1) repeated_values.push_back(values[run.begin]);
      }
      if (count_levels(repeated_values, kMinContinuousLevels) < kMinContinuousLevels ||
          !has_random_dropouts(runs,
                               std::max(tie_probability, compute_return_rate(values, runs)))) {
        continue;
      }
    }
    for (const RowRange& run : runs) {
      if (run.size() > 1) ranges[channel].push_back({run.begin + 1, run.end});
    }
  }
  // A reading is late only beside a channel that changes meanwhile.
  const auto matches_first = [&](const auto& entry) {
    return std::ranges::equal(entry.second, ranges.begin()->second, {}, &RowRange::end,
                              &RowRange::end);
  };
  if (ranges.size() == context.get_width() && std::ranges::all_of(ranges, matches_first)) return;
  context.mask_values(ranges, "carried forward from an earlier reading");
}

}  // namespace latdim::io
