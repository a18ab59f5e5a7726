#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "model/criterion.hpp"

namespace latdim::host {

/// One criterion's scores of the fitted candidates.
struct CriterionScores {
  const CriterionInfo* criterion = nullptr;
  std::map<GridIndex, double> scores = {};
  std::map<GridIndex, double> standard_errors = {};
  /// The model's held-out measures, pooled over the folds, if the criterion cross-validates.
  std::map<GridIndex, std::map<std::string, double>> held_out_measures = {};
  std::string not_applicable = {};  ///< Why `scores` is empty.

  /// The lowest score. A tie goes to the simplest candidate.
  [[nodiscard]] GridIndex find_best_candidate() const {
    return std::ranges::min_element(scores, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }

  /// Whether no candidate that is larger than the best one, on `axis` alone, has a score.
  [[nodiscard]] bool is_best_largest(Axis axis) const {
    const GridIndex best = find_best_candidate();
    return std::ranges::none_of(scores, [&](const auto& entry) {
      GridIndex moved = best;
      moved.*axis = entry.first.*axis;
      return moved == entry.first && moved.*axis > best.*axis;
    });
  }

  /// Whether the best candidate is the largest scored, on an axis that `model` has. A larger one
  /// with other options or another size on the other axis counts, so that a failure beside the best
  /// does not make it a bound.
  [[nodiscard]] bool is_at_limit(const ModelInfo& model) const {
    const GridIndex best = find_best_candidate();
    const auto is_largest = [&](Axis axis) {
      return std::ranges::none_of(
          scores, [&](const auto& entry) { return entry.first.*axis > best.*axis; });
    };
    return (model.has_axis("dim") && is_largest(&GridIndex::dim)) ||
           (model.has_axis("states") && is_largest(&GridIndex::states));
  }
};

}  // namespace latdim::host
