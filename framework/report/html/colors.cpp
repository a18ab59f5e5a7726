#include "report/html/colors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <span>
#include <vector>

namespace latdim::report {
namespace {

/// Red, green and blue from 0 to 255, or Oklab's L, a and b.
using ColorVector = std::array<double, 3>;

constexpr std::size_t kPaletteLength = 512;
constexpr std::array kOkabeItoColors{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                     "#e69f00", "#56b4e9", "#000000", "#999999"};

ColorVector parse_color(const std::string& color) {
  ColorVector rgb{};
  for (std::size_t c = 0; c < 3; ++c) rgb[c] = std::stoi(color.substr(1 + 2 * c, 2), nullptr, 16);
  return rgb;
}

std::string format_color(const ColorVector& rgb) {
  return std::format("#{:02x}{:02x}{:02x}", std::lround(rgb[0]), std::lround(rgb[1]),
                     std::lround(rgb[2]));
}

/// The color at `position`, from 0 to 1, along evenly spaced `stops`.
std::string interpolate_colors(std::span<const ColorVector> stops, double position) {
  const double scaled = std::clamp(position, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
  const std::size_t stop = std::min(static_cast<std::size_t>(scaled), stops.size() - 2);
  ColorVector rgb{};
  for (std::size_t c = 0; c < 3; ++c)
    rgb[c] = std::lerp(stops[stop][c], stops[stop + 1][c], scaled - static_cast<double>(stop));
  return format_color(rgb);
}

/// Ottosson's Oklab, in which Euclidean distance approximates the perceived difference.
ColorVector convert_to_oklab(ColorVector rgb) {
  for (double& value : rgb) value = std::pow(value / 255, 2.2);
  const auto [r, g, b] = rgb;
  const double l = std::cbrt(0.4122 * r + 0.5363 * g + 0.0514 * b);
  const double m = std::cbrt(0.2119 * r + 0.6807 * g + 0.1074 * b);
  const double s = std::cbrt(0.0883 * r + 0.2817 * g + 0.6300 * b);
  return {0.2105 * l + 0.7936 * m - 0.0041 * s, 1.9780 * l - 2.4286 * m + 0.4506 * s,
          0.0259 * l + 0.7828 * m - 0.8087 * s};
}

/// Farthest-point sampling of a grid of colors that are visible on white and are not near black.
std::vector<std::string> create_palette() {
  struct GridColor {
    ColorVector rgb;
    ColorVector oklab;
    double distance = HUGE_VAL;  ///< To the nearest color of the palette.
  };
  constexpr std::array<double, 12> kLevels{15, 35, 55, 75, 95, 115, 135, 155, 175, 195, 215, 235};
  std::vector<GridColor> grid;
  for (const double red : kLevels) {
    for (const double green : kLevels) {
      for (const double blue : kLevels) {
        const ColorVector oklab = convert_to_oklab({red, green, blue});
        if (oklab[0] > 0.36 && oklab[0] < 0.86) grid.push_back({{red, green, blue}, oklab});
      }
    }
  }
  std::vector<std::string> palette(kOkabeItoColors.begin(), kOkabeItoColors.end());
  for (std::size_t i = 0; i < kPaletteLength; ++i) {
    if (i == palette.size())
      palette.push_back(format_color(std::ranges::max(grid, {}, &GridColor::distance).rgb));
    const auto [l, a, b] = convert_to_oklab(parse_color(palette[i]));
    for (auto& [rgb, oklab, distance] : grid)
      distance = std::min(distance, std::hypot(oklab[0] - l, oklab[1] - a, oklab[2] - b));
  }
  return palette;
}

}  // namespace

const char* get_series_color(std::size_t index) {
  if (index < kOkabeItoColors.size()) return kOkabeItoColors[index];
  static const std::vector<std::string> palette = create_palette();
  return palette[index % palette.size()].c_str();
}

std::string get_colormap_color(Colormap colormap, double position) {
  constexpr std::array<ColorVector, 5> kViridis{
      {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  constexpr std::array<ColorVector, 5> kBlueToRed{
      {{24, 84, 160}, {136, 184, 218}, {247, 247, 247}, {240, 156, 122}, {168, 24, 40}}};
  if (colormap == Colormap::kDiverging) return interpolate_colors(kBlueToRed, position);
  return interpolate_colors(kViridis, colormap == Colormap::kSequential ? position : 1 - position);
}

std::string shade_color(const std::string& color, double shade) {
  std::array<ColorVector, 2> stops{parse_color(color), parse_color(color)};
  for (double& value : stops[0]) value = std::lerp(value, 255.0, 0.75);
  for (double& value : stops[1]) value *= 0.85;
  return interpolate_colors(stops, shade);
}

const char* get_label_color(const std::string& background) {
  return convert_to_oklab(parse_color(background))[0] > 0.62 ? kTextColor : kWhite;
}

}  // namespace latdim::report
