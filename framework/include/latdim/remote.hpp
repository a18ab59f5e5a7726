#pragma once

// Fits that run in another process. Everything but the data travels as opaque bytes.

#include <memory>

#include "latdim/context.hpp"
#include "latdim/dataset.hpp"

namespace latdim {

/// One round of independent fits, for `Context::run_elsewhere`.
struct FitBatch {
  const Dataset& data;
  const std::string& data_hash;
  const std::string& problem;
  std::vector<std::string> fits;  ///< The longest first.
  /// Takes what a Worker made of `fits[index]`. Call it once for each, in any order.
  std::function<void(std::size_t index, const std::string& result)> deliver;
};

/// Runs the fits of any batch with this data and problem. Several threads may share one.
class Worker {
 public:
  /// Throws Error where this process has another version of latdim, or of the model.
  Worker(Dataset data, const std::string& problem, Context context = {});
  ~Worker();

  [[nodiscard]] std::string run(const std::string& fit) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace latdim
