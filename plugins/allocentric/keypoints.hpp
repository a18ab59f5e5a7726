#pragma once

// Tracked keypoints in units of the body radius, with an initial estimate of the placement.

#include "allocentric/motion.hpp"

namespace latdim::allocentric {

/// A point's noise variance is its body part's variance divided by the tracker's confidence.
struct Keypoints {
  /// The side array `placement` of `view` has the approximate position and heading.
  Keypoints(const kit::Host& host, const kit::View& view);
  /// Returns evenly spaced segments of a long recording, or nullopt for a short one.
  [[nodiscard]] std::optional<Keypoints> make_subsample() const;

  [[nodiscard]] Index get_frame_count() const { return points.rows(); }
  /// Returns true if `frame` has at least two visible points, which determine a heading.
  [[nodiscard]] bool is_heading_visible(Index frame) const {
    return (confidences.row(frame).array() > 0).count() >= 2;
  }
  /// Writes to `out` the egocentric points of `frame`. `placement` is [heading, x, y and any z].
  void align_frame(Index frame, const double* placement, double* out) const;

  kit::Host host;
  TrialOffsets trials;
  Index parts = 0;
  Index axes = 2;
  double length = 1;         ///< Of the body, in the data's units.
  RowMatrix points;          ///< 0 where missing.
  RowMatrix confidences;     ///< 0 where missing.
  RowMatrix placements;      ///< Initial estimates of heading, x, y and any z.
  RowMatrix robust_weights;  ///< From 1 at the median shape to 0 for an outlier.
  Vector median_shape;
  /// The log-likelihood terms due to the confidences and the change of units.
  double log_density_offset = 0;

 private:
  Keypoints() = default;
  void initialise_placements(const kit::View& view);
  /// Runs one iteration of robust Procrustes alignment of `median_shape` and `placements`.
  void refine_alignment();
};

inline Placement read_placement(const double* row) { return {{row[1], row[2]}, row[0]}; }

}  // namespace latdim::allocentric
