#pragma once

#include "components/factors/rotation.hpp"
#include "latdim/array.hpp"
#include "latdim/kit/view.hpp"

namespace latdim::factors {

/// Adds `loadings`, `communalities` and `rotation`, and where they apply `factor_variance`,
/// `factor_correlations` and `loading_profiles`. `solution` has a row for each channel of `view`.
/// If `is_primary`, the default terminal output shows the loadings.
void add_factor_summary(Answer& summary, const kit::View& view, const FactorSolution& solution,
                        bool is_primary);

/// The headline for data that `rank` factors reproduce without noise.
std::string describe_exact_fit(Index rank);

}  // namespace latdim::factors
