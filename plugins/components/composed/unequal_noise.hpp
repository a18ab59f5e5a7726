#pragma once

#include "components/composed/principal_components.hpp"

namespace latdim::components {

/// The channels with the smallest and the largest noise variance in a factor analysis.
struct UnequalNoise {
  Index min_channel = 0;
  Index max_channel = 0;
  double variance_ratio = 1;
};

/// Returns a value if factor analysis clearly rejects equal noise variances, and has a better BIC
/// than probabilistic PCA of dimension `dim`, which has `log_likelihood`. `components` are those of
/// `view` in `units`, which have a common scale.
std::optional<UnequalNoise> detect_unequal_noise(const kit::Host& host, const kit::View& view,
                                                 const Units& units,
                                                 const PrincipalComponents& components, Index dim,
                                                 double log_likelihood);

}  // namespace latdim::components
