#pragma once

#include <span>

#include "numerics/matrix.hpp"

namespace latdim::numerics {

struct WhitenessTest {
  double statistic = 0;
  double degrees_of_freedom = 0;
  double p_value = 1;
  Index lags = 0;  ///< 0 where the trials are too short to test.
  Index series = 0;
  Vector autocorrelation;  ///< By lag from 1, averaged over the series.
  Vector lag_statistics;   ///< The terms of `statistic`, by lag from 1.
};

/// A portmanteau test that rows are uncorrelated with earlier rows of their trial. Each lagged
/// product is scaled by its own sum of squares, so gaps (zeros) and changing variance do not count
/// as correlation. The model that left these residuals has two `poles` for each dimension: those of
/// its dynamics and those of its steady filter.
WhitenessTest test_whiteness(const RowMatrix& residuals, std::span<const Index> trial_lengths,
                             std::span<const std::complex<double>> poles = {});

/// The value that a chi-square variable exceeds with this `probability`.
double compute_chi_square_limit(double degrees_of_freedom, double probability);

/// Orthonormal columns near the `count` leading principal directions of rows with mean 0, at a
/// cost linear in both sizes. They do not depend on the order of the columns.
Matrix compute_leading_directions(const RowMatrix& rows, Index count);

}  // namespace latdim::numerics
