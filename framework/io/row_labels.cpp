#include "io/row_labels.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <unordered_set>

#include "io/selectors.hpp"
#include "io/text/dates.hpp"

namespace latdim::io {
namespace {

std::vector<std::string> read_cell_texts(const Table& table, std::size_t column,
                                         const RowOrder& order) {
  std::vector<std::string> texts;
  texts.reserve(order.rows.size());
  for (const std::size_t row : order.rows)
    texts.push_back(row == kAbsentRow ? "" : table.get_text(row, column));
  return texts;
}

/// ISO 8601, with the time of day only if some entry of `seconds` has one.
std::vector<std::string> format_dates(const std::vector<double>& seconds) {
  const bool has_time_of_day = std::ranges::any_of(
      seconds, [](double time) { return std::abs(std::fmod(time, kSecondsPerDay)) > 0; });
  std::vector<std::string> texts(seconds.size());
  for (std::size_t step = 0; step < seconds.size(); ++step) {
    if (!std::isfinite(seconds[step])) continue;
    const std::chrono::sys_seconds time{std::chrono::seconds(std::llround(seconds[step]))};
    texts[step] = has_time_of_day ? std::format("{:%F %T}", time) : std::format("{:%F}", time);
  }
  return texts;
}

RowIndex read_times(const Table& table, const TimeAxis& axis, const RowOrder& order) {
  const Column& column = table.columns[axis.column];
  RowIndex index{table.named ? column.name : "time", {}, {}, axis.has_dates};
  index.times.reserve(order.rows.size());
  for (const std::size_t row : order.rows)
    index.times.push_back(row == kAbsentRow ? kMissing : axis.times[row]);
  if (axis.is_combined && axis.has_dates) {
    index.name = "date";
    index.labels = format_dates(index.times);
  } else if (column.content == Content::kDates || axis.has_dates || axis.is_combined) {
    index.labels = read_cell_texts(table, axis.column, order);
  }
  return index;
}

/// The first column of text or identifiers in which no value repeats.
std::optional<RowIndex> read_row_names(const Table& table, const Roles& roles,
                                       const RowOrder& order) {
  for (const std::size_t column : roles.label_columns) {
    std::unordered_set<std::string> seen;
    const auto is_new = [&](std::size_t row) {
      return row == kAbsentRow || seen.insert(table.get_text(row, column)).second;
    };
    if (!std::ranges::all_of(order.rows, is_new)) continue;
    const std::string& name = table.columns[column].name;
    return RowIndex{name == std::to_string(column + 1) ? "row" : name,
                    read_cell_texts(table, column, order)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<RowIndex> read_row_index(const Table& table, const Roles& roles,
                                       const RowOrder& order) {
  const std::optional<TimeAxis>& axis = roles.time_axis;
  if (axis && axis->is_clock && !axis->is_cyclic) return read_times(table, *axis, order);
  if (auto names = read_row_names(table, roles, order)) return names;
  if (!axis) return std::nullopt;
  // A row number or a cyclic field labels the rows, but is no scale of time.
  const std::string& name = table.columns[axis->column].name;
  return RowIndex{name == std::to_string(axis->column + 1) ? "row" : name,
                  read_cell_texts(table, axis->column, order)};
}

void append_row_index(std::optional<RowIndex>& index, std::optional<RowIndex> next) {
  if (!index || !next || index->has_dates != next->has_dates ||
      index->labels.empty() != next->labels.empty() ||
      index->times.empty() != next->times.empty()) {
    return index.reset();
  }
  index->labels.append_range(std::move(next->labels));
  index->times.append_range(next->times);
}

std::vector<std::int64_t> list_source_rows(const Table& table, const RowOrder& order,
                                           std::size_t offset) {
  std::vector<std::int64_t> indices(order.rows.size(), -1);
  for (std::size_t step = 0; step < indices.size(); ++step) {
    const std::size_t row = order.rows[step];
    if (row == kAbsentRow) continue;
    indices[step] = static_cast<std::int64_t>(
        offset + (table.source_rows.empty() ? row : table.source_rows[row]));
  }
  return indices;
}

std::vector<std::string> read_trial_ids(const Table& table, const RowPlan& plan,
                                        const RowOrder& order) {
  std::vector<std::string> ids;
  if (plan.trial_id_selector.empty()) return ids;
  const Labels labels(table, plan.trial_id_selector, "--trial-column");
  for (std::size_t step = 0; step < order.rows.size(); ++step) {
    if (order.starts[step]) ids.push_back(labels.at(order.rows[step]));
  }
  return ids;
}

}  // namespace latdim::io
