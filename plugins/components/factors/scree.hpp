#pragma once

#include "components/factors/rotation.hpp"
#include "latdim/array.hpp"
#include "latdim/kit/view.hpp"

namespace latdim::factors {

/// The eigenvalues of the channels' correlation matrix, in descending order. A gap counts as the
/// channel's mean.
Vector compute_correlation_eigenvalues(const kit::View& view);

/// Adds `scree`: those eigenvalues beside the thresholds of parallel analysis, with `dim` marked.
/// It is left out for under 3 channels, and where it would cost about as much as a fit.
void add_scree_plot(Answer& summary, const kit::View& view, Index dim);

}  // namespace latdim::factors
