#include "io/table.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <span>
#include <unordered_map>
#include <utility>

#include "core/label_selection.hpp"
#include "core/limits.hpp"
#include "core/messages.hpp"

namespace latdim::io {

void CellTexts::add_cell(std::size_t row, std::string_view text) {
  texts_ += text;
  rows_.push_back(static_cast<std::uint32_t>(row));
  ends_.push_back(static_cast<std::uint32_t>(texts_.size()));
}

std::string_view CellTexts::get_text(std::size_t index) const {
  const std::size_t begin = index == 0 ? 0 : ends_[index - 1];
  return std::string_view(texts_).substr(begin, ends_[index] - begin);
}

std::optional<std::string_view> CellTexts::find_by_row(std::size_t row) const {
  if (row < size() && rows_[row] == row) return get_text(row);
  const auto found = std::ranges::lower_bound(rows_, row);
  if (found == rows_.end() || *found != row) return std::nullopt;
  return get_text(found - rows_.begin());
}

void CellTexts::truncate(std::size_t row) {
  rows_.erase(std::ranges::lower_bound(rows_, row), rows_.end());
  ends_.resize(rows_.size());
  texts_.resize(ends_.empty() ? 0 : ends_.back());
}

std::string format_label(double value) {
  return std::isnan(value) ? std::string() : format_double(value);
}

std::size_t Table::get_trial_index(std::size_t row) const {
  return std::ranges::upper_bound(trial_offsets, row) - trial_offsets.begin() - 1;
}

bool Table::is_integer_column(std::size_t column) const {
  for (std::size_t row = 0; row < rows; ++row) {
    const double value = at(row, column);
    if (!std::isnan(value) && value != std::round(value)) return false;
  }
  return true;
}

std::string Table::get_text(std::size_t row, std::size_t column) const {
  if (const auto raw_text = columns[column].raw_texts.find_by_row(row))
    return std::string(*raw_text);
  if (const auto word = columns[column].words.find_by_row(row)) return std::string(*word);
  return format_label(at(row, column));
}

std::string Table::format_row_location(std::size_t row) const {
  if (!lines.empty()) return std::format("line {}", lines[row]);
  if (count_trials() == 1) return std::format("step {}", row + 1);
  return format_step(trial_offsets, row);
}

std::string Table::format_location(std::size_t row, std::size_t column) const {
  return std::format("{}, {}, {} {}{}", source, format_row_location(row),
                     lines.empty() ? "channel" : "column", column + 1,
                     named ? " (" + quote_text(columns[column].name) + ")" : "");
}

void Table::number_columns(std::size_t width) {
  check_column_count(width, source);
  columns.assign(width, {});
  for (std::size_t i = 0; i < width; ++i) columns[i].name = std::to_string(i + 1);
  named = false;
}

void Table::name_columns(const std::vector<std::string>& names) {
  check_column_count(names.size(), source);
  columns.resize(names.size());
  std::unordered_map<std::string, std::size_t> name_counts;
  std::vector<std::string> renamed;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string requested = names[i].empty() ? std::format("column {}", i + 1) : names[i];
    std::string name = requested;
    while (name_counts.contains(name))
      name = std::format("{}.{}", requested, ++name_counts[requested]);
    name_counts[name] = 1;
    if (name != requested) renamed.push_back(name);
    columns[i].name = std::move(name);
  }
  if (!renamed.empty()) notes.push_back("repeated column names became " + format_list(renamed));
  named = true;
}

void Table::keep_columns(const std::vector<std::size_t>& kept) {
  if (kept.size() == get_width()) return;
  std::size_t next = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const std::size_t column : kept) values[next++] = at(row, column);
  }
  values.resize(next);
  std::vector<Column> remaining;
  remaining.reserve(kept.size());
  for (const std::size_t column : kept) remaining.push_back(std::move(columns[column]));
  columns = std::move(remaining);
}

void Table::keep_first_rows(std::size_t count) {
  rows = count;
  values.resize(rows * get_width());
  if (!lines.empty()) lines.resize(rows);
  for (Column& column : columns) {
    column.words.truncate(rows);
    column.raw_texts.truncate(rows);
  }
  std::erase_if(trial_offsets, [&](std::size_t offset) { return offset >= rows; });
  trial_offsets.push_back(rows);
}

void Table::reorder_rows(const std::vector<std::size_t>& order) {
  source_rows = source_rows.empty() ? order : select_entries(source_rows, order);
  const auto reorder_items = [&]<typename Item>(std::vector<Item>& items, std::size_t width) {
    if (items.empty()) return;
    std::vector<Item> reordered;
    reordered.reserve(order.size() * width);
    for (const std::size_t row : order)
      reordered.append_range(std::span(&items[row * width], width));
    items = std::move(reordered);
  };
  reorder_items(values, get_width());
  reorder_items(lines, 1);
  for (Column& column : columns) {
    for (CellTexts* texts : {&column.words, &column.raw_texts}) {
      const CellTexts original = std::exchange(*texts, {});
      for (std::size_t row = 0; row < order.size() && !original.empty(); ++row) {
        if (const auto text = original.find_by_row(order[row])) texts->add_cell(row, *text);
      }
    }
  }
  rows = order.size();
  trial_offsets = {0, rows};
}

std::vector<double> Table::copy_column(std::size_t column) const {
  std::vector<double> copy(rows);
  for (std::size_t row = 0; row < rows; ++row) copy[row] = at(row, column);
  return copy;
}

}  // namespace latdim::io
