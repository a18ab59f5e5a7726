#include "optimize/convergence_monitor.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::host {
namespace {

constexpr std::size_t kWindowLength = 10;
// Approximate steps can oscillate around an optimum, so a fit also stops after this many iterations
// without a new maximum.
constexpr std::size_t kStallLength = 40;
// A predicted gain is a local estimate, so it must be below this fraction of the tolerance.
constexpr double kPredictedGainFraction = 1e-3;
// A fit stops early if reaching its threshold would take this many windows at its current rate.
constexpr double kMaxWindowsToThreshold = 50;

double compute_range(const std::vector<double>& trace, std::size_t iteration_count) {
  if (trace.size() <= iteration_count) return std::numeric_limits<double>::infinity();
  const auto [minimum, maximum] =
      std::minmax_element(trace.end() - 1 - iteration_count, trace.end());
  return *maximum - *minimum;
}

}  // namespace

const char* format_stop_reason(StopReason reason) {
  switch (reason) {
    case StopReason::kClosedForm:
      return "closed form";
    case StopReason::kStoppedEarly:
      return "roughly converged";
    case StopReason::kStalled:
      return "no new best";
    case StopReason::kIterationLimit:
      return "iteration limit";
    default:
      return "converged";
  }
}

double EarlyStoppingOptions::compute_tolerance(double objective) const {
  if (objective >= objective_threshold) return 0;
  return std::clamp((objective_threshold - objective) / kMaxWindowsToThreshold, min_tolerance,
                    max_tolerance);
}

double compute_recent_gain(const std::vector<double>& trace) {
  return compute_range(trace, kWindowLength);
}

bool ConvergenceMonitor::has_stalled() const {
  const double tolerance = options_.tolerance.value_or(0);
  if (tolerance == 0 || trace_.size() <= kStallLength) return false;
  const auto recent = trace_.end() - kStallLength;
  return *std::max_element(recent, trace_.end()) <
         *std::max_element(trace_.begin(), recent) + tolerance;
}

void ConvergenceMonitor::record_objective(double objective) {
  runtime_.throw_if_cancelled();
  if (!std::isfinite(objective)) throw Error("the model's objective is not finite");
  trace_.push_back(objective);
  const double gain = compute_recent_gain(trace_);
  if (gain < options_.tolerance.value_or(0)) {
    stop_reason_ = StopReason::kConverged;
  } else if (has_stalled()) {
    stop_reason_ = StopReason::kStalled;
  } else if (trace_.size() >= early_stopping_.min_iterations &&
             gain < early_stopping_.compute_tolerance(objective)) {
    stop_reason_ = StopReason::kStoppedEarly;
  } else if (std::ssize(trace_) >= options_.max_iterations) {
    stop_reason_ = StopReason::kIterationLimit;
  }
}

void ConvergenceMonitor::record_predicted_gain(double gain) {
  if (std::max(gain, compute_range(trace_, 1)) <
      kPredictedGainFraction * options_.tolerance.value_or(0))
    stop_reason_ = StopReason::kConverged;
}

}  // namespace latdim::host
