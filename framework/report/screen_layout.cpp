#include "report/screen_layout.hpp"

#include <algorithm>
#include <format>

#include "core/messages.hpp"
#include "core/strings.hpp"

namespace latdim::report {

std::string format_paragraphs(const Strings& paragraphs, const std::string& indent) {
  const auto fits_line = [&](std::string_view line) {
    return count_characters(line) + indent.size() <= kScreenWidth;
  };
  std::string text;
  for (const std::string& paragraph : paragraphs) {
    const Strings lines =
        fits_line(paragraph) ? Strings{paragraph} : wrap_text(paragraph, fits_line);
    for (const std::string& line : lines)
      text += (&line == &lines.front() ? "" : indent) + line + "\n";
  }
  return text;
}

void limit_table_width(TextTable& table) {
  const auto is_too_wide = [&] {
    return std::ranges::any_of(split_string(format_table({"", table.rows}), '\n'), [](auto& line) {
      return count_characters(line) + 2 > kScreenWidth;
    });
  };
  std::size_t omitted_count = 0;
  for (; table.rows.front().size() > 3 && is_too_wide(); ++omitted_count) {
    for (Strings& row : table.rows) row.erase(row.end() - 2);
  }
  if (omitted_count > 0) table.note += "\n... and " + format_count(omitted_count, "more column");
}

std::string format_screen(const std::string& head, std::vector<TextTable> tables,
                          const std::string& tail, Detail detail) {
  std::erase_if(tables, [](const TextTable& table) { return table.rows.empty(); });
  const auto join_parts = [&] {
    std::string text = head;
    for (const TextTable& table : tables) text += "\n" + format_table(table);
    return tail.empty() ? text : text + "\n" + tail;
  };
  if (detail == Detail::kFull) return join_parts();

  // Tables shrink to the first number of rows before any is dropped, and the last to the second.
  constexpr std::size_t kPreferredRowCount = 8;
  constexpr std::size_t kMinRowCount = 3;
  for (TextTable& table : tables) table.limit_rows(kScreenHeight);
  while (!tables.empty() &&
         std::cmp_greater(std::ranges::count(join_parts(), '\n'), kScreenHeight)) {
    TextTable& longest =
        *std::ranges::max_element(tables, {}, [](const TextTable& t) { return t.rows.size(); });
    const std::size_t row_count = longest.rows.size() - 1;
    if (row_count > (tables.size() > 1 ? kPreferredRowCount + 1 : kMinRowCount))
      longest.limit_rows(row_count - 1);
    else if (tables.size() > 1)
      tables.pop_back();
    else
      break;
  }
  return join_parts();
}

}  // namespace latdim::report
