#pragma once

// The steps from which strategies are composed. Each is pure, like SearchStrategy::propose_jobs.

#include <cstdint>
#include <set>

#include "selection/search_strategy.hpp"

namespace latdim::host {

/// Where a new candidate's first fits start.
enum class Initialization : std::uint8_t {
  kFresh,
  kFromLarger,  ///< The next larger fit, or a fresh start if there is none or the model cannot.
  kBoth,
  kFromNearest,  ///< A nearby fit if the candidate is large, and otherwise a fresh start.
};

/// Fits each feasible candidate of `indices` that has no result yet. Slow fits stop early.
Round fit_candidates(const SearchState& state, const std::vector<GridIndex>& indices,
                     Initialization initialization = Initialization::kFresh);

/// Which fits get further starts.
enum class Restarts : std::uint8_t {
  kOfCompetitive,  ///< The best candidate under each penalty, and its neighbours.
  kOfBest,         ///< Only the default criterion's pick, and the dimension above it.
};

/// Runs further starts and warm starts where they could change a pick, and then enforces that no
/// larger candidate has a lower likelihood. `required` candidates are treated as competitive.
Rounds refine_fits(const SearchState& state, std::set<GridIndex> required = {},
                   Restarts restarts = Restarts::kOfCompetitive);

/// Resumes the best fit if it is large and stopped early, so that its neighbours can start from it.
Round converge_best_large_fit(const SearchState& state);

/// Restarts the sizes below the best one whose likelihood suggests a local optimum.
Round restart_undersized_fits(const SearchState& state);

/// Refines until the deciding criterion's pick and its adjacent dimensions have fully converged.
Rounds converge_selected_fits(const SearchState& state);

}  // namespace latdim::host
