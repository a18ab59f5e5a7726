#include <limits>

#include "selection/refinement.hpp"
#include "selection/search_strategy.hpp"

namespace latdim::host {
namespace {

constexpr int kMinTopDim = 5;
constexpr int kTopStates = 8;

struct Size {
  int dim;
  int states;

  bool operator==(const Size&) const = default;
};

/// The best-scoring of `indices`. Its score is infinite if none has one.
std::pair<double, GridIndex> find_best_among(const SearchState& state,
                                             const std::vector<GridIndex>& indices) {
  std::pair best{std::numeric_limits<double>::infinity(), indices.front()};
  if (state.fits.list_successes().empty()) return best;
  const auto& scores = state.get_scores().front().scores;
  for (const GridIndex& index : indices) {
    if (scores.contains(index)) best = std::min(best, {scores.at(index), index});
  }
  return best;
}

/// Removes one dimension or state at a time from the last size in `visited`, and appends each size.
Rounds descend_sizes(const SearchState& state, std::vector<Size>& visited, Size minimum) {
  const SearchSpace& space = state.problem.space;
  Size size = visited.back();
  co_yield fit_candidates(state, space.list_variants(size.dim, size.states));
  double best_score = std::numeric_limits<double>::infinity();
  for (int worse_count = 0; worse_count < kNonImprovingSizeLimit;) {
    std::vector<GridIndex> smaller;
    if (size.dim > minimum.dim) smaller = space.list_variants(size.dim - 1, size.states);
    if (size.states > minimum.states)
      smaller.append_range(space.list_variants(size.dim, size.states - 1));
    if (smaller.empty()) co_return;
    co_yield fit_candidates(state, smaller, Initialization::kFromLarger);
    best_score = std::min(best_score,
                          find_best_among(state, space.list_variants(size.dim, size.states)).first);
    const auto [score, index] = find_best_among(state, smaller);
    size = visited.emplace_back(index.dim, index.states);
    worse_count = score <= best_score ? 0 : worse_count + 1;
  }
}

class AnnihilationStrategy final : public SearchStrategy {
 public:
  [[nodiscard]] Rounds propose_jobs(const SearchState& state, SearchBounds bounds) const override {
    const SearchSpace& space = state.problem.space;
    const Range dims = bounds.resolve_dims(space);
    const Range states = bounds.resolve_states(space);
    const Size maximum{std::min(dims.last, space.get_dim_range().last),
                       std::min(states.last, space.get_state_range().last)};
    Size top = maximum;
    if (!bounds.dims) {
      top.dim =
          std::min(top.dim, std::max(kMinTopDim, std::max(space.suggested_dim, space.exact_dim) +
                                                     kNonImprovingSizeLimit));
    }
    if (!bounds.states) top.states = std::min(top.states, kTopStates);

    std::vector<Size> visited;
    while (visited.empty() || visited.front() != top) {
      visited.assign(1, top);
      co_yield std::ranges::elements_of(descend_sizes(state, visited, {dims.first, states.first}));
      co_yield fit_candidates(state, space.list_variants(dims.first, states.first));
      co_yield std::ranges::elements_of(refine_fits(state, {}, Restarts::kOfBest));
      // A pick near the starting size means that the start was too small.
      const GridIndex best = state.get_scores().front().find_best_candidate();
      if (!bounds.dims && best.dim > top.dim - kNonImprovingSizeLimit)
        top.dim = std::min(maximum.dim,
                           best.dim < top.dim ? best.dim + kNonImprovingSizeLimit : 2 * top.dim);
      if (!bounds.states && best.states > top.states - kNonImprovingSizeLimit)
        top.states = std::min(maximum.states, 2 * top.states);
    }
    Round last;
    for (const Size& size : visited)
      last.path.push_back(
          find_best_among(state, space.list_variants(size.dim, size.states)).second);
    co_yield std::move(last);
  }
};

}  // namespace

const SearchStrategy& get_annihilation_strategy() {
  static const AnnihilationStrategy strategy;
  return strategy;
}

}  // namespace latdim::host
