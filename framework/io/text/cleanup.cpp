#include "io/text/cleanup.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <set>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/text/dates.hpp"

namespace latdim::io {
namespace {

bool is_summary_word(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return is_one_of(to_lower(cell), {"total", "totals", "grand total", "sum", "mean", "average",
                                    "median", "std", "sd", "stdev", "min", "max", "count"});
}

/// Whether the last row is the sum of the others in every numeric column.
bool is_last_row_sum(const Table& table) {
  if (table.rows < 5) return false;
  std::size_t sums = 0;
  for (std::size_t column = 0; column < table.get_width(); ++column) {
    const double last = table.at(table.rows - 1, column);
    if (std::isnan(last) || last == 0) continue;
    double sum = 0;
    std::size_t terms = 0;
    for (std::size_t row = 0; row + 1 < table.rows; ++row) {
      const double value = table.at(row, column);
      if (std::isnan(value) || value == 0) continue;
      sum += value;
      ++terms;
    }
    if (!(std::abs(sum - last) <= 1e-6 * std::abs(last))) return false;
    sums += terms > 3 ? 1 : 0;
  }
  return sums > 1;
}

/// A row of totals would be an extreme outlier.
void drop_summary_rows(Table& table) {
  const auto has_summary_word = [&](const Column& column) {
    const CellTexts& words = column.words;
    if (words.empty() || words.get_row(words.size() - 1) + 1 != table.rows) return false;
    const std::string_view last = words.get_text(words.size() - 1);
    if (!is_summary_word(last)) return false;
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
      if (words.get_text(i) == last) return false;
    }
    return true;
  };
  while (table.rows > 1 &&
         (std::ranges::any_of(table.columns, has_summary_word) || is_last_row_sum(table))) {
    table.notes.push_back(
        std::format("skipped line {}, a row of totals or statistics", table.lines.back()));
    table.keep_first_rows(table.rows - 1);
  }
}

/// Empty columns from `first` on come from trailing separators.
void drop_empty_last_columns(Table& table, std::size_t first) {
  const auto is_empty = [&](std::size_t column) {
    std::size_t row = 0;
    while (row < table.rows && std::isnan(table.at(row, column))) ++row;
    return row == table.rows && table.columns[column].words.empty();
  };
  std::vector<std::size_t> kept(table.get_width());
  std::iota(kept.begin(), kept.end(), 0);
  while (kept.size() > first && is_empty(kept.back())) kept.pop_back();
  table.keep_columns(kept);
}

/// A column that may contain corrupt numbers stays numeric, so that its words are reported as
/// errors.
Content detect_content(const Table& table, std::size_t index) {
  const CellTexts& words = table.columns[index].words;
  if (words.empty()) return Content::kNumbers;
  std::size_t numbers = 0;
  for (std::size_t row = 0; row < table.rows; ++row) {
    numbers += std::isnan(table.at(row, index)) ? 0 : 1;
  }
  const bool fractions = numbers > 0 && !table.is_integer_column(index);
  constexpr std::size_t kSampleSize = 500;
  std::size_t sampled = 0;
  std::size_t dates = 0;
  std::size_t decorated = 0;
  std::set<std::string_view> distinct;
  for (std::size_t i = 0; i < words.size(); i += words.size() / kSampleSize + 1, ++sampled) {
    const std::string_view word = words.get_text(i);
    distinct.insert(word);
    dates += is_date(word) ? 1 : 0;
    decorated += is_decorated_number(word) ? 1 : 0;
  }
  if (numbers >= words.size()) return Content::kNumbers;
  if (2 * dates > sampled && !fractions) return Content::kDates;
  const bool few_levels = distinct.size() <= 8 && 4 * distinct.size() < sampled;
  if (2 * decorated > sampled && !few_levels) return Content::kNumbers;
  const bool labels = numbers == 0 || (!fractions && distinct.size() > 1);
  return labels ? Content::kText : Content::kNumbers;
}

}  // namespace

void clean_table(Table& table, const Header& header, const ReadOptions& options) {
  drop_empty_last_columns(table, header.width);
  if (options.transpose != true) drop_summary_rows(table);
  for (std::size_t i = 0; i < table.get_width(); ++i)
    table.columns[i].content = detect_content(table, i);
  for (std::size_t i = 0; i < std::min(table.get_width(), header.transformation_codes.size()); ++i)
    table.columns[i].transformation_code = header.transformation_codes[i];
  if (header.row_names && table.columns.front().content != Content::kDates) {
    table.columns.front().content = Content::kRowNames;
  }
}

}  // namespace latdim::io
