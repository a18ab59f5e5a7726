#pragma once

// The plots of a result, one by one. `document` is from the `to_json` of a selection, a fit or a
// comparison. The plots against time need a `preview`. docs/reports.md lists the names.

#include "latdim/compare.hpp"

namespace latdim {

/// An object with each figure's panels, axes and marks by its name, for drawing with any plotting
/// library. The first is the figure that a report leads with.
Json describe_figures(const Json& document, const ModelPreview& preview = {});

struct FigureFile {
  std::string name;  ///< A file name without an extension.
  std::string svg;   ///< 85 mm or 175 mm wide.
};

std::vector<FigureFile> render_figures(const Json& document, const ModelPreview& preview = {});

/// The comparison's own figures, and then those of its first kMaxPreviews selections, whose names
/// start with their number and data set.
std::vector<FigureFile> render_figures(const Comparison& comparison);

}  // namespace latdim
