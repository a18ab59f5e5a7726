#pragma once

#include <vector>

#include "model/model.hpp"
#include "optimize/convergence_monitor.hpp"

namespace latdim::host {

struct EmResult {
  StopReason stop_reason = StopReason::kRunning;
  std::vector<double> trace;  ///< The objective before each iteration.
};

/// The one EM loop, for every iterative model. With `has_exact_steps`, an EM step can lower the
/// objective only by rounding error, and the fit ends before such a step.
EmResult run_em(Fit& fit, const EmOptions& options, const EarlyStoppingOptions& early_stopping,
                bool has_exact_steps, const Runtime& runtime);

}  // namespace latdim::host
