#pragma once

// Plots as panels, axes and marks in data coordinates. svg_writer.hpp draws them, and
// figure_json.cpp exports them. Lengths are in units of 0.22 mm, in which text is 11 or 12 high.

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/html/colors.hpp"

namespace latdim::report {

/// The smallest and largest finite `values`, or 0 and 1 if there are none.
std::pair<double, double> compute_finite_range(std::span<const double> values);

struct Axis {
  enum class Scale : std::uint8_t { kLinear, kLog, kLog1p };

  /// Each axis covers the finite `values`, and has ticks at round numbers.
  static Axis create_linear(std::span<const double> values, std::string label);
  static Axis create_integer(std::span<const double> values, std::string label);
  /// Covers the positive `values`.
  static Axis create_log(std::span<const double> values, std::string label);
  /// From 0, spaced as log(1 + x), for distances that run from under one to many thousands.
  static Axis create_log1p(std::span<const double> values, std::string label);
  /// The `names` are at 0, 1, 2 and so on. Evenly spaced ones get ticks, up to `max_tick_count`.
  static Axis create_categorical(const std::vector<std::string>& names, std::string label,
                                 std::size_t max_tick_count = 24);

  /// Sets `low` and `high`, and drops the ticks outside them.
  void set_limits(double new_low, double new_high);
  /// Maps `low` to 0 and `high` to 1, and clamps to that range.
  [[nodiscard]] double normalize_value(double value) const;

  double low = 0;  ///< At the left or bottom. It exceeds `high` on a reversed axis.
  double high = 1;
  Scale scale = Scale::kLinear;
  std::string label;
  std::vector<std::pair<double, std::string>> ticks;
};

struct Stroke {
  std::string color = kTextColor;
  double width = 1.4;
  bool dashed = false;

  bool operator==(const Stroke&) const = default;
};

enum class MarkType : std::uint8_t { kLine, kBand, kPoints, kRectangles, kLabels };

struct MarkStyle {
  MarkType type = MarkType::kLine;
  Stroke stroke = {};
  bool hollow = false;  ///< Points and rectangles have an outline and no fill.
  double radius = 0;    ///< Of points.
  double offset = 0;    ///< Of labels, upwards.

  [[nodiscard]] double get_opacity() const { return type == MarkType::kBand ? 0.2 : 1; }
  bool operator==(const MarkStyle&) const = default;
};

/// Shapes of one style. NaN leaves a gap in a line or a band.
struct Mark {
  MarkStyle style;
  std::vector<double> x = {};
  std::vector<double> y = {};
  std::vector<double> x2 = {};  ///< With `y2`, the opposite corners of rectangles.
  std::vector<double> y2 = {};  ///< Also the upper edge of a band.
  std::vector<std::string> texts = {};
};

struct PanelContent {
  std::string title;
  Axis x;
  Axis y;
  bool has_equal_aspect = false;
  std::vector<Mark> marks = {};  ///< In drawing order.
};

/// A handle that draws on one pair of axes of a Figure. All coordinates are values on those axes.
class Panel {
 public:
  using Values = std::span<const double>;

  explicit Panel(PanelContent& content) : content_(&content) {}

  void draw_line(Values x, Values y, const Stroke& stroke);
  void draw_segment(double x0, double y0, double x1, double y1, const Stroke& stroke);
  void draw_horizontal_rule(double y, const Stroke& stroke);
  void draw_vertical_rule(double x, const Stroke& stroke);
  void draw_band(Values x, Values lower, Values upper, const std::string& color);
  void draw_point(double x, double y, const std::string& color, double radius = 2.6);
  void draw_ring(double x, double y, const Stroke& stroke, double radius);
  void draw_pick_marker(double x, double y) { draw_ring(x, y, {}, 6.5); }
  void fill_rectangle(double x0, double y0, double x1, double y1, const std::string& color);
  void draw_outline(double x0, double y0, double x1, double y1);
  /// Centered on the point, then moved up by `offset`.
  void draw_label(double x, double y, const std::string& text,
                  const std::string& color = kTextColor, double offset = 0);
  /// One unit gets the same length on both axes.
  void set_equal_aspect() { content_->has_equal_aspect = true; }

  [[nodiscard]] const Axis& get_x_axis() const { return content_->x; }
  [[nodiscard]] const Axis& get_y_axis() const { return content_->y; }

 private:
  /// Appends a vertex to the last mark if that has this `style`, and otherwise to a new one.
  Mark& add_vertex(const MarkStyle& style, double x, double y);
  void add_rectangle(const MarkStyle& style, double x0, double y0, double x1, double y1);

  PanelContent* content_;
};

/// A grid of panels, filled row by row, over a legend.
class Figure {
 public:
  struct Layout {
    std::size_t columns = 1;
    /// The preferred width of a panel's plotting area. Panels are then stretched to fill one or two
    /// columns of a journal's page.
    double width = 0;
    double height = 0;  ///< Of a panel's plotting area.
  };

  struct Colorbar {
    Axis scale;
    Colormap colormap;
  };

  using Legend = std::vector<std::pair<std::string, MarkStyle>>;

  explicit Figure(const Layout& layout) : layout_(layout) {}

  /// An x axis with no label shows no numbers if the panel below it has the same limits.
  Panel add_panel(const Axis& x, const Axis& y, const std::string& title = "");
  /// Does nothing if the legend already has this entry.
  void add_legend_entry(const std::string& name, const Stroke& stroke,
                        MarkType type = MarkType::kLine);
  void add_colorbar(const Axis& scale, Colormap colormap) { colorbar_.emplace(scale, colormap); }

  [[nodiscard]] std::size_t get_column_count() const;
  [[nodiscard]] double get_panel_height() const { return layout_.height; }
  /// Whether it needs two columns of a journal's page.
  [[nodiscard]] bool is_wide() const;
  [[nodiscard]] const std::deque<PanelContent>& get_panels() const { return panels_; }
  [[nodiscard]] const Legend& get_legend() const { return legend_; }
  [[nodiscard]] const std::optional<Colorbar>& get_colorbar() const { return colorbar_; }

 private:
  Layout layout_;
  std::deque<PanelContent> panels_;  ///< A deque, so that a Panel outlives later insertions.
  Legend legend_;
  std::optional<Colorbar> colorbar_;
};

/// A matrix of cells, of which NaN ones stay blank.
struct HeatMap {
  std::vector<std::vector<double>> values;
  std::string (*format_label)(double) = nullptr;  ///< Null leaves the cells unlabelled.
};

/// Cell (row, column) is centered on x = column, y = row.
void draw_heat_map(Panel& panel, const HeatMap& map, const Axis& scale, Colormap colormap);

}  // namespace latdim::report
