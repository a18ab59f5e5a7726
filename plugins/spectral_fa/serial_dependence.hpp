#pragma once

#include "spectral_fa/recording.hpp"

namespace latdim::spectral_fa {

/// Whether any channel or leading principal component is autocorrelated within trials. On rows in
/// random order this is true with a probability of at most about 0.001.
/// If `allows_groups`, weak dependence does not count where a few blocks of rows with different
/// means explain it, as in a table that is sorted by group.
bool has_serial_dependence(const Recording& recording, bool allows_groups);

}  // namespace latdim::spectral_fa
