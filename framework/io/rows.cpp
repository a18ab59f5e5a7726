#include "io/rows.hpp"

#include <algorithm>
#include <format>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/selectors.hpp"
#include "io/text/cells.hpp"

namespace latdim::io {
namespace {

/// pandas writes the label 3 as 3.0 once a column has a gap.
std::string normalize_label(std::string label) {
  if (label.ends_with(".0") && std::ranges::count(label, '.') == 1 &&
      parse_number(label, {}).has_value()) {
    label.resize(label.size() - 2);
  }
  return label;
}

void keep_row_range(Table& table, const std::string& range, std::vector<bool>& kept) {
  if (range.empty() || range == "all") return;
  const std::vector<std::string> ends = split_string(range, ':');
  const auto first = ends.front().empty() ? 1 : parse_unsigned(ends.front());
  const auto last = ends.back().empty() ? table.rows : parse_unsigned(ends.back());
  if (ends.size() != 2 || !first || !last || *first == 0 || (*first > *last && !ends[1].empty())) {
    throw_input_error("--rows takes FIRST:LAST, counted from 1, such as 101:500 or 101:, not {}",
                      quote_text(range));
  }
  std::size_t max_length = 0;
  for (std::size_t trial = 0; trial < table.count_trials(); ++trial) {
    const std::size_t begin = table.trial_offsets[trial];
    const std::size_t length = table.trial_offsets[trial + 1] - begin;
    max_length = std::max(max_length, length);
    for (std::size_t step = 1; step <= length; ++step) {
      kept[begin + step - 1] = step >= *first && step <= *last;
    }
  }
  if (*first > max_length || (!ends[1].empty() && *last > max_length)) {
    throw_input_error(
        "{}: --rows {} extends past the last row, {}. Leave out the end to read to it",
        table.source, range, max_length);
  }
  table.notes.push_back(
      std::format("kept rows {}{}", range, table.count_trials() > 1 ? " of each trial" : ""));
}

void apply_filter(Table& table, const Filter& filter, RowPlan& plan) {
  const Labels labels(table, filter.column, "--where");
  if (const auto column = labels.get_column()) plan.label_uses[*column] = "used by --where";
  std::set<std::string> requested;
  for (const std::string& label : filter.labels) requested.insert(normalize_label(label));
  std::size_t dropped = 0;
  std::string previous;
  for (std::size_t row = 0; row < table.rows; ++row) {
    std::string label = normalize_label(labels.at(row));
    if (row == 0 || label != previous) plan.filter_labels.insert(filter.column + "=" + label);
    if (requested.contains(label) != filter.keep && plan.kept[row]) {
      plan.kept[row] = false;
      ++dropped;
    }
    previous = std::move(label);
  }
  table.notes.push_back(std::format("the filter on {} left out {}", quote_text(labels.get_name()),
                                    format_count(dropped, "row")));
}

/// The kept rows at which the label changes.
struct Runs {
  std::vector<std::size_t> starts;
  std::size_t rows = 0;
  std::optional<std::size_t> first_empty;
  std::optional<std::size_t> first_recurrence;  ///< The first row where an earlier label recurs.

  Runs(const Labels& labels, const std::vector<bool>& kept) {
    std::set<std::string> seen;
    std::string previous;
    for (std::size_t row = 0; row < kept.size(); ++row) {
      if (!kept[row]) continue;
      std::string label = normalize_label(labels.at(row));
      if (label.empty() && !first_empty) first_empty = row;
      if (rows++ > 0 && label == previous) continue;
      starts.push_back(row);
      if (!seen.insert(label).second && !first_recurrence) first_recurrence = row;
      previous = std::move(label);
    }
  }

  [[nodiscard]] bool has_mostly_single_rows() const {
    return 3 * starts.size() > 2 * rows && rows > 1;
  }
};

void split_by_column(Table& table, const std::string& selector, bool is_explicit, RowPlan& plan) {
  const Labels labels(table, selector, "--trial-column");
  const std::string name = quote_text(labels.get_name());
  const auto column = labels.get_column();
  Runs runs(labels, plan.kept);
  if (runs.has_mostly_single_rows() && !is_explicit && !runs.first_recurrence)
    return;  // One row for each trial.
  if (runs.first_empty) {
    throw_input_error(
        "{}, {}: the trial column {} is empty. Fill it in, or drop such rows with --where '{}!='",
        table.source, table.format_row_location(*runs.first_empty), name, labels.get_name());
  }
  if (runs.has_mostly_single_rows() && runs.first_recurrence) {
    // A time column that resets also marks trials. A column named "trial" is not a time column.
    const bool is_time_column = column && column != find_trial_column(table);
    runs.starts = is_time_column ? find_time_resets(table, *column) : std::vector<std::size_t>();
    if (runs.starts.empty()) {
      throw_input_error(
          "{}: the trial column {} changes in nearly every row. Each trial's rows must be "
          "together: sort by trial, then by time",
          table.source, name);
    }
    table.notes.push_back(std::format("a trial starts wherever {} decreases", name));
  } else {
    plan.trial_id_selector = selector;
    if (!is_explicit) {
      table.notes.push_back(std::format("the column {} splits the rows into {}", name,
                                        format_count(runs.starts.size(), "trial")));
    }
    if (runs.first_recurrence) {
      table.notes.push_back(std::format("a value of {} recurs at {}; each run is its own trial",
                                        name, table.format_row_location(*runs.first_recurrence)));
    }
  }
  for (const std::size_t row : runs.starts) plan.starts[row] = true;
  if (column) plan.label_uses[*column] = "splits the trials";
  if (is_explicit) plan.trial_column = column ? get_selectors(table, {*column}).front() : selector;
}

std::string get_condition_selector(const Table& table, const ReadOptions& options) {
  if (options.label_column == "none") return {};
  const bool by_condition = options.label_column.empty() && table.fields.contains("condition");
  return by_condition ? "condition" : options.label_column;
}

}  // namespace

RowPlan plan_rows(Table& table, const ReadOptions& options) {
  RowPlan plan;
  plan.kept.assign(table.rows, true);
  plan.starts.assign(table.rows, false);
  for (std::size_t trial = 0; trial < table.count_trials(); ++trial) {
    plan.starts[table.trial_offsets[trial]] = true;
  }
  keep_row_range(table, options.rows, plan.kept);
  for (const Filter& filter : parse_filters(options)) apply_filter(table, filter, plan);

  if (options.trial_column.empty()) {
    if (const auto column = find_trial_column(table)) {
      split_by_column(table, table.columns[*column].name, false, plan);
    }
  } else if (options.trial_column != "none") {
    split_by_column(table, options.trial_column, true, plan);
  }
  if (const std::string selector = get_condition_selector(table, options); !selector.empty()) {
    if (const auto column = Labels(table, selector, "--label-column").get_column()) {
      plan.label_uses.emplace(*column, "labels the trials");
    }
  }
  std::size_t breaks = 0;
  for (std::size_t row = 1; row < table.rows; ++row) {
    breaks += plan.kept[row] && !plan.kept[row - 1] && !plan.starts[row] ? 1 : 0;
    if (!plan.kept[row] || !plan.kept[row - 1]) plan.starts[row] = true;
  }
  if (breaks > 2 &&
      3 * breaks > 2 * static_cast<std::size_t>(std::ranges::count(plan.kept, true))) {
    throw_input_error(
        "{}: --where keeps scattered single rows, and each would be a trial of one step. Sort the "
        "rows by that label first",
        table.source);
  }
  return plan;
}

void split_into_groups(Table& table, std::size_t column, RowPlan& plan) {
  const Labels labels(table, get_selectors(table, {column}).front(), "--trial-column");
  const Runs runs(labels, plan.kept);
  const auto is_start = [&](std::size_t row) -> bool { return plan.starts[row]; };
  if (runs.has_mostly_single_rows() || std::ranges::all_of(runs.starts, is_start)) return;
  // A value in a single row is more likely a typo than a subject.
  const bool has_single_row_run = runs.starts.back() + 1 == table.rows ||
                                  std::ranges::adjacent_find(runs.starts, [](auto a, auto b) {
                                    return a + 1 == b;
                                  }) != runs.starts.end();
  if (runs.first_empty || runs.first_recurrence || has_single_row_run) {
    table.notes.push_back(std::format(
        "{0} has isolated or recurring values, so it starts no trials; --trial-column {0} would",
        quote_text(labels.get_name())));
    return;
  }
  for (const std::size_t row : runs.starts) plan.starts[row] = true;
  plan.trial_id_selector = get_selectors(table, {column}).front();
  table.notes.push_back(
      std::format("each of the {} values of {} starts a trial; --trial-column none joins them",
                  runs.starts.size(), quote_text(labels.get_name())));
}

bool has_contiguous_groups(const Table& table, std::size_t column, const RowPlan& plan) {
  const Runs runs(Labels(table, get_selectors(table, {column}).front(), "--trial-column"),
                  plan.kept);
  return !runs.first_recurrence && !runs.first_empty && runs.starts.size() > 1 &&
         runs.rows >= 3 * runs.starts.size();
}

void check_filter_labels(const ReadOptions& options, const std::set<std::string>& seen) {
  for (const Filter& filter : parse_filters(options)) {
    const std::string prefix = filter.column + "=";
    std::vector<std::string> known;
    for (const std::string& entry : seen) {
      if (entry.starts_with(prefix)) known.push_back(entry.substr(prefix.size()));
    }
    for (const std::string& label : filter.labels) {
      if (label.empty() || seen.contains(prefix + normalize_label(label))) continue;
      throw_input_error("--where: no row has {} in {}.{}", quote_text(label),
                        quote_text(filter.column), format_suggestion(label, known));
    }
  }
}

std::vector<std::string> get_trial_labels(const Table& table, const RowOrder& order,
                                          const ReadOptions& options) {
  const std::string selector = get_condition_selector(table, options);
  if (selector.empty()) return {};
  const Labels labels(table, selector, "--label-column");
  std::vector<std::string> found;
  for (std::size_t step = 0; step < order.rows.size(); ++step) {
    const std::size_t row = order.rows[step];
    if (row == kAbsentRow) continue;
    std::string label = normalize_label(labels.at(row));
    if (order.starts[step]) {
      found.push_back(std::move(label));
    } else if (label != found.back()) {
      throw_input_error(
          "{}, {}: the label changes from {} to {} inside a trial. To start a trial at each "
          "change, give --trial-column {}",
          table.source, table.format_row_location(row), quote_text(found.back()), quote_text(label),
          quote_text(labels.get_name()));
    }
  }
  return found;
}

}  // namespace latdim::io
