#pragma once

// Statistics that several checks share. NaN is a missing value, and equals nothing.

#include <cstddef>
#include <span>
#include <vector>

#include "io/checks/context.hpp"

namespace latdim::io {

/// With at least this many distinct values, a channel is treated as continuous.
inline constexpr std::size_t kMinContinuousLevels = 16;
/// A shorter run of equal values is a repeat, and a longer one a stuck sensor.
inline constexpr std::size_t kMinStuckLength = 10;

/// Fewer rows than this may be a coincidence, and have little effect on a fit.
inline constexpr std::size_t kMinFaultyRowCount = 4;

/// The maximal ranges, within `trials`, of rows for which `is_selected` returns true.
template <typename Predicate>
std::vector<RowRange> find_ranges(const std::vector<RowRange>& trials, Predicate is_selected) {
  std::vector<RowRange> ranges;
  for (const RowRange& trial : trials) {
    for (std::size_t row = trial.begin; row < trial.end; ++row) {
      if (!is_selected(row)) continue;
      if (row == trial.begin || ranges.empty() || ranges.back().end != row)
        ranges.push_back({row, row});
      ++ranges.back().end;
    }
  }
  return ranges;
}

std::size_t count_range_rows(const std::vector<RowRange>& ranges);

/// The maximal runs of equal observed values within `trials`, including those of one row.
std::vector<RowRange> find_equal_runs(std::span<const double> values,
                                      const std::vector<RowRange>& trials);

/// The number of distinct observed values, or `limit` if that is smaller.
std::size_t count_levels(std::span<const double> values, std::size_t limit);

/// Whether `channel` has at least kMinContinuousLevels distinct values.
bool is_continuous(CheckContext& context, std::size_t channel);

/// The median of `values`, or 0 if there are none.
double compute_median(std::vector<double> values);

/// The sizes of the nonzero differences between consecutive values.
std::vector<double> compute_change_sizes(std::span<const double> values);

/// The fraction of `change_sizes` that equal the smallest. It estimates how often rounding makes
/// consecutive measurements equal.
double estimate_tie_probability(const std::vector<double>& change_sizes);

/// Whether `values` change direction as often as a signal with measurement noise does.
bool is_noisy(std::span<const double> values);

/// The rows that are 0 in every channel, and how they relate to the others.
struct ZeroRows {
  explicit ZeroRows(CheckContext& context);

  /// The mean size of the rows next to `selected`, relative to that of all nonzero rows. It is well
  /// below 1 for a signal that approaches 0 gradually.
  [[nodiscard]] double compute_neighbor_size(const CheckContext& context,
                                             const std::vector<RowRange>& selected) const;

  std::vector<RowRange> leading;   ///< At the start of a trial.
  std::vector<RowRange> trailing;  ///< At the end of a trial, or all of it.
  std::vector<RowRange> interior;
  /// Whether at least two channels, and most of the varying ones, are rarely 0 in any other row.
  bool is_otherwise_dense = false;
};

/// A row whose neighbors have less than this relative size is reached gradually.
inline constexpr double kMinAbruptNeighborSize = 0.5;

}  // namespace latdim::io
