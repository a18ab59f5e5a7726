#include "io/text/body.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/selectors.hpp"
#include "io/text/cleanup.hpp"

namespace latdim::io {
namespace {

/// Blank rows are buffered until a data row shows that they are not the end of the file.
struct BlankRun {
  std::size_t count = 0;
  std::size_t first_line = 0;
  bool separators = true;  ///< Each has the separators of a whole row.
};

class BodyReader {
 public:
  BodyReader(std::string_view text, char separator, const Header& header,
             const ReadOptions& options, Table& table)
      : text_(text),
        reader_(text, separator, header.data_start),
        style_(detect_number_style(reader_, separator, options.text, table.source)),
        header_(header),
        options_(options.text),
        table_(table),
        label_columns_(find_label_columns(table, options)) {
    if (!options_.blank_rows.empty()) {
      check_choice("--blank-rows", options_.blank_rows, {"skip", "missing", "trial"});
    }
    if (style_.decimal == ',') table.notes.emplace_back("the decimal mark is a comma");
  }

  void read_rows() {
    table_.trial_offsets = {0};
    Record record;
    while (reader_.read_record(record)) {
      if (record.is_blank()) {
        if (blank_.count++ == 0) blank_ = {1, record.start.line, true};
        blank_.separators = blank_.separators && record.fields.size() >= table_.get_width();
      } else if (record.comment && !is_labelled_row(record)) {
        comments_ += table_.rows > 0 ? 1 : 0;
      } else if (!is_well_formed(record)) {
        skip_footer(record);
      } else {
        if (blank_.count > 0) flush_blank_rows();
        add_row(record);
        if (table_.rows == 64) reserve_remaining_rows();
      }
    }
    table_.trial_offsets.push_back(table_.rows);
    write_notes();
  }

 private:
  [[nodiscard]] bool is_well_formed(const Record& record) const {
    return !record.has_invalid_quotes && record.fields.size() >= header_.width;
  }

  /// "#12" or "%RH" in a column of labels does not start a comment.
  [[nodiscard]] bool is_labelled_row(const Record& record) const {
    return header_.first_column_text && record.fields.size() == table_.get_width() &&
           record.fields.front().size() > 1 && record.fields.front()[1] != ' ' &&
           std::ranges::any_of(record.fields, [&](std::string_view cell) {
             return parse_number(cell, style_).has_value();
           });
  }

  [[noreturn]] void throw_malformed_row(const Record& record) const {
    if (record.has_invalid_quotes) {
      throw_input_error(
          "{}, line {}: a quote is not closed, or is unescaped inside a quoted field: {}",
          table_.source, record.start.line, quote_text(record.line));
    }
    const bool truncated = reader_.is_at_end() && record.fields.size() < table_.get_width();
    throw_input_error("{}, line {}: there {} {} where the table has {}{}: {}", table_.source,
                      record.start.line, record.fields.size() == 1 ? "is" : "are",
                      format_count(record.fields.size(), "field"), table_.get_width(),
                      truncated          ? ". The file may have been truncated"
                      : table_.rows == 0 ? std::format(". If it is not data, give --skip-lines {}",
                                                       record.start.line)
                                         : "",
                      quote_text(record.line));
  }

  /// Skips trailing text. Any other malformed row is an error.
  void skip_footer(const Record& first) {
    const auto is_footer_text = [&](const Record& record) {
      return !is_well_formed(record) && classify_cell(record.fields.front()) == CellKind::kWord &&
             is_letter(record.fields.front().empty() ? ' ' : record.fields.front().front()) &&
             (!header_.first_column_text || record.fields.size() == 1);
    };
    if (table_.rows == 0 || !is_footer_text(first)) throw_malformed_row(first);
    for (RecordReader probe = reader_; !probe.is_at_end();) {
      Record record;
      probe.read_record(record);
      if (!record.is_blank() && !record.comment && !is_footer_text(record))
        throw_malformed_row(first);
    }
    table_.notes.push_back(std::format("skipped the text below the table, from line {}: {}",
                                       first.start.line, quote_text(first.line)));
    while (!reader_.is_at_end()) reader_.read_line();
  }

  /// A row of bare separators is an all-missing step from pandas, or a spacer from a spreadsheet.
  /// If rows have a date, label or index, a real step would have one too.
  [[nodiscard]] bool has_row_keys() const {
    const std::vector<std::string> words = split_identifier(table_.columns.front().name);
    return header_.row_names || header_.has_labels ||
           (!words.empty() && is_one_of(words[0], {"t", "time", "timestamp", "frame", "trial"}));
  }

  void flush_blank_rows() {
    std::string policy = options_.blank_rows;
    if (table_.rows == 0 && policy != "missing" &&
        (table_.get_width() == 1 || !blank_.separators)) {
      blank_ = {};
      return;
    }
    if (policy.empty() && header_.width == 1) {
      throw_input_error(
          "{}, line {}: in a single column, a blank line could be a missing value or mean nothing. "
          "Give --blank-rows missing, skip or trial",
          table_.source, blank_.first_line);
    }
    if (policy.empty()) policy = blank_.separators && !has_row_keys() ? "missing" : "skip";
    if (policy == "trial") {
      if (table_.rows > 0) table_.trial_offsets.push_back(table_.rows);
    } else if (policy == "skip") {
      if (skipped_blanks_ == 0) first_blank_line_ = blank_.first_line;
      skipped_blanks_ += blank_.count;
    } else {
      count_values_within_limit({table_.rows + blank_.count, table_.get_width()}, table_.source);
      for (std::size_t i = 0; i < blank_.count; ++i) start_row(blank_.first_line + i);
      missing_steps_ += blank_.count;
    }
    blank_ = {};
  }

  double* start_row(std::size_t line) {
    if (table_.values.size() + table_.get_width() > kMaxValues) {
      count_values_within_limit({table_.rows + 1, table_.get_width()}, table_.source);
    }
    table_.lines.push_back(static_cast<std::uint32_t>(line));
    table_.values.resize(table_.values.size() + table_.get_width(), kMissing);
    return &table_.values[table_.rows++ * table_.get_width()];
  }

  void add_row(const Record& record) {
    const std::size_t width = std::min(table_.get_width(), record.fields.size());
    for (std::size_t i = width; i < record.fields.size(); ++i) {
      if (record.fields[i].starts_with('#')) break;
      if (!record.fields[i].empty()) throw_malformed_row(record);
    }
    if (reader_.get_position().line > record.start.line + 1 && first_multiline_cell_ == 0) {
      first_multiline_cell_ = record.start.line;
    }
    const std::size_t row = table_.rows;
    double* values = start_row(record.start.line);
    for (std::size_t i = 0; i < width; ++i) {
      if (!parse_plain_number(record.fields[i], style_.decimal, values[i])) {
        values[i] = parse_cell_slow_path(record.fields[i], row, table_.columns[i]);
      }
    }
    const std::size_t last_size = record.fields[width - 1].size();
    last_cell_is_short_ = last_size < shortest_last_cell_ && !std::isnan(values[width - 1]);
    shortest_last_cell_ = std::min(shortest_last_cell_, last_size);
    for (const std::size_t i : label_columns_) {
      if (i < width) table_.columns[i].raw_texts.add_cell(row, record.fields[i]);
    }
  }

  double parse_cell_slow_path(std::string_view cell, std::size_t row, Column& column) {
    if (is_missing_token(cell) || std::ranges::count(options_.missing, cell) > 0) return kMissing;
    if (const auto value = parse_number(cell, style_)) {
      const bool grouped = cell.find(style_.decimal == '.' ? ',' : '.') != std::string_view::npos;
      if (grouped && grouped_note_.empty()) {
        grouped_note_ = std::format("thousands are grouped: {} in line {} is {}", quote_text(cell),
                                    table_.lines[row], format_double(*value));
      }
      return *value;
    }
    column.words.add_cell(row, cell);
    return kMissing;
  }

  /// Reserves from the mean row length so far. The first rows may be short, so the size is capped.
  void reserve_remaining_rows() {
    const std::size_t used = reader_.get_position().offset - header_.data_start.offset;
    const std::size_t rows = (text_.size() / used + 1) * table_.rows * 9 / 8;
    table_.values.reserve(std::min(rows * table_.get_width(), text_.size() / 2));
  }

  void write_notes() {
    std::vector<std::string>& notes = table_.notes;
    if (!grouped_note_.empty()) notes.push_back(grouped_note_);
    if (comments_ > 0)
      notes.push_back("skipped " + format_count(comments_, "comment line") + " in the data");
    if (first_multiline_cell_ > 0) {
      notes.push_back(std::format("a quoted cell that starts in line {} runs over several lines",
                                  first_multiline_cell_));
    }
    if (last_cell_is_short_ && table_.rows > 10 && text_.find_last_of("\r\n") != text_.size() - 1) {
      notes.push_back(
          std::format("line {} has no line end, and its last value is shorter than any above: the "
                      "file may have been truncated",
                      table_.lines.back()));
    }
    if (blank_.count > 0 && blank_.separators && table_.get_width() > 1 && !has_row_keys()) {
      notes.push_back("skipped " + format_count(blank_.count, "row") +
                      " of bare separators at the end");
    }
    if (!options_.blank_rows.empty()) return;
    if (skipped_blanks_ > 0) {
      notes.push_back(
          std::format("skipped {}, from line {}; if they separate trials, give --blank-rows trial",
                      format_count(skipped_blanks_, "blank row"), first_blank_line_));
    }
    if (missing_steps_ > 0) {
      notes.push_back(std::format(
          "kept {} of bare separators as missing steps; --blank-rows skip would drop them",
          format_count(missing_steps_, "row")));
    }
  }

  std::string_view text_;
  RecordReader reader_;
  NumberStyle style_;
  const Header& header_;
  const TextOptions& options_;
  Table& table_;
  std::vector<std::size_t> label_columns_;
  BlankRun blank_;
  std::size_t comments_ = 0;
  std::size_t skipped_blanks_ = 0;
  std::size_t first_blank_line_ = 0;
  std::size_t missing_steps_ = 0;
  std::size_t first_multiline_cell_ = 0;
  std::size_t shortest_last_cell_ = SIZE_MAX;
  bool last_cell_is_short_ = false;
  std::string grouped_note_;
};

}  // namespace

Table read_body(std::string_view text, char separator, const Header& header,
                const ReadOptions& options, const std::string& source) {
  Table table;
  table.source = source;
  table.notes = header.notes;
  table.may_have_time_column = true;
  if (header.names.empty()) {
    table.number_columns(header.width + header.trailing_width);
  } else {
    std::vector<std::string> names;
    for (std::string_view name : header.names) {
      // A leading apostrophe escapes a spreadsheet formula.
      if (name.starts_with('\'') && trim_whitespace(name.substr(1)).find_first_of("=+-@") == 0) {
        name.remove_prefix(1);
      }
      names.push_back(normalize_nfc(name));
    }
    table.name_columns(names);
  }
  BodyReader(text, separator, header, options, table).read_rows();
  if (table.rows == 0) throw_input_error("{}: there are no rows of numbers", source);
  clean_table(table, header, options);
  return table;
}

}  // namespace latdim::io
