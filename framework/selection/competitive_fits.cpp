#include "selection/competitive_fits.hpp"

#include <limits>

#include "execution/run_job.hpp"

namespace latdim::host {

std::vector<GridIndex> list_neighbours(const GridIndex& index) {
  std::vector<GridIndex> neighbours;
  for (const int step : {-1, 1}) {
    neighbours.push_back(index.with_dim(index.dim + step));
    neighbours.push_back(index.with_states(index.states + step));
    neighbours.push_back({index.variant + step, index.states, index.dim});
  }
  return neighbours;
}

std::optional<GridIndex> find_best_candidate(const SearchState& state, double penalty) {
  std::optional<GridIndex> best;
  double best_value = 0;
  for (const auto& [index, result] : state.fits.get_results()) {
    if (!result.is_ok()) continue;
    const double value = result.likelihood.log_likelihood -
                         penalty * count_fitted_parameters(state.problem, index, result);
    if (best && value <= best_value) continue;
    best = index;
    best_value = value;
  }
  return best;
}

std::set<GridIndex> find_competitive_fits(const SearchState& state, double min_penalty) {
  // A weak penalty's best candidate only fits noise if it exceeds the next one's by more than this.
  constexpr int kMaxExcessDim = 3;
  std::vector<GridIndex> winners;
  for (const double penalty : state.penalties.values) {
    if (penalty <= min_penalty && penalty < state.penalties.values.back()) continue;
    if (const auto best = find_best_candidate(state, penalty)) winners.push_back(*best);
  }
  if (winners.size() > 1 && winners[0].dim > winners[1].dim + kMaxExcessDim)
    winners.erase(winners.begin());

  std::set<GridIndex> competitive(winners.begin(), winners.end());
  for (const GridIndex& winner : winners) {
    if (is_large_dim(state.problem.space, winner.dim)) continue;
    for (const GridIndex& index : list_neighbours(winner)) {
      if (state.fits.contains(index) && index.variant == winner.variant) competitive.insert(index);
    }
  }
  return competitive;
}

double compute_winning_objective(const SearchState& state, const GridIndex& index) {
  const auto& results = state.fits.get_results();
  const Likelihood& own = results.at(index).likelihood;
  double deficit = std::numeric_limits<double>::infinity();
  for (const double penalty : state.penalties.values) {
    const GridIndex best = find_best_candidate(state, penalty).value_or(index);
    const double extra_parameters =
        count_fitted_parameters(state.problem, best, results.at(best)) -
        count_fitted_parameters(state.problem, index, results.at(index));
    deficit = std::min(deficit, results.at(best).likelihood.log_likelihood - own.log_likelihood -
                                    penalty * extra_parameters);
  }
  return own.objective + deficit;
}

bool is_large_dim(const SearchSpace& space, int dim) {
  return !space.is_closed_form() && (dim > kMaxDenseDim || dim >= space.min_expensive_dim);
}

bool is_expensive(const SearchState& state) {
  const auto best = find_best_candidate(state, state.penalties.reference);
  return best && best->dim >= state.problem.space.min_expensive_dim;
}

}  // namespace latdim::host
