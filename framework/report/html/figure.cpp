#include "report/html/figure.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace latdim::report {

Mark& Panel::add_vertex(const MarkStyle& style, double x, double y) {
  std::vector<Mark>& marks = content_->marks;
  if (marks.empty() || marks.back().style != style) marks.push_back({style});
  marks.back().x.push_back(x);
  marks.back().y.push_back(y);
  return marks.back();
}

void Panel::add_rectangle(const MarkStyle& style, double x0, double y0, double x1, double y1) {
  if (!std::isfinite(x0 + y0 + x1 + y1)) return;
  Mark& mark = add_vertex(style, x0, y0);
  mark.x2.push_back(x1);
  mark.y2.push_back(y1);
}

void Panel::draw_line(Values x, Values y, const Stroke& stroke) {
  content_->marks.push_back(
      {{MarkType::kLine, stroke}, {std::from_range, x}, {std::from_range, y.first(x.size())}});
}

void Panel::draw_segment(double x0, double y0, double x1, double y1, const Stroke& stroke) {
  if (!std::isfinite(x0 + y0 + x1 + y1)) return;
  for (const auto& [x, y] : {std::pair(std::nan(""), std::nan("")), {x0, y0}, {x1, y1}})
    add_vertex({MarkType::kLine, stroke}, x, y);
}

void Panel::draw_horizontal_rule(double y, const Stroke& stroke) {
  draw_segment(content_->x.low, y, content_->x.high, y, stroke);
}

void Panel::draw_vertical_rule(double x, const Stroke& stroke) {
  draw_segment(x, content_->y.low, x, content_->y.high, stroke);
}

void Panel::draw_band(Values x, Values lower, Values upper, const std::string& color) {
  content_->marks.push_back({.style = {MarkType::kBand, {color}},
                             .x = {std::from_range, x},
                             .y = {std::from_range, lower.first(x.size())},
                             .y2 = {std::from_range, upper.first(x.size())}});
}

void Panel::draw_point(double x, double y, const std::string& color, double radius) {
  if (std::isfinite(x + y)) add_vertex({MarkType::kPoints, {color}, false, radius}, x, y);
}

void Panel::draw_ring(double x, double y, const Stroke& stroke, double radius) {
  if (std::isfinite(x + y)) add_vertex({MarkType::kPoints, stroke, true, radius}, x, y);
}

void Panel::fill_rectangle(double x0, double y0, double x1, double y1, const std::string& color) {
  add_rectangle({MarkType::kRectangles, {color}}, x0, y0, x1, y1);
}

void Panel::draw_outline(double x0, double y0, double x1, double y1) {
  add_rectangle({MarkType::kRectangles, {kTextColor, 2.2}, true}, x0, y0, x1, y1);
}

void Panel::draw_label(double x, double y, const std::string& text, const std::string& color,
                       double offset) {
  if (!std::isfinite(x + y)) return;
  add_vertex({.type = MarkType::kLabels, .stroke = {color}, .offset = offset}, x, y)
      .texts.push_back(text);
}

Panel Figure::add_panel(const Axis& x, const Axis& y, const std::string& title) {
  return Panel(panels_.emplace_back(title, x, y));
}

void Figure::add_legend_entry(const std::string& name, const Stroke& stroke, MarkType type) {
  const Legend::value_type entry(name, {type, stroke, false, 3.2});
  if (!std::ranges::contains(legend_, entry)) legend_.push_back(entry);
}

std::size_t Figure::get_column_count() const {
  return std::max(std::min(layout_.columns, panels_.size()), 1UZ);
}

bool Figure::is_wide() const {
  constexpr double kAxisMargin = 70;
  constexpr double kMaxNarrowWidth = 520;
  return static_cast<double>(get_column_count()) * (layout_.width + kAxisMargin) > kMaxNarrowWidth;
}

void draw_heat_map(Panel& panel, const HeatMap& map, const Axis& scale, Colormap colormap) {
  // Cells are grouped into few colors, each of which becomes one mark.
  constexpr double kColorSteps = 64;
  std::map<double, std::vector<std::array<double, 3>>> cells_by_position;
  for (std::size_t row = 0; row < map.values.size(); ++row) {
    for (std::size_t column = 0; column < map.values[row].size(); ++column) {
      const double value = map.values[row][column];
      if (!std::isfinite(value)) continue;
      const double position = std::round(kColorSteps * scale.normalize_value(value)) / kColorSteps;
      cells_by_position[position].push_back(
          {static_cast<double>(column), static_cast<double>(row), value});
    }
  }
  const double half_height = map.values.size() > 60 ? 0.5 : 0.48;
  for (const auto& [position, cells] : cells_by_position) {
    const std::string color = get_colormap_color(colormap, position);
    for (const auto& [x, y, value] : cells)
      panel.fill_rectangle(x - 0.49, y - half_height, x + 0.49, y + half_height, color);
    if (map.format_label == nullptr) continue;
    for (const auto& [x, y, value] : cells)
      panel.draw_label(x, y, map.format_label(value), get_label_color(color));
  }
}

}  // namespace latdim::report
