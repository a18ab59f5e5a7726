#pragma once

// Applies what a file states about its axes and its sampling to a table.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/arrays/container.hpp"
#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

struct Interval {
  double start = 0;
  double stop = 0;
};

/// The other axes are flattened into channels, in row-major order.
struct StatedAxes {
  std::size_t time = 0;
  std::optional<std::size_t> trial{};
};

/// --axes overrides `axes` for a 3-D array, and --transpose does for a matrix.
Table convert_stated_array(Array array, StatedAxes axes, const ReadOptions& options,
                           const std::string& source);

/// Names the columns, if there is a name for each.
void name_channels(Table& table, const std::vector<std::string>& names);

/// The rate to use where the file states `file_rate`. --sample-rate overrides it, with a note.
std::optional<double> resolve_sample_rate(std::optional<double> file_rate,
                                          const ReadOptions& options,
                                          std::vector<std::string>& notes);

/// Sets the time step from that rate. A `file_rate` that is not positive is ignored.
void set_sample_rate(Table& table, double file_rate, const ReadOptions& options);

/// Makes every value missing in the rows that `is_invalid` marks. `origin` names the marks.
void mask_rows(Table& table, const std::vector<bool>& is_invalid, std::string_view origin);

/// Starts a trial at each of `rows` too. The parts of a trial keep its labels.
void split_trials(Table& table, std::vector<std::size_t> rows);

/// Removes the labels of the trials that are not `kept`, and notes that those trials are `reason`.
void omit_trial_labels(Table& table, const std::vector<bool>& kept, std::string_view reason);

/// A table whose file states the time of each row.
class TimedTable {
 public:
  /// Sorts each trial by time. Throws InputError if `times` do not define an order of the rows.
  TimedTable(Table table, std::vector<double> times, const ReadOptions& options);

  [[nodiscard]] Table& get_table() { return table_; }

  void mask_intervals(const std::vector<Interval>& intervals, std::string_view origin);
  /// Makes a trial of the rows in each of `trials`, and drops the others. The table must be one
  /// trial, with a label in each field for each of `trials`.
  void extract_trials(const std::vector<Interval>& trials);
  /// Inserts missing rows where times are absent, unless the gaps are longer than the data.
  void insert_absent_steps();
  /// Reports the gaps, or starts a trial after each for --split-at-gaps. Sets the time step if the
  /// unit of the times is known.
  Table finalize(std::optional<double> seconds_per_unit) &&;

 private:
  void sort_rows();
  /// Replaces the rows by those at `rows`. An index past the end gives a missing row.
  void gather_rows(const std::vector<std::size_t>& rows);
  [[nodiscard]] std::size_t find_first_row(double time) const;
  /// The time since the previous row, or NaN at the start of a trial.
  [[nodiscard]] std::vector<double> compute_steps() const;

  Table table_;
  std::vector<double> times_;
  const ReadOptions& options_;
  double median_step_ = 0;
};

}  // namespace latdim::io
