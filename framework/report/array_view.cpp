#include "report/array_view.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/messages.hpp"
#include "report/documents.hpp"

namespace latdim::report {
namespace {

constexpr std::size_t kMaxRowNameLength = 32;

std::string format_table_cell(const ArrayView& array, const std::string& column, const Json& cell) {
  const double value = get_number_or_nan(cell);
  if (!std::isfinite(value)) return "-";
  const Json labels = array.display.value("column_labels", Json::object()).value(column, Json());
  if (labels.is_array() && value >= 0 && value < static_cast<double>(labels.size()))
    return format_value(labels[static_cast<std::size_t>(value)]);
  const bool is_conjugate_pair =
      array.get_kind() == "complex" && column == "imaginary" && value > 0;
  return (is_conjugate_pair ? "+/-" : "") + format_significant(value, 4);
}

Strings list_column_titles(const ArrayView& array) {
  if (array.has_columns()) {
    Strings titles = array.display.value("column_titles", Strings{});
    if (titles.size() == array.values.front().size()) return titles;
    titles = array.display.at("columns").get<Strings>();
    for (std::string& title : titles) title = format_title(title);
    return titles;
  }
  if (!array.is_matrix()) return {array.display.value("value_label", "Value")};
  Strings titles = array.list_index_names(1, array.values.front().size());
  if (const std::string label = array.get_axis_label(1); !label.empty() && label != "channel") {
    for (std::string& title : titles) title = std::format("{} {}", format_title(label), title);
  }
  return titles;
}

/// The number of decimals that gives the largest entry of a matrix or vector about three digits.
int choose_decimal_count(const Json& values) {
  double largest = 0;
  for (const Json& row : values) {
    for (const Json& cell : row) largest = std::fmax(largest, std::abs(get_number_or_nan(cell)));
  }
  if (largest == 0 || !std::isfinite(largest)) return 2;
  return std::clamp(static_cast<int>(std::ceil(1.5 - std::log10(largest))), 0, 12);
}

}  // namespace

Prominence ArrayView::get_prominence() const {
  const Json prominence = display.value("prominence", Json());
  if (prominence == "hidden") return Prominence::kHidden;
  return prominence == "primary" ? Prominence::kPrimary : Prominence::kSecondary;
}

std::string ArrayView::get_axis_label(std::size_t axis) const {
  return report::get_axis_label(display, axis);
}

std::string ArrayView::get_axis_title(std::size_t axis) const {
  const std::string label = get_axis_label(axis);
  return label == "dim" ? "Latent dimension" : format_title(label.empty() ? "index" : label);
}

bool ArrayView::is_matrix() const {
  const Json& row = values.front();
  return row.is_array() && !row.empty() && row.front().is_primitive();
}

bool ArrayView::has_additive_shares() const {
  return get_kind() == "shares" && get_axis_label(0) != "channel" && values.front().is_primitive();
}

bool ArrayView::has_row_names() const {
  return display.contains("row_labels") || get_axis_label(0) == "channel";
}

Strings ArrayView::list_index_names(std::size_t axis, std::size_t count) const {
  const std::string label = get_axis_label(axis);
  Strings names = label == "channel" ? channel_names : Strings{};
  if (axis == 0) names = display.value("row_labels", names);
  if (names.size() == (axis == 0 ? values : values.front()).size()) {
    names.resize(count);
    return names;
  }
  names.resize(count);
  for (std::size_t i = 0; i < count; ++i) names[i] = std::to_string(i + get_index_base(label));
  return names;
}

TextTable ArrayView::create_table(std::size_t max_rows) const {
  TextTable table{get_title(), {list_column_titles(*this)}};
  const bool is_named = has_row_names() || !has_columns();
  const Strings names = list_index_names(0, values.size());
  if (is_named) table.rows[0].insert(table.rows[0].begin(), format_title(get_axis_label(0)));
  const int decimal_count = choose_decimal_count(values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Json& entry = values[i];
    // One row shows both members of a conjugate pair.
    if (has_columns() && get_kind() == "complex" &&
        get_number_or_nan(entry.value("imaginary", Json())) < 0) {
      continue;
    }
    Strings& row = table.rows.emplace_back();
    if (is_named) row.push_back(sanitize_text(names[i], kMaxRowNameLength));
    if (has_columns()) {
      for (const auto& [column, cell] : entry.items())
        row.push_back(format_table_cell(*this, column, cell));
    } else {
      for (const double value : get_numbers(entry.is_array() ? entry : Json::array({entry})))
        row.push_back(format_fixed(value, decimal_count));
    }
  }
  table.limit_rows(max_rows);
  for (Strings& row : table.rows) row.emplace_back();
  return table;
}

std::vector<ArrayView> list_summary_arrays(const Json& result) {
  const Json& summary = result.at("summary");
  const auto channel_names = result.at("data").value("channel_names", Strings{});
  std::vector<ArrayView> arrays;
  for (const auto& [name, display] : summary.at("display").items()) {
    const Json& values = summary.at(name);
    if (values.is_array() && !values.empty())
      arrays.push_back({name, display, values, channel_names});
  }
  return arrays;
}

}  // namespace latdim::report
