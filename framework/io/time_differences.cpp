#include "io/time_differences.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace latdim::io {

TimeDifferences::TimeDifferences(const std::vector<double>& times, const TrialStarts& starts) {
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (std::isnan(times[row])) missing_rows.push_back(row);
    if (row == 0) continue;
    const double difference = times[row] - times[row - 1];
    if (!std::isfinite(difference) || (!starts.empty() && starts[row])) continue;
    if (difference == 0) {
      ++repeats;
    } else {
      (difference > 0 ? increases : decreases).push_back({row, std::abs(difference)});
    }
  }
  if (!increases.empty()) median_increase = compute_size_quantile(increases, 0.5);
}

std::vector<TimeDifferences::Difference> TimeDifferences::find_gaps() const {
  // Jitter reaches 1.5 median steps on coarse system clocks; a dropped sample gives 2.
  constexpr double kMinGapSteps = 1.75;
  std::vector<Difference> found;
  std::ranges::copy_if(increases, std::back_inserter(found), [&](Difference increase) {
    return increase.size >= kMinGapSteps * median_increase;
  });
  return found;
}

double compute_size_quantile(std::vector<TimeDifferences::Difference> differences,
                             double fraction) {
  const auto index = fraction * static_cast<double>(differences.size() - 1);
  const auto quantile = differences.begin() + static_cast<std::ptrdiff_t>(index);
  std::ranges::nth_element(differences, quantile, {}, &TimeDifferences::Difference::size);
  return quantile->size;
}

}  // namespace latdim::io
