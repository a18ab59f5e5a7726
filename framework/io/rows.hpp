#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/table.hpp"
#include "io/time_columns.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// Which rows of a table are used, and where its trials start.
struct RowPlan {
  std::vector<bool> kept;
  TrialStarts starts;                             ///< Also true after each run of excluded rows.
  std::map<std::size_t, std::string> label_uses;  ///< What each label column is used for.
  std::string trial_column;             ///< A selector that finds the trial column in other files.
  std::string trial_id_selector;        ///< Of the labels that name the trials, if any do.
  std::set<std::string> filter_labels;  ///< "COLUMN=LABEL" for each label in the --where columns.
};

/// Marks a step for which the table has no row.
inline constexpr std::size_t kAbsentRow = SIZE_MAX;

/// The row that supplies each step of a data set.
struct RowOrder {
  std::vector<std::size_t> rows;
  TrialStarts starts;  ///< One for each step.

  void add_row(std::size_t row, bool is_start) {
    rows.push_back(row);
    starts.push_back(is_start);
  }
};

/// Applies --trial-column, --rows and --where. Adds to the table's notes.
RowPlan plan_rows(Table& table, const ReadOptions& options);

/// Starts a trial at each new value of `column`, if each value's rows are contiguous.
void split_into_groups(Table& table, std::size_t column, RowPlan& plan);

/// Whether `column` has several values, each in one run of several kept rows.
bool has_contiguous_groups(const Table& table, std::size_t column, const RowPlan& plan);

/// Rejects a label in --where that is not in `seen`, since it is usually a typo.
void check_filter_labels(const ReadOptions& options, const std::set<std::string>& seen);

/// The label of each trial in `order`, or none.
std::vector<std::string> get_trial_labels(const Table& table, const RowOrder& order,
                                          const ReadOptions& options);

}  // namespace latdim::io
