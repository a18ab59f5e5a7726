#include "tasks/session.hpp"

#include <chrono>

namespace latdim::host {

Session::Session(const Context& context) : runtime(context), registry(context) {
  if (!context.resume.empty()) store.emplace(context.resume, runtime);
  for (const std::string& problem : registry.problems)
    runtime.log_message("Skipped a plugin: " + problem);
}

RunInfo run_task(const Context& context, const std::string& description,
                 const std::function<void(Session&)>& task) {
  const auto start_time = std::chrono::steady_clock::now();
  Session session(context);
  try {
    const int thread_count = run_on_threads(context.threads, [&] { task(session); });
    if (session.store) session.store->log_hit_counts();
    return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count(),
            thread_count};
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(description);
  }
}

}  // namespace latdim::host
