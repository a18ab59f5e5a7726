// Inferred and simulated arrays as .npy, .npz and CSV files.

#include <algorithm>
#include <filesystem>
#include <format>
#include <numeric>

#include "core/file_output.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "latdim/report.hpp"
#include "latdim/write.hpp"
#include "report/documents.hpp"
#include "report/text.hpp"

namespace latdim {
namespace report {
namespace {

std::string get_extension(const std::string& path) {
  return to_lower(std::filesystem::path(path).extension().string());
}

/// An array whose first axis is the trial has its rows on the second. Any other has them first.
std::size_t get_first_column_axis(const Array& array) {
  return get_axis_label(array.about, 0) == "trial" ? 2 : 1;
}

/// An array that is not per trial counts as one trial.
std::vector<std::size_t> count_rows_by_trial(const TrialArrays& arrays, const Array& array) {
  if (!is_per_trial(array)) return {array.shape.at(0)};
  if (get_first_column_axis(array) == 2) return std::vector(array.shape.at(0), array.shape.at(1));
  std::vector<std::size_t> row_counts;
  for (std::size_t trial = 0; trial + 1 < arrays.trial_offsets.size(); ++trial)
    row_counts.push_back(arrays.trial_offsets[trial + 1] - arrays.trial_offsets[trial]);
  return row_counts;
}

/// "name_1", "name_2_1" and so on, with the channels' names on an axis of channels.
Strings create_column_names(const TrialArrays& arrays, const Array& array, bool is_only_array) {
  Strings names{array.name};
  for (std::size_t axis = get_first_column_axis(array); axis < array.shape.size(); ++axis) {
    const std::string label = get_axis_label(array.about, axis);
    const Strings given =
        label == "channel" ? arrays.channel_names : array.about.value("columns", Strings{});
    const bool is_named = given.size() == array.shape[axis];
    for (const std::string& prefix : std::exchange(names, {})) {
      for (std::size_t i = 0; i < array.shape[axis]; ++i) {
        const std::string suffix = is_named ? given[i] : std::to_string(i + get_index_base(label));
        names.push_back(is_named && is_only_array ? suffix : std::format("{}_{}", prefix, suffix));
      }
    }
  }
  return names;
}

/// The columns that say which trial and step each row of `array` belongs to.
std::vector<TextColumn> create_label_columns(const TrialArrays& arrays, const Array& array,
                                             const Strings& trial_numbers, const Strings& header) {
  const std::vector<std::size_t> row_counts = count_rows_by_trial(arrays, array);
  std::vector<TextColumn> columns;
  const auto add_column = [&](std::string name) -> std::vector<std::string_view>& {
    while (std::ranges::contains(header, name) ||
           std::ranges::contains(columns, name, &TextColumn::name))
      name += "_label";
    return columns.emplace_back(std::move(name)).cells;
  };
  for (const auto& [name, labels] :
       {std::pair("trial", &trial_numbers), std::pair("trial_id", &arrays.trial_ids),
        std::pair("condition", &arrays.trial_labels)}) {
    if (labels->empty() || !is_per_trial(array)) continue;
    std::vector<std::string_view>& cells = add_column(name);
    for (std::size_t trial = 0; trial < row_counts.size(); ++trial)
      cells.insert(cells.end(), row_counts[trial], (*labels)[trial]);
  }
  if (!arrays.row_labels.empty() && get_axis_label(array.about, 0) == "step")
    add_column(arrays.row_label_name).append_range(arrays.row_labels);
  return columns;
}

std::string encode_csv(const TrialArrays& arrays, const Strings& names) {
  const Array& first = arrays.array(names.front());
  const std::vector<std::size_t> row_counts = count_rows_by_trial(arrays, first);
  Strings header;
  std::vector<std::pair<std::span<const double>, std::size_t>> matrices;
  for (const std::string& name : names) {
    const Array& array = arrays.array(name);
    if (get_axis_label(array.about, 0) != get_axis_label(first.about, 0) ||
        count_rows_by_trial(arrays, array) != row_counts)
      throw_input_error("{} and {} have different rows, so they need a file each", first.name,
                        name);
    const Strings column_names = create_column_names(arrays, array, names.size() == 1);
    header.append_range(column_names);
    matrices.emplace_back(array.values, column_names.size());
  }
  std::vector<double> values;
  const std::size_t row_count = std::reduce(row_counts.begin(), row_counts.end());
  for (std::size_t row = 0; row < row_count; ++row) {
    for (const auto& [matrix, width] : matrices)
      values.append_range(matrix.subspan(row * width, width));
  }
  Strings trial_numbers(row_counts.size() > 1 ? row_counts.size() : 0);
  for (std::size_t trial = 0; trial < trial_numbers.size(); ++trial)
    trial_numbers[trial] = std::to_string(trial + 1);
  const std::vector<TextColumn> labels = create_label_columns(arrays, first, trial_numbers, header);
  if (!header.empty()) return to_csv(Columns(std::move(values), std::move(header)), labels);
  // A model without dimensions has no columns of latents.
  return to_csv(Columns(nullptr, labels.empty() ? 0 : row_count, {}), labels);
}

bool are_all_equal(const std::vector<std::size_t>& lengths) {
  return std::ranges::adjacent_find(lengths, std::not_equal_to{}) == lengths.end();
}

/// Several trials of equal length get a leading axis. Those of unequal length stay concatenated.
std::vector<std::size_t> get_file_shape(const TrialArrays& arrays, const Array& array) {
  const std::vector<std::size_t> row_counts = count_rows_by_trial(arrays, array);
  if (!are_all_equal(row_counts)) return array.shape;
  std::vector<std::size_t> shape{row_counts.front()};
  if (row_counts.size() > 1) shape.insert(shape.begin(), row_counts.size());
  shape.append_range(std::span(array.shape).subspan(get_first_column_axis(array)));
  return shape;
}

std::string encode_npz(const TrialArrays& arrays, const Strings& names) {
  std::vector<std::pair<std::string, std::string>> members;
  for (const std::string& name : names) {
    const Array& array = arrays.array(name);
    members.emplace_back(name, to_npy(array.values, get_file_shape(arrays, array)));
  }
  const std::vector<std::size_t>& offsets = arrays.trial_offsets;
  std::vector<double> lengths(offsets.size() - 1);
  for (std::size_t trial = 0; trial < lengths.size(); ++trial)
    lengths[trial] = static_cast<double>(offsets[trial + 1] - offsets[trial]);
  members.emplace_back("trial_lengths", to_npy(lengths, {lengths.size()}));
  for (const auto& [name, texts] :
       {std::pair("trial_ids", &arrays.trial_ids), std::pair("conditions", &arrays.trial_labels),
        std::pair("channel_names", &arrays.channel_names)}) {
    if (!texts->empty()) members.emplace_back(name, to_npy(*texts, {texts->size()}));
  }
  if (!arrays.row_labels.empty()) {
    const Array steps{"", {arrays.row_labels.size()}, {{"dims", Json::array({"step"})}}, {}};
    members.emplace_back("row_labels", to_npy(arrays.row_labels, get_file_shape(arrays, steps)));
  }
  return to_npz(members);
}

std::string encode_array_file(const std::string& path, const TrialArrays& arrays,
                              const Strings& names) {
  const Array& first = arrays.array(names.at(0));
  const std::vector<std::size_t> row_counts = count_rows_by_trial(arrays, first);
  check_array_path(path, row_counts, names.size());
  if (get_extension(path) == ".npz") return encode_npz(arrays, names);
  if (get_extension(path) == ".npy") return to_npy(first.values, get_file_shape(arrays, first));
  return encode_csv(arrays, names);
}

}  // namespace
}  // namespace report

void check_array_path(const std::string& path, const std::vector<std::size_t>& trial_lengths,
                      std::size_t array_count) {
  if (const std::string extension = report::get_extension(path); extension != ".npy") {
    if (extension == ".csv" || extension == ".npz" || is_stream(path)) return;
    throw InputError(path + ": the name must end in .npy, .npz, .csv or .json");
  }
  if (array_count != 1)
    throw InputError(path + ": a .npy file holds one array; use .npz, .csv or .json");
  if (!report::are_all_equal(trial_lengths))
    throw_input_error(
        "{}: a .npy file cannot hold trials of unequal length; use .npz, .csv or .json", path);
}

void write_arrays(const std::string& path, const Inference& arrays,
                  const std::vector<std::string>& names) {
  write_output(path, report::encode_array_file(path, arrays, names), OutputKind::kInferenceArrays);
}

void write_arrays(const std::string& path, const Simulation& arrays,
                  const std::vector<std::string>& names) {
  write_output(path, report::encode_array_file(path, arrays, names), OutputKind::kSimulationArrays);
}

}  // namespace latdim
