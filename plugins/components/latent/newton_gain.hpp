#pragma once

#include "components/base/latent_moments.hpp"

namespace latdim::components {

/// The gain in nats of a Newton step from `potentials`, which gave `path`, to `next_potentials`. It
/// takes the time steps as independent, so only its order of magnitude is right.
double estimate_newton_gain(const kit::Host& host, const LatentMoments& path,
                            const RowMatrix& potentials, const RowMatrix& next_potentials);

}  // namespace latdim::components
