#pragma once

// The text and tables that the terminal and the page share.

#include <functional>
#include <string>
#include <vector>

#include "core/json_text.hpp"
#include "latdim/report.hpp"

namespace latdim::report {

using host::format_value;
using Strings = std::vector<std::string>;

struct TextTable {
  std::string title;
  /// The first row is the header. The last cell of each row is a remark, which may be empty.
  std::vector<Strings> rows;
  std::string note = {};
  std::size_t omitted_row_count = 0;

  /// Keeps the header and at most `max_row_count` rows.
  void limit_rows(std::size_t max_row_count);
  /// `note`, after a line on any omitted rows.
  [[nodiscard]] std::string format_note() const;
};

/// The number of code points in UTF-8 `text`.
std::size_t count_characters(std::string_view text);

/// "a, b and c".
std::string join_with_and(Strings items);

/// Aligns every column but the remarks to the right.
std::string format_table(const TextTable& table);

/// Ends each of `lines` with a newline.
std::string join_lines(const Strings& lines, const std::string& prefix = "");

/// Breaks `text` at spaces into the longest lines that `fits_line` accepts. Words are not split.
Strings wrap_text(const std::string& text, const std::function<bool(std::string_view)>& fits_line);

/// `value` to `digit_count` significant digits, with an exponent only if it is very large or small.
std::string format_significant(double value, int digit_count);

/// `value` with `decimal_count` decimals and no sign on zero, or "-" if it is not finite.
std::string format_fixed(double value, int decimal_count);

/// The first index on an axis with this `label`. States count from 0, as in a state sequence.
inline std::size_t get_index_base(const std::string& label) { return label == "state" ? 0 : 1; }

double get_number_or_nan(const Json& value);

/// Converts a JSON list, with NaN for null.
std::vector<double> get_numbers(const Json& list);

/// "Smoothed means" for "smoothed_means".
std::string format_title(std::string name);

/// Such as "noise=full". A summary omits numbers, which mean little without the model's manual.
std::string format_model_options(const Json& result, Detail detail);

/// "Data: ..." and "Model: ...", for the document of a fit or a selection.
Strings format_data_and_model(const Json& result, Detail detail);

/// The lines of the `headline` of the model's summary.
Strings get_summary_headlines(const Json& result);

/// The sentences that the model gives in the `lines` of its summary.
Strings get_summary_lines(const Json& result);

/// The notes of the readers and of the task.
Strings collect_notes(const Json& result);

/// The terminal text of a selection or a fit: `lines`, the data and the model, `tables`, the
/// model's summary by the display kind of each array, and any notes.
std::string format_model_result(const Json& result, const Strings& lines,
                                std::vector<TextTable> tables, Detail detail);

}  // namespace latdim::report
