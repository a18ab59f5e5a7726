#pragma once

#include <functional>
#include <optional>

#include "selection/model_choice.hpp"
#include "selection/screening.hpp"
#include "tasks/request.hpp"

namespace latdim::host {

/// The selection of a size for one model.
class ModelSelection {
 public:
  /// Validates the request and prepares the model.
  ModelSelection(const Registry& registry, const Environment& environment, const Model& model,
                 const Dataset& data, SelectOptions options);

  [[nodiscard]] const SearchSpace& get_search_space() const { return problem_.space; }

  /// Runs the search, and summarizes its pick. A later call with a larger `max_dim` continues it.
  ModelTrial run_search(std::optional<int> max_dim);
  /// After `run_search`, computes the parts of the result that only the chosen model needs.
  /// `is_partial` skips the optional ones, after another model's search was cancelled.
  Selection finish_selection(bool is_partial);

 private:
  /// Runs `stage` unless the result is already partial, and marks it partial if `stage` is
  /// cancelled.
  void run_cancellable(const std::function<void()>& stage);
  void mark_partial();
  void check_requested_sizes() const;
  void collect_results();

  const SelectOptions options_;
  Request request_;
  Dataset data_;
  ScreenedView screened_;
  Problem problem_;
  Search search_;
  SearchBounds bounds_;
  std::string partial_reason_;
  GridIndex best_index_;
  JobResult best_result_;
  Selection selection_;
};

}  // namespace latdim::host
