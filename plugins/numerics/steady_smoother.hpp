#pragma once

// The exact smoother for complete data, with no covariance recursion in time.
//
// Every trial is filtered with the steady-state gain. The true P0 differs from the steady
// covariance by a matrix of rank d, whose effect on the likelihood, means and covariance sums has a
// closed form. So the cost does not depend on the filter's convergence rate. docs/fitting.md has
// the formulas.

#include <optional>

#include "numerics/gaussian_chain.hpp"
#include "numerics/lagged_sums.hpp"

namespace latdim::numerics {

/// Latent coordinates in which one observation's information is diagonal and, if `steady`, the
/// filter's steady prediction covariance is the identity.
struct FilterBasis {
  Matrix to;  ///< From the model's coordinates to these.
  Matrix from;
  Vector information;
  bool steady = false;
};

/// `whitened_loadings` is R^(-1/2) C.
FilterBasis compute_filter_basis(const Matrix& A, const Matrix& Q, const Matrix& whitened_loadings);

/// Lets the smoother sum over the means without a pass over the data, where that is faster.
struct LaggedShortcut {
  const LaggedMoments& moments;
  double max_error;  ///< In nats.
  /// Called in place of the MeanSink. `mean_map` takes the vector that `sums` describes to E x,
  /// followed by E Q^-1 w.
  std::function<void(const FilterSums& sums, const Matrix& mean_map)> consume_sums;
};

/// `chain` is in the steady basis. `observation_map` maps the leading columns of a step to C' R^-1
/// (observation - known offsets). Returns nullopt, without calling `sink`, if the closed form would
/// lose accuracy.
std::optional<ChainPosterior> run_steady_state_smoother(
    const kit::Host& host, const ChainData& data, const GaussianChain& chain,
    const Vector& information, const Matrix& observation_map, std::size_t groups,
    const MeanSink& sink, const LaggedShortcut* shortcut = nullptr);

}  // namespace latdim::numerics
