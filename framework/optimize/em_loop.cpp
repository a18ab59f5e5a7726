#include "optimize/em_loop.hpp"

#include "optimize/accelerators.hpp"

namespace latdim::host {
namespace {

/// Takes an EM step and evaluates its result. Returns false, with the step undone, if it is worse.
bool run_verified_step(Fit& fit, ConvergenceMonitor& monitor) {
  constexpr double kMaxLoss = 5e-4;
  const std::vector<double> before = fit.get_vector();
  const double objective = fit.run_em_step();
  monitor.record_objective(objective);
  std::vector<double> values = fit.get_vector();
  double next = objective;
  const std::string error = capture_error([&] {
    fit.set_vector(values);
    next = fit.compute_gradient(values);
  });
  if (error.empty() && next > objective - kMaxLoss) return true;
  fit.set_vector(before);
  return false;
}

}  // namespace

EmResult run_em(Fit& fit, const EmOptions& options, const EarlyStoppingOptions& early_stopping,
                bool has_exact_steps, const Runtime& runtime) {
  // Far from an optimum, plain EM steps are both safer and longer than accelerated ones.
  constexpr int kPlainStepCount = 3;
  if (options.max_iterations == 0) return {StopReason::kIterationLimit, {}};
  ConvergenceMonitor monitor(options, early_stopping, runtime);
  SquaremAccelerator squarem;
  const bool accelerate = !options.plain_em && fit.has_vector();
  while (monitor.is_running()) {
    // L-BFGS has failed if the loop gets here again, which often means that precision has run out.
    const bool verifies = has_exact_steps && accelerate && !monitor.get_trace().empty();
    for (int i = 0; i < kPlainStepCount && monitor.is_running(); ++i) {
      if (!verifies) {
        monitor.record_objective(fit.run_em_step());
      } else if (!run_verified_step(fit, monitor)) {
        return {StopReason::kStalled, monitor.get_trace()};
      }
    }
    if (!accelerate || !monitor.is_running() || run_lbfgs(fit, monitor)) continue;
    while (monitor.is_running()) squarem.run_cycle(fit, monitor);
  }
  return {monitor.get_stop_reason(), monitor.get_trace()};
}

}  // namespace latdim::host
