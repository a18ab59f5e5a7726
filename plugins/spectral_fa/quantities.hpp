#pragma once

// The quantities that criteria read. docs/criteria.md defines them.

#include "spectral_fa/analysis.hpp"

namespace latdim::spectral_fa {

/// The gains of the first `dim` residual tests. A significant dimension that is not counted adds 0.
double sum_signal_gains(const Analysis& analysis, Index dim);

/// The thresholds of the first `dim` residual tests.
double sum_gain_thresholds(const Analysis& analysis, Index dim);

/// The log-determinant of the covariance of one step, for a result of Analysis::fit_model.
double compute_output_log_determinant(const Analysis& analysis, const BandModel& model);

}  // namespace latdim::spectral_fa
