#pragma once

#include "components/base/recording.hpp"

namespace latdim::components {

/// A channel is sparse if it has fewer values than this, and another has four times as many.
inline constexpr double kSparseValueCount = 20;
/// A floor on the noise above this, in working units, is a sparse channel's and not a numerical
/// one.
inline constexpr double kMinSparseNoiseFloor = 1 / kSparseValueCount;

/// For standardized channels: 1 / n for a sparse channel with n values, and otherwise 0. A few
/// latents could reproduce those values, and the likelihood would have no maximum.
inline Vector compute_sparse_noise_floor(const Units& units) {
  const auto counts = units.observed.array();
  return (counts < std::min(kSparseValueCount, counts.maxCoeff() / 4))
      .select(counts.max(1).inverse(), 0);
}

}  // namespace latdim::components
