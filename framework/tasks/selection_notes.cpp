#include "tasks/selection_notes.hpp"

#include <format>
#include <set>

#include "core/json_text.hpp"
#include "selection/competitive_fits.hpp"

namespace latdim::host {
namespace {

void add_range_notes(const SearchState& state, const SearchBounds& bounds, const GridIndex& best,
                     Names& notes) {
  const SearchSpace& space = state.problem.space;
  const auto& results = state.fits.get_results();
  const int cap = SearchBounds{}.resolve_dims(space).last;
  if (!bounds.dims && best.dim + kNonImprovingSizeLimit > cap && cap < space.get_dim_range().last) {
    notes.push_back(
        std::format("The criterion had not clearly turned at {}, where the automatic range ends, "
                    "so the data may have no finite order; --dims goes further.",
                    cap));
  }
  std::set<int> dims;
  for (const auto& [index, result] : results) dims.insert(index.dim);
  if (!bounds.dims && *dims.rbegin() - *dims.begin() >= std::ssize(dims) &&
      is_large_dim(space, best.dim))
    notes.emplace_back(
        "Some large dimensions were skipped, and each criterion picks among the rest.");
  const auto above = results.find(best.with_dim(best.dim + 1));
  if (above != results.end() && !above->second.is_ok()) {
    notes.push_back(std::format("Dimension {} could not be scored, because {}.", best.dim + 1,
                                split_traceback(above->second.error).first));
  }
  if (bounds.dims && best.dim == bounds.dims->first && best.dim > space.get_dim_range().first)
    notes.push_back(std::format("{} is the smallest dimension tried, so fewer may do.", best.dim));
}

/// A search skips the adjacent numbers of states only around a shallow optimum of a costly model.
void add_state_note(const SearchState& state, const GridIndex& best, Names& notes) {
  if (best.dim < state.problem.space.min_expensive_dim || best.states < kMinCoarseStates) return;
  std::set<int> counts;
  for (const auto& [index, result] : state.fits.get_results()) {
    if (index.dim == best.dim) counts.insert(index.states);
  }
  const auto position = counts.find(best.states);
  if (position == counts.begin() || *std::prev(position) == best.states - 1) return;
  notes.push_back(std::format(
      "{} states is a rough figure; the next smaller fit has {}. The last states gain little more "
      "than their penalty, and fits this large have local optima that can differ by more than the "
      "margins shown.",
      best.states, *std::prev(position)));
}

/// A richer variant can substitute for dimensions, so each simpler one's pick is reported.
void add_variant_notes(const SearchSpace& space, const CriterionScores& scores, Names& notes) {
  const GridIndex best = scores.find_best_candidate();
  for (int variant = 0; variant < best.variant; ++variant) {
    CriterionScores own = scores;
    std::erase_if(own.scores, [&](const auto& entry) { return entry.first.variant != variant; });
    if (own.scores.empty()) continue;
    const GridIndex own_best = own.find_best_candidate();
    if (own_best.dim == best.dim) continue;
    notes.push_back(std::format(
        "With {} the dimension would be {}{}, which is {:.1f} log-likelihood units behind.",
        format_options(space.variants[variant].options),
        own.is_best_largest(&GridIndex::dim) ? "at least " : "", own_best.dim,
        (scores.scores.at(own_best) - scores.scores.at(best)) / scores.criterion->per_nat));
  }
}

}  // namespace

std::vector<std::string> write_selection_notes(const SearchState& state, const SearchBounds& bounds,
                                               const CriterionScores& scores) {
  const GridIndex best = scores.find_best_candidate();
  Names notes;
  if (!state.fits.get_results().at(best).is_converged()) {
    notes.emplace_back(
        state.problem.space.step == StepKind::kInternal
            ? "The selected fit stopped at the model's own iteration limit; raise it."
            : "The selected fit stopped at the iteration limit; raise --max-iter.");
  }
  add_range_notes(state, bounds, best, notes);
  add_state_note(state, best, notes);
  add_variant_notes(state.problem.space, scores, notes);
  return notes;
}

}  // namespace latdim::host
