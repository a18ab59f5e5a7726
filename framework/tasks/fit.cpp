#include <format>

#include "core/json_text.hpp"
#include "core/messages.hpp"
#include "latdim/tasks.hpp"
#include "selection/model_choice.hpp"
#include "tasks/memory_check.hpp"
#include "tasks/model_result.hpp"
#include "tasks/request.hpp"
#include "tasks/saved_model.hpp"
#include "tasks/session.hpp"

namespace latdim {
namespace host {
namespace {

/// In order of precedence: the user's options, the saved ones, and those the parameters imply.
FitOptions inherit_options(FitOptions options, const SavedModel& saved, Candidate candidate) {
  options.model = saved.model;
  options.dim = options.dim.value_or(candidate.dim);
  options.states = options.states.value_or(candidate.states);
  candidate.options.update(saved.options);
  candidate.options.update(options.set);
  options.set = candidate.options;
  return options;
}

Round propose_starts(const Problem& problem, const std::vector<GridIndex>& indices,
                     const std::optional<SavedModel>& saved) {
  SharedParams params;
  if (saved && !problem.space.is_closed_form())
    params = std::make_shared<const std::string>(serialize_json(saved->params));
  const Candidate initial = params ? problem.model.identify_candidate(*params) : Candidate{};
  const int fresh_count =
      params ? problem.settings.em.starts.value_or(1) - 1 : problem.get_start_count();
  Round round;
  for (const GridIndex& index : indices) {
    if (saved && params) {
      if (!problem.prepared->supports_warm_start() &&
          (index.dim != initial.dim || index.states != initial.states)) {
        throw_input_error("{} cannot change the dimension or states of {}; fit without --from",
                          saved->model, saved->source);
      }
      const bool grows = index.dim > initial.dim || index.states > initial.states;
      round.jobs.push_back({{index, grows ? Job::Start::kExplore : Job::Start::kEmbed, 0, params}});
    }
    for (int i = 0; i < fresh_count; ++i) round.jobs.push_back({{index, Job::Start::kFresh, i}});
  }
  return round;
}

/// With one variant there is nothing to score, and its failure is the task's.
GridIndex choose_variant(const SearchState& state, const std::vector<GridIndex>& indices) {
  if (indices.size() > 1) return state.get_scores().front().find_best_candidate();
  const JobResult& result = state.fits.get_results().at(indices.front());
  if (result.is_ok()) return indices.front();
  if (result.status == JobResult::Status::kInvalidInput) throw InputError(result.error);
  if (result.is_unbounded()) throw InputError(state.problem.view.data->name + ": " + result.error);
  throw Error(result.error);
}

FitResult run_fit(Session& session, const Dataset& given, const FitOptions& options) {
  validate_options(options.em);
  const Model& model = is_automatic(options.model)
                           ? *find_default_models(session.registry.models, given).front()
                           : session.registry.get_model(options.model);
  const ModelInfo& info = model.get_info();
  validate_inputs(info, given);
  auto [settings, criteria] = resolve_request(session.registry, model, options);
  criteria.scored.resize(1);
  settings.quantities = criteria.list_quantities();
  if (!options.dim && info.has_axis("dim")) throw InputError("fit needs --dim, or --from");
  if (!options.states && info.has_axis("states")) throw InputError("fit needs --states, or --from");
  const Range dims{options.dim.value_or(0), options.dim.value_or(0)};
  const Range states{options.states.value_or(1), options.states.value_or(1)};
  validate_range(info, "dim", "--dim", dims);
  validate_range(info, "states", "--states", states);

  const Dataset data = convert_for_model(info, given);
  const std::optional<SavedModel>& saved = options.from;
  const ScreenedView screened =
      saved ? ScreenedView{match_channels(*saved, data), {}} : screen_channels(data, info);
  if (saved) settings.resumed_params = saved->params;
  check_preparation_memory(info, screened.view);
  const Problem problem(session.get_environment(), model, settings, screened.view);
  if (saved)
    prefix_model_errors(*saved,
                        [&] { (void)problem.prepared->load_fit(serialize_json(saved->params)); });

  std::vector<GridIndex> indices = problem.space.list_indices(dims, states);
  require_feasible(problem, indices, "this candidate");
  std::erase_if(indices, [&](const GridIndex& index) { return !problem.space.is_feasible(index); });
  check_fit_memory(problem, indices);
  Search search(problem, criteria);
  session.runtime.set_stage("fitting");
  search.run_round(propose_starts(problem, indices, saved));
  const GridIndex best = choose_variant(search.get_state(), indices);
  const JobResult& fitted = search.get_state().fits.get_results().at(best);

  FitResult result{describe_candidate(problem, best, &fitted),
                   describe_model(problem, screened.excluded, best), fitted.trace};
  if (is_automatic(options.model) && given.kind != "real") {
    result.notes.insert(result.notes.begin(), std::format("The data holds {}, and the model is {}.",
                                                          given.kind, info.name));
  }
  const Summary summary = summarize_fit(problem, &criteria, best, fitted, result.notes);
  result.summary = static_cast<const Answer&>(summary);
  if (options.keep_model) {
    result.model = create_saved_model(
        problem, best, fitted, saved ? ParameterFormat::kPlain : ParameterFormat::kCanonical);
    // A resumed fit keeps the reference body size, or the absence of one.
    if (saved && result.model)
      result.model->preparation.part_distances = saved->preparation.part_distances;
  }
  return result;
}

FitResult resume_fit(Session& session, const Dataset& data, const FitOptions& options,
                     const SavedModel& saved) {
  if (!is_automatic(options.model) && options.model != saved.model)
    throw_input_error("{} is a {} model, not {}", saved.source, saved.model, options.model);
  const Candidate candidate = identify_saved_model(session.registry, saved);
  FitResult result;
  attribute_model_errors(
      saved, [&] { result = run_fit(session, data, inherit_options(options, saved, candidate)); });
  return result;
}

}  // namespace
}  // namespace host

FitResult fit(const Dataset& data, const FitOptions& options, const Context& context) {
  FitResult result;
  const RunInfo run = host::run_task(context, "fitting " + data.name, [&](host::Session& session) {
    result = options.from ? host::resume_fit(session, data, options, *options.from)
                          : host::run_fit(session, data, options);
  });
  result.run = run;
  return result;
}

}  // namespace latdim
