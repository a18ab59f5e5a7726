#pragma once

// Colors, as "#rrggbb".

#include <cstdint>
#include <string>

namespace latdim::report {

inline constexpr const char* kTextColor = "#1a1a1a";
inline constexpr const char* kGray = "#8a8a8a";
inline constexpr const char* kLightGray = "#dddddd";
inline constexpr const char* kWhite = "#ffffff";

/// The first 512 colors all differ. They start with Okabe and Ito's eight, which are distinct under
/// every common kind of color blindness, and each later one is the farthest from those before it.
const char* get_series_color(std::size_t index);

enum class Colormap : std::uint8_t {
  kSequential,          ///< Viridis, from dark to light.
  kSequentialReversed,  ///< Viridis, from light to dark.
  kDiverging,           ///< From blue through white to red.
};

/// `position` runs from 0 to 1.
std::string get_colormap_color(Colormap colormap, double position);

/// A light tint of `color` at `shade` 0, and `color` itself, slightly darkened, at 1.
std::string shade_color(const std::string& color, double shade);

/// Dark or white, whichever is legible on `background`.
const char* get_label_color(const std::string& background);

}  // namespace latdim::report
