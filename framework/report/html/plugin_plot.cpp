// Arrays of the display kind `plot`: a table in long form, with a description of its panels and
// layers. docs/plugins.md defines that description.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "report/html/blocks.hpp"

namespace latdim::report {
namespace {

constexpr double kShadeSteps = 12;
constexpr std::size_t kMaxLegendEntries = 60;

/// The rows of a layer that have one color.
struct PlotSeries {
  std::string mark;
  Stroke stroke;
  std::string label;
  bool is_shaded = false;
  std::vector<double> x = {};
  std::vector<double> y = {};
  std::vector<double> y2 = {};
  std::vector<double> shades = {};
  double path = 0;  ///< Of the last row.
  double bar_half_width = 0.4;

  void add_row(double row_x, double row_y, double row_y2, double shade) {
    x.push_back(row_x);
    y.push_back(row_y);
    y2.push_back(row_y2);
    shades.push_back(std::isfinite(shade) ? std::round(kShadeSteps * shade) / kShadeSteps : 1);
  }

  [[nodiscard]] std::string get_row_color(std::size_t row) const {
    return is_shaded ? shade_color(stroke.color, shades[row]) : stroke.color;
  }
};

bool is_color_index(double value) {
  return value >= 0 && value < 1e6 && std::trunc(value) == value;
}

/// The cell of `row` in the column that `layer[key]` names, or `fallback` if it names none.
double get_layer_cell(const Json& layer, const char* key, const Json& row, double fallback) {
  return layer.contains(key) ? get_number_or_nan(row.at(layer[key].get<std::string>())) : fallback;
}

/// `group` is also the index of the color, so that a state has the same color in every figure.
PlotSeries create_series(const Json& layer, double group, std::size_t group_index) {
  PlotSeries series{layer.at("mark"), {}, layer.value("label", ""), layer.contains("shade")};
  check_choice("mark", series.mark,
               {"line", "points", "bars", "band", "vertical_rule", "horizontal_rule"});
  const bool is_rule = series.mark.ends_with("rule");
  const Json color = layer.value("color", is_rule ? Json("gray") : Json(0));
  series.stroke = {color.is_number() ? get_series_color(color.get<std::size_t>()) : kGray,
                   is_rule ? 0.9 : 1.3, layer.value("dashed", false)};
  if (!layer.contains("group")) return series;
  const std::size_t index = is_color_index(group) ? static_cast<std::size_t>(group) : group_index;
  series.stroke.color = get_series_color(index);
  if (const auto labels = layer.value("group_labels", Strings{}); index < labels.size())
    series.label = labels[index];
  else if (!series.label.empty())
    series.label += std::format(" {:g}", group);
  return series;
}

double compute_min_spacing(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  double spacing = HUGE_VAL;
  for (const auto& [first, second] : std::views::pairwise(values)) {
    if (second > first) spacing = std::min(spacing, second - first);
  }
  return std::isfinite(spacing) ? spacing : 1;
}

std::vector<PlotSeries> split_layer(const Json& layer, const Json& rows) {
  const double nan = std::nan("");
  const Json conditions = layer.value("where", Json::object());
  std::map<double, PlotSeries> groups;
  std::vector<double> all_x;
  for (const Json& row : rows) {
    bool is_selected = true;
    for (const auto& [column, value] : conditions.items())
      is_selected = is_selected && row.at(column) == value;
    const double group = get_layer_cell(layer, "group", row, 0);
    if (!is_selected || std::isnan(group)) continue;
    if (!groups.contains(group)) groups.emplace(group, create_series(layer, group, groups.size()));
    PlotSeries& series = groups.at(group);
    const double path = get_layer_cell(layer, "path", row, 0);
    if (std::exchange(series.path, path) != path) series.add_row(nan, nan, nan, nan);
    all_x.push_back(get_layer_cell(layer, "x", row, nan));
    series.add_row(all_x.back(), get_layer_cell(layer, "y", row, nan),
                   get_layer_cell(layer, "y2", row, nan), get_layer_cell(layer, "shade", row, nan));
  }
  std::vector all_series(std::from_range, std::views::values(groups));
  const double spacing = compute_min_spacing(std::move(all_x));
  for (PlotSeries& series : all_series) series.bar_half_width *= spacing;
  return all_series;
}

Axis create_plot_axis(const Json& description, std::vector<double> values) {
  const std::string label = description.value("label", "");
  if (description.contains("tick_labels"))
    return Axis::create_categorical(description["tick_labels"], label, 64);
  const bool has_limits = description.contains("limits");
  if (has_limits) values = {description["limits"].at(0), description["limits"].at(1)};
  const auto [low, high] = compute_finite_range(values);
  const bool has_integers = std::ranges::all_of(
      values, [](double value) { return !std::isfinite(value) || std::trunc(value) == value; });
  Axis axis = description.value("log", false)  ? Axis::create_log(values, label)
              : has_integers && high - low > 1 ? Axis::create_integer(values, label)
                                               : Axis::create_linear(values, label);
  if (has_limits && low < high && (low > 0 || axis.scale == Axis::Scale::kLinear))
    axis.set_limits(low, high);
  return axis;
}

/// Widens the shorter of the two axes to the length of the other.
void equalize_ranges(std::vector<double>& x, std::vector<double>& y) {
  const auto [x_low, x_high] = compute_finite_range(x);
  const auto [y_low, y_high] = compute_finite_range(y);
  const double radius = std::max(x_high - x_low, y_high - y_low) / 2;
  x = {std::midpoint(x_low, x_high) - radius, std::midpoint(x_low, x_high) + radius};
  y = {std::midpoint(y_low, y_high) - radius, std::midpoint(y_low, y_high) + radius};
}

Panel add_plot_panel(Figure& figure, const Json& description,
                     const std::vector<PlotSeries>& all_series) {
  std::vector<double> x_values;
  std::vector<double> y_values;
  double bar_half_width = 0;
  for (const PlotSeries& series : all_series) {
    x_values.append_range(series.x);
    y_values.append_range(series.y);
    y_values.append_range(series.y2);
    if (series.mark != "bars") continue;
    y_values.push_back(0);
    bar_half_width = std::max(bar_half_width, series.bar_half_width);
  }
  const bool has_equal_aspect = description.value("equal_aspect", false);
  if (has_equal_aspect) equalize_ranges(x_values, y_values);
  Axis x = create_plot_axis(description.value("x", Json::object()), x_values);
  Axis y = create_plot_axis(description.value("y", Json::object()), y_values);
  if (bar_half_width > 0) {
    const auto [low, high] = compute_finite_range(x_values);
    if (x.scale == Axis::Scale::kLinear) {
      x.set_limits(std::min(x.low, low - 1.5 * bar_half_width),
                   std::max(x.high, high + 1.5 * bar_half_width));
    }
    if (y.scale == Axis::Scale::kLinear && compute_finite_range(y_values).first == 0)
      y.set_limits(0, y.high);
  }
  Panel panel = figure.add_panel(x, y, description.value("title", ""));
  if (has_equal_aspect) panel.set_equal_aspect();
  return panel;
}

/// A shaded line is drawn as runs of vertices that have one shade.
void draw_shaded_line(Panel& panel, const PlotSeries& series) {
  for (std::size_t first = 0, end = 0; first < series.x.size(); first = end) {
    while (end < series.x.size() && series.shades[end] == series.shades[first]) ++end;
    const std::size_t count = std::min(end + 1, series.x.size()) - first;
    Stroke stroke = series.stroke;
    stroke.color = series.get_row_color(first);
    panel.draw_line(std::span(series.x).subspan(first, count),
                    std::span(series.y).subspan(first, count), stroke);
  }
}

/// Returns the type of the marks that it drew.
MarkType draw_plot_series(Panel& panel, const PlotSeries& series) {
  if (series.mark == "line") {
    draw_shaded_line(panel, series);
    return MarkType::kLine;
  }
  if (series.mark == "band") {
    panel.draw_band(series.x, series.y, series.y2, series.stroke.color);
    return MarkType::kBand;
  }
  const Axis& y_axis = panel.get_y_axis();
  const double bar_base = y_axis.scale == Axis::Scale::kLog ? y_axis.low : 0;
  for (std::size_t i = 0; i < series.x.size(); ++i) {
    const double x = series.x[i];
    const double y = series.y[i];
    if (series.mark == "points") {
      panel.draw_point(x, y, series.get_row_color(i), series.x.size() > 200 ? 1.8 : 2.6);
    } else if (series.mark == "bars") {
      panel.fill_rectangle(x - series.bar_half_width, bar_base, x + series.bar_half_width, y,
                           series.get_row_color(i));
    } else if (series.mark == "vertical_rule") {
      if (i == 0 || x != series.x[i - 1]) panel.draw_vertical_rule(x, series.stroke);
    } else if (i == 0 || y != series.y[i - 1]) {
      panel.draw_horizontal_rule(y, series.stroke);
    }
  }
  return series.mark == "points" ? MarkType::kPoints
         : series.mark == "bars" ? MarkType::kRectangles
                                 : MarkType::kLine;
}

Figure::Layout choose_plot_layout(const Json& plot) {
  const Json& panels = plot.at("panels");
  const std::size_t columns =
      std::clamp(std::min(plot.value("columns", 1UZ), panels.size()), 1UZ, 8UZ);
  const bool has_equal_aspect = !panels.empty() && panels.front().value("equal_aspect", false);
  const double width = plot.value("wide", false) ? 700 : 300;
  if (has_equal_aspect) return {columns, width, 280};
  return {columns, width, panels.size() > columns || columns > 2 ? 125.0 : 190.0};
}

}  // namespace

Figure create_plugin_plot(const Json& plot, const Json& rows) {
  Figure figure(choose_plot_layout(plot));
  for (const Json& description : plot.at("panels")) {
    std::vector<PlotSeries> all_series;
    for (const Json& layer : description.at("layers"))
      all_series.append_range(split_layer(layer, rows));
    Panel panel = add_plot_panel(figure, description, all_series);
    for (const PlotSeries& series : all_series) {
      const MarkType type = draw_plot_series(panel, series);
      if (!series.label.empty() && figure.get_legend().size() < kMaxLegendEntries)
        figure.add_legend_entry(series.label, series.stroke, type);
    }
  }
  return figure;
}

}  // namespace latdim::report
