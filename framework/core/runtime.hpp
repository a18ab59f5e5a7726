#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "latdim/context.hpp"
#include "latdim/errors.hpp"
#include "latdim/out_of_memory.hpp"

namespace latdim::host {

/// A task's logging, progress and cancellation. Copies share their state, and are thread-safe.
class Runtime {
 public:
  /// `context` must outlive every copy.
  explicit Runtime(const Context& context);

  [[nodiscard]] const Context& get_context() const;

  /// Returns a runtime with the same log and progress, and a timeout state of its own.
  [[nodiscard]] Runtime create_scope() const;
  /// Cancels this scope `seconds` after its creation.
  void set_timeout(double seconds) const;
  /// Makes `is_cancelled` false in this scope, so that a partial result can be completed.
  void ignore_cancellation() const;
  /// True if the caller cancelled the task, or this scope timed out.
  [[nodiscard]] bool is_cancelled() const;
  [[nodiscard]] bool is_cancelled_by_caller() const;
  void throw_if_cancelled() const;

  void log_message(const std::string& message) const;
  void set_stage(const std::string& stage) const;
  void add_planned_fits(std::size_t count) const;
  void add_finished_fit() const;

 private:
  struct Reporter;
  struct Scope;

  std::shared_ptr<Reporter> reporter_;
  std::shared_ptr<Scope> scope_;
};

/// Runs `task` on at most `thread_count` threads, or for 0 on every core that the CPU quota allows.
/// Returns the number used.
int run_on_threads(int thread_count, const std::function<void()>& task);

/// Starts `body(0)`, `body(1)` and so on in that order, as threads become free. A thread that waits
/// here runs no unrelated task, so one fit never begins inside another. Threads beyond
/// `max_concurrency` run the loops nested in `body`.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body,
                  std::size_t max_concurrency = SIZE_MAX);

/// Runs `call`, and returns the message of any Error that it throws, or an empty string.
/// Interrupted propagates.
std::string capture_error(const std::function<void()>& call);

}  // namespace latdim::host
