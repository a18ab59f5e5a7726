#pragma once

#include "components/latent/switching/hmm_fit.hpp"

namespace latdim::components {

/// Marginals for `states` states that each own some regions of `positions`. The positions are
/// clustered finely, and the clusters whose regressions agree best are merged. `single` has one
/// state, and its first relation is the regression that is compared.
RowMatrix segment_by_position(const HmmFit& single, const RowMatrix& positions, Index states);

}  // namespace latdim::components
