#pragma once

#include <string>
#include <vector>

#include "selection/search_strategy.hpp"

namespace latdim::host {

/// Sentences about the limits of the pick in `scores`.
std::vector<std::string> write_selection_notes(const SearchState& state, const SearchBounds& bounds,
                                               const CriterionScores& scores);

}  // namespace latdim::host
