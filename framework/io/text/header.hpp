#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/text/dialect.hpp"

namespace latdim::io {

/// The header and column layout of a text table.
struct Header {
  Position data_start;
  std::size_t width = 0;           ///< The column count, excluding trailing separators.
  std::size_t trailing_width = 0;  ///< Further unnamed columns that are empty so far.
  std::vector<std::string> names;  ///< One for each column, or none.
  std::vector<std::size_t> transformation_codes;  ///< One for each column, or none. 0 is no code.
  bool numeric_names = false;
  bool row_names = false;          ///< The first column is R's or pandas' row names.
  bool first_column_text = false;  ///< If true, a row that starts with # may be data.
  bool has_labels = false;         ///< Some column holds text or dates.
  std::vector<std::string> notes;
};

/// Distinguishes titles, names and units from the first row of data.
Header detect_header(const Sample& sample, const TextOptions& options, const std::string& source);

}  // namespace latdim::io
