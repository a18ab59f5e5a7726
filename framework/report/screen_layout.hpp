#pragma once

// Fits terminal text to a screen.

#include "report/text.hpp"

namespace latdim::report {

inline constexpr std::size_t kScreenWidth = 100;
/// With the hint that the command line appends, this makes 30 lines.
inline constexpr std::size_t kScreenHeight = 28;

/// Each of `paragraphs`, wrapped to kScreenWidth. Lines after its first start with `indent`.
std::string format_paragraphs(const Strings& paragraphs, const std::string& indent = "");

/// Drops the last columns of `table`, with a note, until it fits kScreenWidth.
void limit_table_width(TextTable& table);

/// `head`, each nonempty table and `tail`, with blank lines between them. A summary omits rows, and
/// then the last tables, to fit kScreenHeight. It never shortens `head` or `tail`.
std::string format_screen(const std::string& head, std::vector<TextTable> tables,
                          const std::string& tail, Detail detail);

}  // namespace latdim::report
