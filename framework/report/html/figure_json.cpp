// Figures as JSON, for other plotting libraries. docs/reports.md describes the format.

#include <array>
#include <utility>

#include "report/html/blocks.hpp"
#include "report/html/svg_writer.hpp"

namespace latdim::report {
namespace {

Json encode_axis(const Axis& axis) {
  constexpr std::array kScaleNames{"linear", "log", "log1p"};
  Json json{{"label", axis.label},
            {"scale", kScaleNames.at(std::to_underlying(axis.scale))},
            {"limits", {axis.low, axis.high}},
            {"ticks", Json::array()},
            {"tick_labels", Json::array()}};
  for (const auto& [value, name] : axis.ticks) {
    json["ticks"].push_back(value);
    json["tick_labels"].push_back(name);
  }
  return json;
}

Json encode_style(const char* type_key, const MarkStyle& style) {
  constexpr std::array kTypeNames{"line", "band", "points", "rectangles", "labels"};
  return {{type_key, kTypeNames.at(std::to_underlying(style.type))},
          {"color", style.stroke.color},
          {"width", style.stroke.width},
          {"dashed", style.stroke.dashed},
          {"hollow", style.hollow},
          {"opacity", style.get_opacity()},
          {"radius", style.radius},
          {"offset", style.offset}};
}

Json encode_panel(const PanelContent& panel) {
  Json marks = Json::array();
  for (const Mark& mark : panel.marks) {
    Json& json = marks.emplace_back(encode_style("type", mark.style));
    json["x"] = mark.x;
    json["y"] = mark.y;
    if (mark.style.type == MarkType::kRectangles) json["x2"] = mark.x2;
    if (mark.style.type == MarkType::kRectangles || mark.style.type == MarkType::kBand)
      json["y2"] = mark.y2;
    if (mark.style.type == MarkType::kLabels) json["texts"] = mark.texts;
  }
  return {{"title", panel.title},
          {"equal_aspect", panel.has_equal_aspect},
          {"x", encode_axis(panel.x)},
          {"y", encode_axis(panel.y)},
          {"marks", std::move(marks)}};
}

Json encode_colorbar(const std::optional<Figure::Colorbar>& colorbar) {
  if (!colorbar) return nullptr;
  constexpr int kIntervalCount = 8;
  Json colors = Json::array();
  for (int i = 0; i <= kIntervalCount; ++i)
    colors.push_back(get_colormap_color(colorbar->colormap, 1.0 * i / kIntervalCount));
  return {{"axis", encode_axis(colorbar->scale)}, {"colors", std::move(colors)}};
}

}  // namespace

Json encode_figure(const Figure& figure, const std::string& title, const std::string& caption) {
  const SvgImage image = render_svg(figure, title);
  Json json{{"title", title},
            {"caption", caption},
            {"width_mm", image.width_mm},
            {"height_mm", image.height_mm},
            {"columns", figure.get_column_count()},
            {"panels", Json::array()},
            {"legend", Json::array()},
            {"colorbar", encode_colorbar(figure.get_colorbar())}};
  for (const PanelContent& panel : figure.get_panels())
    json["panels"].push_back(encode_panel(panel));
  for (const auto& [label, style] : figure.get_legend())
    json["legend"].emplace_back(encode_style("symbol", style))["label"] = label;
  return json;
}

}  // namespace latdim::report
