#include "tasks/model_result.hpp"

#include <format>
#include <tuple>

#include "core/messages.hpp"
#include "execution/run_job.hpp"
#include "selection/resampling.hpp"

namespace latdim::host {
namespace {

/// The model's options for a candidate, with automatic values resolved.
Json merge_options(const Problem& problem, const GridIndex& index) {
  Json options = problem.settings.options;
  options.update(problem.space.resolved_options);
  options.update(problem.space.get_candidate(index).options);
  return options;
}

/// Refits the candidate without the end of each trial, and summarizes it on all the data.
Summary summarize_held_out(const Problem& problem, const CriterionSet& criteria,
                           const GridIndex& index) {
  const std::vector<std::size_t> training_steps = count_training_steps(problem.view);
  Segments segments = problem.view.segments;
  for (std::size_t i = 0; i < segments.size(); ++i) segments[i].length = training_steps[i];

  FitSettings settings = problem.settings;
  settings.options.update(problem.space.get_candidate(index).options);
  settings.quantities.clear();
  const Problem training(problem.environment, problem.model, settings,
                         problem.view.with_segments(segments));
  const GridIndex training_index{0, index.states, index.dim};
  Search search(training, {{}, criteria.guiding});
  search.fit_and_refine({training_index});
  const JobResult* result = search.get_state().fits.find_success(training_index);
  if (result == nullptr)
    throw Error("this candidate could not be fitted to two thirds of the data");
  return problem.prepared->load_fit(get_parameters(training, training_index, *result))
      ->summarize(training_steps);
}

}  // namespace

CandidateResult describe_candidate(const Problem& problem, const GridIndex& index,
                                   const JobResult* result) {
  CandidateResult candidate;
  candidate.candidate = problem.space.get_candidate(index);
  if (result == nullptr) {
    const auto& variant = problem.space.variants[index.variant];
    const bool is_dim_invalid = !variant.dims.contains(index.dim);
    const Range& range = is_dim_invalid ? variant.dims : variant.states;
    candidate.error =
        std::format("not feasible: with this data and these options, {} can be {} to {}",
                    is_dim_invalid ? "dim" : "states", range.first, range.last);
    return candidate;
  }
  if (problem.count_parameters(index).error.empty()) {
    candidate.parameters =
        static_cast<std::int64_t>(count_fitted_parameters(problem, index, *result));
  }
  candidate.has_parameter_count = problem.model.get_info().counts_parameters;
  std::tie(candidate.error, candidate.traceback) = split_traceback(result->error);
  if (!result->is_ok()) return candidate;
  candidate.log_likelihood = result->likelihood.log_likelihood;
  candidate.standard_error = result->likelihood.standard_error;
  candidate.converged = result->is_converged();
  candidate.iterations = result->count_iterations();
  candidate.stopped = format_stop_reason(result->stop_reason);
  candidate.quantities = result->quantities;
  return candidate;
}

void require_feasible(const Problem& problem, const std::vector<GridIndex>& indices,
                      const char* subject) {
  for (const GridIndex& index : indices) {
    if (problem.space.is_feasible(index)) return;
  }
  throw_input_error("{}: {} is {}", problem.view.data->name, subject,
                    describe_candidate(problem, indices.front(), nullptr).error);
}

ModelResult describe_model(const Problem& problem, const std::vector<SetAside>& excluded,
                           const GridIndex& index) {
  ModelResult result;
  result.data = describe_dataset(*problem.view.data, problem.view.channels, excluded);
  result.model_name = problem.model.get_info().name;
  result.axes = problem.model.get_info().axes;
  result.options = merge_options(problem, index);
  result.notes = problem.space.notes;
  result.model_method = MethodDescription::from_json(problem.model.get_info().description);
  return result;
}

Summary summarize_fit(const Problem& problem, const CriterionSet* criteria, const GridIndex& index,
                      const JobResult& result, std::vector<std::string>& notes) {
  Summary summary;
  const std::string error = capture_error([&] {
    summary = restore_fit(problem, index, result)->summarize({});
    if (!summary.requests_held_out || criteria == nullptr) return;
    const Summary held_out = summarize_held_out(problem, *criteria, index);
    summary.facts.update(held_out.facts);
    summary.arrays.append_range(held_out.arrays);
  });
  if (!error.empty())
    notes.push_back(std::format("Part of the model's summary is missing: {}.", error));
  return summary;
}

SavedModel create_saved_model(const Problem& problem, const GridIndex& index,
                              const JobResult& result, ParameterFormat format) {
  const Dataset& data = *problem.view.data;
  SavedModel saved;
  saved.model = problem.model.get_info().name;
  saved.params = Json::parse(restore_fit(problem, index, result)->serialize_parameters(format));
  saved.options = merge_options(problem, index);
  saved.preparation = data.preparation;
  saved.channels = {{}, problem.view.channels, data.channels()};
  for (const std::size_t c : problem.view.channels) {
    if (data.named_channels) saved.channels.names.push_back(data.observations.names()[c]);
  }
  saved.time_step = data.time_step;
  return saved;
}

}  // namespace latdim::host
