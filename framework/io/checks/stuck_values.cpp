// A sensor that holds one value for a long time, in a channel that otherwise keeps changing.

#include <algorithm>
#include <cmath>

#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kNeighborCount = 20;

/// Whether the signal was active just before `run`, and did not settle or turn there.
bool is_interrupted(std::span<const double> values, RowRange run, RowRange trial,
                    double min_active_change, double tie_probability) {
  const std::size_t first = std::max(run.begin, trial.begin + kNeighborCount) - kNeighborCount;
  const std::span<const double> before = values.subspan(first, run.begin + 1 - first);
  const std::vector<double> changes = compute_change_sizes(before);
  if (changes.size() < 5) return false;
  const double repeat_rate =
      std::max(tie_probability, 1 - static_cast<double>(changes.size() + 1) /
                                        static_cast<double>(before.size() + 1));
  const double expected_count = static_cast<double>(values.size()) *
                                std::pow(repeat_rate, static_cast<double>(run.size() - 1));
  const double last_change = compute_median({changes.end() - 5, changes.end()});
  if (repeat_rate > 0.5 || expected_count > 1e-7 || last_change < min_active_change) return false;
  if (is_noisy(before)) return true;

  // A smooth signal jumps when its sensor recovers.
  const std::vector<double> after =
      compute_change_sizes(values.subspan(run.end, std::min<std::size_t>(6, trial.end - run.end)));
  return !after.empty() &&
         std::abs(values[run.end] - values[run.begin]) > 4 * std::ranges::max(after);
}

/// Whether `run` is at a limit of the channel, which the signal reaches repeatedly or gradually.
bool is_clipped(std::span<const double> values, RowRange run, const ChannelProfile& profile,
                double typical_change) {
  const double value = values[run.begin];
  if (!profile.is_extreme(value)) return false;
  const auto is_jump = [&](std::size_t row) {
    return row < values.size() && std::abs(values[row] - value) > 3 * typical_change;
  };
  return profile.count_extreme(value) > run.size() + 1 ||
         (run.begin > 0 && !is_jump(run.begin - 1)) ||
         (run.end < values.size() && !is_jump(run.end));
}

/// Whether a noisy channel is constant at the start of `trial` while most others already vary.
bool is_late_start(const CheckContext& context, std::span<const double> values, RowRange run,
                   RowRange trial) {
  if (context.has_inputs() || run.size() < 2 * kMinStuckLength ||
      trial.end < run.end + kNeighborCount) {
    return false;
  }
  std::size_t varying_count = 0;
  for (std::size_t channel = 0; channel < context.get_width(); ++channel) {
    varying_count += context.get_row(run.begin)[channel] != context.get_row(run.begin + 2)[channel];
  }
  const std::span<const double> after = values.subspan(run.end, kNeighborCount);
  return 2 * varying_count > context.get_width() && is_noisy(after) &&
         count_levels(after, kNeighborCount) >= kMinContinuousLevels;
}

}  // namespace

void mask_stuck_values(CheckContext& context) {
  const std::vector<RowRange> trials = context.get_trials();
  ChannelRanges ranges;
  for (std::size_t channel = 0; channel < context.get_width(); ++channel) {
    const ChannelProfile& profile = context.get_profiles()[channel];
    if (profile.max_consecutive_repeats + 1 < kMinStuckLength || !is_continuous(context, channel))
      continue;
    const std::vector<double> values = context.copy_channel(channel);
    std::vector<RowRange> runs = find_equal_runs(values, trials);
    const std::vector<double> changes = compute_change_sizes(values);
    const double tie_probability = estimate_tie_probability(changes);

    // Short repeats beyond those from rounding show that holding a value is normal here.
    const auto short_repeat_count = std::ranges::count_if(
        runs, [](RowRange run) { return run.size() > 1 && run.size() < kMinStuckLength; });
    if (static_cast<double>(short_repeat_count) >
        std::max(0.02, 2 * tie_probability) * static_cast<double>(runs.size())) {
      continue;
    }
    if (changes.empty()) continue;
    const double typical_change = compute_median(changes);
    // A signal that settles ends with changes that are small, or of a few rounding units.
    const auto [smallest, largest] = std::ranges::minmax(changes);
    const double min_active_change =
        std::max(0.1 * typical_change, std::min(4.5 * smallest, 0.05 * largest));
    for (const RowRange& run : runs) {
      if (run.size() < kMinStuckLength || is_clipped(values, run, profile, typical_change))
        continue;
      const RowRange trial = trials[context.get_trial_index(run.begin)];
      if (run.begin == trial.begin) {
        if (is_late_start(context, values, run, trial)) ranges[channel].push_back(run);
      } else if (is_interrupted(values, run, trial, min_active_change, tie_probability)) {
        // The first value is the last measurement, unless the sensor fell to 0 or to a limit.
        const bool is_measured = values[run.begin] != 0 && !profile.is_extreme(values[run.begin]);
        ranges[channel].push_back({run.begin + (is_measured ? 1 : 0), run.end});
      }
    }
  }
  context.mask_values(ranges, "stuck at one value");
}

}  // namespace latdim::io
