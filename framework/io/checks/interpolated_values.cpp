// Values on straight lines between readings, which fill gaps or raise the sampling rate.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "io/checks/series.hpp"

namespace latdim::io {
namespace {

/// Filling a single gap is recognized from this many values on.
constexpr std::size_t kMinIsolatedLength = 6;

/// The unit of the last decimal of `values`, but at least the rounding error of single precision.
double estimate_resolution(const std::vector<double>& values, const ChannelProfile& profile) {
  const double single_precision =
      2e-7 * std::max(std::abs(profile.minimum.value), std::abs(profile.maximum.value));
  const std::size_t stride = values.size() / 256 | 1U;
  double unit = 1;
  for (std::size_t i = 0; i < values.size(); i += stride) {
    while (unit > single_precision && std::abs(std::remainder(values[i], unit)) > 1e-4 * unit)
      unit /= 10;
  }
  return std::max(unit, single_precision);
}

/// The ranges of `values` that lie strictly between the two ends of a sloping line.
std::vector<RowRange> find_interpolated_ranges(const std::vector<double>& values,
                                               const std::vector<RowRange>& trials,
                                               double tolerance) {
  std::vector<double> curvatures(values.size(), kMissing);
  std::size_t curved_count = 1;
  double min_curvature = HUGE_VAL;
  for (const RowRange& trial : trials) {
    for (std::size_t row = trial.begin + 1; row + 1 < trial.end; ++row) {
      curvatures[row] = std::abs(values[row + 1] - 2 * values[row] + values[row - 1]) / tolerance;
      if (!(curvatures[row] > 1)) continue;
      ++curved_count;
      min_curvature = std::min(min_curvature, curvatures[row]);
    }
  }
  // Measurements are about as likely to have no curvature as the least that their quantization
  // allows.
  const auto marginal_count = std::ranges::count_if(curvatures, [&](double curvature) {
    return curvature > 1 && curvature <= 1.5 * min_curvature + 0.5;
  });
  const double chance_rate =
      static_cast<double>(marginal_count + 1) / static_cast<double>(curved_count);
  if (chance_rate > 0.25) return {};

  std::vector<RowRange> lines =
      find_ranges(trials, [&](std::size_t row) { return curvatures[row] <= 1; });
  // A level line is an extrapolation only in a channel that is interpolated throughout.
  const auto level_lines =
      std::ranges::stable_partition(lines,
                                    [&](RowRange line) {
                                      return std::abs(values[line.begin - 1] - values[line.end]) >
                                             tolerance;
                                    }) |
      std::ranges::to<std::vector>();
  lines.resize(lines.size() - level_lines.size());
  const auto has_two_corners = [&](RowRange line) {
    return !(curvatures[line.begin - 1] < 3) && !(curvatures[line.end] < 3);
  };
  // A triangle wave or a rate limit has one slope.
  std::vector<double> slopes;
  slopes.reserve(lines.size());
  for (const RowRange& line : lines) {
    slopes.push_back(std::abs(values[line.end] - values[line.begin - 1]) /
                     static_cast<double>(line.size() + 1));
  }
  const double median_slope = compute_median(slopes);
  const auto same_slope_count = std::ranges::count_if(
      slopes, [&](double slope) { return std::abs(slope - median_slope) <= tolerance / 2; });
  if (same_slope_count > 2 && 2 * same_slope_count > std::ssize(slopes)) return {};

  const double line_rate =
      static_cast<double>(count_range_rows(lines)) / static_cast<double>(values.size());
  if (lines.size() >= 10 && line_rate > std::max(0.05, 3 * chance_rate) &&
      2 * std::ranges::count_if(lines, has_two_corners) > std::ssize(lines)) {
    for (const auto [begin, end] : level_lines) {
      lines.push_back({begin - (std::isnan(curvatures[begin - 1]) ? 1 : 0),
                       end + (std::isnan(curvatures[end]) ? 1 : 0)});
    }
    return lines;
  }
  std::erase_if(lines, [&](RowRange line) {
    const double expected_count = static_cast<double>(values.size()) *
                                  std::pow(chance_rate, static_cast<double>(line.size()));
    const std::size_t first = std::max<std::size_t>(line.begin, 20) - 20;
    return line.size() < kMinIsolatedLength || expected_count > 1e-6 || !has_two_corners(line) ||
           !is_noisy(std::span(values).subspan(first, line.begin - first));
  });
  return lines;
}

}  // namespace

void mask_interpolated_values(CheckContext& context) {
  const std::vector<ChannelProfile>& profiles = context.get_profiles();
  const std::vector<RowRange> trials = context.get_trials();
  ChannelRanges ranges;
  for (std::size_t channel = 0; channel < profiles.size(); ++channel) {
    const ChannelProfile& profile = profiles[channel];
    if (profile.is_discrete() || (profile.is_integer && profile.get_range() < 100) ||
        (15 * profile.collinear_count < profile.observed_count &&
         profile.max_consecutive_collinear < kMinIsolatedLength)) {
      continue;
    }
    const std::vector<double> values = context.copy_channel(channel);
    // Rounding three values changes their second difference by at most two units.
    std::vector<RowRange> lines =
        find_interpolated_ranges(values, trials, 2.01 * estimate_resolution(values, profile));
    if (!lines.empty()) ranges[channel] = std::move(lines);
  }
  // A noise-free integrator turns a step input into straight lines.
  const auto step_channel_count = std::ranges::count_if(profiles, [](const ChannelProfile& p) {
    return p.is_varying() && 2 * (p.repeat_count + p.zero_count) > p.observed_count;
  });
  if ((context.has_inputs() || step_channel_count > 0) &&
      ranges.size() + step_channel_count >= profiles.size()) {
    return;
  }
  context.mask_values(ranges, "interpolated on straight lines");
}

}  // namespace latdim::io
