#include "tasks/model_selection.hpp"

#include <algorithm>
#include <format>

#include "core/messages.hpp"
#include "selection/confidence.hpp"
#include "selection/refinement.hpp"
#include "tasks/memory_check.hpp"
#include "tasks/model_result.hpp"
#include "tasks/selection_notes.hpp"

namespace latdim::host {
namespace {

ScreenedView screen_for_selection(const ModelInfo& model, const Dataset& data,
                                  const SelectOptions& options) {
  validate_inputs(model, data);
  validate_range(model, "dim", "--dims", options.dims);
  validate_range(model, "states", "--states", options.states);
  ScreenedView screened = screen_channels(data, model);
  check_preparation_memory(model, screened.view);
  return screened;
}

/// Every fitted candidate, and those that the user asked for but that are not feasible.
std::vector<CandidateResult> describe_candidates(const SearchState& state,
                                                 const SearchBounds& bounds) {
  const SearchSpace& space = state.problem.space;
  std::map<GridIndex, const JobResult*> results;
  if (bounds.dims) {
    const int states = space.get_state_range().first;
    for (const GridIndex& index :
         space.list_indices(*bounds.dims, bounds.states.value_or(Range{states, states}))) {
      if (!space.is_feasible(index)) results[index] = nullptr;
    }
  }
  for (const auto& [index, result] : state.fits.get_results()) results[index] = &result;

  std::vector<CandidateResult> candidates;
  for (const auto& [index, result] : results) {
    CandidateResult& candidate =
        candidates.emplace_back(describe_candidate(state.problem, index, result));
    for (const CriterionScores& own : state.get_scores()) {
      const std::string& name = own.criterion->name;
      if (own.scores.contains(index)) candidate.scores[name] = own.scores.at(index);
      if (own.standard_errors.contains(index))
        candidate.standard_errors[name] = own.standard_errors.at(index);
      if (own.held_out_measures.contains(index))
        candidate.quantities.update(own.held_out_measures.at(index));
    }
  }
  return candidates;
}

Pick describe_pick(const Problem& problem, const CriterionScores& scores) {
  const CriterionInfo& criterion = *scores.criterion;
  return {criterion.name,
          problem.space.get_candidate(scores.find_best_candidate()),
          scores.is_at_limit(problem.model.get_info()),
          criterion.per_nat,
          criterion.required_quantities.empty() && criterion.optional_quantities.empty() &&
              !criterion.requires_held_out,
          criterion.description.value("unscaled", Json()) == true ? "unscaled" : ""};
}

/// Marks the picks of the criteria that the summary lists in `rule_based_criteria`.
void mark_rule_based_picks(Selection& selection) {
  for (const Json& name : selection.summary.facts.value("rule_based_criteria", Json::array())) {
    for (Pick& pick : selection.picks) {
      if (name == pick.criterion) pick.margins = "rule";
    }
  }
  selection.selected = selection.picks.front();
}

}  // namespace

ModelSelection::ModelSelection(const Registry& registry, const Environment& environment,
                               const Model& model, const Dataset& data, SelectOptions options)
    : options_(std::move(options)),
      request_(resolve_request(registry, model, options_, options_.criteria, options_.by)),
      data_(convert_for_model(model.get_info(), data)),
      screened_(screen_for_selection(model.get_info(), data_, options_)),
      problem_(environment, model, request_.settings, screened_.view),
      search_(problem_, request_.criteria),
      bounds_{options_.dims, options_.states} {}

void ModelSelection::check_requested_sizes() const {
  // The sizes that the user asked for, with the two smallest on any other axis.
  const auto get_two_smallest = [](const Range& all) { return Range{all.first, all.first + 1}; };
  const SearchSpace& space = problem_.space;
  const auto indices =
      space.list_indices(bounds_.dims.value_or(get_two_smallest(space.get_dim_range())),
                         bounds_.states.value_or(get_two_smallest(space.get_state_range())));
  require_feasible(problem_, indices, "every dimension asked for");
  const int fold_count = request_.criteria.get_fold_count();
  check_fit_memory(problem_, indices, fold_count > 0 ? fold_count + 1 : 0);
}

void ModelSelection::mark_partial() {
  const bool timed_out = options_.timeout && !problem_.environment.runtime.is_cancelled_by_caller();
  partial_reason_ = timed_out ? "timeout" : "interrupted";
}

void ModelSelection::run_cancellable(const std::function<void()>& stage) {
  if (!partial_reason_.empty()) return;
  try {
    stage();
  } catch (const Interrupted&) {
    mark_partial();
    search_.complete_partial_result();
  }
}

void ModelSelection::collect_results() {
  const SearchState& state = search_.get_state();
  const CriterionScores& deciding = state.get_scores().front();
  best_index_ = deciding.find_best_candidate();
  best_result_ = state.fits.get_results().at(best_index_);

  selection_ = {};
  static_cast<ModelResult&>(selection_) = describe_model(problem_, screened_.excluded, best_index_);
  const ModelInfo& model = problem_.model.get_info();
  selection_.strategy = options_.strategy;
  selection_.seed = options_.seed;
  selection_.likelihood = best_result_.likelihood.info;
  if (request_.criteria.get_fold_count() > 0)
    selection_.held_out_measures = model.held_out_measures;
  selection_.quantity = model.quantity;
  for (const CriterionScores& scores : state.get_scores()) {
    if (scores.scores.empty()) {
      selection_.not_applicable[scores.criterion->name] = scores.not_applicable;
    } else {
      selection_.picks.push_back(describe_pick(problem_, scores));
    }
  }
  selection_.selected = selection_.picks.front();
  selection_.criterion_method = MethodDescription::from_json(deciding.criterion->description);
  selection_.candidates = describe_candidates(state, bounds_);
  for (const GridIndex& index : search_.get_path())
    selection_.path.push_back(problem_.space.get_candidate(index));
  selection_.runners_up = find_runners_up(deciding, problem_.space);
  if (partial_reason_.empty())
    selection_.notes.append_range(write_selection_notes(state, bounds_, deciding));
}

ModelTrial ModelSelection::run_search(std::optional<int> max_dim) {
  check_requested_sizes();
  bounds_.max_automatic_dim = max_dim;
  problem_.environment.runtime.set_stage("fitting");
  run_cancellable([&] {
    search_.run_rounds(get_strategy(options_.strategy).propose_jobs(search_.get_state(), bounds_));
    search_.run_rounds(converge_selected_fits(search_.get_state()));
  });
  collect_results();

  Summary summary;
  const auto compute_summary = [&](const CriterionSet* criteria) {
    summary = summarize_fit(problem_, criteria, best_index_, best_result_, selection_.notes);
  };
  run_cancellable([&] { compute_summary(&request_.criteria); });
  if (!partial_reason_.empty()) compute_summary(nullptr);
  selection_.summary = static_cast<const Answer&>(summary);
  mark_rule_based_picks(selection_);
  return {"", best_index_.dim, selection_.selected.at_limit, !partial_reason_.empty(), summary};
}

Selection ModelSelection::finish_selection(bool is_partial) {
  if (is_partial) mark_partial();
  // A bound of 0, or one that only a handful of rows sets, says nothing about the data.
  constexpr std::size_t kMinRowsForBound = 10;
  if (partial_reason_.empty() && !options_.dims && selection_.selected.at_limit &&
      (best_index_.dim == 0 || problem_.view.count_steps() < kMinRowsForBound) &&
      !problem_.model.get_info().has_axis("states")) {
    throw_input_error("{}: {} of {} are too few for {} to score any dimension above {}", data_.name,
                      format_count(problem_.view.count_steps(), "row"),
                      format_count(problem_.view.channels.size(), "channel"),
                      problem_.model.get_info().name, best_index_.dim);
  }
  const Runtime& runtime = problem_.environment.runtime;
  const auto save_model = [&] {
    if (!options_.keep_model || selection_.model) return;
    selection_.model =
        create_saved_model(problem_, best_index_, best_result_, ParameterFormat::kCanonical);
  };
  run_cancellable([&] {
    save_model();
    if (problem_.model.get_info().reports_sufficient_size) {
      if (const auto index = find_sufficient_size(search_, best_index_))
        selection_.sufficient = problem_.space.get_candidate(*index);
    }
    if (options_.bootstrap == 0) return;
    runtime.set_stage("resampling");
    selection_.bootstrap =
        run_bootstrap(problem_, request_.criteria, get_strategy(options_.strategy),
                      {options_.dims, options_.states}, options_.bootstrap);
  });
  save_model();
  selection_.partial = partial_reason_;
  const auto failed =
      std::ranges::find_if(selection_.candidates,
                           [](const CandidateResult& result) { return !result.traceback.empty(); });
  if (failed != selection_.candidates.end()) {
    runtime.log_message(std::format("{} failed at dim {}, states {}:\n{}", selection_.model_name,
                                    failed->candidate.dim, failed->candidate.states,
                                    failed->traceback));
  }
  return std::move(selection_);
}

}  // namespace latdim::host
