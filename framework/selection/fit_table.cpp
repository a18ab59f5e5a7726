#include "selection/fit_table.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::host {
namespace {

// A gain starts a new revision if it exceeds this fraction of the square root of the parameter
// count, which is the scale of chance differences between sizes.
constexpr double kRevisionGainFraction = 0.1;
// The relative rounding error by which an embedded fit may fall below its origin.
constexpr double kEmbeddingTolerance = 1e-9;

}  // namespace

const JobResult* FitTable::find_success(const GridIndex& index) const {
  const auto found = results_.find(index);
  return found != results_.end() && found->second.is_ok() ? &found->second : nullptr;
}

std::vector<GridIndex> FitTable::list_successes() const {
  std::vector<GridIndex> indices;
  for (const auto& [index, result] : results_) {
    if (result.is_ok()) indices.push_back(index);
  }
  return indices;
}

const RestartState& FitTable::get_restarts(const GridIndex& index) const {
  static const RestartState empty;
  const auto found = restarts_.find(index);
  return found != restarts_.end() ? found->second : empty;
}

std::vector<GridIndex> FitTable::list_nested_fits(const GridIndex& index) const {
  std::vector<GridIndex> indices;
  for (const Axis axis : {&GridIndex::dim, &GridIndex::states, &GridIndex::variant}) {
    for (GridIndex lower = index; --(lower.*axis) >= 0;) {
      const auto found = results_.find(lower);
      if (found == results_.end() || !(found->second.is_ok() || found->second.is_unbounded()))
        continue;
      indices.push_back(lower);
      break;
    }
  }
  return indices;
}

void FitTable::record_result(const ProposedJob& proposal, JobResult result) {
  const auto& [job, origin] = proposal;
  RestartState& restarts = restarts_[job.index];
  if (!contains(job.index)) restarts.began_warm = job.start != Job::Start::kFresh;
  if (job.start == Job::Start::kFresh)
    restarts.start_count = std::max(restarts.start_count, job.start_index + 1);
  if (job.start == Job::Start::kExplore && origin) restarts.origins.insert(*origin);
  update_best(job, std::move(result));

  if (job.start != Job::Start::kEmbed || !origin) return;
  const double expected = results_.at(origin->index).likelihood.log_likelihood;
  double& actual = results_.at(job.index).likelihood.log_likelihood;
  if (expected - actual < kEmbeddingTolerance * (1 + std::abs(expected)))
    actual = std::max(actual, expected);
}

void FitTable::update_best(const Job& job, JobResult result) {
  const auto [position, is_new] = results_.try_emplace(job.index);
  JobResult& best = position->second;
  if (job.start == Job::Start::kResume) {
    // A fit that fails when it is resumed would have failed without early stopping.
    if (!result.is_ok()) {
      best = std::move(result);
      return;
    }
    result.trace.insert(result.trace.begin(), best.trace.begin(), best.trace.end() - 1);
    // This stands only if the resumed fit gains nothing.
    best.stop_reason = StopReason::kConverged;
  }
  const double gain = result.likelihood.objective - best.likelihood.objective;
  // Once any start finds the likelihood unbounded, a finite optimum is only a local one.
  const bool is_better = result.is_unbounded() ||
                         (result.is_ok() && !best.is_unbounded() && (!best.is_ok() || gain > 0));
  if (!is_new && !is_better) return;
  if (!best.is_ok() ||
      (job.index.dim <= kMaxRevisitedDim &&
       gain > kRevisionGainFraction * std::sqrt(problem_.count_parameters(job.index).parameters))) {
    ++restarts_[job.index].revision;
  }
  best = std::move(result);
}

void FitTable::propagate_unbounded() {
  if (!problem_.space.nested || problem_.space.is_closed_form()) return;
  for (auto& [index, result] : results_) {
    for (const GridIndex& lower : list_nested_fits(index)) {
      if (results_.at(lower).is_unbounded()) result = results_.at(lower);
    }
  }
}

}  // namespace latdim::host
