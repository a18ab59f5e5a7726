#pragma once

#include "io/recording.hpp"

namespace latdim::io {

/// For `--conditions residual`, adds observation inputs that span each condition's mean time
/// course. Their weights are fitted with the model, so the latents explain only trial-to-trial
/// variation and held-out data does not leak into the means.
void prepare_conditions(Recording& recording, const ReadOptions& options);

}  // namespace latdim::io
