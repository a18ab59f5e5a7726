#include "selection/confidence.hpp"

#include <set>
#include <tuple>

#include "selection/competitive_fits.hpp"
#include "selection/refinement.hpp"
#include "selection/resampling.hpp"
#include "selection/screening.hpp"

namespace latdim::host {

std::vector<RunnerUp> find_runners_up(const CriterionScores& scores, const SearchSpace& space) {
  constexpr std::size_t kRunnerUpCount = 3;
  std::vector<std::pair<double, GridIndex>> ranked;
  ranked.reserve(scores.scores.size());
  for (const auto& [index, score] : scores.scores) ranked.emplace_back(score, index);
  std::ranges::sort(ranked);
  std::set<std::pair<int, int>> sizes;
  std::vector<RunnerUp> runners_up;
  for (const auto& [score, index] : ranked) {
    if (!sizes.emplace(index.dim, index.states).second || sizes.size() == 1) continue;
    runners_up.push_back(
        {space.get_candidate(index), (score - ranked.front().first) / scores.criterion->per_nat});
    if (runners_up.size() == kRunnerUpCount) break;
  }
  return runners_up;
}

std::optional<GridIndex> find_sufficient_size(Search& search, const GridIndex& selected) {
  constexpr double kSufficientGainFraction = 0.95;
  const SearchState& state = search.get_state();
  const int min_dim = state.problem.space.variants[selected.variant].dims.first;
  search.run_round(fit_candidates(state, {selected.with_dim(min_dim)}));
  const JobResult* baseline = state.fits.find_success(selected.with_dim(min_dim));
  if (baseline == nullptr) return {};
  const auto compute_gain = [&](int dim) {
    const JobResult* result = state.fits.find_success(selected.with_dim(dim));
    return result != nullptr
               ? result->likelihood.log_likelihood - baseline->likelihood.log_likelihood
               : -std::numeric_limits<double>::infinity();
  };
  double best_gain = 0;
  for (const GridIndex& index : state.fits.list_successes())
    best_gain = std::max(best_gain, compute_gain(index.dim));
  const auto is_sufficient = [&](int dim) {
    return compute_gain(dim) >= kSufficientGainFraction * best_gain;
  };

  // Gains beyond the pick come from noise, so the pick is always sufficient.
  int dim = min_dim;
  while (dim < selected.dim && !is_sufficient(dim)) ++dim;
  for (; dim > min_dim; --dim) {
    const GridIndex smaller = selected.with_dim(dim - 1);
    if (is_large_dim(state.problem.space, selected.dim) && !state.fits.contains(smaller)) return {};
    search.run_round(fit_candidates(state, {smaller}, Initialization::kBoth));
    if (!is_sufficient(dim - 1)) break;
  }
  return selected.with_dim(dim);
}

BootstrapResult run_bootstrap(const Problem& problem, CriterionSet criteria,
                              const SearchStrategy& strategy, const SearchBounds& bounds,
                              int draw_count) {
  criteria.scored.resize(1);
  FitSettings settings = problem.settings;
  settings.quantities = criteria.list_quantities();
  const ModelInfo& model = problem.model.get_info();

  using Outcome = std::tuple<int, int, bool>;
  std::vector<std::optional<Outcome>> outcomes(draw_count);
  parallel_for(outcomes.size(), [&](std::size_t draw) {
    capture_error([&] {
      const Segments segments = draw_resample(problem.view, settings.seed, static_cast<int>(draw));
      const Problem resampled(problem.environment, problem.model, settings,
                              screen_segments(problem.view, segments, model));
      Search search(resampled, criteria);
      search.run_rounds(strategy.propose_jobs(search.get_state(), bounds));
      const CriterionScores& scores = search.get_state().get_scores().front();
      const GridIndex best = scores.find_best_candidate();
      outcomes[draw] = {best.dim, best.states, scores.is_at_limit(model)};
    });
  });

  BootstrapResult result{draw_count, draw_count, {}};
  std::map<Outcome, int> counts;
  for (const auto& outcome : outcomes) {
    if (outcome) ++counts[*outcome];
  }
  for (const auto& [outcome, count] : counts) {
    const auto [dim, states, at_limit] = outcome;
    result.picks.push_back({dim, states, at_limit, count});
    result.failed -= count;
  }
  return result;
}

}  // namespace latdim::host
