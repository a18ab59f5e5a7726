#pragma once

// The sums over a steady-state smoother's means, from lagged moments. docs/fitting.md derives them.

#include <functional>

#include "numerics/lagged_moments.hpp"
#include "numerics/lyapunov.hpp"

namespace latdim::numerics {

/// The smoother as a forward and a backward filter of the columns z:
///   a(t+1) = L a(t) + G z(t),   p(t) = L' p(t+1) + H z(t),   and p = N a after a trial's end.
struct FilterPair {
  const Matrix& closed_loop;  ///< L.
  const MatrixPowers& forward_powers;
  const MatrixPowers& backward_powers;
  Matrix forward_gain;        ///< G.
  Matrix backward_gain;       ///< H.
  const Matrix& information;  ///< N.
  Index horizon;              ///< The power from which L is negligible.
};

/// A column for each trial in all but `gram`.
struct FilterSums {
  Matrix gram;   ///< The sum of the products of [a(t); p(t+1); z(t)].
  Matrix last;   ///< That vector at the last step.
  Matrix first;  ///< p(0) - N a(0).
};

/// Whether `sum_filter_products` applies, and is faster than a pass over `step_count` steps.
bool prefers_lagged_moments(const LaggedMoments& moments, Index dim, Index horizon,
                            Index step_count);

/// `compute_starts` maps each trial's p(0) to its a(0).
FilterSums sum_filter_products(const LaggedMoments& moments, const FilterPair& filters,
                               const std::function<Matrix(const Matrix&)>& compute_starts);

}  // namespace latdim::numerics
