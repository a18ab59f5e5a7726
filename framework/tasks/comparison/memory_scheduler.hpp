#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace latdim::host {

struct BudgetedTask {
  std::size_t bytes = 0;  ///< The memory that it is expected to need.
  std::function<void()> run;
};

using TaskFactory = std::function<std::vector<BudgetedTask>(std::size_t)>;

/// Runs the tasks from `create_tasks(0)` to `create_tasks(batch_count - 1)` on the current arena.
/// `create_tasks` is called only after all earlier tasks have started, and never concurrently. A
/// task waits while it would take the running ones past `budget_bytes`; one that exceeds the budget
/// runs alone. An idle thread runs the fits of other tasks.
void run_within_budget(std::size_t batch_count, const TaskFactory& create_tasks,
                       std::size_t budget_bytes);

}  // namespace latdim::host
