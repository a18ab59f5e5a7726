#pragma once

// An animal's position and heading, from its keypoints or from a table.

#include "latdim/dataset.hpp"

namespace latdim::io {

/// Masks low-confidence points, drops unobserved body parts, removes differences of zoom and adds
/// the side array kPlacement. `keypoints.preparation` names the front and back of the animal.
Dataset add_placement(const Dataset& keypoints);

/// Both require kPlacement. The first gives egocentric coordinates, and the second x, y and
/// heading, with the egocentric x and y of each part as the side array `pose`.
Dataset align_keypoints(Dataset keypoints);
Dataset reduce_to_placement(Dataset keypoints);

/// The columns x, y and heading of a table, with the heading in radians.
Dataset extract_placement(const Dataset& table);

}  // namespace latdim::io
