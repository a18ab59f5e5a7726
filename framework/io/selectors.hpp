#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// The indices of the columns that `list` selects by name, position or range, in that order.
std::vector<std::size_t> select_columns(const Table& table, const ColumnList& list,
                                        std::string_view flag);

/// Whether `selector` matches a column or field of `table`.
bool has_label(const Table& table, const std::string& selector);

/// Selectors that find the same columns in another file: names, where the table has them.
ColumnList get_selectors(const Table& table, const std::vector<std::size_t>& columns);

/// The column named "trial", which splits trials by default.
std::optional<std::size_t> find_trial_column(const Table& table);

/// One term of --where.
struct Filter {
  std::string column;
  std::vector<std::string> labels;
  bool keep = true;
};

std::vector<Filter> parse_filters(const ReadOptions& options);

/// The selectors of everything that the options use as a label.
std::vector<std::string> get_label_selectors(const ReadOptions& options);

/// The indices of the columns that `options` use as labels.
std::vector<std::size_t> find_label_columns(const Table& table, const ReadOptions& options);

/// A column or a field, read as a label for each row.
class Labels {
 public:
  Labels(const Table& table, const std::string& selector, std::string_view flag);

  [[nodiscard]] std::string at(std::size_t row) const;
  [[nodiscard]] std::optional<std::size_t> get_column() const { return column_; }
  [[nodiscard]] const std::string& get_name() const { return name_; }

 private:
  const Table& table_;
  std::string name_;
  std::optional<std::size_t> column_;
  const std::vector<std::string>* field_ = nullptr;
};

}  // namespace latdim::io
