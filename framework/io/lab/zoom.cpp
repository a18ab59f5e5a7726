#include "io/lab/zoom.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <ranges>

#include "core/messages.hpp"

namespace latdim::io {
namespace {

// In a shorter trial, a posture cannot be told from a zoom.
constexpr std::size_t kMinZoomFrames = 50;
constexpr std::size_t kMaxZoomFrames = 2000;
constexpr std::size_t kMaxZoomParts = 10;
constexpr std::size_t kMinFramesPerPair = 8;
constexpr std::size_t kZoomBlockCount = 5;
// A distance is a tracking error if it is this fraction of the body's length from its median.
constexpr double kMaxDistanceError = 0.5;
// Animals with other proportions can mislead the precise estimate, so it must be this near the
// coarse one.
constexpr double kMaxLogRefinement = 0.05;
// A trial is rescaled if its log-zoom exceeds both this value and this many standard errors.
constexpr double kMinLogZoom = 0.003;
constexpr double kZoomSignificance = 4;

using Series = std::vector<double>;

/// The upper median of the values that are not NaN, or 0 if there are none.
double find_upper_median(Series values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// The mean of the values that are not NaN, or 0 if there are none.
double average_observed(std::span<const double> values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    sum += value;
    count += 1;
  }
  return sum / std::max(count, 1.0);
}

double compute_dot(const Series& a, const Series& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The distances between each pair of up to kMaxZoomParts evenly spaced body parts, in a sample of
/// the rows [first, end). If enough frames are complete, only those are kept.
struct PartDistances {
  PartDistances(const Columns& points, std::size_t axis_count, std::size_t first, std::size_t end) {
    const std::size_t stride = axis_count * ((points.width() / axis_count - 1) / kMaxZoomParts + 1);
    for (std::size_t a = 0; a < points.width(); a += stride) {
      for (std::size_t b = 0; b < a; b += stride) {
        Series& series = pairs.emplace_back();
        for (std::size_t row = first; row < end; row += (end - first) / kMaxZoomFrames + 1) {
          double square = 0;
          for (std::size_t axis = 0; axis < axis_count; ++axis)
            square += std::pow(points(row, a + axis) - points(row, b + axis), 2);
          series.push_back(std::sqrt(square));
        }
      }
    }
    keep_complete_frames(mask_tracking_errors());
    means.resize(pairs.size());
    std::ranges::transform(pairs, means.begin(), average_observed);
  }

  /// Returns a series that is NaN at the frames with any missing distance.
  Series mask_tracking_errors() {
    Series medians(pairs.size());
    std::ranges::transform(pairs, medians.begin(), find_upper_median);
    const double limit = kMaxDistanceError * std::ranges::max(medians);
    Series sums(pairs.front().size());
    for (std::size_t j = 0; j < pairs.size(); ++j) {
      for (std::size_t t = 0; t < sums.size(); ++t) {
        if (std::abs(pairs[j][t] - medians[j]) > limit) pairs[j][t] = std::nan("");
        sums[t] += pairs[j][t];
      }
    }
    return sums;
  }

  void keep_complete_frames(const Series& sums) {
    std::vector<std::size_t> frames;
    for (std::size_t t = 0; t < sums.size(); ++t) {
      if (!std::isnan(sums[t])) frames.push_back(t);
    }
    is_complete = frames.size() >= std::max(kMinZoomFrames, sums.size() / 4);
    if (!is_complete) return;
    for (Series& series : pairs) {
      for (std::size_t i = 0; i < frames.size(); ++i) series[i] = series[frames[i]];
      series.resize(frames.size());
    }
  }

  std::vector<Series> pairs;
  Series means;  ///< 0 for a pair that is never seen.
  bool is_complete = false;
};

struct ZoomEstimate {
  double log_zoom = 0;
  Series frame_errors;  ///< The relative error of each frame's own estimate.
};

/// The median ratio of the mean distances to `reference`.
ZoomEstimate estimate_coarse_zoom(const PartDistances& distances, const Series& reference) {
  Series log_ratios;
  for (const auto [mean, expected] : std::views::zip(distances.means, reference)) {
    if (mean > 0 && expected > 0) log_ratios.push_back(std::log(mean / expected));
  }
  ZoomEstimate estimate{find_upper_median(log_ratios), Series(distances.pairs.front().size())};
  Series ratios(distances.pairs.size());
  for (std::size_t t = 0; t < estimate.frame_errors.size(); ++t) {
    for (std::size_t j = 0; j < ratios.size(); ++j)
      ratios[j] = distances.pairs[j][t] / distances.means[j] - 1;
    estimate.frame_errors[t] = average_observed(ratios);
  }
  return estimate;
}

/// Compares the weighted sum of distances that varies least with the posture. This is generalised
/// least squares, by Gram-Schmidt orthogonalisation of the centred distances.
ZoomEstimate estimate_precise_zoom(const PartDistances& distances, const Series& reference) {
  struct Contrast {
    Series values;
    double mean;
    double expected;
    double square_sum = 0;
  };
  const std::size_t frame_count = distances.pairs.front().size();
  std::vector<Contrast> contrasts;
  for (const auto [series, mean, expected] :
       std::views::zip(distances.pairs, distances.means, reference)) {
    if (mean <= 0 || expected <= 0 || kMinFramesPerPair * contrasts.size() >= frame_count) continue;
    Contrast next{series, mean, expected};
    for (double& value : next.values) value -= mean;
    for (const Contrast& earlier : contrasts) {
      const double slope = compute_dot(next.values, earlier.values) / earlier.square_sum;
      for (std::size_t t = 0; t < frame_count; ++t) next.values[t] -= slope * earlier.values[t];
      next.mean -= slope * earlier.mean;
      next.expected -= slope * earlier.expected;
    }
    next.square_sum = compute_dot(next.values, next.values) + 1e-8 * mean * mean;
    contrasts.push_back(std::move(next));
  }
  double size = 0;
  double expected_size = 0;
  Series errors(frame_count);
  for (const Contrast& contrast : contrasts) {
    const double weight = contrast.mean / contrast.square_sum;
    size += weight * contrast.mean;
    expected_size += weight * contrast.expected;
    for (std::size_t t = 0; t < frame_count; ++t) errors[t] += weight * contrast.values[t];
  }
  for (double& error : errors) error /= size;
  return {std::log(size / expected_size), errors};
}

/// Returns 1 if changes of posture within the trial could explain the difference from `reference`.
double estimate_zoom(const PartDistances& distances, const Series& reference) {
  ZoomEstimate estimate = estimate_coarse_zoom(distances, reference);
  if (distances.is_complete) {
    ZoomEstimate precise = estimate_precise_zoom(distances, reference);
    if (std::abs(precise.log_zoom - estimate.log_zoom) < kMaxLogRefinement)
      estimate = std::move(precise);
  }
  const std::span<const double> errors = estimate.frame_errors;
  const std::size_t length = errors.size() / kZoomBlockCount;
  double square_sum = 0;
  for (std::size_t block = 0; block < kZoomBlockCount; ++block)
    square_sum += std::pow(average_observed(errors.subspan(block * length, length)), 2);
  // The reference is taken to have the same error as this trial.
  const double standard_error =
      std::sqrt(2 * square_sum / static_cast<double>(kZoomBlockCount * (kZoomBlockCount - 1)));
  return std::abs(estimate.log_zoom) > std::max(kMinLogZoom, kZoomSignificance * standard_error)
             ? std::exp(estimate.log_zoom)
             : 1;
}

}  // namespace

Dataset normalize_zoom(Dataset keypoints, std::size_t axis_count) {
  const Columns points = keypoints.observations;
  const std::vector<std::size_t>& offsets = keypoints.trial_offsets;
  const auto count_frames = [&](std::size_t trial) { return offsets[trial + 1] - offsets[trial]; };
  const auto measure_distances = [&](std::size_t trial) {
    return PartDistances(points, axis_count, offsets[trial], offsets[trial + 1]);
  };
  std::vector<double>& reference = keypoints.preparation.part_distances;
  if (reference.empty()) {
    const std::size_t longest =
        std::ranges::max(std::views::iota(0UZ, keypoints.trials()), {}, count_frames);
    if (count_frames(longest) < kMinZoomFrames) return keypoints;
    reference = measure_distances(longest).means;
  }
  std::vector<double> zooms;
  std::vector<std::string> descriptions;
  for (std::size_t trial = 0; trial < keypoints.trials(); ++trial) {
    const double zoom = count_frames(trial) < kMinZoomFrames
                            ? 1
                            : estimate_zoom(measure_distances(trial), reference);
    zooms.resize(offsets[trial + 1], zoom);
    if (zoom != 1) descriptions.push_back(std::format("trial {} by {:.3g}", trial + 1, zoom));
  }
  if (descriptions.empty()) return keypoints;
  std::vector<double> values(std::from_range, points.values());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] /= zooms[i / points.width()];
  keypoints.observations = Columns(std::move(values), points.names());
  keypoints.side["zoom"] = Columns(std::move(zooms), {"zoom"});
  keypoints.notes.push_back(
      "the body's size differs between recordings, as with another zoom, so latdim divided the "
      "coordinates of " +
      format_list(descriptions));
  return keypoints;
}

}  // namespace latdim::io
