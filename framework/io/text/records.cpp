#include "io/text/records.hpp"

#include <csv.h>

#include <algorithm>
#include <memory>

#include "core/limits.hpp"
#include "core/strings.hpp"

namespace latdim::io {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

bool starts_comment(std::string_view line, char separator) {
  if (line.starts_with("//") || line.starts_with("```")) return true;
  if (!line.starts_with('#') && !line.starts_with('%')) return false;
  // A spreadsheet's #N/A, #DIV/0! or ##### in the first column is a cell.
  const std::size_t end = line.find_first_of(separator == ' ' ? " \t" : std::string(1, separator));
  const std::string_view cell = trim_whitespace(line.substr(0, end));
  if (is_one_of(cell, {"#N/A", "#NA", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"})) {
    return false;
  }
  return separator == ' ' || end == std::string_view::npos ||
         cell.find_first_not_of('#') != std::string_view::npos;
}

/// Stops one field past kMaxColumns, which is enough for the caller to reject the row.
void split_unquoted(std::string_view line, char separator, std::vector<std::string_view>& fields) {
  if (separator == ' ') {
    for (auto end = line.begin(); fields.size() <= kMaxColumns;) {
      const auto begin = std::find_if_not(end, line.end(), is_blank);
      if (begin == line.end()) return;
      end = std::find_if(begin, line.end(), is_blank);
      fields.emplace_back(begin, end);
    }
    return;
  }
  for (std::size_t begin = 0; begin <= line.size() && fields.size() <= kMaxColumns;) {
    // Avoid the cost of memchr for one-character fields.
    const bool one_byte =
        begin + 1 < line.size() && line[begin] != separator && line[begin + 1] == separator;
    const std::size_t end =
        one_byte ? begin + 1 : std::min(line.find(separator, begin), line.size());
    fields.push_back(trim_whitespace(line.substr(begin, end - begin)));
    begin = end + 1;
  }
}

/// The fast path for quotes that enclose whole fields. Returns false if the CSV parser is needed.
bool strip_simple_quotes(std::vector<std::string_view>& fields) {
  const auto is_simple = [](std::string_view field) {
    return !field.starts_with('"') || field.find('"', 1) == field.size() - 1;
  };
  if (!std::ranges::all_of(fields, is_simple)) return false;
  for (std::string_view& field : fields) {
    if (field.starts_with('"')) field = trim_whitespace(field.substr(1, field.size() - 2));
  }
  return true;
}

struct QuotedRow {
  std::vector<std::string>& fields;
  bool skip_empty;
  bool ended = false;

  static void on_field(void* text, std::size_t size, void* self) {
    auto& row = *static_cast<QuotedRow*>(self);
    if ((text == nullptr && row.skip_empty) || row.fields.size() > kMaxColumns) return;
    row.fields.emplace_back(text == nullptr ? "" : static_cast<const char*>(text), size);
  }
  static void on_end(int /*terminator*/, void* self) {
    static_cast<QuotedRow*>(self)->ended = true;
  }
};

}  // namespace

bool Record::is_blank() const {
  return !quoted && std::ranges::all_of(fields, &std::string_view::empty);
}

std::string_view RecordReader::read_line() {
  const std::size_t begin = next_.offset;
  if (next_line_feed_ <= begin) next_line_feed_ = std::min(text_.find('\n', begin), text_.size());
  std::string_view line = text_.substr(begin, next_line_feed_ - begin);
  line = line.substr(0, line.find('\r'));
  const std::size_t end = begin + line.size();
  // CR CR LF, which Python's csv module writes on Windows, is one line end.
  const bool ends_at_line_feed = next_line_feed_ < text_.size() && next_line_feed_ - end <= 2 &&
                                 text_.find_first_not_of('\r', end) == next_line_feed_;
  next_.offset = std::min((ends_at_line_feed ? next_line_feed_ : end) + 1, text_.size());
  ++next_.line;
  return line;
}

bool RecordReader::read_record(Record& record) {
  if (is_at_end()) return false;
  record.start = next_;
  record.line = read_line();
  record.comment = starts_comment(trim_whitespace(record.line), separator_);
  record.has_invalid_quotes = false;
  record.fields.clear();
  split_unquoted(record.line, separator_, record.fields);
  record.quoted = !record.comment && record.line.find('"') != std::string_view::npos &&
                  std::ranges::any_of(
                      record.fields, [](std::string_view field) { return field.starts_with('"'); });
  if (record.quoted && !strip_simple_quotes(record.fields)) split_quoted(record);
  return true;
}

void RecordReader::split_quoted(Record& record) {
  constexpr std::size_t kMaxLinesPerCell = 100;
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, separator_);
  csv_set_blk_size(&parser, std::max<std::size_t>(128, record.line.size()));
  unquoted_.clear();
  QuotedRow row{unquoted_, separator_ == ' '};

  const Position second_line = next_;
  std::string line(record.line);
  for (std::size_t lines = 1;; ++lines) {
    if (separator_ == ' ') std::ranges::replace(line, '\t', ' ');
    line += '\n';
    const std::size_t consumed =
        csv_parse(&parser, line.data(), line.size(), QuotedRow::on_field, QuotedRow::on_end, &row);
    if (row.ended) break;
    if (consumed != line.size() || is_at_end() || lines == kMaxLinesPerCell) {
      record.has_invalid_quotes = true;
      next_ = second_line;
      next_line_feed_ = 0;
      return;
    }
    line = read_line();
  }
  record.fields.clear();
  for (const std::string& field : unquoted_) record.fields.push_back(trim_whitespace(field));
}

}  // namespace latdim::io
