#pragma once

#include "components/base/recording.hpp"
#include "numerics/padded_matrix.hpp"
#include "numerics/step_blocks.hpp"

namespace latdim::components {

/// The observations of a view in working units, with one row for each step.
struct ObservationData {
  /// If `max_count` is positive, throws InputError for a value that is not an integer from 0 to
  /// `max_count`, naming its channel and step.
  ObservationData(const kit::Host& host, const kit::View& view, const Units& units,
                  double max_count);

  [[nodiscard]] Index get_step_count() const { return values.rows(); }
  [[nodiscard]] bool has_gaps() const { return mask.size() > 0; }
  [[nodiscard]] bool is_observed(Index step, Index channel) const {
    return !has_gaps() || mask(step, channel) > 0;
  }
  /// Returns `predictions` with every observed entry replaced by its value.
  [[nodiscard]] RowMatrix impute_missing(RowMatrix predictions) const;

  kit::Host host;
  TrialOffsets trials;
  Index channel_count;
  RowMatrix values;  ///< Padded. Missing entries are 0.
  RowMatrix mask;    ///< Padded: 1 if observed and 0 if missing. Empty for complete data.
  RowMatrix inputs;
  Vector log_factorials;  ///< The sum of log(y!) at each step. 0 for real values.
  Vector mean_counts;     ///< By channel, strictly between 0 and `max_count`. Only for counts.
  /// Channels with too few events to estimate loadings from, in ascending order.
  std::vector<Index> sparse_channels;
};

}  // namespace latdim::components
