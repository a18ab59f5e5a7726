#pragma once

#include <vector>

#include "numerics/varying_smoother.hpp"

namespace latdim::numerics {

/// The boundary conditions of a chunk, given the rest of its trial.
struct ChunkBoundary {
  Vector predicted_mean;  ///< Of its first state, given the earlier chunks.
  Matrix predicted_covariance;
  Vector
      next_mean;  ///< Of the state after its last, given the whole trial. Empty at a trial's end.
  Matrix next_covariance;
};

/// Returns the boundary conditions of every chunk, so that all chunks can be smoothed in parallel.
std::vector<ChunkBoundary> compute_chunk_boundaries(const kit::Host& host, const ChainData& data,
                                                    const GaussianChain& chain,
                                                    std::span<StepObserver* const> observers);

}  // namespace latdim::numerics
