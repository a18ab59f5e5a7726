#pragma once

#include "components/base/recording.hpp"

namespace latdim::components {

/// Data that is a noise-free mixture of fewer sources than channels, in the data's units.
struct ExactFactors {
  Vector mean;
  Matrix loadings;  ///< For uncorrelated sources of unit variance.

  [[nodiscard]] Index get_rank() const { return loadings.cols(); }
};

/// The noise variance of an exact fit, as a fraction of a channel's variance. It is above any
/// rounding error that find_exact_factors accepts.
inline constexpr double kExactNoiseVariance = 1e-7;

/// Examines the complete steps. At least two directions must vanish, to within rounding.
std::optional<ExactFactors> find_exact_factors(const kit::View& view);

}  // namespace latdim::components
