#pragma once

// One update of the joint Gaussian posterior over pose, heading and centroid, with the rotation
// linearised about their previous means. Only means are stored per frame, so the sufficient
// statistics are accumulated during the backward pass.

#include "allocentric/keypoint_system.hpp"
#include "allocentric/keypoints.hpp"

namespace latdim::allocentric {

struct KeypointPosterior {
  KeypointPosterior(const Keypoints& data, Index dim, Index states);

  /// Resets the means to the initial placements, and assigns every frame to syllable 0.
  void reset_to_data(const Keypoints& data);

  RowMatrix means;    ///< Pose, heading, x, y and any z.
  RowMatrix weights;  ///< The expected inverse of each point's noise scale.
  MarkovPosterior syllables;
  double placement_step = 1;  ///< The fraction of each Gauss-Newton step of the placements to take.
};

struct KeypointSums {
  explicit KeypointSums(const KeypointSystem& system);
  KeypointSums& operator+=(const KeypointSums& other);

  RowMatrix by_state;   ///< Of the syllables' pairs, under the marginals that the pass began with.
  RowMatrix by_part;    ///< Of the weighted pairs of [pose; 1].
  RowMatrix with_pose;  ///< Weighted residuals times [pose; 1].
  Vector squares;       ///< Weighted squared residuals, by part.
  Vector scales;        ///< The weights, each relative to its point's confidence.
  double step_squares = 0;
  double height_change_squares = 0;
  double observed = 0;  ///< The keypoints' terms of the bound.
  double latent = 0;    ///< The entropy, and the terms that no syllable affects.
};

/// The frames by which the chunks of a long trial overlap, for an EM step and for a reported bound.
inline constexpr Index kFittingMargin = 16;
inline constexpr Index kScoringMargin = 128;

/// Updates the means and weights of `posterior`, and writes the syllables' log-potentials.
KeypointSums smooth_keypoints(const Keypoints& data, const KeypointSystem& system,
                              KeypointPosterior& posterior, Index margin = kFittingMargin);

}  // namespace latdim::allocentric
