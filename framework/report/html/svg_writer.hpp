#pragma once

// Draws a Figure as SVG. The result carries all its styling, so it looks the same outside the page.

#include "report/html/figure.hpp"

namespace latdim::report {

/// Escapes `text` for HTML or SVG, and replaces bytes that are not UTF-8.
std::string escape_html(const std::string& text);

struct SvgImage {
  std::string markup;
  double width_mm;  ///< 85 or 175: one or two columns of a journal's page.
  double height_mm;
};

SvgImage render_svg(const Figure& figure, const std::string& title);

}  // namespace latdim::report
