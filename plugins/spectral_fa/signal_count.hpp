#pragma once

// Decides how many of the detected dimensions to report.

#include <cstdint>

#include "spectral_fa/linear_algebra.hpp"

namespace latdim::spectral_fa {

/// The share of the shared variance that is reported where the strengths have no gap.
inline constexpr double kSharedVarianceCoverage = 0.95;

struct SignalCount {
  enum class Rule : std::uint8_t {
    kAllDetected,     ///< Only noise follows the last dimension.
    kGap,             ///< Much weaker dimensions follow a gap.
    kSharedVariance,  ///< There is no gap, so kSharedVarianceCoverage decides.
  };

  Index dim = 0;
  Rule rule = Rule::kAllDetected;
};

/// `significances` are the gains of the successive residual tests over their thresholds.
/// `variance_shares` has an entry for each dimension that may count: the eigenvalues of the shared
/// covariance, descending and with a sum of 1.
/// `next_significance` is that of the test after them, before any variance correction.
SignalCount count_signals(const Vector& significances, double next_significance,
                          bool has_untested_dims, const Vector& variance_shares);

/// The number of leading `shares` whose sum first reaches `coverage`.
Index count_covering_shares(const Vector& shares, double coverage);

}  // namespace latdim::spectral_fa
