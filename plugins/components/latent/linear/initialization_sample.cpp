#include "components/latent/linear/initialization_sample.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::components {
namespace {

constexpr Index kMaxEntries = 2'000'000;
constexpr Index kMinSteps = 4'000;
constexpr Index kMaxSteps = 30'000;
constexpr Index kMaxSegmentLength = 2'000;
constexpr Index kShortGap = 3;

/// Interpolates a short gap linearly. In a long gap the values decay to the mean, since a long line
/// would be fitted as a trend.
void interpolate_gaps(Eigen::Ref<Vector, 0, Eigen::InnerStride<>> series) {
  Index previous = -1;
  for (Index t = 0; t <= series.size(); ++t) {
    if (t < series.size() && std::isnan(series(t))) continue;
    const bool closed = t < series.size();
    const double left = previous >= 0 ? series(previous) : closed ? series(t) : 0;
    const double right = closed ? series(t) : left;
    for (Index s = previous + 1; s < t; ++s) {
      const auto beyond =
          static_cast<double>(std::max<Index>(std::min(s - previous, t - s) - kShortGap, 0));
      series(s) = std::exp(-beyond / kShortGap) *
                  std::lerp(left, right,
                            static_cast<double>(s - previous) / static_cast<double>(t - previous));
    }
    previous = t;
  }
}

/// The view's trials, split at runs of empty rows. The flag says whether a segment starts its
/// trial.
std::vector<std::pair<latdim_segment, bool>> find_observed_runs(const kit::View& view) {
  std::vector<std::pair<latdim_segment, bool>> runs;
  for (const auto& [first, length] : view.trials()) {
    bool open = false;
    for (std::size_t row = first; row < first + length; ++row) {
      bool observed = false;
      for (std::size_t c = 0; c < view.channels() && !observed; ++c)
        observed = !std::isnan(view(row, c));
      if (!observed) continue;
      if (!open || row > runs.back().first.first_row + runs.back().first.length + kShortGap) {
        runs.push_back({{row, 0}, !open});
      }
      open = true;
      runs.back().first.length = row + 1 - runs.back().first.first_row;
    }
  }
  return runs;
}

}  // namespace

InitializationSample::InitializationSample(const kit::View& view, const Units& units) {
  const auto runs = find_observed_runs(view);
  if (runs.empty()) throw Error("nothing is observed in this part of the data");
  Index steps = 0;
  for (const auto& run : runs) steps += static_cast<Index>(run.first.length);
  const Index max_count = std::clamp(kMaxEntries / units.outputs.size(), kMinSteps, kMaxSteps);
  const Index sampling_period = (steps + max_count - 1) / max_count;
  std::vector<std::size_t> rows;
  Index segment_index = 0;
  for (const auto& [trial, starts_trial] : runs) {
    const auto length = static_cast<Index>(trial.length);
    const Index stride = sampling_period > 1 ? kMaxSegmentLength : length;
    for (Index start = 0; start < length; start += stride) {
      if (segment_index++ % sampling_period != 0) continue;
      segments.push_back(
          {std::ssize(rows), std::min(stride, length - start), starts_trial && start == 0});
      for (Index t = 0; t < segments.back().length; ++t)
        rows.push_back(trial.first_row + start + t);
    }
  }
  outputs = gather_rows(view, rows, units.outputs);
  state_inputs = gather_rows(view.side("state_inputs"), rows, units.state_inputs);
  obs_inputs = gather_rows(view.side("obs_inputs"), rows, units.obs_inputs);
  if (!outputs.hasNaN()) return;
  for (const Segment& segment : segments) {
    for (Index c = 0; c < outputs.cols(); ++c) {
      interpolate_gaps(outputs.col(c).segment(segment.first, segment.length));
    }
  }
}

}  // namespace latdim::components
