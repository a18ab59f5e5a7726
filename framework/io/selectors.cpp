#include "io/selectors.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "core/messages.hpp"
#include "core/strings.hpp"

namespace latdim::io {
namespace {

constexpr std::string_view kByName = "name:";
constexpr std::string_view kByPosition = "position:";
constexpr std::string_view kReplacementCharacter = "\uFFFD";

class ColumnFinder {
 public:
  ColumnFinder(const Table& table, std::string_view flag) : table_(table), flag_(flag) {
    for (std::size_t i = 0; table.named && i < table.get_width(); ++i) {
      exact_.emplace(table.columns[i].name, i);
    }
  }

  /// Appends the columns of `entry`: a name, which may contain commas, or else a list of selectors.
  void add_entry(const std::string& entry, std::vector<std::size_t>& columns) const {
    const bool is_single_name = entry.starts_with(kByName) || find_named_column(entry).has_value();
    for (const std::string& selector :
         is_single_name ? std::vector{entry} : split_string(entry, ',')) {
      const std::vector<std::size_t> found = find(selector);
      if (found.empty()) throw_unknown_column(selector);
      columns.insert(columns.end(), found.begin(), found.end());
    }
  }

  [[nodiscard]] std::vector<std::size_t> find(std::string_view selector) const {
    if (selector.starts_with(kByName)) return find_by_name(selector.substr(kByName.size()));
    if (selector.starts_with(kByPosition)) {
      const auto position = parse_position(selector.substr(kByPosition.size()));
      return position ? std::vector{*position} : std::vector<std::size_t>{};
    }
    if (const auto position = parse_position(selector)) {
      if (const auto named_column = find_named_column(selector);
          named_column && named_column != position) {
        throw_input_error(
            "{0}: {1} {2} could be the column with that name or the one at that position. Write "
            "name:{2} or position:{2}",
            table_.source, flag_, selector);
      }
      return {*position};
    }
    const std::vector<std::size_t> found = find_by_name(selector);
    return found.empty() ? find_by_range(selector) : found;
  }

 private:
  [[nodiscard]] std::optional<std::size_t> parse_position(std::string_view text) const {
    const auto position = parse_unsigned(text);
    if (!position || *position < 1 || *position > table_.get_width()) return std::nullopt;
    return *position - 1;
  }

  [[nodiscard]] std::optional<std::size_t> find_named_column(std::string_view name) const {
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    if (!table_.named) return std::nullopt;
    if (case_folded_.empty()) {
      for (const auto& [exact, index] : exact_) case_folded_.emplace(fold_case(exact), index);
    }
    const std::string key = fold_case(name);
    if (case_folded_.count(key) != 1) return std::nullopt;
    return case_folded_.find(key)->second;
  }

  /// The name of a body part selects all of its coordinates.
  [[nodiscard]] std::vector<std::size_t> find_by_name(std::string_view name) const {
    if (const auto column = find_named_column(name)) return {*column};
    std::vector<std::size_t> coordinates;
    for (std::size_t i = 0; i < table_.get_width() && !name.empty(); ++i) {
      const Column& column = table_.columns[i];
      if (column.body_part == name && column.content == Content::kNumbers) coordinates.push_back(i);
    }
    return coordinates;
  }

  [[nodiscard]] std::vector<std::size_t> find_by_range(std::string_view selector) const {
    const std::vector<std::string> ends = split_string(selector, ':');
    if (ends.size() != 2) return {};
    const auto resolve_endpoint = [&](const std::string& end,
                                      std::size_t open) -> std::optional<std::size_t> {
      if (end.empty()) return open;
      return parse_unsigned(end) ? parse_position(end) : find_named_column(end);
    };
    const auto first = resolve_endpoint(ends[0], 0);
    const auto last = resolve_endpoint(ends[1], table_.get_width() - 1);
    if (!first || !last) return {};
    if (*first > *last)
      throw_input_error("{}: the range {} {} is in descending order", table_.source, flag_,
                        selector);
    return std::views::iota(*first, *last + 1) | std::ranges::to<std::vector>();
  }

  [[noreturn]] void throw_unknown_column(std::string_view selector) const {
    if (selector.starts_with(kByName)) selector.remove_prefix(kByName.size());
    if (!selector.empty() && selector.find_first_not_of("0123456789:-") == std::string_view::npos) {
      throw_input_error("{}: {} {} is not within the columns, whose positions are 1:{}",
                        table_.source, flag_, selector, table_.get_width());
    }
    std::vector<std::string> known;
    known.reserve(table_.fields.size() + exact_.size());
    for (const auto& [name, labels] : table_.fields) known.push_back(name);
    if (!table_.named && known.empty()) {
      throw_input_error(
          "{}: there is no column {} for {}. The columns have no names: give positions, 1:{}",
          table_.source, quote_text(selector), flag_, table_.get_width());
    }
    for (std::size_t i = 0; i < exact_.size(); ++i) known.push_back(table_.columns[i].name);
    throw_input_error("{}: there is no column {} for {}.{}", table_.source, quote_text(selector),
                      flag_, format_suggestion(selector, known));
  }

  const Table& table_;
  std::string_view flag_;
  std::unordered_map<std::string_view, std::size_t> exact_;
  mutable std::unordered_multimap<std::string, std::size_t> case_folded_;
};

}  // namespace

std::vector<std::size_t> select_columns(const Table& table, const ColumnList& list,
                                        std::string_view flag) {
  if (list.empty()) return {};
  const ColumnFinder finder(table, flag);
  std::vector<std::size_t> columns;
  for (const std::string& entry : list) finder.add_entry(entry, columns);
  std::vector<bool> is_selected(table.get_width());
  for (const std::size_t column : columns) {
    if (is_selected[column]) {
      throw_input_error("{}: {} has column {} twice", table.source, flag,
                        quote_text(table.columns[column].name));
    }
    is_selected[column] = true;
  }
  return columns;
}

bool has_label(const Table& table, const std::string& selector) {
  return table.fields.contains(selector) || !ColumnFinder(table, "label").find(selector).empty();
}

ColumnList get_selectors(const Table& table, const std::vector<std::size_t>& columns) {
  ColumnList list;
  for (const std::size_t column : columns) {
    const std::string& name = table.columns[column].name;
    const bool needs_prefix = parse_unsigned(name) || name.find_first_of(":,") != std::string::npos;
    list.push_back(table.named && needs_prefix ? std::string(kByName) + name : name);
  }
  return list;
}

std::optional<std::size_t> find_trial_column(const Table& table) {
  for (std::size_t i = 0; table.named && i < table.get_width(); ++i) {
    if (to_lower(table.columns[i].name) == "trial") return i;
  }
  return std::nullopt;
}

std::vector<Filter> parse_filters(const ReadOptions& options) {
  std::vector<Filter> filters;
  for (const std::string& term : options.where) {
    if (term == "all") continue;
    const std::size_t equals = term.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw_input_error("--where takes COLUMN=A,B or COLUMN!=A, not {}", quote_text(term));
    }
    const bool keep = term[equals - 1] != '!';
    const std::string_view labels = std::string_view(term).substr(equals + 1);
    filters.push_back(
        {std::string(trim_whitespace(term.substr(0, keep ? equals : equals - 1))),
         split_string(normalize_nfc(labels.substr(labels.starts_with('=') ? 1 : 0)), ','), keep});
  }
  return filters;
}

std::vector<std::string> get_label_selectors(const ReadOptions& options) {
  std::vector<std::string> selectors = {options.trial_column, options.label_column};
  for (const Filter& filter : parse_filters(options)) selectors.push_back(filter.column);
  std::erase(selectors, "");
  std::erase(selectors, "none");
  return selectors;
}

std::vector<std::size_t> find_label_columns(const Table& table, const ReadOptions& options) {
  std::vector<std::size_t> columns;
  if (options.transpose == true) return columns;
  if (const auto trial = find_trial_column(table)) columns.push_back(*trial);
  for (const std::string& selector : get_label_selectors(options)) {
    for (const std::size_t column : ColumnFinder(table, "the column").find(selector)) {
      if (std::ranges::count(columns, column) == 0) columns.push_back(column);
    }
  }
  return columns;
}

Labels::Labels(const Table& table, const std::string& selector, std::string_view flag)
    : table_(table), name_(selector) {
  if (const auto field = table.fields.find(selector); field != table.fields.end()) {
    field_ = &field->second;
    return;
  }
  const std::vector<std::size_t> columns = select_columns(table, {selector}, flag);
  if (columns.size() != 1)
    throw_input_error("{} takes one column, not {}", flag, quote_text(selector));
  column_ = columns.front();
  name_ = table.columns[columns.front()].name;
}

std::string Labels::at(std::size_t row) const {
  if (!column_) return (*field_)[field_->size() == table_.rows ? row : table_.get_trial_index(row)];
  std::string label = table_.get_text(row, *column_);
  if (std::ranges::all_of(label, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) {
    return label;
  }
  // Distinct labels could become equal once their invalid bytes are replaced.
  if (label.find(kReplacementCharacter) != std::string::npos) {
    throw_input_error(
        "{}: the label {} is not UTF-8. Give --encoding, such as windows-1252 for Excel's CSV",
        table_.format_location(row, *column_), quote_text(label));
  }
  return normalize_nfc(label);
}

}  // namespace latdim::io
