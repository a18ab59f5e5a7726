#include "tasks/comparison/memory_scheduler.hpp"

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <deque>
#include <mutex>
#include <optional>
#include <utility>

namespace latdim::host {
namespace {

class MemoryScheduler {
 public:
  MemoryScheduler(std::size_t batch_count, const TaskFactory& create_tasks,
                  std::size_t budget_bytes)
      : batch_count_(batch_count), create_tasks_(create_tasks), budget_bytes_(budget_bytes) {}

  void run_tasks() {
    // A worker that cannot start a task exits, and is respawned when one ends, so none blocks.
    spawn_workers(tbb::this_task_arena::max_concurrency());
    group_.wait();
  }

 private:
  void spawn_workers(int count) {
    for (int i = 0; i < count; ++i) group_.run([this] { run_next_task(); });
  }

  std::optional<BudgetedTask> dequeue_task() {
    const std::scoped_lock lock(mutex_);
    while (queue_.empty() && next_batch_ < batch_count_) {
      for (BudgetedTask& task : create_tasks_(next_batch_++)) queue_.push_back(std::move(task));
    }
    if (queue_.empty() ||
        (running_count_ > 0 && used_bytes_ + queue_.front().bytes > budget_bytes_)) {
      ++idle_count_;
      return {};
    }
    BudgetedTask task = std::move(queue_.front());
    queue_.pop_front();
    ++running_count_;
    used_bytes_ += task.bytes;
    return task;
  }

  void run_next_task() {
    std::optional<BudgetedTask> task = dequeue_task();
    if (!task) return;
    std::exchange(task->run, {})();
    const std::scoped_lock lock(mutex_);
    --running_count_;
    used_bytes_ -= task->bytes;
    spawn_workers(1 + std::exchange(idle_count_, 0));
  }

  std::size_t batch_count_;
  const TaskFactory& create_tasks_;
  std::size_t budget_bytes_;
  std::mutex mutex_;
  std::deque<BudgetedTask> queue_;
  std::size_t next_batch_ = 0;
  std::size_t used_bytes_ = 0;
  int running_count_ = 0;
  int idle_count_ = 0;
  tbb::task_group group_;
};

}  // namespace

void run_within_budget(std::size_t batch_count, const TaskFactory& create_tasks,
                       std::size_t budget_bytes) {
  MemoryScheduler(batch_count, create_tasks, budget_bytes).run_tasks();
}

}  // namespace latdim::host
