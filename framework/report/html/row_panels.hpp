#pragma once

#include <algorithm>
#include <functional>
#include <ranges>

#include "report/html/figure.hpp"

namespace latdim::report {

/// A figure with named rows from top to bottom, in up to three panels side by side.
class RowPanels {
 public:
  /// Rows are too thin for text beyond this many.
  static constexpr std::size_t kMaxNamedRows = 150;

  /// `names` is not empty. A row is `max_row_height` high if there are few.
  RowPanels(std::vector<std::string> names, double preferred_width, double max_row_height = 17)
      : names_(std::move(names)),
        panel_count_(std::min(1 + (names_.size() - 1) / kRowsPerPanel, kMaxPanelCount)),
        rows_per_panel_(1 + (names_.size() - 1) / panel_count_),
        figure_({panel_count_, preferred_width, compute_height(max_row_height)}) {}

  Figure& get_figure() { return figure_; }

  /// Calls `draw_rows(panel, first_row, row_count)` for each panel, whose y axis counts from 0.
  void draw_panels(const Axis& x, const std::string& y_label,
                   const std::function<void(Panel&, std::size_t, std::size_t)>& draw_rows) {
    for (std::size_t first = 0; first < names_.size(); first += rows_per_panel_) {
      const std::vector names(std::from_range,
                              names_ | std::views::drop(first) | std::views::take(rows_per_panel_));
      Axis y = Axis::create_categorical(names, first == 0 ? y_label : "", kRowsPerPanel);
      y.high = y.low;
      y.low = static_cast<double>(rows_per_panel_) - 0.5;
      Panel panel = figure_.add_panel(x, y);
      draw_rows(panel, first, names.size());
    }
  }

 private:
  static constexpr std::size_t kMaxPanelCount = 3;
  static constexpr std::size_t kRowsPerPanel = kMaxNamedRows / kMaxPanelCount;

  [[nodiscard]] double compute_height(double max_row_height) const {
    constexpr double kMinRowHeight = 12;
    const auto row_count = static_cast<double>(rows_per_panel_);
    return std::clamp(row_count * std::clamp(360 / row_count, kMinRowHeight, max_row_height), 50.0,
                      kMinRowHeight * kRowsPerPanel);
  }

  std::vector<std::string> names_;
  std::size_t panel_count_;
  std::size_t rows_per_panel_;
  Figure figure_;
};

}  // namespace latdim::report
