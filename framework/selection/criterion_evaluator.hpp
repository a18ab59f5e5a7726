#pragma once

#include <optional>
#include <vector>

#include "selection/cross_validation.hpp"
#include "selection/search.hpp"

namespace latdim::host {

/// Scores each fitted candidate with each criterion.
class CriterionEvaluator {
 public:
  CriterionEvaluator(const Problem& problem, const CriterionSet& criteria);

  /// Throws Error if no candidate was fitted, and InputError if the first criterion cannot score.
  std::vector<CriterionScores> score_candidates(const FitTable& fits);
  /// Later calls use only the held-out scores computed so far. If the first criterion has none, the
  /// next one that has scores takes its position.
  void stop_cross_validation() { is_partial_ = true; }

 private:
  [[nodiscard]] CriterionScores apply_criterion(const ConfiguredCriterion& configured,
                                                const FitTable& fits, CandidateTable& table) const;

  const Problem& problem_;
  std::vector<ConfiguredCriterion> criteria_;
  std::optional<CrossValidator> validator_;
  HeldOutScores held_out_;
  bool is_partial_ = false;
};

}  // namespace latdim::host
