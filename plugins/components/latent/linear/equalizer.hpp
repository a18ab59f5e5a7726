#pragma once

#include "components/base/recording.hpp"

namespace latdim::components {

/// Looks for the stop band of an anti-alias filter: a fall of the whole spectrum that is too steep
/// for a system of low order. Returns a minimum-phase filter that has a gain of 1 in the pass band
/// and lifts the stop band to the level of its edge. It is empty if there is no stop band.
Vector design_equalizer(const kit::View& view);

}  // namespace latdim::components
