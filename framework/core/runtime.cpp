#include "core/runtime.hpp"

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <format>
#include <limits>
#include <mutex>

#include "core/control_group.hpp"

namespace latdim::host {

struct Runtime::Reporter {
  explicit Reporter(const Context& source) : context(source) {}

  void update_progress(const std::function<void(Progress&)>& change) {
    const std::scoped_lock lock(mutex);
    change(progress);
    if (context.progress) context.progress(progress);
  }

  const Context& context;
  std::mutex mutex;
  Progress progress;
};

struct Runtime::Scope {
  std::chrono::steady_clock::time_point start_time = std::chrono::steady_clock::now();
  std::atomic<double> timeout = std::numeric_limits<double>::infinity();
  std::atomic<bool> ignores_cancellation = false;
};

Runtime::Runtime(const Context& context)
    : reporter_(std::make_shared<Reporter>(context)), scope_(std::make_shared<Scope>()) {}

const Context& Runtime::get_context() const { return reporter_->context; }

Runtime Runtime::create_scope() const {
  Runtime scoped = *this;
  scoped.scope_ = std::make_shared<Scope>();
  return scoped;
}

void Runtime::set_timeout(double seconds) const { scope_->timeout = seconds; }

void Runtime::ignore_cancellation() const { scope_->ignores_cancellation = true; }

bool Runtime::is_cancelled_by_caller() const {
  return get_context().cancelled && get_context().cancelled();
}

bool Runtime::is_cancelled() const {
  if (scope_->ignores_cancellation) return false;
  const std::chrono::duration<double> elapsed =
      std::chrono::steady_clock::now() - scope_->start_time;
  return elapsed.count() > scope_->timeout || is_cancelled_by_caller();
}

void Runtime::throw_if_cancelled() const {
  if (is_cancelled()) throw Interrupted();
}

void Runtime::log_message(const std::string& message) const {
  const std::scoped_lock lock(reporter_->mutex);
  if (get_context().log) get_context().log(message);
}

void Runtime::set_stage(const std::string& stage) const {
  reporter_->update_progress([&](Progress& progress) { progress.stage = stage; });
}

void Runtime::add_planned_fits(std::size_t count) const {
  reporter_->update_progress([&](Progress& progress) { progress.total += count; });
}

void Runtime::add_finished_fit() const {
  reporter_->update_progress([](Progress& progress) { ++progress.done; });
}

int run_on_threads(int thread_count, const std::function<void()>& task) {
  if (thread_count < 0)
    throw InputError(std::format("--threads {}: the count cannot be negative", thread_count));
  // TBB follows the affinity mask, but not a container's CPU quota.
  static const double quota = std::ceil(read_control_group_limits().cpu_count);
  const auto used_count = static_cast<int>(
      std::min<double>(thread_count > 0 ? thread_count : quota, tbb::info::default_concurrency()));
  tbb::task_arena(used_count).execute(task);
  return used_count;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body,
                  std::size_t max_concurrency) {
  const auto worker_count = std::min<std::size_t>(std::min(count, max_concurrency),
                                                  tbb::this_task_arena::max_concurrency());
  std::atomic<std::size_t> next = 0;
  const auto run_worker = [&](std::size_t /*worker*/) {
    try {
      for (std::size_t i = next++; i < count; i = next++) body(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  if (worker_count < 2) return run_worker(0);
  tbb::this_task_arena::isolate([&] {
    // An isolated context, so that an exception in another loop cannot cancel this one.
    tbb::task_group_context group(tbb::task_group_context::isolated);
    tbb::parallel_for(std::size_t{0}, worker_count, run_worker, tbb::simple_partitioner(), group);
  });
}

std::string capture_error(const std::function<void()>& call) {
  try {
    call();
    return {};
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    return *error.what() != '\0' ? error.what() : "unknown error";
  }
}

}  // namespace latdim::host
