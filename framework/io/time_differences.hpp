#pragma once

#include <cstddef>
#include <vector>

namespace latdim::io {

/// For each row of a table, whether it is the first of a trial.
using TrialStarts = std::vector<bool>;

/// The differences between the times of consecutive rows of the same trial.
struct TimeDifferences {
  struct Difference {
    std::size_t row;  ///< The later of the two rows.
    double size;
  };

  /// If `starts` is empty, there is one trial.
  TimeDifferences(const std::vector<double>& times, const TrialStarts& starts);

  /// The increases that are too large to be jitter.
  [[nodiscard]] std::vector<Difference> find_gaps() const;

  std::vector<Difference> increases;
  std::vector<Difference> decreases;
  std::vector<std::size_t> missing_rows;
  std::size_t repeats = 0;
  double median_increase = 0;
};

/// The size that a `fraction` of the non-empty `differences` do not exceed.
double compute_size_quantile(std::vector<TimeDifferences::Difference> differences, double fraction);

}  // namespace latdim::io
