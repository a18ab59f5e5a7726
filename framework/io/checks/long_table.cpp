#include "io/checks/long_table.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/checks/checks.hpp"
#include "io/roles.hpp"
#include "io/selectors.hpp"
#include "io/time_columns.hpp"

namespace latdim::io {
namespace {

bool is_series_name(const std::string& name) {
  const std::vector<std::string> words = split_identifier(name);
  return !words.empty() &&
         is_one_of(words[0], {"channel", "neuron", "unit", "cell", "sensor", "roi", "variable",
                              "series", "electrode", "feature"}) &&
         (words.size() == 1 || (words.size() == 2 && is_one_of(words[1], {"id", "name"})));
}

bool are_cells_equal(const Table& table, std::size_t column, std::size_t row, std::size_t other) {
  const CellTexts& words = table.columns[column].words;
  return are_same_value(table.at(row, column), table.at(other, column)) &&
         (words.empty() || words.find_by_row(row) == words.find_by_row(other));
}

std::size_t count_label_runs(const Table& table, std::size_t column) {
  std::size_t count = 1;
  for (std::size_t row = 1; row < table.rows; ++row)
    count += are_cells_equal(table, column, row, row - 1) ? 0 : 1;
  return count;
}

/// The distinct combinations of some columns' cells, numbered in order of appearance.
struct Factor {
  Factor(const Table& table, const std::vector<std::size_t>& columns) : indices(table.rows) {
    std::unordered_map<std::string, std::size_t> known;
    for (std::size_t row = 0; row < table.rows; ++row) {
      std::string key;
      for (const std::size_t column : columns) key += table.get_text(row, column) + '\n';
      const auto [entry, is_new] = known.try_emplace(std::move(key), first_rows.size());
      if (is_new) first_rows.push_back(row);
      indices[row] = entry->second;
    }
  }

  std::vector<std::size_t> indices;     ///< The level of each row.
  std::vector<std::size_t> first_rows;  ///< The first row of each level.
};

/// The uses of the other columns, if `series_column` names the series of each row.
struct LongLayout {
  LongLayout(const Table& table, std::size_t series_column, const ReadOptions& options)
      : series_column(series_column) {
    for (std::size_t index = 0; index < table.get_width(); ++index) {
      const Column& column = table.columns[index];
      if (index == series_column || column.content == Content::kRowNames) continue;
      const bool is_time = column.content == Content::kDates || is_clock_name(column.name);
      const bool is_label = is_label_name(column.name) || is_group_name(column.name) ||
                            column.name == options.trial_column;
      if (is_time && std::ranges::contains(split_lists(options.ignore_columns), column.name))
        continue;
      has_time = has_time || is_time;
      if (is_time || (is_label && to_lower(column.name) != "id")) {
        key_columns.push_back(index);
      } else if (column.content == Content::kNumbers && !is_label) {
        value_columns.push_back(index);
      }
    }
  }

  /// The step of each row: its key or, without a time, its index among the rows of its series.
  [[nodiscard]] Factor number_steps(const Table& table, const Factor& series) const {
    Factor steps(table, key_columns);
    if (has_time) return steps;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> counts;
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> known;
    steps.first_rows.clear();
    for (std::size_t row = 0; row < table.rows; ++row) {
      const std::size_t key = steps.indices[row];
      const auto [entry, is_new] =
          known.try_emplace({key, counts[{key, series.indices[row]}]++}, known.size());
      if (is_new) steps.first_rows.push_back(row);
      steps.indices[row] = entry->second;
    }
    return steps;
  }

  std::size_t series_column;
  std::vector<std::size_t> key_columns;  ///< Times, and labels such as the trial.
  std::vector<std::size_t> value_columns;
  bool has_time = false;
};

/// Whether most steps have rows of several series, and few have two rows of one series.
bool is_long_layout(const Table& table, const LongLayout& layout) {
  if (layout.value_columns.empty()) return false;
  if (!layout.has_time) {
    return layout.value_columns.size() == 1 &&
           is_series_name(table.columns[layout.series_column].name) &&
           table.columns[layout.series_column].content == Content::kText;
  }
  // In an ordinary table no key recurs, which one pass shows.
  const std::size_t probe = table.rows / 2;
  std::size_t match_count = 0;
  for (std::size_t row = 0; row < table.rows && match_count < 2; ++row) {
    match_count += std::ranges::all_of(layout.key_columns, [&](std::size_t column) {
      return are_cells_equal(table, column, row, probe);
    });
  }
  if (match_count < 2) return false;
  const Factor series(table, {layout.series_column});
  const Factor steps(table, layout.key_columns);
  if (3 * series.first_rows.size() > table.rows || 3 * steps.first_rows.size() > 2 * table.rows ||
      series.first_rows.size() * steps.first_rows.size() > 4 * table.rows) {
    return false;
  }
  std::unordered_set<std::size_t> cells;
  for (std::size_t row = 0; row < table.rows; ++row)
    cells.insert(steps.indices[row] * series.first_rows.size() + series.indices[row]);
  return 50 * cells.size() >= 49 * table.rows;
}

void pivot_table(Table& table, const LongLayout& layout) {
  const Factor series(table, {layout.series_column});
  const Factor steps = layout.number_steps(table, series);
  const std::string series_name = quote_text(table.columns[layout.series_column].name);
  if (layout.value_columns.empty())
    throw_input_error("{}: there is no column of values for --channel-column", table.source);
  std::vector<std::string> names;
  names.reserve(layout.key_columns.size() + series.first_rows.size());
  for (const std::size_t column : layout.key_columns) names.push_back(table.columns[column].name);
  for (const std::size_t column : layout.value_columns) {
    if (const CellTexts& words = table.columns[column].words; !words.empty()) {
      throw_input_error(
          "{0}: {1} is not a number. Correct it, or give --missing {1} if it marks a gap",
          table.format_location(words.get_row(0), column), quote_text(words.get_text(0)));
    }
    const std::string suffix =
        layout.value_columns.size() > 1 ? "_" + table.columns[column].name : "";
    for (const std::size_t row : series.first_rows)
      names.push_back(table.get_text(row, layout.series_column) + suffix);
  }
  const std::size_t width = names.size();
  std::vector<double> values(
      count_values_within_limit({steps.first_rows.size(), width}, table.source), kMissing);
  for (std::size_t row = 0; row < table.rows; ++row) {
    double* cell = &values[steps.indices[row] * width];
    for (const std::size_t column : layout.key_columns) *cell++ = table.at(row, column);
    for (std::size_t i = 0; i < layout.value_columns.size(); ++i) {
      double& target = cell[i * series.first_rows.size() + series.indices[row]];
      const double value = table.at(row, layout.value_columns[i]);
      if (std::abs(target - value) > 0) {
        throw_input_error("{}, {}: {} {} has a second, different value for the same step",
                          table.source, table.format_row_location(row), series_name,
                          quote_text(table.get_text(row, layout.series_column)));
      }
      if (!std::isnan(value)) target = value;
    }
  }
  table.reorder_rows(steps.first_rows);
  table.keep_columns(layout.key_columns);
  table.name_columns(names);
  table.values = std::move(values);
  table.notes.push_back(std::format("each of the {} values of {} is a channel",
                                    series.first_rows.size(), series_name));
}

void group_rows(Table& table, std::size_t column) {
  const Factor series(table, {column});
  std::vector<std::size_t> order(table.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return series.indices[row]; });
  table.reorder_rows(order);
}

/// Whether `column` could name series that the other options would not already separate.
bool is_series_candidate(const Table& table, std::size_t column, const ReadOptions& options) {
  const std::string& name = table.columns[column].name;
  const bool is_trial_name = is_label_name(name) || is_group_name(name);
  const bool is_narrow = table.get_width() <= 5;
  if (is_clock_name(name) && !(is_narrow && table.columns[column].content == Content::kText))
    return false;
  if (std::ranges::contains(parse_filters(options), name, &Filter::column)) return false;
  if (table.columns[column].content != Content::kText &&
      !(table.columns[column].content == Content::kNumbers &&
        (is_trial_name || is_series_name(name) || is_narrow) && table.is_integer_column(column))) {
    return false;
  }
  if (3 * count_label_runs(table, column) > table.rows) return true;
  // Series that follow one another are trials if they have several channels or a name that says so.
  return is_narrow && (!is_trial_name || is_series_name(name)) && options.trial_column.empty() &&
         !options.for_saved_model && options.inputs.empty() && options.state_inputs.empty() &&
         options.obs_inputs.empty() && LongLayout(table, column, options).value_columns.size() == 1;
}

}  // namespace

void reshape_long_table(Table& table, const ReadOptions& options, bool has_external_inputs) {
  const auto require_plain_rows = [&](const char* flag) {
    if (table.count_trials() == 1 && table.fields.empty() && !has_external_inputs) return;
    throw_input_error(
        "{}: {} reorders the rows of a long table, so it needs a single table with "
        "no separate inputs",
        table.source, flag);
  };
  if (!options.channel_column.empty() &&
      (!options.inherited.contains("channel_column") || has_label(table, options.channel_column))) {
    require_plain_rows("--channel-column");
    const auto column = Labels(table, options.channel_column, "--channel-column").get_column();
    return pivot_table(table, LongLayout(table, column.value_or(0), options));
  }
  if (!table.named || !table.may_have_time_column || table.rows < 6 ||
      !is_check_enabled(options, kLongTableCheck)) {
    return;
  }
  for (std::size_t column = 0; column < table.get_width(); ++column) {
    if (!is_series_candidate(table, column, options) ||
        !is_long_layout(table, LongLayout(table, column, options))) {
      continue;
    }
    if (has_label(table, options.trial_column) &&
        Labels(table, options.trial_column, "--trial-column").get_column() == column) {
      require_plain_rows("--trial-column");
      return group_rows(table, column);
    }
    throw_input_error(
        "{0}: the table is long, with a row for each step and each value of {1}. Give "
        "--channel-column {1} if those values are channels, or --trial-column {1} if they are "
        "trials. If each row is a step, give --skip-checks {2}",
        table.source, quote_text(table.columns[column].name), kLongTableCheck);
  }
}

}  // namespace latdim::io
