#include "selection/refinement.hpp"

#include <ranges>

#include "execution/run_job.hpp"
#include "selection/competitive_fits.hpp"

namespace latdim::host {
namespace {

constexpr int kMaxRestartRounds = 4;
// A parameter gains this many nats from noise alone. Restarts of the best candidate under no larger
// a penalty would only fit the noise better.
constexpr double kNoiseGain = 1;
// Resuming discards the curvature history, so the recent gain must exceed the tolerance this much.
constexpr double kMinResumeGainRatio = 2;
constexpr double kMinLargeResumeGainRatio = 20;

void add_fresh_start(Round& round, const GridIndex& index, int start_index, double threshold) {
  round.jobs.push_back({{index, Job::Start::kFresh, start_index, {}, threshold}});
}

/// Adds nothing if `index` has already started from this revision of `source`.
void add_warm_start(Round& round, const SearchState& state, const GridIndex& index,
                    const GridIndex& source, double threshold) {
  const JobResult* result = state.fits.find_success(source);
  if (result == nullptr || !result->params || !state.problem.prepared->supports_warm_start())
    return;
  const Origin origin{source, state.fits.get_restarts(source).revision};
  if (state.fits.get_restarts(index).origins.contains(origin)) return;
  round.jobs.push_back({{index, Job::Start::kExplore, 0, result->params, threshold}, origin});
}

/// The fit from which a large candidate starts: the nearest in its number of states, or else in its
/// dimension. A larger dimension is preferred, because truncation needs no guess.
std::optional<GridIndex> find_nearest_fit(const SearchState& state, const GridIndex& index) {
  const SearchSpace& space = state.problem.space;
  if (!is_large_dim(space, index.dim)) return {};
  std::vector<GridIndex> sources;
  for (int distance = 1; distance <= index.states; ++distance) {
    for (const int sign : {1, -1})
      sources.push_back(index.with_states(index.states + sign * distance));
  }
  for (int dim = index.dim + 1; 2 * dim <= 3 * index.dim; ++dim)
    sources.push_back(index.with_dim(dim));
  // Growth finds better optima than the fresh starts of a costly model, in about the same time.
  for (int dim = index.dim - 1; index.dim >= space.min_expensive_dim && 3 * dim >= 2 * index.dim;
       --dim)
    sources.push_back(index.with_dim(dim));
  const auto found = std::ranges::find_if(
      sources, [&](const GridIndex& source) { return state.fits.find_success(source) != nullptr; });
  return found != sources.end() ? std::optional(*found) : std::nullopt;
}

/// Adds the fresh starts and warm starts that `index` has not had yet. A large fit that succeeded
/// gets only those from the adjacent dimensions.
void add_restarts(Round& round, const SearchState& state, const GridIndex& index) {
  const JobResult* best = state.fits.find_success(index);
  const double threshold = best != nullptr ? best->likelihood.objective : Job::kAlwaysStopEarly;
  if (best != nullptr && is_large_dim(state.problem.space, index.dim)) {
    for (const int step : {-1, 1})
      add_warm_start(round, state, index, index.with_dim(index.dim + step), threshold);
    return;
  }
  const RestartState& restarts = state.fits.get_restarts(index);
  const int start_count =
      std::max(state.problem.get_start_count() - (restarts.began_warm ? 1 : 0), 1);
  for (int i = restarts.start_count; i < start_count; ++i)
    add_fresh_start(round, index, i, threshold);
  for (const GridIndex& source : list_neighbours(index)) {
    if (source.variant <= index.variant) add_warm_start(round, state, index, source, threshold);
  }
}

std::set<GridIndex> merge_competitive_fits(const SearchState& state, std::set<GridIndex> required,
                                           double min_penalty = 0) {
  required.merge(find_competitive_fits(state, min_penalty));
  return required;
}

/// Restarts competitive and failed fits, and any other fit that a nested one beats. Above the
/// competitive dimensions, each such restart would fit more noise and beat the next dimension.
Round restart_competitive_fits(const SearchState& state, const std::set<GridIndex>& competitive) {
  Round round;
  int max_dim = 0;
  for (const GridIndex& index : competitive) max_dim = std::max(max_dim, index.dim);
  for (const auto& [index, result] : state.fits.get_results()) {
    if (result.is_unbounded()) continue;
    if (competitive.contains(index) || !result.is_ok()) {
      add_restarts(round, state, index);
      continue;
    }
    if (index.dim > max_dim && state.problem.space.nested) continue;
    for (const GridIndex& lower : state.fits.list_nested_fits(index)) {
      const JobResult* nested = state.fits.find_success(lower);
      if (nested != nullptr && nested->likelihood.objective > result.likelihood.objective)
        add_warm_start(round, state, index, lower, compute_winning_objective(state, index));
    }
  }
  return round;
}

/// The few warm starts that an expensive search can afford. Starting the smaller neighbours from
/// the best fit tests whether it is too large, and starting the next state count whether it is too
/// small.
Round exchange_warm_starts_with_best(const SearchState& state) {
  Round round;
  const auto best = find_best_candidate(state, state.penalties.reference);
  if (!best) return round;
  for (const GridIndex& index : list_neighbours(*best)) {
    if (state.fits.contains(index) && index.dim <= best->dim)
      add_warm_start(round, state, index, *best,
                     index.dim < best->dim ? Job::kAlwaysStopEarly : Job::kNeverStopEarly);
  }
  add_warm_start(round, state, *best, best->with_states(best->states + 1), Job::kNeverStopEarly);
  return round;
}

Job create_resumption(const SearchState& state, const GridIndex& index, double threshold) {
  const JobResult& result = state.fits.get_results().at(index);
  return {index,     Job::Start::kResume,
          0,         result.params,
          threshold, state.problem.settings.em.max_iterations - result.count_iterations()};
}

/// The objective at which a fit would be competitive. Large fits take thousands of iterations to
/// converge, so only the deciding criterion can ask for that.
double compute_resume_threshold(const SearchState& state, const std::set<GridIndex>& competitive,
                                const GridIndex& index) {
  if (index.dim > kMaxDenseDim && state.get_scores) {
    const CriterionScores& deciding = state.get_scores().front();
    const auto own = deciding.scores.find(index);
    if (own != deciding.scores.end()) {
      return state.fits.get_results().at(index).likelihood.objective +
             (own->second - deciding.scores.at(deciding.find_best_candidate())) /
                 deciding.criterion->per_nat;
    }
  }
  return competitive.contains(index) ? Job::kNeverStopEarly
                                     : compute_winning_objective(state, index);
}

/// Resumes early-stopped fits until each is as precise as its distance from the best one requires.
Rounds resume_unconverged_fits(const SearchState& state, std::set<GridIndex> required) {
  for (;;) {
    const std::set<GridIndex> competitive = merge_competitive_fits(state, required);
    Round round;
    for (const auto& [index, result] : state.fits.get_results()) {
      if (!result.is_stopped_early()) continue;
      const Job job =
          create_resumption(state, index, compute_resume_threshold(state, competitive, index));
      const double tolerance =
          get_early_stopping(state.problem, job).compute_tolerance(result.likelihood.objective);
      const double min_ratio = is_large_dim(state.problem.space, index.dim)
                                   ? kMinLargeResumeGainRatio
                                   : kMinResumeGainRatio;
      if (compute_recent_gain(result.trace) > min_ratio * tolerance) round.jobs.push_back({job});
    }
    if (round.jobs.empty()) co_return;
    co_yield std::move(round);
  }
}

/// Restarts each candidate from any nested fit that has a higher likelihood.
Rounds enforce_nested_likelihoods(const SearchState& state) {
  if (!state.problem.space.nested || !state.problem.prepared->supports_warm_start()) co_return;
  // In nesting order, so that the fits below a candidate are final before it is checked.
  for (const GridIndex& index : state.fits.list_successes()) {
    for (const GridIndex& lower : state.fits.list_nested_fits(index)) {
      const JobResult* own = state.fits.find_success(index);
      const JobResult* nested = state.fits.find_success(lower);
      if (own == nullptr || nested == nullptr ||
          own->likelihood.log_likelihood >= nested->likelihood.log_likelihood) {
        continue;
      }
      Round round;
      round.jobs.push_back(
          {{index, Job::Start::kEmbed, 0, nested->params, compute_winning_objective(state, index)},
           Origin{lower}});
      co_yield std::move(round);
    }
  }
}

}  // namespace

Round fit_candidates(const SearchState& state, const std::vector<GridIndex>& indices,
                     Initialization initialization) {
  Round round;
  std::set<GridIndex> seen;
  for (const GridIndex& index : indices) {
    if (state.fits.contains(index) || !state.problem.space.is_feasible(index) ||
        !seen.insert(index).second) {
      continue;
    }
    Round warm;
    if (initialization == Initialization::kFromNearest) {
      // Numbers of states differ by less than a fit gains after it could stop early.
      if (const auto source = find_nearest_fit(state, index)) {
        add_warm_start(
            warm, state, index, *source,
            source->dim == index.dim && !state.fits.find_success(*source)->is_stopped_early()
                ? Job::kNeverStopEarly
                : Job::kAlwaysStopEarly);
      }
    } else if (initialization != Initialization::kFresh) {
      for (const GridIndex& larger :
           {index.with_dim(index.dim + 1), index.with_states(index.states + 1)})
        add_warm_start(warm, state, index, larger, Job::kAlwaysStopEarly);
    }
    // Without --starts, further starts wait until the competitive fits are known.
    const int minimum = initialization != Initialization::kBoth && !warm.jobs.empty() ? 0 : 1;
    const int start_count =
        state.problem.settings.em.starts ? state.problem.get_start_count() : minimum;
    for (int i = 0; i < start_count; ++i) add_fresh_start(round, index, i, Job::kAlwaysStopEarly);
    round.jobs.append_range(warm.jobs);
  }
  return round;
}

Rounds refine_fits(const SearchState& state, std::set<GridIndex> required, Restarts restarts) {
  using std::ranges::elements_of;
  if (state.problem.space.is_closed_form()) co_return;
  const int round_count = is_expensive(state) ? 0 : kMaxRestartRounds;
  if (round_count == 0) co_yield exchange_warm_starts_with_best(state);
  co_yield elements_of(resume_unconverged_fits(state, required));
  for (int i = 0; i < round_count; ++i) {
    std::set<GridIndex> competitive = merge_competitive_fits(state, required, kNoiseGain);
    if (const auto best = find_best_candidate(state, state.penalties.reference);
        best && restarts == Restarts::kOfBest) {
      std::erase_if(competitive, [&](const GridIndex& index) {
        return index.dim < best->dim || index.dim > best->dim + 1;
      });
    }
    Round round = restart_competitive_fits(state, competitive);
    if (round.jobs.empty()) break;
    co_yield std::move(round);
    co_yield elements_of(resume_unconverged_fits(state, required));
  }
  co_yield elements_of(enforce_nested_likelihoods(state));
}

Round converge_best_large_fit(const SearchState& state) {
  if (state.fits.list_successes().empty()) return {};
  const GridIndex best = state.get_scores().front().find_best_candidate();
  if (!is_large_dim(state.problem.space, best.dim) ||
      !state.fits.get_results().at(best).is_stopped_early())
    return {};
  return {{{create_resumption(state, best, Job::kNeverStopEarly)}}};
}

// Below the true size, each choice of dimensions to omit is a local optimum. The global optima are
// concave in the dimension, so a fit below the mean of its two neighbours may be a local one.
Round restart_undersized_fits(const SearchState& state) {
  Round round;
  const auto best = find_best_candidate(state, state.penalties.values.back());
  if (!best || !state.problem.supports_early_stopping(*best) ||
      is_large_dim(state.problem.space, best->dim))
    return round;
  for (int dim = 1; dim < std::min(best->dim, kMaxRevisitedDim); ++dim) {
    const JobResult* lower = state.fits.find_success(best->with_dim(dim - 1));
    const JobResult* own = state.fits.find_success(best->with_dim(dim));
    const JobResult* upper = state.fits.find_success(best->with_dim(dim + 1));
    if (own == nullptr || upper == nullptr) continue;
    if (lower == nullptr ||
        2 * own->likelihood.objective < lower->likelihood.objective + upper->likelihood.objective)
      add_restarts(round, state, best->with_dim(dim));
  }
  return round;
}

Rounds converge_selected_fits(const SearchState& state) {
  for (std::set<GridIndex> required;;) {
    const GridIndex selected = state.get_scores().front().find_best_candidate();
    const std::size_t previous_count = required.size();
    const int radius = is_large_dim(state.problem.space, selected.dim) ? 0 : 1;
    for (int dim = selected.dim - radius; dim <= selected.dim + radius; ++dim) {
      const JobResult* result = state.fits.find_success(selected.with_dim(dim));
      if (result != nullptr && result->is_stopped_early()) required.insert(selected.with_dim(dim));
    }
    if (required.size() == previous_count) co_return;
    co_yield std::ranges::elements_of(refine_fits(state, required));
  }
}

}  // namespace latdim::host
