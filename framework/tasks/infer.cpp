#include "tasks/infer.hpp"

#include <algorithm>

#include "core/json_text.hpp"
#include "core/messages.hpp"
#include "io/table.hpp"
#include "latdim/tasks.hpp"
#include "model/options.hpp"
#include "tasks/request.hpp"
#include "tasks/saved_model.hpp"

namespace latdim {
namespace host {
namespace {

/// The parameters are given, so an option that affects only fitting is rejected.
Json resolve_inference_options(const ModelInfo& model, const Json& settings) {
  Names usable;
  for (const OptionInfo& option : model.options) {
    if (option.for_infer) usable.push_back(option.name);
  }
  for (const OptionInfo& option : model.options) {
    if (option.for_infer ||
        !(settings.contains(option.name) || settings.contains(model.name + "." + option.name))) {
      continue;
    }
    throw_input_error("{} is for fitting, and has no effect on infer, where {} takes {}",
                      option.name, model.name, usable.empty() ? "no options" : format_list(usable));
  }
  return resolve_options(settings, {&model}).front();
}

void copy_labels(const Dataset& data, Inference& inference) {
  inference.trial_labels = data.trial_labels;
  for (std::size_t trial = 0; trial < data.trial_ids.size(); ++trial) {
    if (data.trial_ids[trial] == std::to_string(trial + 1)) continue;
    inference.trial_ids = data.trial_ids;
    break;
  }
  if (!data.row_index) return;
  const RowIndex& index = *data.row_index;
  inference.source_rows = index.source_rows;
  inference.row_label_name = index.name;
  inference.row_labels = index.labels;
  if (index.labels.empty())
    std::ranges::transform(index.times, std::back_inserter(inference.row_labels), io::format_label);
}

Inference run_inference(const Session& session, const SavedModel& model, Dataset given,
                        const InferOptions& options) {
  if (options.path) given.side[kPathSideArray] = *options.path;
  const ModelEvaluator evaluator(session, model, given, options.set);
  const DataView& view = evaluator.get_view();
  const Dataset& data = *view.data;

  Inference inference;
  if (std::optional<Posterior> posterior = evaluator.infer_posterior(options)) {
    inference.log_likelihood = posterior->log_likelihood;
    inference.facts = std::move(posterior->facts);
    inference.arrays = std::move(posterior->arrays);
  } else {
    inference.log_likelihood = evaluator.score_segments(view.segments);
  }
  inference.trial_log_likelihoods.assign(view.segments.size(), inference.log_likelihood);
  if (view.segments.size() > 1) {
    parallel_for(view.segments.size(), [&](std::size_t trial) {
      inference.trial_log_likelihoods[trial] = evaluator.score_segments({view.segments[trial]});
    });
  }

  std::vector<SetAside> excluded;
  for (std::size_t c = 0; c < data.channels(); ++c) {
    if (!std::ranges::contains(view.channels, c))
      excluded.push_back({data.observations.names()[c], "not in the model"});
  }
  for (const std::size_t c : view.channels) {
    if (data.named_channels) inference.channel_names.push_back(data.observations.names()[c]);
  }
  inference.data = describe_dataset(data, view.channels, excluded);
  inference.model_name = model.model;
  inference.trial_offsets = data.trial_offsets;
  copy_labels(data, inference);
  return inference;
}

}  // namespace

ModelEvaluator::ModelEvaluator(const Session& session, const SavedModel& saved, const Dataset& data,
                               const Json& settings)
    : runtime_(session.runtime),
      saved_(saved),
      model_(session.registry.get_model(saved.model)),
      data_(convert_for_model(model_.get_info(), data)),
      view_(match_channels(saved, data_)),
      params_(serialize_json(saved.params)),
      options_(resolve_inference_options(model_.get_info(), settings)) {
  prefix_model_errors(saved, [&] { (void)model_.identify_candidate(params_); });
}

template <class Use>
auto ModelEvaluator::use_fit(const Segments& segments, const Use& use) const {
  runtime_.throw_if_cancelled();
  const auto prepared = model_.prepare_view(view_.with_segments(segments), options_, runtime_, {});
  std::unique_ptr<Fit> fit;
  prefix_model_errors(saved_, [&] { fit = prepared->load_fit(params_); });
  return use(*fit);
}

double ModelEvaluator::score_segments(const Segments& segments) const {
  return use_fit(segments, compute_log_likelihood);
}

std::optional<Posterior> ModelEvaluator::infer_posterior(const InferOptions& options) const {
  return use_fit(view_.segments, [&](Fit& fit) { return fit.infer_posterior(options); });
}

Answer ModelEvaluator::validate_fit(const Json& facts) const {
  return use_fit(view_.segments, [&](Fit& fit) { return fit.validate_fit(facts); });
}

}  // namespace host

Inference infer(const SavedModel& model, const Dataset& data, const InferOptions& options,
                const Context& context) {
  constexpr int kMaxForecast = 1'000'000;
  if (options.forecast < 0 || options.forecast > kMaxForecast)
    throw_input_error("--forecast must be between 0 and {} steps, not {}", kMaxForecast,
                      options.forecast);
  if (!(options.level > 0 && options.level < 1))
    throw_input_error("--level must lie between 0 and 1, not {:g}", options.level);
  Inference inference;
  const std::string task = std::format("applying {} to {}", model.source, data.name);
  const RunInfo run = host::run_task(context, task, [&](host::Session& session) {
    host::attribute_model_errors(
        model, [&] { inference = host::run_inference(session, model, data, options); });
  });
  inference.run = run;
  return inference;
}

double score(const SavedModel& model, const Dataset& data, const Context& context) {
  double log_likelihood = 0;
  host::run_task(context, "scoring " + data.name, [&](host::Session& session) {
    host::attribute_model_errors(model, [&] {
      const host::ModelEvaluator evaluator(session, model, data);
      log_likelihood = evaluator.score_segments(evaluator.get_view().segments);
    });
  });
  return log_likelihood;
}

Candidate validate_model(const SavedModel& model, const Context& context) {
  return host::identify_saved_model(host::Registry(context), model);
}

}  // namespace latdim
