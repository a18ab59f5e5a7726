// SLEAP's analysis file.

#include <algorithm>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/arrays/variables.hpp"
#include "io/lab/pose.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

/// Reads the array `name` with its axes in the order of `axes`, which is SLEAP's own. sleap-io
/// writes other orders too, and states them in the attribute `dims`.
Array read_sleap_array(const Input& input, const std::string& name,
                       const std::vector<std::string>& axes) {
  Array array = read_required_array(*input.container, name, input.source);
  const std::vector<std::string> stated =
      split_identifier(input.container->read_attribute(name, "dims").text);
  if (stated.empty()) return array;
  if (stated.size() != array.shape.size() || !std::ranges::is_permutation(stated, axes)) {
    throw_input_error("{}: {} is {} with the dims {}; expected {} in any order", input.source,
                      quote_text(name), format_shape(array.shape), format_list(stated),
                      format_list(axes));
  }
  std::vector<std::size_t> order;
  order.reserve(axes.size());
  for (const std::string& axis : axes)
    order.push_back(std::ranges::find(stated, axis) - stated.begin());
  return permute_axes(std::move(array), order);
}

}  // namespace

std::optional<Table> read_sleap_analysis(const Input& input, const ReadOptions& options) {
  Container& container = *input.container;
  const std::string& source = input.source;
  if (is_variable_requested(options)) return std::nullopt;
  if (container.find("pred_points") != nullptr && container.find("frames") != nullptr) {
    throw_input_error(
        "{}: this is a SLEAP project. Export it: sleap-convert --format analysis FILE", source);
  }
  if (container.find("tracks") == nullptr || container.find("node_names") == nullptr)
    return std::nullopt;
  Pose pose;
  pose.parts = read_optional_labels(container, "node_names");
  const Array tracks = read_sleap_array(input, "tracks", {"track", "xy", "node", "frame"});
  const std::vector<std::size_t>& shape = tracks.shape;
  if (shape.size() != 4 || shape[1] < 2 || shape[1] > 3 || shape[2] != pose.parts.size() ||
      tracks.values.empty()) {
    throw_input_error("{}: 'tracks' is {}, not animals x 2 x {} nodes x frames as SLEAP writes it",
                      source, format_shape(shape), pose.parts.size());
  }
  pose.axes = shape[1];
  pose.frames = shape[3];
  pose.animals = read_optional_labels(container, "track_names");
  if (pose.animals.size() != shape[0]) {
    pose.animals.clear();
    for (std::size_t i = 1; i <= shape[0]; ++i) pose.animals.push_back(std::to_string(i));
  }
  Array scores;
  if (container.find("point_scores") != nullptr) {
    scores = read_sleap_array(input, "point_scores", {"track", "node", "frame"});
    if (scores.shape != std::vector{shape[0], shape[2], shape[3]}) {
      throw_input_error("{}: 'point_scores' is {}, which does not match 'tracks'", source,
                        format_shape(scores.shape));
    }
    pose.has_confidences = true;
  }
  pose.get_value = [&](std::size_t animal, std::size_t frame, std::size_t part, std::size_t axis) {
    if (axis == pose.axes) return scores.values[(animal * shape[2] + part) * pose.frames + frame];
    return tracks.values[((animal * pose.axes + axis) * shape[2] + part) * pose.frames + frame];
  };
  return convert_pose_to_table(pose, options, source);
}

}  // namespace latdim::io
