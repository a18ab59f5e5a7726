#pragma once

// Data without noise. Its likelihood has no maximum, so its system is found algebraically, from
// the rank and the shift structure of a block Hankel matrix.

#include "components/latent/linear/linear_system.hpp"

namespace latdim::components {

struct ExactStructure {
  /// Set if some combination of lagged channels and inputs is constant to within rounding. It is
  /// the least noise variance that a fit should resolve, in working units.
  std::optional<double> resolution;
  /// The smallest system that reproduces every channel, if there is one. It is in working units,
  /// its noise stands for rounding, and its first state covers all states of the recording.
  std::optional<LinearSystem> system;
};

ExactStructure find_exact_structure(const kit::View& view, const Recording& recording);

}  // namespace latdim::components
