#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/runtime.hpp"
#include "latdim/options.hpp"

namespace latdim::host {

enum class StopReason : std::uint8_t {
  kRunning,
  kClosedForm,
  kConverged,
  kStoppedEarly,
  kStalled,
  kIterationLimit,
};

/// The text of `stopped` in a result.
const char* format_stop_reason(StopReason reason);

/// Loosens the tolerance of a slow fit whose objective is far below `objective_threshold`.
struct EarlyStoppingOptions {
  double objective_threshold = -std::numeric_limits<double>::infinity();
  double max_tolerance = 0;
  std::size_t min_iterations = 0;  ///< Most fits converge within this many.
  double min_tolerance = 0;        ///< Applies however close the objective is, while it is below.

  [[nodiscard]] double compute_tolerance(double objective) const;
};

/// The range of the objective over the last ten iterations, which tolerances are compared with.
double compute_recent_gain(const std::vector<double>& trace);

/// Records the objective at each iteration, and decides when to stop.
class ConvergenceMonitor {
 public:
  ConvergenceMonitor(const EmOptions& options, const EarlyStoppingOptions& early_stopping,
                     const Runtime& runtime)
      : options_(options), early_stopping_(early_stopping), runtime_(runtime) {}

  /// Counts one E-step. Throws Interrupted if the task is cancelled, and Error for a NaN.
  void record_objective(double objective);
  /// Counts an E-step at a rejected trial point.
  void record_rejection() { record_objective(trace_.back()); }
  /// Stops the fit if the optimizer's predicted `gain` is negligible.
  void record_predicted_gain(double gain);

  [[nodiscard]] StopReason get_stop_reason() const { return stop_reason_; }
  [[nodiscard]] bool is_running() const { return stop_reason_ == StopReason::kRunning; }
  [[nodiscard]] const std::vector<double>& get_trace() const { return trace_; }

 private:
  [[nodiscard]] bool has_stalled() const;

  const EmOptions& options_;
  const EarlyStoppingOptions& early_stopping_;
  const Runtime& runtime_;
  std::vector<double> trace_;
  StopReason stop_reason_ = StopReason::kRunning;
};

}  // namespace latdim::host
