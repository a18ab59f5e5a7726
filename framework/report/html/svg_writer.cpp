#include "report/html/svg_writer.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <kainjow/mustache.hpp>
#include <ranges>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "report/text.hpp"

namespace latdim::report {
namespace {

// With these widths, labels are 7.6 pt high and the numbers at ticks are 7 pt.
constexpr double kNarrowWidthMm = 85;
constexpr double kWideWidthMm = 175;
constexpr double kUnitsPerMm = 4.46;
constexpr double kLabelFont = 12;
constexpr double kTickFont = 11;
constexpr double kLineHeight = 14;
constexpr double kGutter = 12;
constexpr std::size_t kMaxTextLength = 4000;

/// An upper estimate of the width of `text` in Helvetica.
double measure_text(std::string_view text, double font = kLabelFont) {
  double width = 0;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xC0U) == 0x80U) continue;
    if (byte >= 0xE3U || std::string_view("mwMW%@").contains(c))
      width += 1;
    else if (byte >= 0x80U || (c >= 'A' && c <= 'Z'))
      width += 0.73;
    else
      width += std::string_view("ijltfr .,:;()'/-").contains(c) ? 0.33 : 0.57;
  }
  return width * font;
}

/// At most `max_line_count` lines, each of which fits in `max_width`.
Strings wrap_label(const std::string& text, double max_width, std::size_t max_line_count) {
  const auto fits_line = [&](std::string_view line) { return measure_text(line) <= max_width; };
  Strings lines = wrap_text(text, fits_line);
  for (; lines.size() > max_line_count; lines.pop_back()) lines.end()[-2] += " " + lines.back();
  for (std::string& line : lines) {
    const std::string whole = line;
    for (std::size_t length = std::min(whole.size(), 200UZ); length > 1 && !fits_line(line);)
      line = sanitize_text(whole, --length);
  }
  return lines;
}

double measure_lines(const Strings& lines) {
  return kLineHeight * static_cast<double>(lines.size());
}

double measure_widest_tick(const Axis& axis) {
  double width = 0;
  for (const auto& tick : axis.ticks) width = std::max(width, measure_text(tick.second, kTickFont));
  return width;
}

/// The smallest stride at which the ticks of an axis of this `length` are `min_spacing` apart.
std::size_t compute_tick_stride(const Axis& axis, double length, double min_spacing) {
  double spacing = length;
  for (const auto& [first, second] : std::views::pairwise(axis.ticks)) {
    spacing = std::min(spacing, length * std::abs(axis.normalize_value(second.first) -
                                                  axis.normalize_value(first.first)));
  }
  return static_cast<std::size_t>(std::max(std::ceil(min_spacing / std::max(spacing, 0.1)), 1.0));
}

bool is_numeric_tick(const std::pair<double, std::string>& tick) {
  return tick.second.find_first_not_of("0123456789.-+e") == std::string::npos;
}

/// Every `stride`-th tick, including any at 0.
auto select_ticks(const Axis& axis, std::size_t stride) {
  const auto zero = std::ranges::find(axis.ticks, 0.0, &std::pair<double, std::string>::first);
  const std::size_t first = zero == axis.ticks.end() ? 0 : (zero - axis.ticks.begin()) % stride;
  return std::vector(std::from_range,
                     axis.ticks | std::views::drop(first) | std::views::stride(stride));
}

std::string format_stroke(const Stroke& stroke) {
  return std::format(R"(fill="none" stroke="{}" stroke-width="{}"{})", stroke.color, stroke.width,
                     stroke.dashed ? R"( stroke-dasharray="5 4")" : "");
}

std::string format_style(const MarkStyle& style) {
  if (style.type == MarkType::kLine)
    return format_stroke(style.stroke) + R"( stroke-linejoin="round" stroke-linecap="round")";
  if (style.hollow) return R"(class="pick" )" + format_stroke(style.stroke);
  return std::format(R"(fill="{}")", style.stroke.color) +
         (style.get_opacity() < 1 ? std::format(R"( fill-opacity="{}")", style.get_opacity()) : "");
}

std::string render_text(double x, double y, const std::string& text, std::string_view style = "") {
  return std::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y, style, escape_html(text));
}

std::string render_lines(double x, double y, const Strings& lines, std::string_view style) {
  std::string svg;
  for (const auto& [index, line] : std::views::enumerate(lines))
    svg += render_text(x, y + kLineHeight * static_cast<double>(index), line, style);
  return svg;
}

/// Replaces the hyphen of a negative number by the minus sign U+2212.
std::string render_small_text(double x, double y, const std::string& text,
                              const std::string& style = R"(text-anchor="middle")") {
  return render_text(x, y, text.starts_with('-') ? "\u2212" + text.substr(1) : text,
                     std::format(R"({} font-size="{}")", style, kTickFont));
}

std::string render_path(const std::string& commands, const std::string& style) {
  return commands.empty() ? "" : std::format(R"(<path d="{}" {}/>)", commands, style);
}

/// The plotting area of a panel, and the map from its axes to the image.
struct PlotArea {
  const Axis& x_axis;
  const Axis& y_axis;
  double left, top, width, height;

  [[nodiscard]] double map_x(double x) const { return left + width * x_axis.normalize_value(x); }
  [[nodiscard]] double map_y(double y) const {
    return top + height * (1 - y_axis.normalize_value(y));
  }
  [[nodiscard]] std::string format_vertex(char command, double x, double y) const {
    return std::format("{}{:.1f} {:.1f}", command, map_x(x), map_y(y));
  }
};

std::string trace_line(const Mark& mark, const PlotArea& area) {
  std::string commands;
  std::optional<std::pair<double, double>> previous;
  for (const auto& [x, y] : std::views::zip(mark.x, mark.y)) {
    if (!std::isfinite(x + y)) {
      previous.reset();
      continue;
    }
    const std::pair point(area.map_x(x), area.map_y(y));
    if (previous &&
        std::hypot(point.first - previous->first, point.second - previous->second) < 0.4)
      continue;
    // The empty stroke after a move keeps a point between two gaps visible.
    commands += previous ? area.format_vertex('L', x, y) : area.format_vertex('M', x, y) + "h0";
    previous = point;
  }
  return commands;
}

std::string trace_band(const Mark& mark, const PlotArea& area) {
  std::string commands;
  for (std::size_t first = 0, end = 0; first < mark.x.size(); first = ++end) {
    for (; end < mark.x.size() && std::isfinite(mark.x[end] + mark.y[end] + mark.y2[end]); ++end)
      commands += area.format_vertex(end == first ? 'M' : 'L', mark.x[end], mark.y2[end]);
    for (std::size_t i = end; i-- > first;)
      commands += area.format_vertex('L', mark.x[i], mark.y[i]);
  }
  return commands;
}

std::string render_mark(const Mark& mark, const PlotArea& area) {
  const std::string style = format_style(mark.style);
  std::string text;
  switch (mark.style.type) {
    case MarkType::kLine:
      return render_path(trace_line(mark, area), style);
    case MarkType::kBand:
      return render_path(trace_band(mark, area), style);
    case MarkType::kRectangles:
      for (const auto& [x, y, x2, y2] : std::views::zip(mark.x, mark.y, mark.x2, mark.y2)) {
        text += std::format("{}H{:.1f}V{:.1f}H{:.1f}z", area.format_vertex('M', x, y),
                            area.map_x(x2), area.map_y(y2), area.map_x(x));
      }
      return render_path(text, style);
    case MarkType::kPoints:
      for (const auto& [x, y] : std::views::zip(mark.x, mark.y)) {
        text += std::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"/>)", area.map_x(x),
                            area.map_y(y), mark.style.radius);
      }
      break;
    case MarkType::kLabels:
      for (const auto& [x, y, label] : std::views::zip(mark.x, mark.y, mark.texts))
        text += render_small_text(area.map_x(x), area.map_y(y) + 4 - mark.style.offset, label);
      break;
  }
  return std::format("<g {}>{}</g>", style, text);
}

class SvgWriter {
 public:
  explicit SvgWriter(const Figure& figure)
      : figure_(figure),
        panels_(figure.get_panels()),
        column_count_(figure.get_column_count()),
        width_mm_(figure.is_wide() ? kWideWidthMm : kNarrowWidthMm),
        width_(std::round(width_mm_ * kUnitsPerMm)),
        cell_width_(width_ / static_cast<double>(column_count_)) {
    for (const PanelContent& panel : panels_) {
      margin_ = std::max(margin_, measure_lines(wrap_y_label(panel, figure.get_panel_height())) +
                                      measure_widest_tick(panel.y) + 12);
    }
  }

  SvgImage render_image(const std::string& title) {
    for (std::size_t first = 0; first < panels_.size(); first += column_count_) draw_row(first);
    draw_legend();
    if (const auto& colorbar = figure_.get_colorbar()) draw_colorbar(*colorbar);
    const double height = std::ceil(bottom_ + 2);
    const double height_mm = std::round(10 * width_mm_ * height / width_) / 10;
    return {std::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}mm" height="{1}mm" )"
                        R"(viewBox="0 0 {2} {3}" role="img" font-size="{4}" fill="{5}" )"
                        R"(font-family="Helvetica, Arial, sans-serif"><title>{6}</title>)"
                        R"(<rect width="{2}" height="{3}" fill="#fff"/>{7}</svg>)",
                        width_mm_, height_mm, width_, height, kLabelFont, kTextColor,
                        escape_html(title), body_),
            width_mm_, height_mm};
  }

 private:
  static Strings wrap_y_label(const PanelContent& panel, double height) {
    return wrap_label(panel.y.label, height + 14, 2);
  }

  /// The title is bold, and so wider than measure_text estimates.
  [[nodiscard]] Strings wrap_title(const PanelContent& panel) const {
    return wrap_label(panel.title, 0.94 * (cell_width_ - get_title_indent()), 3);
  }

  [[nodiscard]] double get_title_indent() const { return std::min(margin_, cell_width_ / 4); }

  void draw_row(std::size_t first) {
    const std::size_t end = std::min(first + column_count_, panels_.size());
    const double title_top = bottom_ + 4;
    double top = title_top + 4;
    for (std::size_t i = first; i < end; ++i)
      top = std::max(top, title_top + 4 + measure_lines(wrap_title(panels_[i])));
    for (std::size_t i = first; i < end; ++i) {
      const PanelContent& panel = panels_[i];
      const double cell_left = cell_width_ * static_cast<double>(i - first);
      PlotArea area{panel.x,
                    panel.y,
                    cell_left + margin_,
                    top,
                    std::max(cell_width_ - margin_ - kGutter, 20.0),
                    figure_.get_panel_height()};
      if (panel.has_equal_aspect) {
        const double ratio = std::abs((panel.x.high - panel.x.low) / (panel.y.high - panel.y.low));
        area.width = std::min(area.width, area.height * ratio);
        area.height = area.width / ratio;
      }
      body_ += render_lines(cell_left + get_title_indent(), title_top + 10, wrap_title(panel),
                            R"(font-weight="bold")");
      for (const Mark& mark : panel.marks) body_ += render_mark(mark, area);
      draw_y_axis(area, cell_left, wrap_y_label(panel, figure_.get_panel_height()));
      const std::size_t below = i + column_count_;
      draw_x_axis(area, panel.x.label.empty() && below < panels_.size() &&
                            panels_[below].x.ticks == panel.x.ticks);
    }
  }

  void draw_y_axis(const PlotArea& area, double cell_left, const Strings& label) {
    std::string commands = std::format("M{:.1f} {:.1f}v{:.1f}", area.left, area.top, area.height);
    for (const auto& [value, name] :
         select_ticks(area.y_axis, compute_tick_stride(area.y_axis, area.height, kTickFont))) {
      commands += std::format("M{:.1f} {:.1f}h-4", area.left, area.map_y(value));
      body_ +=
          render_small_text(area.left - 6, area.map_y(value) + 4, name, R"(text-anchor="end")");
    }
    body_ += render_path(commands, format_stroke({kTextColor, 0.8}));
    body_ += render_lines(-(area.top + area.height / 2), cell_left + 12, label,
                          R"x(class="y-label" text-anchor="middle" transform="rotate(-90)")x");
  }

  /// Numbers that would overlap are thinned out, and names that would overlap are turned upright.
  void draw_x_axis(const PlotArea& area, bool is_shared) {
    const Axis& axis = area.x_axis;
    const double widest = measure_widest_tick(axis);
    std::size_t stride = compute_tick_stride(axis, area.width, widest + 4);
    const bool is_upright = stride > 1 && !std::ranges::all_of(axis.ticks, is_numeric_tick);
    if (is_upright) stride = compute_tick_stride(axis, area.width, kTickFont);
    const double baseline = area.top + area.height;
    std::string commands = std::format("M{:.1f} {:.1f}h{:.1f}", area.left, baseline, area.width);
    for (const auto& [value, name] : select_ticks(axis, stride)) {
      const double x = area.map_x(value);
      commands += std::format("M{:.1f} {:.1f}v4", x, baseline);
      if (is_shared) continue;
      body_ += is_upright ? render_small_text(-baseline - 6, x + 4, name,
                                              R"x(text-anchor="end" transform="rotate(-90)")x")
                          : render_small_text(clamp_center(x, measure_text(name, kTickFont)),
                                              baseline + 15, name);
    }
    body_ += render_path(commands, format_stroke({kTextColor, 0.8}));
    const double label_top = baseline + (is_shared || axis.ticks.empty() ? 4
                                         : is_upright                    ? widest + 8
                                                                         : 19);
    const Strings label = wrap_label(axis.label, area.width + 2 * kGutter, 2);
    body_ += render_lines(area.left + area.width / 2, label_top + 11, label,
                          R"(class="x-label" text-anchor="middle")");
    bottom_ = std::max(bottom_, label_top + measure_lines(label) + (label.empty() ? 0 : 3));
  }

  /// Moves the center of a text of this `text_width` so that all of it lies within the image.
  [[nodiscard]] double clamp_center(double x, double text_width) const {
    return std::min(std::max(x, text_width / 2), width_ - text_width / 2);
  }

  void draw_legend() {
    const Axis unit_axis;
    const double indent = std::min(margin_, 50.0);
    double left = width_;
    for (const auto& [full_name, style] : figure_.get_legend()) {
      const Strings name = wrap_label(full_name, width_ - indent - 26, 1);
      const double length = 24 + (name.empty() ? 0 : measure_text(name.front()));
      if (left + length > width_) {
        left = indent;
        bottom_ += 17;
      }
      Mark symbol{style, {0, 1}, {0.5, 0.5}};
      if (style.type == MarkType::kPoints) symbol = {style, {0.7}, {0.5}};
      if (style.type == MarkType::kBand) symbol = {style, {0, 1}, {0, 0}, {}, {1, 1}};
      if (style.type == MarkType::kRectangles) symbol = {style, {0.4}, {0}, {1}, {1}};
      body_ += render_mark(symbol, {unit_axis, unit_axis, left, bottom_ - 13, 19, 10});
      body_ += render_lines(left + 24, bottom_ - 4, name, "");
      left += length + 12;
    }
  }

  void draw_colorbar(const Figure::Colorbar& colorbar) {
    constexpr int kWidth = 240;
    constexpr int kStripeWidth = 5;
    const Axis& scale = colorbar.scale;
    const double left = std::min((width_ - kWidth + margin_) / 2, width_ - kWidth - 2 * kGutter);
    for (int x = 0; x < kWidth; x += kStripeWidth) {
      body_ +=
          std::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{}" height="9" fill="{}"/>)", left + x,
                      bottom_ + 6, kStripeWidth + 1,
                      get_colormap_color(colorbar.colormap, (x + kStripeWidth / 2.0) / kWidth));
    }
    const std::size_t stride = compute_tick_stride(scale, kWidth, measure_widest_tick(scale) + 4);
    for (const auto& [value, name] : select_ticks(scale, stride))
      body_ += render_small_text(left + kWidth * scale.normalize_value(value), bottom_ + 27, name);
    const Strings label = wrap_label(scale.label, kWidth + 4 * kGutter, 2);
    body_ += render_lines(left + kWidth / 2.0, bottom_ + 42, label, R"(text-anchor="middle")");
    bottom_ += 32 + measure_lines(label);
  }

  const Figure& figure_;
  const std::deque<PanelContent>& panels_;
  std::size_t column_count_;
  double width_mm_;
  double width_;
  double cell_width_;
  double margin_ = 0;  ///< Left of each plotting area, for its tick labels and axis label.
  double bottom_ = 0;
  std::string body_;
};

}  // namespace

std::string escape_html(const std::string& text) {
  // The space keeps a name's first bytes from being read as a byte-order mark.
  const std::string valid = decode_text(" " + text, "UTF-8", "a name").substr(1);
  return kainjow::mustache::html_escape(sanitize_text(valid, kMaxTextLength));
}

SvgImage render_svg(const Figure& figure, const std::string& title) {
  return SvgWriter(figure).render_image(title);
}

}  // namespace latdim::report
