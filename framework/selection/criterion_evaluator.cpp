#include "selection/criterion_evaluator.hpp"

#include <format>

#include "core/messages.hpp"
#include "execution/run_job.hpp"

namespace latdim::host {
namespace {

void require_success(const Problem& problem, const FitTable& fits) {
  if (!fits.list_successes().empty()) return;
  if (fits.get_results().empty()) throw Error("no candidate could be fitted");
  const JobResult& smallest = fits.get_results().begin()->second;
  if (!smallest.is_unbounded()) throw Error("no candidate could be fitted: " + smallest.error);
  throw_input_error(
      "{}: even at the smallest dimension, {}; give more steps, or leave that channel out",
      problem.view.data->name, smallest.error);
}

/// A table with the parameter count of every candidate up to the largest in `fits`, and no rows.
CandidateTable create_table(const Problem& problem, const FitTable& fits) {
  const SearchSpace& space = problem.space;
  Range dims{space.get_dim_range().first, 0};
  Range states{space.get_state_range().first, 0};
  for (const auto& [index, result] : fits.get_results()) {
    dims.last = std::max(dims.last, index.dim);
    states.last = std::max(states.last, index.states);
  }
  CandidateTable table{problem.size, {}, {}};
  for (const GridIndex& index : space.list_indices(dims, states)) {
    if (space.is_feasible(index))
      table.parameter_counts.emplace_back(space.get_candidate(index),
                                          problem.count_parameters(index));
  }
  return table;
}

}  // namespace

CriterionEvaluator::CriterionEvaluator(const Problem& problem, const CriterionSet& criteria)
    : problem_(problem), criteria_(criteria.scored) {
  if (const int fold_count = criteria.get_fold_count(); fold_count > 0)
    validator_.emplace(problem, fold_count, criteria.guiding);
}

CriterionScores CriterionEvaluator::apply_criterion(const ConfiguredCriterion& configured,
                                                    const FitTable& fits,
                                                    CandidateTable& table) const {
  const CriterionInfo& info = configured.criterion->get_info();
  if (const ModelInfo& model = problem_.model.get_info();
      !model.counts_parameters && !info.requires_held_out) {
    return {.criterion = &info, .not_applicable = model.name + " does not count its parameters"};
  }
  CriterionScores result{&info};
  std::vector<GridIndex> indices;
  std::string missing_reason;
  table.rows.clear();
  for (const auto& [index, fit] : fits.get_results()) {
    if (!fit.is_ok()) continue;
    const auto is_missing = [&](const std::string& name) {
      return !fit.quantities.contains(name) || fit.quantities[name].is_null();
    };
    const auto folds = held_out_.find(index);
    if (const auto name = std::ranges::find_if(info.required_quantities, is_missing);
        name != info.required_quantities.end()) {
      missing_reason = std::format("{} does not give {}", problem_.model.get_info().name, *name);
    } else if (info.requires_held_out && folds == held_out_.end()) {
      missing_reason = "no candidate could be fitted in every fold";
    } else {
      indices.push_back(index);
      table.rows.push_back({problem_.space.get_candidate(index), fit.likelihood.log_likelihood,
                            count_fitted_parameters(problem_, index, fit), fit.quantities,
                            folds != held_out_.end() ? folds->second : std::vector<FoldScore>{}});
      if (info.requires_held_out) result.held_out_measures[index] = pool_ratios(folds->second);
    }
  }
  if (indices.empty()) return {.criterion = &info, .not_applicable = missing_reason};

  const std::string error = capture_error([&] {
    const auto scores = configured.criterion->score_candidates(table, configured.options);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const auto& [value, standard_error] = scores.at(i);
      if (value) result.scores[indices[i]] = *value;
      if (standard_error) result.standard_errors[indices[i]] = *standard_error;
    }
    if (result.scores.empty()) throw Error("none of its scores is a finite number");
  });
  if (!error.empty()) result.not_applicable = "the criterion failed: " + error;
  return result;
}

std::vector<CriterionScores> CriterionEvaluator::score_candidates(const FitTable& fits) {
  require_success(problem_, fits);
  if (validator_ && !is_partial_) held_out_ = validator_->score_candidates(fits.list_successes());
  CandidateTable table = create_table(problem_, fits);
  std::vector<CriterionScores> results;
  results.reserve(criteria_.size());
  for (const auto& criterion : criteria_)
    results.push_back(apply_criterion(criterion, fits, table));
  if (is_partial_)
    std::ranges::stable_partition(results, [](const auto& own) { return !own.scores.empty(); });
  if (results.front().scores.empty()) {
    if (is_partial_) throw Interrupted();
    throw_input_error("{} cannot decide, because {}; choose another with --by",
                      results.front().criterion->name, results.front().not_applicable);
  }
  return results;
}

}  // namespace latdim::host
