#include "allocentric/keypoint_chunks.hpp"

#include <cmath>
#include <numeric>

namespace latdim::allocentric {
namespace {

constexpr Index kMaxChunkFrames = 1000;
constexpr Index kMinChunkFrames = 250;
// Three quarters of this many frames on each side of a boundary must have a visible heading.
constexpr Index kBoundaryFrames = kFittingMargin;

bool is_mostly_visible(const Keypoints& data, Index first) {
  Index count = 0;
  for (Index t = first; t < first + kBoundaryFrames; ++t) count += data.is_heading_visible(t);
  return 4 * count >= 3 * kBoundaryFrames;
}

}  // namespace

std::vector<WindowBatch> schedule_chunks(const Keypoints& data, Index margin) {
  const auto accepts_boundary = [&](Index frame) {
    return is_mostly_visible(data, frame - kBoundaryFrames) && is_mostly_visible(data, frame);
  };
  return schedule_windows(data.trials, {data.get_frame_count() / (kLanes * kMaxChunkFrames) + 1,
                                        kMinChunkFrames, margin, accepts_boundary});
}

LinearisedFrames::LinearisedFrames(const Keypoints& data, const KeypointSystem& system,
                                   const RowMatrix& means, const RowMatrix& weights,
                                   const WindowBatch& batch)
    : coordinate_count_(system.shape.rows()),
      width_(kMotionColumnCount + 2 * coordinate_count_ + data.parts) {
  thread_local LaneBuffer buffer;
  values_ = buffer.reserve(batch.front().length * width_);
  const Index d = system.get_dim();
  const RowMatrix shape = system.shape;
  Vector aligned(coordinate_count_);
  for (Index position = 0; position < batch.front().length; ++position) {
    const WindowStep step(batch, position);
    Lanes* const motion = values_ + position * width_;
    Lanes* const coordinates = motion + kMotionColumnCount;
    std::fill_n(motion, width_, Lanes{});
    for (int lane = 0; lane < kLanes; ++lane) {
      const Index t = step.indices[lane];
      const double* const pose = means.data() + t * means.cols();
      const double* const placement = pose + d;
      data.align_frame(t, placement, aligned.data());
      const auto predict_coordinate = [&](Index c) {
        return std::inner_product(pose, pose + d, &shape(c, 0), shape(c, d));
      };
      for (Index c = 0; c < coordinate_count_; ++c)
        coordinates[2 * c + 1][lane] = shape(c, d) - aligned(c);
      for (Index j = 0, c = 0; j < data.parts; ++j, c += data.axes) {
        coordinates[2 * c][lane] = -predict_coordinate(c + 1);
        coordinates[2 * c + 2][lane] = predict_coordinate(c);
        coordinates[2 * coordinate_count_ + j][lane] = weights(t, j) / system.variances(j);
      }
      if (step.is_first[lane] > 0) continue;
      const double* const previous = placement - means.cols();
      const double turn = wrap_angle(placement[0] - previous[0]);
      const auto displacement = read_placement(previous).compute_step_to(read_placement(placement));
      motion[kTurn][lane] = turn;
      motion[kTurnCosine][lane] = std::cos(turn);
      motion[kTurnSine][lane] = std::sin(turn);
      motion[kStepAhead][lane] = displacement.real();
      motion[kStepLeft][lane] = displacement.imag();
      if (data.axes == 3) motion[kHeightChange][lane] = placement[3] - previous[3];
      // In a gap the heading is too uncertain for its effect on the step to be linearised.
      if (!system.has_motion_model() || !data.is_heading_visible(t - 1)) continue;
      motion[kLeverAhead][lane] = displacement.imag();
      motion[kLeverLeft][lane] = -displacement.real();
    }
  }
}

}  // namespace latdim::allocentric
