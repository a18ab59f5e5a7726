#pragma once

// Measures of how well the data determine a pick.

#include <optional>
#include <vector>

#include "latdim/results.hpp"
#include "selection/search.hpp"

namespace latdim::host {

/// The best-scoring other sizes, with their margins in nats.
std::vector<RunnerUp> find_runners_up(const CriterionScores& scores, const SearchSpace& space);

/// The smallest dim, at the options and states of `selected`, with 95% of the best gain over the
/// smallest model, or else `selected`. It fits any smaller sizes that it needs.
std::optional<GridIndex> find_sufficient_size(Search& search, const GridIndex& selected);

/// Counts how often `criteria.scored[0]` picks each size on `draw_count` resamples of the data.
BootstrapResult run_bootstrap(const Problem& problem, CriterionSet criteria,
                              const SearchStrategy& strategy, const SearchBounds& bounds,
                              int draw_count);

}  // namespace latdim::host
