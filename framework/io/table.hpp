#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace latdim::io {

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// Equality, but with two missing values equal.
inline bool are_same_value(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

/// The text of some of a column's cells, in row order.
class CellTexts {
 public:
  void add_cell(std::size_t row, std::string_view text);
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] std::size_t get_row(std::size_t index) const { return rows_[index]; }
  [[nodiscard]] std::string_view get_text(std::size_t index) const;
  [[nodiscard]] std::optional<std::string_view> find_by_row(std::size_t row) const;
  /// Removes the cells from `row` on.
  void truncate(std::size_t row);

 private:
  std::string texts_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> ends_;
};

enum class Content : std::uint8_t { kNumbers, kText, kDates, kRowNames, kConfidence };

struct Column {
  std::string name;
  Content content = Content::kNumbers;
  std::string body_part;  ///< Set for a keypoint's coordinate or confidence.
  CellTexts words;        ///< Cells that are neither numbers nor missing. Their values are NaN.
  CellTexts raw_texts;    ///< The original text of a label column, where 1.10 differs from 1.1.
  std::size_t transformation_code = 0;  ///< From FRED-MD's second line, or 0.
};

/// The result of every reader: one file, with one row for each step.
struct Table {
  std::string source;
  std::string kind = "real";
  std::vector<Column> columns;
  bool named = false;
  bool may_have_time_column = false;  ///< Whether to detect time columns.
  std::size_t rows = 0;
  std::vector<double> values;              ///< Row-major.
  std::vector<std::size_t> trial_offsets;  ///< First row of each trial, then `rows`.
  std::vector<std::uint32_t> lines;        ///< The line of each row, in a text file.
  /// Each row's index before `reorder_rows`. Empty if that has not been called.
  std::vector<std::size_t> source_rows;
  /// Labels stored separately from an array, by name: one for each trial, or one for each row.
  std::map<std::string, std::vector<std::string>> fields;
  std::vector<std::string> notes;

  std::string variable;     ///< The array that was read from a container.
  bool transposed = false;  ///< Whether the file has time in columns.
  /// Set for spike times. With no bin width they are only counted, and there are no rows.
  std::optional<std::size_t> spikes;
  std::optional<double> time_step;
  /// Set if the file states the time of each row. The reader has already applied --split-at-gaps.
  std::optional<std::size_t> time_gaps;
  /// "FIELD=LABEL" for the trials that the reader left out, which --where may still name.
  std::set<std::string> omitted_labels;

  [[nodiscard]] std::size_t get_width() const { return columns.size(); }
  [[nodiscard]] std::size_t count_trials() const { return trial_offsets.size() - 1; }
  [[nodiscard]] double at(std::size_t row, std::size_t column) const {
    return values[row * get_width() + column];
  }
  [[nodiscard]] std::size_t get_trial_index(std::size_t row) const;
  /// Whether every value in `column` is an integer or missing.
  [[nodiscard]] bool is_integer_column(std::size_t column) const;
  /// A cell as text. A missing one is empty.
  [[nodiscard]] std::string get_text(std::size_t row, std::size_t column) const;

  /// "line 12" or "step 3 of trial 2".
  [[nodiscard]] std::string format_row_location(std::size_t row) const;
  /// "data.csv, line 12, column 3 ('x')".
  [[nodiscard]] std::string format_location(std::size_t row, std::size_t column) const;

  /// Gives the table `width` columns called "1", "2" and so on.
  void number_columns(std::size_t width);
  /// Names the columns. A blank name becomes its position, and a repeated one gets a suffix.
  void name_columns(const std::vector<std::string>& names);
  /// Keeps the columns in `kept`, which must be sorted.
  void keep_columns(const std::vector<std::size_t>& kept);
  void keep_first_rows(std::size_t count);
  /// Replaces the rows of a table with one trial by those in `order`.
  void reorder_rows(const std::vector<std::size_t>& order);
  [[nodiscard]] std::vector<double> copy_column(std::size_t column) const;
};

/// The shortest text that parses back to `value`, or an empty string for NaN.
std::string format_label(double value);

}  // namespace latdim::io
