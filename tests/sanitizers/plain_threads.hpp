// The parts of oneTBB that the host uses, on plain threads, for ThreadSanitizer builds.
//
// Debian's oneTBB is not instrumented, so the sanitizer would miss its synchronisation and report
// every hand-over as a race. Here each task has a thread of its own. The only ordering is then that
// of our own forks and joins, and a race shows whether or not TBB would have overlapped its sides.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <exception>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

namespace tbb {

namespace info {
inline int default_concurrency() {
  return std::max(2, static_cast<int>(std::thread::hardware_concurrency()));
}
}  // namespace info

namespace this_task_arena {
inline thread_local int concurrency = info::default_concurrency();
inline int max_concurrency() { return concurrency; }
/// A waiting thread never takes on other work here, so everything is isolated.
auto isolate(const auto& task) { return task(); }
}  // namespace this_task_arena

class task_arena {
 public:
  explicit task_arena(int threads) : threads_(threads) {}

  auto execute(const auto& task) const {
    struct Restore {
      int outer;
      ~Restore() { this_task_arena::concurrency = outer; }
    } const restore{std::exchange(this_task_arena::concurrency, threads_)};
    return task();
  }

 private:
  int threads_;
};

class task_group {
 public:
  void run(auto task) {
    const task_arena arena(this_task_arena::max_concurrency());
    auto started = std::async(std::launch::async, [=] { arena.execute(task); });
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(started));
  }

  /// Joins every task, with those that tasks have added, and throws the first exception.
  void wait() {
    std::exception_ptr failure;
    for (auto task = take(); task.valid(); task = take()) {
      try {
        task.get();
      } catch (...) {
        if (!failure) failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  std::future<void> take() {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) return {};
    std::future<void> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::deque<std::future<void>> tasks_;
};

struct simple_partitioner {};

struct task_group_context {
  enum Kind : char { isolated };
  explicit task_group_context(Kind /*kind*/) {}
};

void parallel_for(std::size_t first, std::size_t last, const auto& body,
                  simple_partitioner /*partitioner*/, task_group_context& /*context*/) {
  task_group group;
  for (std::size_t i = first; i < last; ++i) group.run([&body, i] { body(i); });
  group.wait();
}

}  // namespace tbb
