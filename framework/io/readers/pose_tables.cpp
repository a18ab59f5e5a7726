// The CSV files of SLEAP and Anipose, which have a row for each animal and frame.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/lab/pose.hpp"
#include "io/readers/readers.hpp"
#include "io/selectors.hpp"

namespace latdim::io {
namespace {

/// How a program names the columns.
struct PoseTableLayout {
  std::vector<std::string> coordinate_suffixes;
  std::string confidence_suffix;
  std::string frame_column;
  std::string animal_column;
};

std::optional<std::size_t> find_exact_column(const Table& table, const std::string& name) {
  const auto found = std::ranges::find(table.columns, name, &Column::name);
  return found == table.columns.end() ? std::nullopt : std::optional(found - table.columns.begin());
}

class PoseTableReader {
 public:
  PoseTableReader(const Table& stored, PoseTableLayout layout)
      : stored_(stored), layout_(std::move(layout)) {}

  std::optional<Table> read_pose(const ReadOptions& options) {
    find_body_parts();
    if (pose_.parts.empty() || is_plain_table_requested(options)) return std::nullopt;
    index_rows();
    const std::size_t slot_count = pose_.axes + 1;
    pose_.get_value = [&](std::size_t animal, std::size_t frame, std::size_t part,
                          std::size_t axis) {
      const std::size_t row = rows_[animal * pose_.frames + frame];
      const std::optional<std::size_t> column = columns_[part * slot_count + axis];
      return row < stored_.rows && column ? stored_.at(row, *column) : kMissing;
    };
    Table table = convert_pose_to_table(pose_, options, stored_.source);
    table.notes.append_range(stored_.notes);
    table.notes.append_range(notes_);
    std::vector<std::string> others;
    for (std::size_t i = 0; i < stored_.get_width(); ++i) {
      if (!std::ranges::contains(columns_, std::optional(i)))
        others.push_back(stored_.columns[i].name);
    }
    table.notes.push_back("set aside the columns that are not positions: " +
                          format_list(others, 4));
    return table;
  }

 private:
  void find_body_parts() {
    const std::string& x_suffix = layout_.coordinate_suffixes.front();
    pose_.axes = layout_.coordinate_suffixes.size();
    for (const Column& x : stored_.columns) {
      if (!x.name.ends_with(x_suffix)) continue;
      const std::string part = x.name.substr(0, x.name.size() - x_suffix.size());
      std::vector<std::optional<std::size_t>> slots;
      slots.reserve(pose_.axes + 1);
      for (const std::string& suffix : layout_.coordinate_suffixes)
        slots.push_back(find_exact_column(stored_, part + suffix));
      if (std::ranges::contains(slots, std::optional<std::size_t>())) continue;
      slots.push_back(find_exact_column(stored_, part + layout_.confidence_suffix));
      pose_.has_confidences = pose_.has_confidences || slots.back().has_value();
      pose_.parts.push_back(part);
      columns_.append_range(slots);
    }
  }

  /// Whether the options name a stored column that keypoints do not have, such as "nose.x".
  [[nodiscard]] bool is_plain_table_requested(const ReadOptions& options) const {
    std::vector<std::string> names = split_lists(options.columns);
    for (const ColumnList* list : {&options.inputs, &options.state_inputs, &options.obs_inputs})
      names.append_range(split_lists(*list));
    return std::ranges::any_of(names, [&](const std::string& name) {
      return find_exact_column(stored_, name) && !name.ends_with("_x") && !name.ends_with("_y") &&
             !name.ends_with("_z");
    });
  }

  [[nodiscard]] std::vector<std::size_t> read_frame_numbers() const {
    const auto column = find_exact_column(stored_, layout_.frame_column);
    std::vector<std::size_t> frames(stored_.rows);
    for (std::size_t row = 0; row < stored_.rows; ++row) {
      const double frame = column ? stored_.at(row, *column) : static_cast<double>(row);
      if (!(frame >= 0 && frame <= kMaxValues && frame == std::floor(frame))) {
        throw_input_error("{}: {} is not a frame number",
                          stored_.format_location(row, column.value_or(0)),
                          quote_text(stored_.get_text(row, column.value_or(0))));
      }
      frames[row] = static_cast<std::size_t>(frame);
    }
    return frames;
  }

  /// The animal of each row. Where some rows have a track, the others have no animal.
  std::vector<std::optional<std::size_t>> read_animals() {
    const auto column = find_exact_column(stored_, layout_.animal_column);
    std::map<std::string, std::size_t> indices;
    std::vector<std::optional<std::size_t>> animals(stored_.rows);
    for (std::size_t row = 0; column && row < stored_.rows; ++row) {
      const std::string name = stored_.get_text(row, *column);
      if (name.empty()) continue;
      const auto [entry, is_new] = indices.emplace(name, indices.size());
      if (is_new) pose_.animals.push_back(name);
      animals[row] = entry->second;
    }
    if (indices.empty()) {
      pose_.animals = {"1"};
      std::ranges::fill(animals, 0);
    }
    if (const std::size_t count = std::ranges::count(animals, std::optional<std::size_t>());
        count > 0)
      notes_.push_back(std::format("left out {} with no track", format_count(count, "row")));
    return animals;
  }

  void index_rows() {
    for (const std::optional<std::size_t> column : columns_) {
      if (column) check_numeric_column(stored_, *column);
    }
    const std::vector<std::size_t> frames = read_frame_numbers();
    const std::vector<std::optional<std::size_t>> animals = read_animals();
    const auto [first_frame, last_frame] = std::ranges::minmax(frames);
    pose_.frames = last_frame - first_frame + 1;
    count_values_within_limit({pose_.animals.size(), pose_.frames, columns_.size()},
                              stored_.source);
    rows_.assign(pose_.animals.size() * pose_.frames, stored_.rows);
    for (std::size_t row = 0; row < stored_.rows; ++row) {
      const std::optional<std::size_t> animal = animals[row];
      if (!animal) continue;
      std::size_t& entry = rows_[*animal * pose_.frames + frames[row] - first_frame];
      if (std::exchange(entry, row) == stored_.rows) continue;
      throw_input_error("{}, {}: frame {} has a second row for one animal. Give each its own track",
                        stored_.source, stored_.format_row_location(row), frames[row]);
    }
    if (const std::size_t count = std::ranges::count(rows_, stored_.rows); count > 0)
      notes_.push_back(std::format("took {} with no row as missing", format_count(count, "frame")));
  }

  const Table& stored_;
  PoseTableLayout layout_;
  Pose pose_;
  std::vector<std::optional<std::size_t>> columns_;  ///< Each part's coordinates, then confidence.
  std::vector<std::size_t> rows_;  ///< By animal and frame; past the end where there is none.
  std::vector<std::string> notes_;
};

}  // namespace

std::optional<Table> read_sleap_table(const Input& input, const ReadOptions& options) {
  const Table& table = *input.table;
  if (table.rows == 0 || !find_exact_column(table, "frame_idx") ||
      !(find_exact_column(table, "track") || find_exact_column(table, "instance.score"))) {
    return std::nullopt;
  }
  return PoseTableReader(table, {{".x", ".y"}, ".score", "frame_idx", "track"}).read_pose(options);
}

std::optional<Table> read_anipose(const Input& input, const ReadOptions& options) {
  const Table& table = *input.table;
  if (table.rows == 0 || std::ranges::none_of(table.columns, [](const Column& column) {
        return column.name.ends_with("_ncams");
      })) {
    return std::nullopt;
  }
  return PoseTableReader(table, {{"_x", "_y", "_z"}, "_score", "fnum", ""}).read_pose(options);
}

}  // namespace latdim::io
