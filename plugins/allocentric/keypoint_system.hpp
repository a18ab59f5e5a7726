#pragma once

#include "allocentric/motion.hpp"

namespace latdim::allocentric {

inline constexpr Index kLags = 3;
/// Before a trial the pose has unit variance, and changes by this variance from frame to frame.
inline constexpr double kInitialIncrementVariance = 0.25;

/// Keypoint j is R(h) (shape_j [x; 1]) + v, plus Student noise.
struct KeypointSystem {
  static KeypointSystem read_json(const Json& params);
  [[nodiscard]] Json to_json() const;
  /// Returns a copy with every length multiplied by `factor`.
  [[nodiscard]] KeypointSystem scale_lengths(double factor) const;

  [[nodiscard]] Index get_dim() const { return shape.cols() - 1; }
  [[nodiscard]] Index get_part_count() const { return variances.size(); }
  [[nodiscard]] Index get_axis_count() const { return shape.rows() / get_part_count(); }
  [[nodiscard]] Index get_state_count() const { return syllables.chain.get_state_count(); }
  [[nodiscard]] bool has_motion_model() const { return !random_walk_variance; }

  /// Each syllable has the pose's regression on its last three values, oldest first, followed by
  /// turn and step regressions unless location=blind.
  HmmParameters syllables;
  Matrix shape;  ///< A row for each coordinate. The parts' rows sum to 0.
  Vector variances;
  double dof = 5;
  std::optional<double> random_walk_variance;  ///< The step variance if location=blind.
  double height_variance = 1;                  ///< The variance of a change in height.
};

/// Returns an orthonormal basis for the centred coordinates of `parts` points on `axes` axes. For
/// each axis, column i contrasts part i + 1 with the mean of the preceding parts.
Matrix make_centring_basis(Index parts, Index axes);

Answer simulate_keypoints(const KeypointSystem& system, const kit::View& view, std::uint64_t seed);

}  // namespace latdim::allocentric
