#pragma once

#include <functional>
#include <optional>

#include "abi/registry.hpp"
#include "execution/problem.hpp"
#include "execution/result_store.hpp"
#include "latdim/results.hpp"

namespace latdim::host {

/// The plugins, runtime and resume store of one task.
class Session {
 public:
  explicit Session(const Context& context);

  [[nodiscard]] Environment get_environment() { return {runtime, store ? &*store : nullptr}; }

  const Runtime runtime;
  const Registry registry;
  std::optional<ResultStore> store;
};

/// Runs `task` in a new session, on the threads of `context`. A failed allocation becomes an
/// OutOfMemory with `description`, such as "fitting a.csv".
RunInfo run_task(const Context& context, const std::string& description,
                 const std::function<void(Session&)>& task);

}  // namespace latdim::host
