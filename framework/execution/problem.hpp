#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "execution/job.hpp"
#include "model/criterion.hpp"

namespace latdim::host {

class ResultStore;

/// The settings that stay the same when a task fits other views of its data.
struct FitSettings {
  Json options = Json::object();
  EmOptions em = {};
  std::uint64_t seed = kDefaultSeed;
  Names quantities = {};  ///< Computed for every fit, for the criteria.
  std::optional<Json> resumed_params = {};
};

/// Where jobs run.
struct Environment {
  Runtime runtime;
  ResultStore* store = nullptr;  ///< Null unless the run can be resumed.
};

/// A model prepared on one view: everything that the results of jobs depend on.
class Problem {
 public:
  Problem(Environment environment, const Model& model, FitSettings settings, DataView view);

  /// The model's count, cached. Its `error` is set if the model could not count this candidate.
  [[nodiscard]] const ParameterCount& count_parameters(const GridIndex& index) const;
  [[nodiscard]] bool supports_early_stopping(const GridIndex& index) const;
  [[nodiscard]] int get_start_count() const;

  const Environment environment;
  const Model& model;
  const FitSettings settings;
  const DataView view;
  const DataSize size;
  const std::unique_ptr<const PreparedModel> prepared;
  const SearchSpace space;

 private:
  mutable std::recursive_mutex mutex_;
  mutable std::map<GridIndex, ParameterCount> counts_;
};

}  // namespace latdim::host
