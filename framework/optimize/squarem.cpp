#include <algorithm>
#include <cmath>

#include "optimize/accelerators.hpp"

namespace latdim::host {

void SquaremAccelerator::run_cycle(Fit& fit, ConvergenceMonitor& monitor) {
  const std::vector<double> start = fit.get_vector();
  monitor.record_objective(fit.run_em_step());
  if (!monitor.is_running()) return;
  const std::vector<double> after_one = fit.get_vector();
  monitor.record_objective(fit.run_em_step());
  if (!monitor.is_running()) return;
  const std::vector<double> after_two = fit.get_vector();

  double first_difference_norm = 0;
  double second_difference_norm = 0;
  for (std::size_t i = 0; i < start.size(); ++i) {
    first_difference_norm += std::pow(after_one[i] - start[i], 2);
    second_difference_norm += std::pow(after_two[i] - 2 * after_one[i] + start[i], 2);
  }
  if (!(first_difference_norm > second_difference_norm)) return;
  const double step =
      std::min(std::sqrt(first_difference_norm / second_difference_norm), max_step_length_);
  std::vector<double> extrapolated(start.size());
  for (std::size_t i = 0; i < extrapolated.size(); ++i) {
    extrapolated[i] = start[i] + 2 * step * (after_one[i] - start[i]) +
                      step * step * (after_two[i] - 2 * after_one[i] + start[i]);
  }

  double objective = std::nan("");
  // A point outside the parameter space is rejected below, like one that lowers the objective.
  capture_error([&] {
    fit.set_vector(extrapolated);
    objective = fit.run_em_step();
  });
  if (std::isfinite(objective) && objective >= monitor.get_trace().back()) {
    monitor.record_objective(objective);
    if (step == max_step_length_) max_step_length_ *= 4;
  } else {
    fit.set_vector(after_two);
    monitor.record_rejection();
    max_step_length_ = std::max(2.0, step / 4);
  }
}

}  // namespace latdim::host
