#include "spectral_fa/signal_count.hpp"

#include <algorithm>

namespace latdim::spectral_fa {
namespace {

using Rule = SignalCount::Rule;

// A ratio of successive gains that is a gap.
constexpr double kGapRatio = 3;
// The errors of a model grow with the signals that it has fitted. So after a gap, a dimension needs
// this multiple of its threshold.
constexpr double kMinSignificanceAfterGap = 1.8;
// This many dimensions are too few to call a continuous decay.
constexpr Index kMaxShortSequence = 6;
// A long sequence ends at a gap only if the dimensions before it hold this share of the variance.
constexpr double kMinShareBeforeGap = 0.85;

}  // namespace

Index count_covering_shares(const Vector& shares, double coverage) {
  Index count = 0;
  for (double sum = 0; count < shares.size() && sum < coverage; ++count) sum += shares(count);
  return count;
}

SignalCount count_signals(const Vector& significances, double next_significance,
                          bool has_untested_dims, const Vector& variance_shares) {
  const Index dim = variance_shares.size();
  const Index covering_dim = count_covering_shares(variance_shares, kSharedVarianceCoverage);
  const auto get_max_after = [&](Index count) {
    return significances.segment(count, dim - count).maxCoeff();
  };
  const auto is_gap_after = [&](Index count) {
    return significances(count - 1) >= kGapRatio * get_max_after(count);
  };
  if (dim == 0 || (!has_untested_dims &&
                   significances(dim - 1) >= kGapRatio * std::max(next_significance, 1.0)))
    return {dim};
  for (Index count = dim - 1;
       count > 0 && !has_untested_dims && get_max_after(count) < kMinSignificanceAfterGap;
       --count) {
    if (is_gap_after(count)) return {count, Rule::kGap};
  }
  if (dim <= kMaxShortSequence && (!has_untested_dims || dim < covering_dim + 2)) return {dim};
  for (Index count = dim - 1; count > 0 && variance_shares.head(count).sum() >= kMinShareBeforeGap;
       --count) {
    if (is_gap_after(count) && count <= covering_dim + 1) return {count, Rule::kGap};
  }
  return {covering_dim, Rule::kSharedVariance};
}

}  // namespace latdim::spectral_fa
