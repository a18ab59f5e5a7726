#pragma once

// Two accelerators of EM. Neither lowers the objective, and each returns when the monitor stops or
// when it can make no progress.

#include "model/model.hpp"
#include "optimize/convergence_monitor.hpp"

namespace latdim::host {

/// Limited-memory BFGS with the model's preconditioner and a backtracking line search. Returns
/// false, with `fit` unchanged, if the model has no gradient for it.
bool run_lbfgs(Fit& fit, ConvergenceMonitor& monitor);

/// SQUAREM (Varadhan and Roland, 2008), for models without a gradient.
class SquaremAccelerator {
 public:
  void run_cycle(Fit& fit, ConvergenceMonitor& monitor);

 private:
  double max_step_length_ = 4;
};

}  // namespace latdim::host
