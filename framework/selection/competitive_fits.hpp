#pragma once

// Which fitted candidates could be selected, judged by the penalized likelihood.

#include <optional>
#include <set>

#include "selection/search_strategy.hpp"

namespace latdim::host {

/// Up to this dimension a sweep fits every size, unless the model declares a lower one costly.
inline constexpr int kMaxDenseDim = 15;

/// The candidates one step from `index` on each axis, feasible or not.
std::vector<GridIndex> list_neighbours(const GridIndex& index);

/// The best candidate when each parameter costs `penalty` nats.
std::optional<GridIndex> find_best_candidate(const SearchState& state, double penalty);

/// The best candidate under each penalty, and the fitted sizes adjacent to it unless it is large.
/// Penalties up to `min_penalty` are left out, apart from the largest.
std::set<GridIndex> find_competitive_fits(const SearchState& state, double min_penalty = 0);

/// The lowest objective at which a fitted candidate would be the best under one of the penalties.
double compute_winning_objective(const SearchState& state, const GridIndex& index);

/// Whether fits of `dim` are so slow that a search skips sizes, and starts from a nearby fit.
bool is_large_dim(const SearchSpace& space, int dim);

/// Whether the best fits are too large for more than a few warm starts.
bool is_expensive(const SearchState& state);

}  // namespace latdim::host
