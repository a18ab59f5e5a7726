#include "allocentric/syllable_plots.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>

#include "components/base/recording.hpp"
#include "components/factors/plots.hpp"

namespace latdim::allocentric {
namespace {

using Point = std::complex<double>;

constexpr Index kMaxPlottedSyllables = 20;
constexpr Index kMaxPlottedFrames = 60;
constexpr Index kPoseCount = 4;
// The length of the arrow that stands for a body, as a fraction of the longest movement.
constexpr double kArrowLength = 0.3;
constexpr double kMarginFraction = 0.04;

enum class Element : std::uint8_t { kOutline, kPath, kFront };

/// The median over a syllable's occurrences, at one time after their onset.
struct TypicalFrame {
  Placement placement;      ///< Relative to that at the onset.
  std::vector<Point> pose;  ///< In the animal's frame.
};

double compute_observed_median(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return compute_median(std::move(values));
}

/// The first frames of the runs of `state` that last at least `min_length` frames.
std::vector<Index> find_onsets(const std::vector<Index>& path, const TrialOffsets& trials,
                               Index state, Index min_length) {
  std::vector<Index> onsets;
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    for (Index t = trials[trial], length = 0; t < trials[trial + 1]; ++t) {
      length = path[t] == state ? length + 1 : 0;
      if (length == min_length) onsets.push_back(t - length + 1);
    }
  }
  return onsets;
}

/// Turns are summed frame by frame, and postures are taken in the animal's own frame, so that
/// occurrences that turn by different angles do not shrink the typical body.
std::vector<TypicalFrame> compute_typical_movement(const SyllableTracks& tracks,
                                                   const std::vector<Index>& onsets,
                                                   Index frame_count) {
  const auto get_placement = [&](Index t) {
    return Placement{{tracks.placements(t, 0), tracks.placements(t, 1)}, tracks.placements(t, 2)};
  };
  const auto compute_typical = [&](const auto& get_value) {
    std::vector<double> values(onsets.size());
    std::ranges::transform(onsets, values.begin(), get_value);
    return compute_observed_median(std::move(values));
  };
  std::vector<TypicalFrame> frames(onsets.empty() ? 0 : frame_count);
  std::vector<double> turns(onsets.size());
  for (Index lag = 0; lag < std::ssize(frames); ++lag) {
    for (std::size_t i = 0; i < onsets.size(); ++i) {
      const double turn =
          tracks.placements(onsets[i] + lag, 2) - tracks.placements(onsets[i], 2) - turns[i];
      if (!std::isnan(turn)) turns[i] += wrap_angle(turn);
    }
    const auto get_step = [&](Index onset) {
      return get_placement(onset).compute_step_to(get_placement(onset + lag));
    };
    frames[lag].placement = {{compute_typical([&](Index t) { return get_step(t).real(); }),
                              compute_typical([&](Index t) { return get_step(t).imag(); })},
                             compute_median(turns)};
    for (Index c = 0; c < tracks.poses.cols(); c += 2) {
      frames[lag].pose.emplace_back(
          compute_typical([&](Index t) { return tracks.poses(t + lag, c); }),
          compute_typical([&](Index t) { return tracks.poses(t + lag, c + 1); }));
    }
  }
  return frames;
}

/// The body parts in their order around the centroid, starting from the foremost.
std::vector<std::size_t> sort_around_centroid(const std::vector<Point>& pose) {
  const auto front = std::ranges::max(pose, {}, [](Point point) { return point.real(); });
  std::vector<std::size_t> order(pose.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t j) { return std::arg(pose[j]); });
  std::ranges::rotate(order, std::ranges::find(order, front, [&](auto j) { return pose[j]; }));
  return order;
}

/// Rows of [syllable, element, pose, time, ahead, sideways], and the extent of their points.
struct MovementTable {
  void add_point(Index syllable, Element element, Index pose, double time, Point point) {
    values.insert(values.end(), {static_cast<double>(syllable), static_cast<double>(element),
                                 static_cast<double>(pose), time, point.real(), point.imag()});
    low = {std::min(low.real(), point.real()), std::min(low.imag(), point.imag())};
    high = {std::max(high.real(), point.real()), std::max(high.imag(), point.imag())};
  }

  void add_movement(Index syllable, const std::vector<TypicalFrame>& frames,
                    const std::vector<Point>& arrow) {
    if (frames.empty()) return;
    const auto get_pose = [&](const TypicalFrame& frame) -> const std::vector<Point>& {
      return frame.pose.empty() ? arrow : frame.pose;
    };
    std::vector<std::size_t> outline = sort_around_centroid(get_pose(frames.front()));
    outline.push_back(outline.front());
    for (Index pose = 0; pose < kPoseCount; ++pose) {
      const TypicalFrame& frame = frames[pose * (std::ssize(frames) - 1) / (kPoseCount - 1)];
      const double time = static_cast<double>(pose) / (kPoseCount - 1);
      const auto locate_part = [&](std::size_t part) {
        return frame.placement.position +
               std::polar(1.0, frame.placement.heading) * get_pose(frame)[part];
      };
      for (const std::size_t part : outline)
        add_point(syllable, Element::kOutline, pose, time, locate_part(part));
      add_point(syllable, Element::kFront, pose, time, locate_part(outline.front()));
    }
    for (const TypicalFrame& frame : frames)
      add_point(syllable, Element::kPath, 0, 1, frame.placement.position);
  }

  std::vector<double> values;
  Point low;
  Point high;
};

Json make_movement_panel(Index syllable, const std::string& title, const MovementTable& table) {
  const auto make_layer = [&](const char* mark, Element element, Json style) {
    style.update({{"mark", mark},
                  {"x", "ahead"},
                  {"y", "sideways"},
                  {"where", {{"syllable", syllable}, {"element", static_cast<int>(element)}}}});
    return style;
  };
  const Point margin = kMarginFraction * (table.high - table.low);
  const Point low = table.low - margin;
  const Point high = table.high + margin;
  return {
      {"title", title},
      {"x", {{"label", "Ahead"}, {"limits", {low.real(), high.real()}}}},
      {"y", {{"label", "Sideways"}, {"limits", {low.imag(), high.imag()}}}},
      {"equal_aspect", true},
      {"layers",
       Json::array({make_layer("line", Element::kOutline,
                               {{"path", "pose"}, {"shade", "time"}, {"color", syllable}}),
                    make_layer("points", Element::kFront, {{"shade", "time"}, {"color", syllable}}),
                    make_layer("line", Element::kPath, {{"color", "gray"}})})}};
}

Array make_usage_plot(const Vector& usage, const Vector& durations, const std::string& unit) {
  std::vector<double> values;
  std::vector<std::string> labels(usage.size());
  for (Index k = 0; k < usage.size(); ++k) {
    values.insert(values.end(), {static_cast<double>(k), 100 * usage(k), durations(k)});
    labels[k] = std::to_string(k);
  }
  const auto make_panel = [&](const char* column, const std::string& label) {
    const Json bars{{"mark", "bars"}, {"x", "syllable"}, {"y", column}, {"color", "gray"}};
    return Json{{"x", {{"label", "Syllable"}, {"tick_labels", labels}}},
                {"y", {{"label", label}}},
                {"layers", Json::array({bars})}};
  };
  return factors::make_plot_array(
      "syllable_usage", "Usage and duration of each syllable", "",
      {"syllable", "usage", "median_duration"}, std::move(values),
      {{"columns", 2},
       {"panels",
        Json::array({make_panel("usage", "Frames (%)"),
                     make_panel("median_duration", std::format("Median duration ({})", unit))})}});
}

}  // namespace

void add_syllable_plots(Answer& summary, const kit::View& view, const SyllableTracks& tracks,
                        const Vector& usage) {
  const TrialOffsets trials = compute_trial_offsets(get_trial_lengths(view));
  const Vector frame_counts = DwellTimes(tracks.path, trials, usage.size()).medians;
  const std::optional<double> seconds = get_time_step(view);
  const Vector durations = frame_counts * seconds.value_or(1);
  const std::string unit = seconds ? "s" : "frames";

  std::vector<std::vector<TypicalFrame>> movements(std::min(usage.size(), kMaxPlottedSyllables));
  double max_distance = 0;
  for (Index k = 0; k < std::ssize(movements); ++k) {
    if (std::isnan(frame_counts(k))) continue;
    const Index length =
        std::clamp<Index>(static_cast<Index>(frame_counts(k)), 1, kMaxPlottedFrames);
    movements[k] =
        compute_typical_movement(tracks, find_onsets(tracks.path, trials, k, length), length);
    for (const TypicalFrame& frame : movements[k])
      max_distance = std::max(max_distance, std::abs(frame.placement.position));
  }
  const double size = max_distance > 0 ? kArrowLength * max_distance : 1;
  const std::vector<Point> arrow{size * Point(2.0 / 3, 0), size * Point(-1.0 / 3, 0.25),
                                 size * Point(-1.0 / 3, -0.25)};
  MovementTable table;
  for (Index k = 0; k < std::ssize(movements); ++k) table.add_movement(k, movements[k], arrow);
  Json panels = Json::array();
  for (Index k = 0; k < std::ssize(movements); ++k) {
    if (movements[k].empty()) continue;
    panels.push_back(
        make_movement_panel(k,
                            std::format("Syllable {}: {:.0f}%, {:.3g} {}", k, 100 * usage(k),
                                        std::round(100 * durations(k)) / 100, unit),
                            table));
  }
  summary.arrays.push_back(factors::make_plot_array(
      "syllables", "The typical movement of each syllable",
      std::format(
          "Each title gives the syllable, its share of the frames and its median duration. The "
          "outlines run from light at the onset to dark after that duration, or after {} frames at "
          "most. The dot is the front, and the grey line is the path of the centroid. All are "
          "medians over the occurrences, in the data's units.",
          kMaxPlottedFrames),
      {"syllable", "element", "pose", "time", "ahead", "sideways"}, std::move(table.values),
      {{"columns", std::min<std::size_t>(panels.size(), panels.size() == 4 ? 2 : 3)},
       {"panels", panels}}));
  summary.arrays.back().about["prominence"] = "primary";
  summary.arrays.push_back(make_usage_plot(usage, durations, unit));
}

}  // namespace latdim::allocentric
