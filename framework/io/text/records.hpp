#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace latdim::io {

/// The start of a line in a text.
struct Position {
  std::size_t offset = 0;
  std::size_t line = 1;
};

/// One row of a table. Its views are valid until the next row is read.
struct Record {
  Position start;
  std::string_view line;  ///< The first line, as written.
  std::vector<std::string_view> fields;
  bool quoted = false;   ///< Some field is in quotes.
  bool comment = false;  ///< It starts with a comment mark, and is split without regard to quotes.
  bool has_invalid_quotes = false;  ///< A quote is unclosed, or unescaped inside a quoted field.

  /// Whether the row has only separators and whitespace.
  [[nodiscard]] bool is_blank() const;
};

/// Splits text into rows and trimmed fields. A space as separator means any run of spaces and tabs.
class RecordReader {
 public:
  RecordReader(std::string_view text, char separator, Position start)
      : text_(text), separator_(separator), next_(start) {}

  bool read_record(Record& record);
  /// The next line without its end, which may be LF, CRLF or CR.
  std::string_view read_line();
  [[nodiscard]] Position get_position() const { return next_; }
  [[nodiscard]] bool is_at_end() const { return next_.offset >= text_.size(); }

 private:
  void split_quoted(Record& record);

  std::string_view text_;
  char separator_;
  Position next_;
  std::size_t next_line_feed_ =
      0;  ///< Cached, so that a file with no LF is searched for one only once.
  std::vector<std::string> unquoted_;
};

}  // namespace latdim::io
