#pragma once

#include <cstddef>

#include "latdim/dataset.hpp"

namespace latdim::io {

/// Rescales each trial in which the body is clearly larger or smaller than the reference body, so
/// that no model spends dimensions or states on a video's zoom. The reference is
/// `preparation.part_distances`, which is set from the longest trial if it is empty. If any trial
/// is rescaled, the side array `zoom` has the factor by which each row was divided. `keypoints` has
/// `axis_count` channels for each body part, and NaN for an unobserved point.
Dataset normalize_zoom(Dataset keypoints, std::size_t axis_count);

}  // namespace latdim::io
