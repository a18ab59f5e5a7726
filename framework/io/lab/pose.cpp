#include "io/lab/pose.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/text/body.hpp"
#include "io/time_columns.hpp"

namespace latdim::io {
namespace {

void name_pose_columns(const Pose& pose, Table& table) {
  std::vector<std::string> names;
  for (const std::string& part : pose.parts) {
    for (std::size_t axis = 0; axis < pose.axes; ++axis) names.push_back(part + "_" + "xyz"[axis]);
  }
  const std::size_t coordinates = names.size();
  if (pose.has_confidences) {
    for (const std::string& part : pose.parts) names.push_back(part + "_confidence");
  }
  table.name_columns(names);
  for (std::size_t i = 0; i < table.get_width(); ++i) {
    table.columns[i].body_part = pose.parts[i < coordinates ? i / pose.axes : i - coordinates];
    if (i >= coordinates) table.columns[i].content = Content::kConfidence;
  }
}

/// Sets a whole point to missing if any coordinate is missing or its confidence is below
/// `min_confidence`.
void mask_invalid_points(const Pose& pose, std::optional<double> min_confidence, Table& table) {
  if (min_confidence && !pose.has_confidences)
    table.notes.emplace_back("there are no confidences for --min-confidence");
  std::size_t low_confidence_count = 0;
  for (std::size_t row = 0; row < table.rows; ++row) {
    double* values = &table.values[row * table.get_width()];
    for (std::size_t part = 0; part < pose.parts.size(); ++part) {
      double* point = values + part * pose.axes;
      bool missing = std::any_of(point, point + pose.axes, [](double x) { return std::isnan(x); });
      if (!missing && pose.has_confidences &&
          values[pose.parts.size() * pose.axes + part] <
              min_confidence.value_or(kDefaultMinConfidence)) {
        ++low_confidence_count;
        missing = min_confidence.has_value();
      }
      if (missing) std::fill_n(point, pose.axes, kMissing);
    }
  }
  if (low_confidence_count == 0) return;
  table.notes.push_back(std::format(
      "{} of {} points have a confidence below {}{}", low_confidence_count,
      table.rows * pose.parts.size(), format_double(min_confidence.value_or(kDefaultMinConfidence)),
      min_confidence ? " and are missing" : ", so fits take them as missing"));
}

std::size_t find_or_append(std::vector<std::string>& names, const std::string& name) {
  const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (index == names.size()) names.push_back(name);
  return index;
}

/// The rows of a DeepLabCut header.
struct DeepLabCutHeader {
  const SampleRow* individuals = nullptr;
  const SampleRow* parts = nullptr;
  const SampleRow* coordinates = nullptr;
  std::size_t rows = 0;

  /// Searches for the row of coordinates, since a spreadsheet may have added a title or dropped a
  /// column.
  explicit DeepLabCutHeader(const Sample& sample) {
    std::vector<const SampleRow*> above;
    for (const SampleRow& row : sample.rows) {
      if (++rows > kMaxRows) return;
      if (row.comment) continue;
      const bool names_axes = to_lower(row.cells.front()) == "coords" ||
                              (std::ranges::count(row.cells, "likelihood") > 0 &&
                               std::ranges::count(row.cells, "x") > 0);
      if (names_axes && !above.empty() &&
          above.back()->get_filled_width() == row.get_filled_width()) {
        coordinates = &row;
        break;
      }
      above.push_back(&row);
    }
    if (coordinates == nullptr) return;
    parts = above.back();
    if (above.size() < 2) return;
    const SampleRow* next = above[above.size() - 2];
    const bool labelled = std::ranges::count(parts->cells, "bodyparts") > 0;
    if (labelled ? std::ranges::count(next->cells, "individuals") > 0 : above.size() == 3)
      individuals = next;
  }

  static constexpr std::size_t kMaxRows = 12;
};

}  // namespace

Table convert_pose_to_table(const Pose& pose, const ReadOptions& options,
                            const std::string& source) {
  if (options.transpose == true)
    throw_input_error("{}: a pose file has a fixed layout: drop --transpose", source);
  Table table;
  table.source = source;
  table.kind = "keypoints";
  name_pose_columns(pose, table);
  table.values.reserve(
      count_values_within_limit({pose.animals.size(), pose.frames, table.get_width()}, source));
  table.trial_offsets = {0};
  for (std::size_t animal = 0; animal < pose.animals.size(); ++animal) {
    bool observed = false;
    for (std::size_t frame = 0; frame < pose.frames; ++frame) {
      for (std::size_t i = 0; i < pose.parts.size() * pose.axes; ++i) {
        table.values.push_back(pose.get_value(animal, frame, i / pose.axes, i % pose.axes));
        observed = observed || !std::isnan(table.values.back());
      }
      for (std::size_t part = 0; pose.has_confidences && part < pose.parts.size(); ++part) {
        table.values.push_back(pose.get_value(animal, frame, part, pose.axes));
      }
    }
    if (observed) {
      table.trial_offsets.push_back(table.rows += pose.frames);
      table.fields["animal"].push_back(pose.animals[animal]);
    } else {
      table.values.resize(table.rows * table.get_width());
      table.notes.push_back(
          std::format("left out {}, which is never seen", quote_text(pose.animals[animal])));
    }
  }
  if (table.rows == 0) throw_input_error("{}: no animal is seen in any frame", source);
  if (table.count_trials() > 1)
    table.notes.push_back("each animal is a trial: " + format_list(table.fields["animal"]));
  mask_invalid_points(pose, options.min_confidence, table);
  return table;
}

void check_numeric_column(const Table& table, std::size_t column) {
  if (const CellTexts& words = table.columns[column].words; !words.empty()) {
    throw_input_error("{}: {} is not a number", table.format_location(words.get_row(0), column),
                      quote_text(words.get_text(0)));
  }
}

Table convert_deeplabcut_table(const Table& stored, const std::vector<DeepLabCutColumn>& labels,
                               bool has_frame_numbers, const ReadOptions& options) {
  const std::string& source = stored.source;
  Pose pose;
  pose.frames = stored.rows;
  std::vector<std::string> landmarks;
  constexpr std::size_t kConfidence = 3;
  std::map<std::array<std::size_t, 3>, std::size_t> columns;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::string axis = to_lower(labels[i].coordinate);
    const std::string part = normalize_nfc(labels[i].body_part);
    const std::string& animal = labels[i].individual;
    if (axis.empty() || axis == "coords") continue;
    // DeepLabCut stores arena landmarks under the individual "single".
    if (animal == "single" || !is_one_of(axis, {"x", "y", "z", "likelihood"})) {
      find_or_append(landmarks, animal == "single" ? part : axis);
      continue;
    }
    check_numeric_column(stored, i);
    const std::size_t slot = axis == "likelihood" ? kConfidence : axis[0] - 'x';
    if (!columns
             .insert(
                 {{find_or_append(pose.animals, animal), find_or_append(pose.parts, part), slot},
                  i})
             .second) {
      throw_input_error("{}: column {} repeats {} of {}", source, i + 1, axis, quote_text(part));
    }
    if (axis == "z") pose.axes = 3;
    pose.has_confidences = pose.has_confidences || slot == kConfidence;
  }
  const std::size_t slots = pose.axes + (pose.has_confidences ? 1 : 0);
  if (columns.empty() || columns.size() != pose.animals.size() * pose.parts.size() * slots) {
    throw_input_error(
        "{}: every animal and body part must have the same coordinates, but there are {} for {}",
        source, format_count(columns.size(), "column"), format_list(pose.parts, 24));
  }
  std::vector<std::size_t> ordered_columns;
  ordered_columns.reserve(columns.size());
  for (const auto& [key, column] : columns) ordered_columns.push_back(column);
  std::size_t undetected_count = 0;
  pose.get_value = [&](std::size_t animal, std::size_t frame, std::size_t part, std::size_t axis) {
    const auto get_slot = [&](std::size_t slot) {
      return stored.at(frame, ordered_columns[(animal * pose.parts.size() + part) * slots + slot]);
    };
    // DeepLabCut 3 writes -1 for a point that it did not find.
    if (get_slot(0) != -1 || get_slot(1) != -1) return get_slot(axis);
    if (axis == 0) ++undetected_count;
    return kMissing;
  };

  Table table = convert_pose_to_table(pose, options, source);
  std::ranges::copy(stored.notes, std::back_inserter(table.notes));
  if (const std::size_t gaps = count_time_gaps(stored, 0); gaps > 0 && has_frame_numbers) {
    table.notes.push_back(std::format("the frame numbers have {}", format_count(gaps, "gap")));
  }
  if (undetected_count > 0) {
    table.notes.push_back(std::format("took {} at -1, DeepLabCut's code for not found, as missing",
                                      format_count(undetected_count, "point")));
  }
  if (!landmarks.empty())
    table.notes.push_back("left out columns that are not an animal's position: " +
                          format_list(landmarks));
  return table;
}

bool is_deeplabcut(const Sample& sample) {
  const DeepLabCutHeader header(sample);
  return header.parts != nullptr && header.coordinates != nullptr;
}

Table read_deeplabcut(std::string_view text, const Sample& sample, const ReadOptions& options,
                      const std::string& source) {
  const DeepLabCutHeader rows(sample);
  const std::size_t width = rows.coordinates->get_filled_width();
  if (rows.rows == sample.rows.size())
    throw_input_error("{}: there are no frames below the header", source);
  if (rows.parts->cells.size() < width ||
      (rows.individuals != nullptr && rows.individuals->cells.size() < width)) {
    throw_input_error("{}: the rows of the DeepLabCut header differ in length", source);
  }
  Header header;
  header.data_start = sample.rows[rows.rows].start;
  header.width = width;
  header.row_names = to_lower(rows.coordinates->cells.front()) == "coords";
  ReadOptions body_options;
  body_options.text = options.text;
  const Table stored = read_body(text, sample.separator, header, body_options, source);

  std::vector<DeepLabCutColumn> columns;
  columns.reserve(width);
  for (std::size_t i = 0; i < width; ++i) {
    columns.push_back({rows.individuals == nullptr ? "1" : rows.individuals->cells[i],
                       rows.parts->cells[i], rows.coordinates->cells[i]});
  }
  return convert_deeplabcut_table(stored, columns, header.row_names, options);
}

}  // namespace latdim::io
