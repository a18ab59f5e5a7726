#pragma once

// Results as one self-contained HTML page. `command` is shown as the way to repeat the run.

#include "latdim/compare.hpp"

namespace latdim {

/// `selection` is the document from Selection::to_json.
std::string render_selection_page(const Json& selection, const ModelPreview& preview,
                                  const std::string& command);
std::string render_comparison_page(const Comparison& comparison, const std::string& command);

/// The page's first figure: the evidence for the selected dimension.
std::string render_criteria_svg(const Json& selection);

}  // namespace latdim
