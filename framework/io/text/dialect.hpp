#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/cells.hpp"
#include "io/text/records.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// A row from the top of a file, with each cell's kind.
struct SampleRow {
  Position start;
  Position end;
  std::string_view line;
  std::vector<std::string> cells;
  std::vector<CellKind> kinds;
  bool quoted = false;
  bool comment = false;
  bool after_blank = false;

  [[nodiscard]] std::size_t count(CellKind kind) const;
  /// The width without empty cells at the end.
  [[nodiscard]] std::size_t get_filled_width() const;
};

/// The first non-blank rows, split by `separator`.
struct Sample {
  char separator = ',';
  Position start;
  std::vector<SampleRow> rows;
  std::size_t width = 0;  ///< The field count of most numeric rows.
};

/// Detects the separator with which the start of `text` best parses as a table of numbers.
Sample sample_table(std::string_view text, const TextOptions& options, const std::string& source);

/// Detects the decimal mark from the rows of `data`.
NumberStyle detect_number_style(RecordReader data, char separator, const TextOptions& options,
                                const std::string& source);

}  // namespace latdim::io
