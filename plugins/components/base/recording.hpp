#pragma once

// A view of the data laid out for the smoothers: standardized, in SIMD batches, with an index of
// its missing entries.

#include <cstdint>
#include <span>

#include "components/base/common.hpp"
#include "latdim/kit/view.hpp"
#include "numerics/gaussian_chain.hpp"
#include "numerics/lagged_moments.hpp"

namespace latdim::components {

/// working = (original - centre) / scale, for each column.
struct Scaling {
  Vector centre;
  Vector scale;

  [[nodiscard]] Index size() const { return centre.size(); }
  [[nodiscard]] double standardize_value(Index column, double value) const {
    return (value - centre(column)) / scale(column);
  }
};

/// Some rows of a view or a side array, in working units. Gaps stay NaN.
template <class Source>
RowMatrix gather_rows(const Source& source, std::span<const std::size_t> rows,
                      const Scaling& scaling) {
  RowMatrix values(rows.size(), scaling.size());
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index c = 0; c < values.cols(); ++c)
      values(i, c) = scaling.standardize_value(c, source(rows[i], c));
  }
  return values;
}

enum class OutputScaling { kEachChannel, kCommon, kNone };

/// The scalings from the data's units to working units. They make results invariant to each
/// channel's units.
struct Units {
  Units(const kit::View& view, OutputScaling scaling, bool centre_inputs);

  Scaling outputs;
  Scaling state_inputs;
  Scaling obs_inputs;
  Vector observed;  ///< Entries that are present, by channel.
  /// The log of the derivative of a working value in the recorded one, apart from `outputs`.
  double log_gain = 0;

  /// Converts a log-density from working units to the data's units, by addition.
  [[nodiscard]] double compute_log_jacobian() const {
    return observed.dot((log_gain - outputs.scale.array().log()).matrix());
  }
};

/// Each step has the columns [y, 1, v] and, with state inputs, [1, u]. Missing entries are 0.
class Recording {
 public:
  Recording(const kit::Host& host, const kit::View& view, const Units& units);

  [[nodiscard]] const kit::Host& get_host() const { return host_; }
  [[nodiscard]] const Units& get_units() const { return units_; }
  [[nodiscard]] const BatchLayout& get_layout() const { return layout_; }
  [[nodiscard]] const BatchColumns& get_batch_columns() const { return columns_; }
  [[nodiscard]] ChainData get_chain_data() const { return {layout_, columns_, get_drive_column()}; }
  [[nodiscard]] Index get_channel_count() const { return units_.outputs.size(); }
  [[nodiscard]] Index get_offset_width() const { return 1 + units_.obs_inputs.size(); }
  [[nodiscard]] Index get_drive_width() const { return 1 + units_.state_inputs.size(); }
  [[nodiscard]] Index get_drive_column() const {
    return get_drive_width() > 1 ? get_channel_count() + get_offset_width() : get_channel_count();
  }

  [[nodiscard]] bool has_gaps() const { return !gap_channels_.empty(); }
  /// The channels that are missing at one step.
  [[nodiscard]] std::span<const std::int32_t> get_missing_channels(const SimdBatch& batch, Index t,
                                                                   int lane) const {
    if (!has_gaps()) return {};
    const std::size_t* range = &gap_starts_[(batch.offset + t) * kLanes + lane];
    return {gap_channels_.data() + range[0], range[1] - range[0]};
  }

  /// Sums of products over all steps: y with [1, v]; [1, v] and [1, u] with themselves.
  [[nodiscard]] const Matrix& get_output_offset_moments() const { return output_offsets_; }
  [[nodiscard]] const Matrix& get_offset_moments() const { return offsets_; }
  [[nodiscard]] const Matrix& get_drive_moments() const { return drives_; }
  [[nodiscard]] const LaggedMoments& get_lagged_moments() const { return lagged_moments_; }
  /// The sum of y y', or only its diagonal.
  [[nodiscard]] const Matrix& get_output_moments(bool full) const;

 private:
  void fill_columns(const kit::View& view);
  void index_missing_entries(const kit::View& view);
  [[nodiscard]] Matrix compute_cross_moments(Index first, Index count, Index other,
                                             Index other_count) const;

  kit::Host host_;
  const Units& units_;
  BatchLayout layout_;
  BatchColumns columns_;
  LaggedMoments lagged_moments_{layout_, columns_};
  std::vector<std::size_t> first_rows_;  ///< The view's row at the start of each chunk.
  std::vector<std::size_t> gap_starts_;
  std::vector<std::int32_t> gap_channels_;
  Matrix output_offsets_;
  Matrix offsets_;
  Matrix drives_;
  Matrix output_squares_;
  Lazy<Matrix> outputs_;
};

std::vector<Index> get_trial_lengths(const kit::View& view);
std::string get_channel_name(const kit::View& view, std::size_t channel);
/// For a model without input weights. Throws InputError if the view has the side array `inputs`.
void reject_inputs(const kit::View& view);
/// Seconds between steps, where known.
std::optional<double> get_time_step(const kit::View& view);
/// The row of the data at each step of the view.
std::vector<std::size_t> list_rows(const kit::View& view);

}  // namespace latdim::components
