#include "io/lab/placement.hpp"

#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/lab/pose.hpp"
#include "io/lab/zoom.hpp"

namespace latdim::io {
namespace {

using Point = std::complex<double>;
using Shape = std::vector<Point>;

constexpr std::array kPlacementNames{"x", "y", "heading"};
// The time constant, in frames, with which an observed posture decays to the mean posture.
constexpr double kPostureDecayFrames = 30;

bool is_observed(Point point) { return !std::isnan(point.real()); }

/// Interprets channels named PART_x, PART_y and optionally PART_z as body parts.
struct Skeleton {
  explicit Skeleton(const Dataset& data) : data(data) {
    const std::vector<std::string>& names = data.observations.names();
    axes = names.size() > 2 && names[2].ends_with("_z") ? 3 : 2;
    for (std::size_t c = 0; c < names.size(); ++c) {
      if (c % axes == 0) parts.push_back(names[c].substr(0, names[c].rfind('_')));
      if (names.size() % axes != 0 || names[c] != parts.back() + "_" + "xyz"[c % axes]) {
        throw_input_error(
            "{}: keypoints need columns PART_x, PART_y and perhaps PART_z, in turn, not {}",
            data.name, format_list(names));
      }
    }
    confidence_threshold = data.preparation.min_confidence.value_or(kDefaultMinConfidence);
    const auto side = data.side.find(kConfidences);
    if (side != data.side.end() && side->second.width() == parts.size()) {
      confidences = &side->second;
    }
  }

  /// The x and y of `part`, or NaN if its confidence is below the threshold.
  [[nodiscard]] Point get_point(std::size_t row, std::size_t part) const {
    const Point point(data.observations(row, part * axes), data.observations(row, part * axes + 1));
    const bool low_confidence =
        confidences != nullptr && (*confidences)(row, part) < confidence_threshold;
    return low_confidence || std::isnan(point.imag()) ? Point(kMissing, kMissing) : point;
  }

  [[nodiscard]] std::vector<std::size_t> find_body_parts(
      const char* end, const std::vector<std::string>& names) const {
    std::vector<std::size_t> selected;
    for (const std::string& name : names) {
      const auto found = std::ranges::find(parts, fold_case(name), fold_case);
      if (found == parts.end()) {
        const bool unobserved = std::ranges::count(data.set_aside, name, &SetAside::name) > 0;
        throw_input_error("{}: --{} names {}, which is {}.{}", data.name, end, quote_text(name),
                          unobserved ? "never seen" : "not a body part",
                          format_suggestion(name, parts));
      }
      selected.push_back(found - parts.begin());
    }
    if (selected.empty()) {
      throw_input_error("{}: the heading needs --front and --back. The body parts are {}",
                        data.name, format_list(parts, 60));
    }
    return selected;
  }

  /// The mean position of the `selected` parts, or NaN if any is missing.
  [[nodiscard]] Point compute_mean(std::size_t row,
                                   const std::vector<std::size_t>& selected) const {
    Point sum;
    for (const std::size_t part : selected) sum += get_point(row, part);
    return sum / static_cast<double>(selected.size());
  }

  const Dataset& data;
  std::vector<std::string> parts;
  std::size_t axes = 2;
  const Columns* confidences = nullptr;
  double confidence_threshold = 0;
};

Columns extract_columns(const Columns& from, const std::vector<std::size_t>& selected) {
  std::vector<double> values;
  std::vector<std::string> names;
  values.reserve(from.rows() * selected.size());
  names.reserve(selected.size());
  for (const std::size_t c : selected) names.push_back(from.names()[c]);
  for (std::size_t row = 0; row < from.rows(); ++row) {
    for (const std::size_t c : selected) values.push_back(from(row, c));
  }
  return {std::move(values), std::move(names)};
}

Dataset mask_low_confidence_points(Dataset data) {
  const Skeleton skeleton(data);
  std::vector<double> values;
  for (std::size_t point = 0; point < data.steps() * skeleton.parts.size(); ++point) {
    const std::size_t first = point * skeleton.axes;
    if (is_observed(
            skeleton.get_point(point / skeleton.parts.size(), point % skeleton.parts.size())) ||
        std::isnan(data.observations.values()[first]))
      continue;
    if (values.empty())
      values.assign(data.observations.values().begin(), data.observations.values().end());
    std::fill_n(&values[first], skeleton.axes, kMissing);
  }
  if (!values.empty()) data.observations = Columns(std::move(values), data.observations.names());
  return data;
}

/// Drops the body parts that are never observed. A saved model keeps exactly its training parts.
Dataset drop_unobserved_parts(const Dataset& data) {
  const Skeleton skeleton(data);
  const std::vector<std::string>& trained = data.preparation.parts;
  Dataset kept = data;
  kept.preparation.parts.clear();
  std::vector<std::size_t> parts;
  std::vector<std::size_t> channels;
  for (std::size_t part = 0; part < skeleton.parts.size(); ++part) {
    const std::string& name = skeleton.parts[part];
    std::size_t row = 0;
    while (row < data.steps() && !is_observed(skeleton.get_point(row, part))) ++row;
    if (trained.empty() ? row == data.steps() : std::ranges::count(trained, name) == 0) {
      kept.set_aside.push_back({name, trained.empty() ? "never seen" : "not in the model"});
      continue;
    }
    parts.push_back(part);
    kept.preparation.parts.push_back(name);
    for (std::size_t axis = 0; axis < skeleton.axes; ++axis)
      channels.push_back(part * skeleton.axes + axis);
  }
  if (parts.size() < 2 && !trained.empty())
    throw_input_error("{}: the model needs the body parts {}", data.name, format_list(trained, 60));
  if (parts.size() < 2) {
    throw_input_error(
        "{}: fewer than two body parts are ever seen with a confidence of {} or more; see "
        "--min-confidence",
        data.name, format_double(skeleton.confidence_threshold));
  }
  if (parts.size() == skeleton.parts.size()) return kept;
  kept.observations = extract_columns(data.observations, channels);
  if (skeleton.confidences != nullptr)
    kept.side[kConfidences] = extract_columns(*skeleton.confidences, parts);
  return kept;
}

/// Estimates each frame's centroid and heading by aligning a posture with the observed points. The
/// posture is interpolated between the nearest complete frames, so the estimate is continuous when
/// a point is missing.
class PlacementEstimator {
 public:
  explicit PlacementEstimator(const Skeleton& skeleton)
      : skeleton_(skeleton),
        front_(skeleton.find_body_parts("front", skeleton.data.preparation.front)),
        back_(skeleton.find_body_parts("back", skeleton.data.preparation.back)),
        mean_posture_(skeleton.parts.size()) {
    std::vector<double> counts(mean_posture_.size());
    for (std::size_t row = 0; row < skeleton.data.steps(); ++row) {
      const Point direction = compute_direction(row);
      const Point back = skeleton.compute_mean(row, back_);
      for (std::size_t part = 0; part < mean_posture_.size(); ++part) {
        const Point local_point = (skeleton.get_point(row, part) - back) * std::conj(direction);
        if (is_observed(local_point))
          mean_posture_[part] += (local_point - mean_posture_[part]) / ++counts[part];
      }
    }
    if (counts[front_.front()] == 0) {
      throw_input_error(
          "{}: --front and --back never have distinct observed positions in one frame",
          skeleton.data.name);
    }
    subtract_centroid(mean_posture_);
  }

  void estimate_trial(std::size_t first, std::size_t end, std::vector<double>& placement) const {
    std::size_t before = end;
    std::size_t after = first;
    for (std::size_t row = first; row < end; ++row) {
      while (after < end && (after < row || !is_complete(after))) ++after;
      if (after == row) before = row;
      const double frames_since = before == end ? 0 : static_cast<double>(row - before);
      const double frames_until = after == end ? 0 : static_cast<double>(after - row);
      const double next_weight = after == end ? 0
                                 : before == end
                                     ? 1
                                     : frames_since / (frames_since + frames_until + 1e-9);
      Shape posture = mean_posture_;
      if (before != end)
        blend_posture(posture, before,
                      (1 - next_weight) * std::exp(-frames_since / kPostureDecayFrames));
      if (next_weight > 0)
        blend_posture(posture, after, next_weight * std::exp(-frames_until / kPostureDecayFrames));
      const auto [position, direction] = align_posture(row, posture);
      placement.insert(placement.end(), {position.real(), position.imag(), std::arg(direction)});
    }
  }

 private:
  static void subtract_centroid(Shape& shape) {
    Point sum;
    for (const Point point : shape) sum += point;
    for (Point& point : shape) point -= sum / static_cast<double>(shape.size());
  }

  [[nodiscard]] Point compute_direction(std::size_t row) const {
    const Point axis = skeleton_.compute_mean(row, front_) - skeleton_.compute_mean(row, back_);
    return axis / std::abs(axis);
  }

  [[nodiscard]] bool is_complete(std::size_t row) const {
    for (std::size_t part = 0; part < mean_posture_.size(); ++part) {
      if (!is_observed(skeleton_.get_point(row, part))) return false;
    }
    return is_observed(compute_direction(row));
  }

  void blend_posture(Shape& posture, std::size_t row, double weight) const {
    Shape observed(mean_posture_.size());
    const Point inverse_rotation = std::conj(compute_direction(row));
    for (std::size_t part = 0; part < observed.size(); ++part) {
      observed[part] = skeleton_.get_point(row, part) * inverse_rotation;
    }
    subtract_centroid(observed);
    for (std::size_t part = 0; part < observed.size(); ++part) {
      posture[part] += weight * (observed[part] - mean_posture_[part]);
    }
  }

  [[nodiscard]] std::pair<Point, Point> align_posture(std::size_t row, const Shape& posture) const {
    double count = 0;
    Point observed;
    Point local_point;
    for (std::size_t part = 0; part < posture.size(); ++part) {
      if (!is_observed(skeleton_.get_point(row, part))) continue;
      count += 1;
      observed += skeleton_.get_point(row, part);
      local_point += posture[part];
    }
    if (count < 2) return {{kMissing, kMissing}, {kMissing, kMissing}};
    Point direction = compute_direction(row);
    if (!is_observed(direction)) {
      direction = {};
      for (std::size_t part = 0; part < posture.size(); ++part) {
        const Point point = skeleton_.get_point(row, part) - observed / count;
        if (is_observed(point)) direction += point * std::conj(posture[part]);
      }
      direction /= std::abs(direction);
    }
    return {(observed - direction * local_point) / count, direction};
  }

  const Skeleton& skeleton_;
  std::vector<std::size_t> front_;
  std::vector<std::size_t> back_;
  Shape mean_posture_;
};

/// Whether the direction of travel follows the heading significantly better in degrees than in
/// radians. `columns` are those of x, y and the heading.
bool does_displacement_imply_degrees(const Dataset& table,
                                     const std::array<std::size_t, 3>& columns) {
  const Columns& values = table.observations;
  double step_count = 0;
  Point in_degrees;
  std::array<Point, 2> in_radians;  // The y axis of an image points down, which reverses angles.
  for (std::size_t row = 1; row < table.steps(); ++row) {
    const Point step(values(row, columns[0]) - values(row - 1, columns[0]),
                     values(row, columns[1]) - values(row - 1, columns[1]));
    const double heading = values(row - 1, columns[2]);
    if (!(std::abs(step) > 0) || std::isnan(heading) ||
        std::ranges::binary_search(table.trial_offsets, row)) {
      continue;
    }
    const Point direction = step / std::abs(step);
    in_degrees += direction * std::polar(1.0, -heading * std::numbers::pi / 180);
    in_radians[0] += direction * std::polar(1.0, -heading);
    in_radians[1] += direction * std::polar(1.0, heading);
    ++step_count;
  }
  // The circular variance of the angle between heading and travel.
  const auto compute_variance = [&](Point sum) { return 1 - std::abs(sum) / step_count; };
  const double variance = compute_variance(in_degrees);
  const double excess =
      std::min(compute_variance(in_radians[0]), compute_variance(in_radians[1])) - variance;
  return step_count >= 30 && variance < 0.5 && excess > 0.02 &&
         excess > 6 * variance / std::sqrt(step_count);
}

/// A heading above 2 pi is in degrees or in unwrapped radians. The column name or a jump of about
/// 360 distinguishes them.
bool is_in_degrees(const Dataset& table, const std::array<std::size_t, 3>& columns) {
  const std::size_t column = columns[2];
  const std::string& name = table.observations.names()[column];
  const std::string& unit = table.preparation.heading_unit;
  if (!unit.empty()) return unit == "degrees";
  for (const std::string& word : split_identifier(name)) {
    if (word.starts_with("deg") || word.starts_with("rad")) return word.starts_with("deg");
  }
  double max_heading = 0;
  double max_jump = 0;
  for (std::size_t row = 0; row < table.steps(); ++row) {
    const double heading = table.observations(row, column);
    max_heading = std::fmax(max_heading, std::abs(heading));
    if (std::ranges::binary_search(table.trial_offsets, row)) continue;
    max_jump = std::fmax(max_jump, std::abs(heading - table.observations(row - 1, column)));
  }
  if (max_heading <= 2 * std::numbers::pi + 0.01) {
    if (!does_displacement_imply_degrees(table, columns)) return false;
    throw_input_error(
        "{}: the heading {} stays within {:.3g}, but the direction of travel follows it better in "
        "degrees than in radians. Give --heading-unit degrees or radians",
        table.name, quote_text(name), max_heading);
  }
  if (max_heading <= 360.01 && max_jump > 270) return true;
  throw_input_error(
      "{}: the heading {} reaches {:.4g}, so it is in degrees or in unwrapped radians. Say which, "
      "with --heading-unit degrees or radians",
      table.name, quote_text(name), max_heading);
}

}  // namespace

Dataset add_placement(const Dataset& keypoints) {
  Dataset data = mask_low_confidence_points(drop_unobserved_parts(keypoints));
  data = normalize_zoom(data, Skeleton(data).axes);
  const Skeleton skeleton(data);
  const PlacementEstimator estimator(skeleton);
  std::vector<double> placement;
  placement.reserve(3 * data.steps());
  for (std::size_t trial = 0; trial < data.trials(); ++trial) {
    estimator.estimate_trial(data.trial_offsets[trial], data.trial_offsets[trial + 1], placement);
  }
  data.side[kPlacement] =
      Columns(std::move(placement), {kPlacementNames.begin(), kPlacementNames.end()});
  return data;
}

Dataset align_keypoints(Dataset keypoints) {
  const Skeleton skeleton(keypoints);
  const Columns& placement = keypoints.side.at(kPlacement);
  std::vector<double> values;
  values.reserve(keypoints.observations.values().size());
  for (std::size_t row = 0; row < keypoints.steps(); ++row) {
    const Point position(placement(row, 0), placement(row, 1));
    const Point inverse_rotation(std::cos(placement(row, 2)), -std::sin(placement(row, 2)));
    for (std::size_t part = 0; part < skeleton.parts.size(); ++part) {
      const Point local_point = (skeleton.get_point(row, part) - position) * inverse_rotation;
      values.insert(values.end(), {local_point.real(), local_point.imag()});
      if (skeleton.axes == 2) continue;
      values.push_back(is_observed(local_point) ? keypoints.observations(row, 3 * part + 2)
                                                : kMissing);
    }
  }
  keypoints.observations = Columns(std::move(values), keypoints.observations.names());
  keypoints.kind = "real";
  keypoints.side.erase(kPlacement);
  keypoints.side.erase(kConfidences);
  keypoints.notes.emplace_back("the keypoints are aligned to the animal, which faces along x");
  return keypoints;
}

Dataset reduce_to_placement(Dataset keypoints) {
  const Skeleton skeleton(keypoints);
  std::vector<std::size_t> planar_channels(2 * skeleton.parts.size());
  for (std::size_t i = 0; i < planar_channels.size(); ++i)
    planar_channels[i] = i / 2 * skeleton.axes + i % 2;
  keypoints.side["pose"] =
      extract_columns(align_keypoints(keypoints).observations, planar_channels);
  keypoints.observations = keypoints.side.at(kPlacement);
  keypoints.kind = kPlacement;
  keypoints.side.erase(kPlacement);
  keypoints.side.erase(kConfidences);
  keypoints.notes.emplace_back("the keypoints are reduced to a centroid and a heading");
  return keypoints;
}

Dataset extract_placement(const Dataset& table) {
  const std::vector<std::string>& names = table.observations.names();
  std::array<std::size_t, 3> columns{0, 1, 2};
  for (std::size_t i = 0; i < 3 && (table.named_channels || names.size() != 3); ++i) {
    const auto has_word = [&](const std::string& name) {
      return std::ranges::count(split_identifier(name), kPlacementNames[i]) > 0;
    };
    auto found = std::ranges::find(names, kPlacementNames[i], to_lower);
    if (found == names.end() && std::ranges::count_if(names, has_word) == 1) {
      found = std::ranges::find_if(names, has_word);
    }
    if (found == names.end()) {
      throw_input_error(
          "{}: this model needs one column each named x, y and heading, but there are {}",
          table.name, format_list(names));
    }
    columns[i] = found - names.begin();
  }
  Dataset data = table;
  const bool degrees = is_in_degrees(table, columns);
  if (degrees) data.notes.emplace_back("the heading is in degrees; results are in radians");
  std::vector<double> values;
  values.reserve(3 * table.steps());
  for (std::size_t row = 0; row < table.steps(); ++row) {
    for (const std::size_t c : columns) values.push_back(table.observations(row, c));
    if (degrees) values.back() *= std::numbers::pi / 180;
  }
  for (std::size_t c = 0; c < names.size(); ++c) {
    if (std::ranges::count(columns, c) == 0) data.set_aside.push_back({names[c], "not used"});
  }
  data.observations = Columns(std::move(values), {kPlacementNames.begin(), kPlacementNames.end()});
  data.named_channels = true;
  data.kind = kPlacement;
  return data;
}

}  // namespace latdim::io
