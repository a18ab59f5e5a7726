#include <ranges>

#include "selection/competitive_fits.hpp"
#include "selection/refinement.hpp"
#include "selection/search_strategy.hpp"

namespace latdim::host {
namespace {

constexpr int kInitialDimSpan = 4;
constexpr int kEveryVariant = -1;
constexpr int kMaxStridedStates = 13;
constexpr int kStateStrideDivisor = 5;
// Ratios of a gain in log-likelihood to its penalty.
constexpr double kDecisiveGainRatio = 3;
constexpr double kShallowGainRatio = 2;

/// The candidates to fit next.
class Frontier {
 public:
  Frontier(const SearchState& state, const SearchBounds& bounds)
      : state_(state),
        bounds_(bounds),
        dims_(bounds.resolve_dims(state.problem.space)),
        states_(bounds.resolve_states(state.problem.space)) {
    for (int dim = dims_.first; dim <= dims_.first + kInitialDimSpan; ++dim) {
      add_size(kEveryVariant, dim, states_.first);
      // Dynamics can cancel between states, so that a single state shows no dimension.
      add_size(0, dim, states_.first + 1);
    }
  }

  /// Takes strides while the best size is the largest so far, and then tries its neighbourhood.
  void move_to_best(const CriterionScores& scores) {
    const auto [variant, states, dim] = scores.find_best_candidate();
    indices.clear();
    add_states_without_latents(scores);
    const int dim_stride = scores.is_best_largest(&GridIndex::dim) ? std::max(dim / 2, 2) : 0;
    const int state_stride =
        scores.is_best_largest(&GridIndex::states) ? std::max(states / 2, 2) : 0;
    add_size(variant, dim + dim_stride, states);
    // Costly fits find their dimension with few states first.
    is_raising_dim = dim >= state_.problem.space.min_expensive_dim && has_unfitted();
    if (is_raising_dim) return;
    add_size(variant, dim, states + state_stride);
    if (states > states_.first) add_size(variant, dim + dim_stride, states + state_stride);
    if (has_unfitted()) return;
    const int stride = std::max(states / kStateStrideDivisor, 1);
    const bool is_coarse =
        states >= kMinCoarseStates && has_shallow_optimum({variant, states, dim});
    for (const int step : {-1, 1}) {
      add_size(variant, dim + step, states);
      if (!is_coarse) add_size(variant, dim, states + step);
      if (!is_coarse || !has_fit_within({variant, states, dim}, step * (stride + 1)))
        add_size(variant, dim, states + step * stride);
    }
    if (has_unfitted() || is_coarse) return;
    // States and dimensions can substitute for each other, and richer variants for both.
    add_size(variant, dim, states + 2);
    for (const int step : {-1, 1}) add_size(variant, dim + step, states - step);
    for (const int step : {-1, 0, 1}) add_size(kEveryVariant, dim + step, states);
  }

  [[nodiscard]] bool has_unfitted() const {
    return std::ranges::any_of(indices, [&](const GridIndex& index) {
      return state_.problem.space.is_feasible(index) && !state_.fits.contains(index);
    });
  }

  std::vector<GridIndex> indices;
  bool is_raising_dim = false;

 private:
  [[nodiscard]] bool has_fit_within(const GridIndex& best, int distance) const {
    return std::ranges::any_of(std::views::iota(1, std::abs(distance) + 1), [&](int offset) {
      return state_.fits.contains(
          best.with_states(best.states + (distance < 0 ? -offset : offset)));
    });
  }

  /// Whether the last states of a costly fit gained little more than they were charged. Adjacent
  /// numbers of states then differ by less than their local optima do.
  [[nodiscard]] bool has_shallow_optimum(const GridIndex& best) const {
    const Problem& problem = state_.problem;
    if (best.dim < problem.space.min_expensive_dim) return false;
    for (int states = best.states - best.states / kStateStrideDivisor; states > 0; --states) {
      const GridIndex lower = best.with_states(states);
      const JobResult* result = state_.fits.find_success(lower);
      if (result == nullptr) continue;
      return state_.fits.find_success(best)->likelihood.log_likelihood -
                 result->likelihood.log_likelihood <
             kShallowGainRatio * state_.penalties.values.front() *
                 (problem.count_parameters(best).parameters -
                  problem.count_parameters(lower).parameters);
    }
    return false;
  }

  /// A few states with latents can imitate many without, and score better than a few without. The
  /// number of states at dimension 0 is therefore searched on its own, where that is cheap.
  void add_states_without_latents(const CriterionScores& scores) {
    if (dims_.first > 0 || state_.problem.space.min_expensive_dim == 0) return;
    CriterionScores own{scores.criterion, scores.scores};
    std::erase_if(own.scores, [](const auto& entry) { return entry.first.dim > 0; });
    if (own.scores.empty()) return;
    const GridIndex best = own.find_best_candidate();
    if (best.states >= kMaxStridedStates) return;
    if (own.is_best_largest(&GridIndex::states)) {
      add_size(best.variant, 0, best.states + std::max(best.states / 2, 1));
      return;
    }
    for (const int step : {-1, 1}) add_size(best.variant, 0, best.states + step);
    add_size(kEveryVariant, 0, best.states);
  }

  void add_size(int variant, int dim, int states) {
    dim = std::clamp(dim, dims_.first, dims_.last);
    states = std::clamp(states, states_.first, states_.last);
    for (const GridIndex& index :
         state_.problem.space.list_indices(bounds_.dims.value_or(Range{dim, dim}),
                                           bounds_.states.value_or(Range{states, states}))) {
      if ((variant == kEveryVariant || index.variant == variant) && !is_dim_too_small(index))
        indices.push_back(index);
    }
  }

  /// Whether a costly candidate can be skipped, because with another number of states the next
  /// dimension gained several times what it would be charged with this number.
  [[nodiscard]] bool is_dim_too_small(const GridIndex& index) const {
    const Problem& problem = state_.problem;
    const GridIndex larger = index.with_dim(index.dim + 1);
    if (bounds_.dims || index.dim < problem.space.min_expensive_dim ||
        !problem.space.is_feasible(index) || !problem.space.is_feasible(larger))
      return false;
    const double penalty =
        state_.penalties.values.back() *
        (problem.count_parameters(larger).parameters - problem.count_parameters(index).parameters);
    return std::ranges::any_of(std::views::iota(2, 2 * index.states), [&](int states) {
      const JobResult* lower = state_.fits.find_success(index.with_states(states));
      const JobResult* upper = state_.fits.find_success(larger.with_states(states));
      return lower != nullptr && upper != nullptr && 2 * states > index.states &&
             upper->likelihood.log_likelihood - lower->likelihood.log_likelihood >
                 kDecisiveGainRatio * penalty;
    });
  }

  const SearchState& state_;
  SearchBounds bounds_;
  Range dims_;
  Range states_;
};

class CoordinateSearchStrategy final : public SearchStrategy {
 public:
  [[nodiscard]] Rounds propose_jobs(const SearchState& state, SearchBounds bounds) const override {
    Frontier frontier(state, bounds);
    for (bool is_refined = false; !is_refined || frontier.has_unfitted();) {
      if (frontier.has_unfitted()) {
        if (!frontier.is_raising_dim) co_yield converge_best_large_fit(state);
        co_yield fit_candidates(state, frontier.indices, Initialization::kFromNearest);
        is_refined = is_refined && is_expensive(state);
      } else {
        // Refinement is spent on the competitive fits, so it waits until they have been found.
        co_yield std::ranges::elements_of(refine_fits(state));
        is_refined = true;
      }
      frontier.move_to_best(state.get_scores().front());
    }
  }
};

}  // namespace

const SearchStrategy& get_coordinate_search_strategy() {
  static const CoordinateSearchStrategy strategy;
  return strategy;
}

}  // namespace latdim::host
