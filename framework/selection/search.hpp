#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "execution/job_executor.hpp"
#include "selection/search_strategy.hpp"

namespace latdim::host {

class CriterionEvaluator;

/// The criteria of a search. `scored[0]` selects the result.
struct CriterionSet {
  std::vector<ConfiguredCriterion> scored = {};
  /// The criteria that supply the SearchPenalties, the default one first. They include those that
  /// the user did not ask for, so that the fits do not depend on --criteria.
  std::vector<const Criterion*> guiding = {};

  /// The quantities that the model must compute for `scored`.
  [[nodiscard]] Names list_quantities() const;
  /// The number of cross-validation folds that `scored` requires, or 0.
  [[nodiscard]] int get_fold_count() const;
};

/// Runs the rounds that strategies propose, and keeps their results.
class Search {
 public:
  Search(const Problem& problem, const CriterionSet& criteria);
  ~Search();

  [[nodiscard]] const SearchState& get_state() const { return state_; }
  [[nodiscard]] const std::vector<GridIndex>& get_path() const { return path_; }

  /// If the task is cancelled, it records the jobs that finished and throws Interrupted.
  void run_round(const Round& round);
  void run_rounds(Rounds rounds);
  /// Fits `indices` from fresh starts, and refines them.
  void fit_and_refine(const std::vector<GridIndex>& indices);

  /// After Interrupted, stops cross-validating further candidates. If the first round was cut
  /// short, it gives each missing candidate a few iterations, so that there is a table to pick
  /// from.
  void complete_partial_result();

 private:
  void execute_round(const Round& round, const JobExecutor& executor);

  FitTable fits_;
  std::unique_ptr<JobExecutor> executor_;
  std::unique_ptr<CriterionEvaluator> evaluator_;
  std::optional<std::vector<CriterionScores>> cached_scores_;
  SearchState state_;
  std::vector<GridIndex> path_;
  std::optional<Round> first_round_;
};

}  // namespace latdim::host
