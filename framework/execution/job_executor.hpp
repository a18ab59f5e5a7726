#pragma once

#include <functional>
#include <memory>
#include <span>

#include "execution/problem.hpp"

namespace latdim::host {

/// Runs the jobs of one Problem.
class JobExecutor {
 public:
  /// Receives the result of `jobs[position]`. It may be called from several threads at once.
  using Callback = std::function<void(std::size_t position, JobResult result)>;

  virtual ~JobExecutor() = default;
  /// Starts `jobs` in order, and calls `on_finished` once for each. A failed job does not affect
  /// the others. Throws Interrupted if the task is cancelled.
  virtual void run_jobs(std::span<const Job> jobs, const Callback& on_finished) const = 0;
};

/// Runs jobs on this process's threads, only as many at once as fit in memory.
std::unique_ptr<JobExecutor> create_local_executor(const Problem& problem);

/// Runs jobs locally or through `Context::run_elsewhere`, behind the resume store if there is one.
std::unique_ptr<JobExecutor> create_executor(const Problem& problem);

}  // namespace latdim::host
