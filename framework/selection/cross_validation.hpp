#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "selection/resampling.hpp"
#include "selection/search.hpp"

namespace latdim::host {

using HeldOutScores = std::map<GridIndex, std::vector<FoldScore>>;

/// Each fold has its own prepared model and its own search, so neither a warm start nor a shared
/// decomposition can leak held-out data into a fit.
class CrossValidator {
 public:
  CrossValidator(const Problem& problem, int fold_count, std::vector<const Criterion*> guiding);

  /// Omits a candidate that failed in any fold.
  HeldOutScores score_candidates(const std::vector<GridIndex>& indices);

 private:
  struct CachedScore {
    double training_objective;
    FoldScore score;
  };
  struct Fold {
    Split split;
    std::unique_ptr<Problem> problem = {};
    std::unique_ptr<Search> search = {};
    std::map<GridIndex, CachedScore> scores = {};  ///< By the index in the full data's space.
  };

  void update_fold(Fold& fold, const std::vector<GridIndex>& indices) const;

  const Problem& problem_;
  std::vector<const Criterion*> guiding_;
  std::vector<Fold> folds_;
};

/// Each held-out measure: the sum of its numerators over the sum of its denominators.
std::map<std::string, double> pool_ratios(const std::vector<FoldScore>& folds);

}  // namespace latdim::host
