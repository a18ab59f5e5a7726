#pragma once

// The arrays of a model's summary, read through their descriptions (docs/plugins.md).

#include <cstdint>

#include "report/text.hpp"

namespace latdim::report {

enum class Prominence : std::uint8_t { kPrimary, kSecondary, kHidden };

/// It refers to parts of a document, which must outlive it.
struct ArrayView {
  std::string name;
  const Json& display;
  const Json& values;  ///< Nested lists, or a list of objects if it has named columns.
  Strings channel_names = {};

  [[nodiscard]] std::string get_kind() const { return display.value("kind", ""); }
  [[nodiscard]] std::string get_title() const { return display.value("title", format_title(name)); }
  [[nodiscard]] std::string get_caption() const { return display.value("caption", ""); }
  [[nodiscard]] Prominence get_prominence() const;
  /// The entry of `dims`, such as "channel", or empty.
  [[nodiscard]] std::string get_axis_label(std::size_t axis) const;
  [[nodiscard]] std::string get_axis_title(std::size_t axis) const;

  [[nodiscard]] bool has_columns() const { return values.front().is_object(); }
  /// Whether it has two axes, neither of them empty, and no named columns.
  [[nodiscard]] bool is_matrix() const;
  /// Whether it holds the parts of one whole, as opposed to a fraction for each channel.
  [[nodiscard]] bool has_additive_shares() const;
  [[nodiscard]] bool has_row_names() const;
  /// The row labels, channel names or else numbers of the first `count` indices on `axis`.
  [[nodiscard]] Strings list_index_names(std::size_t axis, std::size_t count) const;

  /// The first `max_rows` of an array with one or two axes.
  [[nodiscard]] TextTable create_table(std::size_t max_rows) const;
};

/// The nonempty arrays in the `summary` of a selection or a fit.
std::vector<ArrayView> list_summary_arrays(const Json& result);

}  // namespace latdim::report
