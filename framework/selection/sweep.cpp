#include <cmath>
#include <ranges>
#include <set>

#include "selection/competitive_fits.hpp"
#include "selection/refinement.hpp"
#include "selection/search_strategy.hpp"

namespace latdim::host {
namespace {

constexpr int kMinInitialTopDim = 5;

/// How far beyond `best`, the largest dimension so far, the next fit goes. A fit's cost grows as
/// the cube of its dimension, so the stride shrinks as the gain for each parameter nears the
/// penalty.
int choose_stride(const SearchState& state, const GridIndex& best) {
  constexpr double kStrideShare = 0.25;
  const int longest = best.dim / 2;
  const std::vector<GridIndex> nested = state.fits.list_nested_fits(best);
  if (nested.empty() || nested.front().dim == best.dim) return std::max(longest, 1);
  const GridIndex& below = nested.front();
  const auto& results = state.fits.get_results();
  const double gain =
      results.at(best).likelihood.log_likelihood - results.at(below).likelihood.log_likelihood;
  const double cost = state.penalties.values.front() *
                      std::max(state.problem.count_parameters(best).parameters -
                                   state.problem.count_parameters(below).parameters,
                               1.0);
  const double stride = std::min<double>(kStrideShare * best.dim * (gain / cost - 1), longest);
  return static_cast<int>(std::lround(std::max(stride, 2.0)));
}

/// The sizes that a sweep fits on one axis.
struct SweepAxis {
  Axis axis;
  Range limits;
  bool is_fixed;
  bool is_closed_form;
  std::set<int> sizes = {};

  void add_sizes(int first, int last) {
    for (int size = std::max(first, limits.first); size <= std::min(last, limits.last); ++size)
      sizes.insert(size);
  }

  void add_initial_sizes(int top) {
    add_sizes(limits.first, is_fixed ? limits.last : std::max(top, limits.first));
  }

  /// Adds the sizes that the scores call for. Returns true if there were any.
  bool extend_range(const SearchState& state) {
    if (is_fixed) return false;
    const std::vector<CriterionScores>& scores = state.get_scores();
    const std::size_t previous_count = sizes.size();
    const int top = *sizes.rbegin();
    const int best = scores.front().find_best_candidate().*axis;
    const bool is_large = axis == &GridIndex::dim && is_large_dim(state.problem.space, best);
    if (is_large && best == top && top < limits.last) {
      sizes.insert(
          std::min(top + choose_stride(state, scores.front().find_best_candidate()), limits.last));
    } else if (is_large) {
      // Bisects the interval on each side of the pick, so that a stride never hides a better size.
      const auto position = sizes.find(best);
      const int below = position == sizes.begin() ? best : *std::prev(position);
      const int above = best == top ? best : *std::next(position);
      sizes.insert({(below + best) / 2, (best + above + 1) / 2});
      if (top - best < 2) add_sizes(top, top + 1);
    } else if (best < top - 1) {
      add_sizes(best - kNonImprovingSizeLimit, best + kNonImprovingSizeLimit);
      // A weak criterion may have no minimum, so the range follows the others only to a limit.
      const auto picks_top = [&](const CriterionScores& other) {
        return !other.scores.empty() && other.find_best_candidate().*axis == top;
      };
      if (top < std::min(2 * best + 6, kMaxDenseDim) && std::ranges::any_of(scores, picks_top))
        add_sizes(top, top + 2);
    } else if (top == limits.last) {
      add_sizes(best - 1, top);
    } else if (is_closed_form || top + kNonImprovingSizeLimit <= kMaxDenseDim) {
      add_sizes(top, top + std::max(kNonImprovingSizeLimit, is_closed_form ? top : 0));
    } else {
      sizes.insert(std::min(top + top / 3, limits.last));
    }
    return sizes.size() > previous_count;
  }
};

/// The middle of each run of skipped dimensions that could hide a better candidate than `best`.
/// A skipped dimension has at most the likelihood of the fitted one above it.
std::vector<int> list_unbeaten_dims(const SearchState& state, const std::set<int>& dims,
                                    const GridIndex& best) {
  const auto compute_value = [&](const JobResult& result, int dim) {
    return result.likelihood.log_likelihood -
           state.penalties.reference *
               state.problem.count_parameters(best.with_dim(dim)).parameters;
  };
  std::vector<int> middles;
  const double best_value = compute_value(state.fits.get_results().at(best), best.dim);
  for (const auto [below, above] : dims | std::views::pairwise) {
    const JobResult* bound = state.fits.find_success(best.with_dim(above));
    if (above > below + 1 && (bound == nullptr || compute_value(*bound, below + 1) > best_value))
      middles.push_back((below + above) / 2);
  }
  return middles;
}

class SweepStrategy final : public SearchStrategy {
 public:
  [[nodiscard]] Rounds propose_jobs(const SearchState& state, SearchBounds bounds) const override {
    const Range dims = state.problem.space.get_dim_range();
    const Range states = state.problem.space.get_state_range();
    const bool has_two_axes = dims.first < dims.last && states.first < states.last;
    if (has_two_axes && !(bounds.dims && bounds.states))
      return get_coordinate_search_strategy().propose_jobs(state, bounds);
    return sweep_grid(state, bounds);
  }

 private:
  static Rounds sweep_grid(const SearchState& state, SearchBounds bounds) {
    const SearchSpace& space = state.problem.space;
    SweepAxis dims{&GridIndex::dim, bounds.resolve_dims(space), bounds.dims.has_value(),
                   space.is_closed_form()};
    SweepAxis states{&GridIndex::states, bounds.resolve_states(space), bounds.states.has_value(),
                     space.is_closed_form()};
    // The model's suggestion can be far too high on real data, so it is clamped.
    dims.add_initial_sizes(
        std::clamp(space.suggested_dim + kNonImprovingSizeLimit, kMinInitialTopDim,
                   std::clamp(space.min_expensive_dim, kMinInitialTopDim, kMaxDenseDim - 2)));
    if (space.exact_dim > 0 && !bounds.dims)
      dims.add_sizes(space.exact_dim - 1, space.exact_dim + kNonImprovingSizeLimit);
    states.add_initial_sizes(space.get_state_range().first + kNonImprovingSizeLimit);

    // Refinement is spent on the competitive fits, so it starts only once the range has stopped
    // growing.
    for (bool refine = false;;) {
      std::vector<GridIndex> indices;
      for (const int k : states.sizes) {
        for (const int dim : dims.sizes) indices.append_range(space.list_variants(dim, k));
      }
      if (!bounds.dims && !state.fits.list_successes().empty()) {
        // Between strides, large dimensions are fitted only with the leading options.
        const GridIndex best = state.get_scores().front().find_best_candidate();
        std::erase_if(indices, [&](const GridIndex& index) {
          return index.variant != best.variant && index.dim > kMaxDenseDim &&
                 !space.is_closed_form() && index.dim < *dims.sizes.rbegin() &&
                 !(refine && index.dim == best.dim);
        });
      }
      co_yield fit_candidates(state, indices, Initialization::kFromNearest);
      if (refine) {
        co_yield restart_undersized_fits(state);
        co_yield std::ranges::elements_of(refine_fits(state));
      }
      bool dims_grew = dims.extend_range(state);
      // A pick at the top is reported as a bound, which must hold for the skipped dimensions too.
      if (const GridIndex best = state.get_scores().front().find_best_candidate();
          !dims_grew && best.dim == *dims.sizes.rbegin()) {
        const std::vector<int> unbeaten = list_unbeaten_dims(state, dims.sizes, best);
        dims.sizes.insert_range(unbeaten);
        dims_grew = !unbeaten.empty();
      }
      const bool grew = states.extend_range(state) || dims_grew;
      if (refine && !grew) co_return;
      refine = !grew;
    }
  }
};

}  // namespace

const SearchStrategy& get_sweep_strategy() {
  static const SweepStrategy strategy;
  return strategy;
}

}  // namespace latdim::host
