#pragma once

#include <vector>

#include "latdim/kit/host.hpp"
#include "latdim/kit/view.hpp"
#include "spectral_fa/linear_algebra.hpp"

namespace latdim::spectral_fa {

/// A run of consecutive rows.
struct RowRange {
  Index first = 0;
  Index length = 0;
};

/// Some channels of a view, read as (f(y) - mean) / scale, where f is the square root or the
/// identity. It holds no copy of the values. A long run of rows with no value is omitted, and
/// splits its trial.
class Recording {
 public:
  /// All channels, standardised.
  Recording(kit::Host host, kit::View view, bool takes_square_root);
  /// All channels, centred by `means` and not scaled.
  Recording(kit::Host host, kit::View view, bool takes_square_root, const Vector& means);

  /// The same recording with the omitted rows, so that its steps are those of the view.
  [[nodiscard]] Recording restore_empty_rows() const;
  /// The channels at these indices.
  [[nodiscard]] Recording select_channels(const std::vector<Index>& indices) const;

  /// Steps x `count` channels from `first`, with the trials end to end and NaN for a gap.
  [[nodiscard]] Matrix read_channels(Index first, Index count) const;

  /// Calls `visit(first, count)` on consecutive blocks of channels, in parallel.
  void for_each_channel_block(const std::function<void(Index, Index)>& visit) const;

  [[nodiscard]] const kit::Host& get_host() const { return host_; }
  [[nodiscard]] Index get_step_count() const { return step_count_; }
  [[nodiscard]] Index get_channel_count() const { return std::ssize(channels_); }
  [[nodiscard]] const std::vector<RowRange>& get_trials() const { return trials_; }
  [[nodiscard]] bool takes_square_root() const { return takes_square_root_; }
  [[nodiscard]] const Vector& get_means() const { return means_; }
  [[nodiscard]] const Vector& get_scales() const { return scales_; }
  /// The share of each channel's entries that are missing.
  [[nodiscard]] const Vector& get_missing_fractions() const { return missing_fractions_; }
  [[nodiscard]] bool has_gaps() const { return missing_fractions_.sum() > 0; }

 private:
  void set_segments(std::vector<latdim_segment> segments);

  kit::Host host_;
  kit::View view_;
  bool takes_square_root_;
  Index step_count_ = 0;
  std::vector<latdim_segment> segments_;  ///< In the rows of the view.
  std::vector<RowRange> trials_;
  std::vector<Index> channels_;
  Vector means_;
  Vector scales_;
  Vector missing_fractions_;
};

/// `values` with 0 in place of NaN.
Matrix replace_gaps_by_zero(const MatrixIn& values);

/// Whether every value is a count, and the channels are not yes/no or rating items.
bool holds_unbounded_counts(const kit::View& view);

}  // namespace latdim::spectral_fa
