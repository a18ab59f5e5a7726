#pragma once

// The chunks in which keypoints are smoothed, and the linearisation of their frames.

#include "allocentric/keypoint_smoother.hpp"
#include "numerics/window_smoother.hpp"

namespace latdim::allocentric {

/// Splits long trials into chunks that overlap by `margin` frames on each side. A boundary never
/// falls in a long gap, where frames far apart depend on each other.
std::vector<WindowBatch> schedule_chunks(const Keypoints& data, Index margin);

/// The terms of a batch's frames that depend on the previous posterior means.
class LinearisedFrames {
 public:
  /// The first columns of a frame. The change of heading is the turn, and the lever arm is the
  /// derivative of the step in the previous heading.
  enum Column : std::uint8_t {
    kTurn,
    kTurnCosine,
    kTurnSine,
    kStepAhead,
    kStepLeft,
    kLeverAhead,
    kLeverLeft,
    kHeightChange,
    kMotionColumnCount
  };

  /// `means` and `weights` are those of a KeypointPosterior. There is one object for each thread at
  /// a time.
  LinearisedFrames(const Keypoints& data, const KeypointSystem& system, const RowMatrix& means,
                   const RowMatrix& weights, const WindowBatch& batch);

  [[nodiscard]] const Lanes* get_motion(const WindowStep& step) const {
    return values_ + step.position * width_;
  }
  /// For each coordinate, its derivative in the heading, and its mean shape less its aligned value.
  [[nodiscard]] const Lanes* get_coordinates(const WindowStep& step) const {
    return get_motion(step) + kMotionColumnCount;
  }
  /// For each part, the expected precision of its noise.
  [[nodiscard]] const Lanes* get_precisions(const WindowStep& step) const {
    return get_coordinates(step) + 2 * coordinate_count_;
  }

 private:
  Index coordinate_count_;
  Index width_;
  Lanes* values_;
};

}  // namespace latdim::allocentric
