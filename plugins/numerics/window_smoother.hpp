#pragma once

// The moments of a Gaussian with a banded precision: a sum of terms, each on a short window of the
// variables. Unlike a Kalman smoother it needs no transition matrix, so it supports a different
// mixture of dynamics at every step, and lags without state augmentation. Four ranges of steps are
// smoothed together, one in each SIMD lane.

#include <array>
#include <functional>

#include "numerics/padded_matrix.hpp"
#include "numerics/step_blocks.hpp"

namespace latdim::numerics {

/// A window is [variables eliminated at this step, retained variables, the constant 1]. Its
/// matrices are row-major, and hold the lower triangle.
struct WindowShape {
  Index eliminated_count = 0;
  std::vector<Index> next;  ///< The index of each retained variable in the next window.

  [[nodiscard]] Index get_constant_index() const { return eliminated_count + std::ssize(next); }
  [[nodiscard]] Index size() const { return get_constant_index() + 1; }
  [[nodiscard]] Index get_offset(Index i, Index j) const {
    return std::max(i, j) * size() + std::min(i, j);
  }
};

/// A trial, or a chunk of one. A chunk includes `margins` steps of overlap at its two ends, which
/// are excluded from the moments and from the determinant.
struct WindowRange {
  Index first = 0;
  Index length = 0;
  std::array<Index, 2> margins{};
};

/// The longest range is first. A spare lane repeats it, with no steps outside its margins.
using WindowBatch = std::array<WindowRange, kLanes>;

/// Splits the trials into chunks that fill the lanes of `batch_count` batches, unless they would be
/// shorter than `min_length`.
struct ChunkOptions {
  Index batch_count;
  Index min_length;
  Index margin;
  /// If set, a boundary moves forward until this accepts its step, or else is omitted.
  std::function<bool(Index step)> accepts_boundary{};
};
std::vector<WindowBatch> schedule_windows(const TrialOffsets& trials, const ChunkOptions& options);

/// The ranges of a batch end together. A shorter one repeats its first step until it starts.
struct WindowStep {
  WindowStep(const WindowBatch& batch, Index batch_position);

  Index position;
  std::array<Index, kLanes> indices{};  ///< Of each lane's step in the recording.
  Lanes is_first{};                     ///< 1 or 0.
  Lanes is_interior{};                  ///< 1 for a step of the range outside its margins, or 0.

  [[nodiscard]] bool has_first() const { return sum_lanes(is_first) > 0; }
};

/// Adds a step's terms to a symmetric P, for a log-density of -z' P z / 2.
using PrecisionWriter = std::function<void(const WindowStep& step, Lanes* precision)>;
/// Receives E z z' for a step's window. The block of the retained variables has both triangles.
using MomentSink = std::function<void(const WindowStep& step, const Lanes* moments)>;

/// Calls `consume_moments` from the last step to the first, each time after all calls of
/// `add_terms` for that step. For a long range `add_terms` is called twice per step, which bounds
/// the memory. Returns the log-determinant of the precision, summed over the ranges.
double smooth_windows(const WindowShape& shape, const WindowBatch& batch,
                      const PrecisionWriter& add_terms, const MomentSink& consume_moments);

/// Maps the pairwise products of a vector to entries of a window matrix. The pairs of each lane are
/// in a padded row.
class WindowPairs {
 public:
  /// `indices` has the window index of each entry of the vector.
  WindowPairs(const WindowShape& shape, const std::vector<Index>& indices);

  /// Adds to `precision` the log-densities with the packed coefficients `forms`.
  void add_forms(const std::array<const double*, kLanes>& forms, Lanes* precision) const;
  /// Leaves unspecified finite values in the padding of the rows.
  void gather_moments(const Lanes* moments, const std::array<double*, kLanes>& pairs) const;

 private:
  std::vector<int> offsets_;
  std::vector<double> factors_;  ///< 2 on the diagonal, 1 elsewhere, and 0 in the padding.
};

}  // namespace latdim::numerics
