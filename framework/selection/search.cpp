#include "selection/search.hpp"

#include <exception>
#include <numeric>
#include <set>

#include "selection/criterion_evaluator.hpp"
#include "selection/refinement.hpp"

namespace latdim::host {
namespace {

SearchPenalties collect_penalties(const CriterionSet& criteria, const DataSize& size) {
  std::vector<double> values;
  std::optional<double> reference;
  for (const Criterion* criterion : criteria.guiding) {
    // A criterion that fails here is reported when it scores.
    capture_error([&] { values.append_range(criterion->estimate_penalties(size)); });
    if (!reference && !values.empty()) reference = std::ranges::max(values);
  }
  if (!reference) return {};
  std::ranges::sort(values);
  return {std::move(values), *reference};
}

}  // namespace

Names CriterionSet::list_quantities() const {
  std::set<std::string> names;
  for (const auto& [criterion, options] : scored) {
    names.insert_range(criterion->get_info().required_quantities);
    names.insert_range(criterion->get_info().optional_quantities);
  }
  return {names.begin(), names.end()};
}

int CriterionSet::get_fold_count() const {
  for (const auto& [criterion, options] : scored) {
    if (const int count = criterion->get_fold_count(options); count > 0) return count;
  }
  return 0;
}

Search::Search(const Problem& problem, const CriterionSet& criteria)
    : fits_(problem),
      executor_(create_executor(problem)),
      evaluator_(std::make_unique<CriterionEvaluator>(problem, criteria)),
      state_{problem, fits_, collect_penalties(criteria, problem.size), {}} {
  if (criteria.scored.empty()) return;
  state_.get_scores = [this]() -> const auto& {
    if (!cached_scores_) cached_scores_ = evaluator_->score_candidates(fits_);
    return *cached_scores_;
  };
}

Search::~Search() = default;

void Search::run_round(const Round& round) {
  if (!round.path.empty()) path_ = round.path;
  if (round.jobs.empty()) return;
  if (!first_round_) first_round_ = round;
  execute_round(round, *executor_);
}

void Search::execute_round(const Round& round, const JobExecutor& executor) {
  // The largest jobs start first, so that the round does not end waiting for one of them.
  std::vector<std::size_t> order(round.jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) {
    const GridIndex& index = round.jobs[i].job.index;
    return index.dim * index.states * (1 + index.variant);
  });
  std::vector<Job> jobs;
  jobs.reserve(order.size());
  for (const std::size_t i : order) jobs.push_back(round.jobs[i].job);

  const Runtime& runtime = state_.problem.environment.runtime;
  runtime.add_planned_fits(jobs.size());
  std::vector<std::optional<JobResult>> results(jobs.size());
  bool is_interrupted = false;
  try {
    executor.run_jobs(jobs, [&](std::size_t position, JobResult result) {
      results[order.at(position)] = std::move(result);
      runtime.add_finished_fit();
    });
  } catch (const Interrupted&) {
    is_interrupted = true;
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (auto& result = results[i]) fits_.record_result(round.jobs[i], std::move(*result));
  }
  fits_.propagate_unbounded();
  cached_scores_.reset();
  if (is_interrupted) throw Interrupted();
}

void Search::run_rounds(Rounds rounds) {
  for (const Round& round : rounds) run_round(round);
}

void Search::fit_and_refine(const std::vector<GridIndex>& indices) {
  run_round(fit_candidates(state_, indices));
  run_rounds(refine_fits(state_));
}

void Search::complete_partial_result() {
  constexpr int kPartialIterations = 5;
  const Problem& problem = state_.problem;
  problem.environment.runtime.ignore_cancellation();
  evaluator_->stop_cross_validation();
  // The fits below cannot be cancelled, so they must not keep a user waiting on a slow model.
  const bool has_fit = !fits_.list_successes().empty();
  if (problem.space.step == StepKind::kInternal && has_fit) return;
  if (problem.environment.runtime.is_cancelled_by_caller() &&
      problem.model.get_info().has_slow_steps) {
    if (has_fit) return;
    throw Interrupted();
  }
  Round missing;
  for (ProposedJob proposal : first_round_.value_or(Round{}).jobs) {
    if (fits_.contains(proposal.job.index) || proposal.job.start_index > 0) continue;
    proposal.job.max_iterations = kPartialIterations;
    missing.jobs.push_back(std::move(proposal));
  }
  execute_round(missing, *create_local_executor(problem));
}

}  // namespace latdim::host
