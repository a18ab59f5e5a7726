#include "io/arrays/orientation.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/checks/time_on_last_axis.hpp"

namespace latdim::io {
namespace {

/// Whether transposing gives the column count of the training data; nullopt if no orientation does.
std::optional<bool> match_training_orientation(std::size_t rows, std::size_t columns,
                                               const ReadOptions& options) {
  const std::size_t width = options.trained.stored_width;
  if (rows != width && columns != width) return std::nullopt;
  return rows == columns ? options.trained.transposed : rows == width;
}

std::vector<std::size_t> parse_axes(const std::string& text) {
  const std::vector<std::string> axis_names = split_string(text, ',');
  std::vector<std::size_t> order;
  for (const char* axis : {"trials", "time", "channels"}) {
    order.push_back(std::ranges::find(axis_names, axis) - axis_names.begin());
    if (axis_names.size() != 3 || order.back() == axis_names.size()) {
      throw_input_error(
          "--axes takes trials, time and channels in the order that the array has them, not {}",
          quote_text(text));
    }
  }
  return order;
}

/// The indices of the trial, time and channel axes of a 3-D array.
std::vector<std::size_t> detect_axis_order(const std::vector<std::size_t>& shape,
                                           const ReadOptions& options, const ArrayOrigin& origin,
                                           std::vector<std::string>& notes) {
  if (!options.axes.empty()) {
    if (options.transpose) throw_input_error("give --axes or --transpose, not both");
    return parse_axes(options.axes);
  }
  const auto swap = options.transpose ? options.transpose
                                      : match_training_orientation(shape[1], shape[2], options);
  if (swap == true) return {0, 2, 1};
  if (origin.matlab && !swap) {
    // The shape alone cannot distinguish channels x time x trials from trials x time x channels.
    if (shape[1] < shape[2] || shape[1] < shape[0] ||
        (shape[2] > shape[0] && 2 * shape[2] > shape[1])) {
      throw_input_error(
          "{}: the axes of this {} array are ambiguous. Give their order, such as --axes "
          "channels,time,trials or --axes trials,time,channels",
          origin.source, format_shape(shape));
    }
    notes.push_back(std::format("read {} as trials x time x channels; --axes gives another order",
                                format_shape(shape)));
  }
  return {0, 1, 2};
}

void reject_unused_axes(const ReadOptions& options, const ArrayOrigin& origin) {
  if (options.axes.empty() || options.inherited.contains("axes")) return;
  throw_input_error(
      "{}: --axes is for a 3-D array. For matrices, give --transpose or --no-transpose",
      origin.source);
}

bool has_time_in_trial_columns(const std::vector<Array>& trials, const ReadOptions& options,
                               const ArrayOrigin& origin) {
  const auto find_size_mismatch = [&](std::size_t axis) {
    return std::ranges::find_if(trials, [&](const Array& trial) {
      return trial.shape[axis] != trials.front().shape[axis];
    });
  };
  const auto other_rows = find_size_mismatch(0);
  const auto other_columns = find_size_mismatch(1);
  if (other_rows != trials.end() && other_columns != trials.end()) {
    const auto mismatch = std::max(other_rows, other_columns);
    throw_input_error(
        "{}: the trials share no number of channels: the first is {}, and number {} is {}",
        origin.source, format_shape(trials.front().shape), mismatch - trials.begin() + 1,
        format_shape(mismatch->shape));
  }
  // Only time can differ between trials.
  if (other_rows != trials.end() || other_columns != trials.end())
    return other_rows == trials.end();
  return has_time_in_columns(trials.front().shape[0], trials.front().shape[1], options, origin);
}

}  // namespace

bool has_time_in_columns(std::size_t rows, std::size_t columns, const ReadOptions& options,
                         const ArrayOrigin& origin) {
  if (origin.time_in_columns) return options.transpose.value_or(true);
  if (options.transpose) return *options.transpose;
  if (const auto trained = match_training_orientation(rows, columns, options)) return *trained;
  if (rows == 1 || columns == 1) return rows == 1 && columns > 1;
  if (rows >= columns && !origin.suite2p) return false;
  throw_input_error(
      "{0}: the orientation is ambiguous{3}. Give --transpose for {2} steps of {1} channels (time "
      "in columns), or --no-transpose for {1} steps of {2} channels",
      origin.source, rows, columns, origin.suite2p ? ", as suite2p keeps time in columns" : "");
}

Table convert_array_to_table(Array array, const ReadOptions& options, const ArrayOrigin& origin) {
  const std::string stored = format_shape(array.shape);
  if (array.values.empty()) throw_input_error("{}: the array is empty ({})", origin.source, stored);
  if (array.shape.empty() || array.shape.size() > 3) {
    throw_input_error(
        "{}: the array is {}. It must be time, time x channels or trials x time x channels",
        origin.source, stored);
  }
  Table table;
  table.source = origin.source;
  std::vector<std::size_t> order = {0, 1, 2};
  if (array.shape.size() == 3) {
    order = detect_axis_order(array.shape, options, origin, table.notes);
    if (options.axes.empty() && !options.transpose && !options.for_saved_model) {
      reject_time_on_last_axis(array, origin.source);
    }
  } else {
    reject_unused_axes(options, origin);
    const bool matrix = array.shape.size() == 2;
    array.shape = {1, array.shape[0], matrix ? array.shape[1] : 1};
    if (matrix && has_time_in_columns(array.shape[1], array.shape[2], options, origin)) {
      order = {0, 2, 1};
    }
    table.may_have_time_column = true;
  }
  table.transposed = order == std::vector<std::size_t>{0, 2, 1};
  table.number_columns(array.shape[order[2]]);
  array = permute_axes(std::move(array), order);
  for (std::size_t trial = 0; trial <= array.shape[0]; ++trial) {
    table.trial_offsets.push_back(trial * array.shape[1]);
  }
  table.rows = table.trial_offsets.back();
  table.values = std::move(array.values);
  return table;
}

Table convert_trials_to_table(std::vector<Array> trials, const ReadOptions& options,
                              const ArrayOrigin& origin) {
  reject_unused_axes(options, origin);
  std::size_t count = 0;
  for (Array& trial : trials) {
    if (trial.shape.size() == 1) trial.shape.push_back(1);
    if (trial.shape.size() != 2) {
      throw_input_error("{}: a trial is {}, but each must be a matrix", origin.source,
                        format_shape(trial.shape));
    }
    count += trial.values.size();
  }
  Table table;
  table.source = origin.source;
  table.transposed = has_time_in_trial_columns(trials, options, origin);
  table.number_columns(trials.front().shape[table.transposed ? 0 : 1]);
  table.values.reserve(count_values_within_limit({count}, origin.source));
  table.trial_offsets = {0};
  for (Array& stored : trials) {
    const Array trial =
        permute_axes(std::move(stored), table.transposed ? std::vector<std::size_t>{1, 0}
                                                         : std::vector<std::size_t>{0, 1});
    table.values.insert(table.values.end(), trial.values.begin(), trial.values.end());
    table.trial_offsets.push_back(table.rows += trial.shape[0]);
  }
  if (table.transposed) table.notes.emplace_back("each trial is stored as channels x time");
  return table;
}

}  // namespace latdim::io
