#pragma once

// Operations on the DCT coefficients of all channels, stored as steps x channels.

#include <vector>

#include "spectral_fa/band_layout.hpp"

namespace latdim::spectral_fa {

/// Marks the rows in the stop band of a filter. They hold only the leakage from the ends of each
/// segment, which has rank 2 and repeats its signs in every second coefficient.
std::vector<bool> find_stop_band(const Eigen::MatrixXf& coefficients, const BandLayout& layout);

/// Divides each row by one scale, which makes the private noise about white within its band, and
/// removes the transients at the ends of each segment.
void equalize_spectrum(const kit::Host& host, const BandLayout& layout,
                       Eigen::MatrixXf& coefficients);

}  // namespace latdim::spectral_fa
