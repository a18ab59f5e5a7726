#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/model.hpp"
#include "optimize/convergence_monitor.hpp"

namespace latdim::host {

using SharedParams = std::shared_ptr<const std::string>;

/// One fit to run. Its result depends only on it and on the Problem.
struct Job {
  enum class Start : std::uint8_t {
    kFresh,    ///< The model's starting point number `start_index`.
    kExplore,  ///< A neighbour's `params`, resized and perturbed.
    kEmbed,    ///< Nested `params`, resized with no loss of likelihood.
    kResume,   ///< The `params` of an early-stopped fit of this size.
  };
  /// Values of `objective_threshold` that forbid early stopping, and that always allow it.
  static constexpr double kNeverStopEarly = -std::numeric_limits<double>::infinity();
  static constexpr double kAlwaysStopEarly = std::numeric_limits<double>::infinity();

  GridIndex index;
  Start start = Start::kFresh;
  int start_index = 0;
  SharedParams params = {};
  /// A fit may stop early if its objective stays far below this value.
  double objective_threshold = kNeverStopEarly;
  std::optional<int> max_iterations = {};  ///< Lowers the Problem's limit.
};

struct JobResult {
  enum class Status : std::uint8_t {
    kSucceeded,
    kFailed,
    kInvalidInput,  ///< The job's parameters or options were rejected.
    kUnbounded,
  };

  Status status = Status::kFailed;
  std::string error;
  Likelihood likelihood = {};
  Json quantities = Json::object();
  SharedParams params = {};  ///< Compact. Null for a closed form, which is cheaper to recompute.
  StopReason stop_reason = StopReason::kRunning;
  std::vector<double> trace = {};

  [[nodiscard]] bool is_ok() const { return status == Status::kSucceeded; }
  [[nodiscard]] bool is_unbounded() const { return status == Status::kUnbounded; }
  [[nodiscard]] bool is_stopped_early() const { return stop_reason == StopReason::kStoppedEarly; }
  [[nodiscard]] bool is_converged() const { return stop_reason != StopReason::kIterationLimit; }
  [[nodiscard]] int count_iterations() const { return static_cast<int>(trace.size()) - 1; }
};

}  // namespace latdim::host
