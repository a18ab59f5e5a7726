#pragma once

#include "allocentric/motion.hpp"

namespace latdim::allocentric {

/// A segmented recording, with a row for each frame, in the data's units.
struct SyllableTracks {
  std::vector<Index> path;
  RowMatrix placements;  ///< x, y and heading.
  /// The x and y of each body part in the animal's frame. Without columns, an arrow is drawn.
  RowMatrix poses;
};

/// Adds `syllables`, with the typical movement of each syllable, and `syllable_usage`.
void add_syllable_plots(Answer& summary, const kit::View& view, const SyllableTracks& tracks,
                        const Vector& usage);

}  // namespace latdim::allocentric
