#pragma once

// The products of a recording's columns at each lag. They determine every sum over the output of a
// time-invariant filter, so that such a sum costs the filter's memory and not the recording's
// length.

#include <mutex>

#include "numerics/padded_matrix.hpp"
#include "numerics/simd_batches.hpp"

namespace latdim::numerics {

/// The columns z are extended by an impulse for each trial, which stands for a boundary value. In
/// the earlier factor of a product it is at the step before the trial, and in the later factor at
/// the step after it.
class LaggedMoments {
 public:
  LaggedMoments(const BatchLayout& layout, const BatchColumns& columns)
      : layout_(layout), columns_(columns) {}

  [[nodiscard]] Index get_column_count() const { return columns_.get_width(); }
  [[nodiscard]] Index get_extended_count() const {
    return get_column_count() + layout_.get_trial_count();
  }
  /// The number of lags that are available, from 0 on. It is less than any trial's length.
  [[nodiscard]] Index get_lag_count() const;
  /// Entry (i, j) of block k is the sum of z_i(t) z_j(t + k). The first call computes all blocks.
  [[nodiscard]] ConstPaddedView get_blocks(Index first_lag, Index lag_count) const;

 private:
  [[nodiscard]] Vector read_column(Index trial, Index column, Index first_step, Index count) const;
  void compute_products() const;
  void write_impulse_products() const;

  const BatchLayout& layout_;
  const BatchColumns& columns_;
  mutable std::once_flag computed_;
  mutable RowMatrix blocks_;
};

}  // namespace latdim::numerics
