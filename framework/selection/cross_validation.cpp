#include "selection/cross_validation.hpp"

#include <ranges>

#include "execution/run_job.hpp"
#include "selection/screening.hpp"

namespace latdim::host {
namespace {

void accumulate_ratios(const HeldOutRatios& ratios, double sign, HeldOutRatios& sums) {
  for (const auto& [name, ratio] : ratios) {
    for (const int i : {0, 1}) sums[name][i] += sign * ratio[i];
  }
}

void accumulate_score(const PreparedModel& prepared, const std::string& params, double sign,
                      FoldScore& sum) {
  const std::unique_ptr<Fit> fit = prepared.load_fit(params);
  sum.log_likelihood += sign * compute_log_likelihood(*fit);
  accumulate_ratios(fit->compute_held_out_ratios(), sign, sum.ratios);
}

/// Maps `indices` of `source` to the candidates of `target` with the same size and options.
std::map<GridIndex, GridIndex> map_indices(const std::vector<GridIndex>& indices,
                                           const SearchSpace& source, const SearchSpace& target) {
  std::map<GridIndex, GridIndex> mapped;
  for (const GridIndex& index : indices) {
    const auto variant = std::ranges::find(target.variants, source.variants[index.variant].options,
                                           &SearchSpace::Variant::options);
    if (variant == target.variants.end()) continue;
    mapped[index] = {static_cast<int>(variant - target.variants.begin()), index.states, index.dim};
  }
  return mapped;
}

}  // namespace

std::map<std::string, double> pool_ratios(const std::vector<FoldScore>& folds) {
  HeldOutRatios sums;
  for (const FoldScore& fold : folds) accumulate_ratios(fold.ratios, 1, sums);
  std::map<std::string, double> pooled;
  for (const auto& [name, sum] : sums) {
    if (sum[1] > 0) pooled[name] = sum[0] / sum[1];
  }
  return pooled;
}

CrossValidator::CrossValidator(const Problem& problem, int fold_count,
                               std::vector<const Criterion*> guiding)
    : problem_(problem), guiding_(std::move(guiding)) {
  for (Split& split :
       split_folds(problem.view, fold_count, problem.space.burn_in, problem.settings.seed)) {
    folds_.push_back({std::move(split)});
  }
}

void CrossValidator::update_fold(Fold& fold, const std::vector<GridIndex>& indices) const {
  const Runtime& runtime = problem_.environment.runtime;
  if (!fold.search) {
    FitSettings settings = problem_.settings;
    settings.quantities.clear();
    fold.problem = std::make_unique<Problem>(
        problem_.environment, problem_.model, settings,
        screen_segments(problem_.view, fold.split.training, problem_.model.get_info()));
    fold.search = std::make_unique<Search>(*fold.problem, CriterionSet{{}, guiding_});
  }
  const auto mapped = map_indices(indices, problem_.space, fold.problem->space);
  fold.search->fit_and_refine(mapped | std::views::values | std::ranges::to<std::vector>());

  const auto prepare_segments = [&](const Segments& segments) {
    return segments.empty()
               ? nullptr
               : problem_.model.prepare_view(fold.problem->view.with_segments(segments),
                                             problem_.settings.options, runtime, {});
  };
  const auto through = prepare_segments(fold.split.through);
  const auto before = prepare_segments(fold.split.before);
  for (const auto& [index, fold_index] : mapped) {
    runtime.throw_if_cancelled();
    const JobResult* result = fold.search->get_state().fits.find_success(fold_index);
    const auto cached = fold.scores.find(index);
    if (result != nullptr && cached != fold.scores.end() &&
        cached->second.training_objective == result->likelihood.objective) {
      continue;
    }
    fold.scores.erase(index);
    if (result == nullptr) continue;
    capture_error([&] {
      const std::string params = get_parameters(*fold.problem, fold_index, *result);
      FoldScore score;
      accumulate_score(*through, params, 1, score);
      if (before) accumulate_score(*before, params, -1, score);
      fold.scores[index] = {result->likelihood.objective, std::move(score)};
    });
  }
}

HeldOutScores CrossValidator::score_candidates(const std::vector<GridIndex>& indices) {
  parallel_for(folds_.size(), [&](std::size_t f) {
    const std::string error = capture_error([&] { update_fold(folds_[f], indices); });
    if (error.empty()) return;
    problem_.environment.runtime.log_message("A fold could not be fitted: " + error);
    folds_[f].scores.clear();
  });
  HeldOutScores results;
  for (const GridIndex& index : indices) {
    if (!std::ranges::all_of(folds_, [&](const Fold& fold) { return fold.scores.contains(index); }))
      continue;
    for (const Fold& fold : folds_) results[index].push_back(fold.scores.at(index).score);
  }
  return results;
}

}  // namespace latdim::host
