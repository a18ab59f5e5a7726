#pragma once

// Regressions that differ from state to state. A Gaussian log-density is linear in the pairs of
// [targets; regressors], so scoring every step under every state is one matrix product, and so is
// summing each state's moments.

#include "components/base/regression.hpp"
#include "numerics/padded_matrix.hpp"

namespace latdim::components {

/// A padded matrix in `buffer`, with unspecified entries.
inline PaddedView reserve_rows(LaneBuffer& buffer, Index rows, Index columns) {
  const Index width = get_padded_width(columns);
  return {reinterpret_cast<double*>(buffer.reserve(rows * width / kLanes)), rows, width};
}

/// One of the regressions that each state has. All its pairs are 0 at a step that lacks it.
struct RegressionSpec {
  Index targets = 0;
  Index regressors = 1;
  Index one = 0;  ///< The regressor that is always 1.
  RegressionConstraints constraints;
  /// A state with fewer steps keeps the regression that it has, so it cannot collapse onto them.
  double min_step_count = 0;

  [[nodiscard]] Index size() const { return targets + regressors; }
};

struct SwitchingRegressions {
  std::vector<RegressionSpec> relations;
  std::vector<std::vector<Regression>> states;  ///< By state, then by relation.

  [[nodiscard]] Index get_state_count() const { return std::ssize(states); }
  /// Where a relation's pairs begin, in a row that has those of all.
  [[nodiscard]] Index get_pair_offset(std::size_t relation) const;
  [[nodiscard]] Index get_pair_count() const { return get_pair_offset(relations.size()); }

  /// A padded matrix with a row for each state: its log-density's coefficients on the pairs.
  [[nodiscard]] RowMatrix compute_forms() const;
  /// The same with a column for each state.
  [[nodiscard]] RowMatrix compute_transposed_forms() const;
  /// From `sums`, a padded matrix with each state's weighted sums of the pairs.
  [[nodiscard]] Moments compute_moments(const RowMatrix& sums, Index state,
                                        std::size_t relation) const;
  void update_parameters(const RowMatrix& sums);
  [[nodiscard]] double compute_log_prior() const;
  [[nodiscard]] SwitchingRegressions select_states(const std::vector<Index>& indices) const;

  void append_coordinates(std::vector<double>& values) const;
  void read_coordinates(std::span<const double>& values);
};

}  // namespace latdim::components
