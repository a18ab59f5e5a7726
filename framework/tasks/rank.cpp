#include <algorithm>
#include <cmath>

#include "core/messages.hpp"
#include "latdim/tasks.hpp"
#include "tasks/infer.hpp"
#include "tasks/saved_model.hpp"

namespace latdim {
namespace host {
namespace {

/// The posterior of `model`, with the log-likelihood of `path` if that is given.
Posterior infer_with_path(const Session& session, const SavedModel& model, Dataset data,
                          const Columns* path, DataDescription& description) {
  if (path != nullptr) data.side[kPathSideArray] = *path;
  InferOptions options;
  options.covariances = false;
  Posterior posterior;
  attribute_model_errors(model, [&] {
    const ModelEvaluator evaluator(session, model, data);
    description = describe_dataset(*evaluator.get_view().data, evaluator.get_view().channels, {});
    posterior = evaluator.infer_posterior(options).value_or(Posterior{});
  });
  return posterior;
}

Ranking run_ranking(const Session& session, const std::vector<SavedModel>& models,
                    const Dataset& data) {
  Ranking ranking;
  const int dim = identify_saved_model(session.registry, models.front()).dim;
  std::vector<Columns> paths;
  for (const SavedModel& model : models) {
    if (identify_saved_model(session.registry, model).dim != dim) {
      throw_input_error("{} and {} differ in dimension, which this score cannot compare",
                        models.front().source, model.source);
    }
    const std::string& name = session.registry.get_model(model.model).get_info().path_array;
    const Posterior posterior = infer_with_path(session, model, data, nullptr, ranking.data);
    const auto path = std::ranges::find(posterior.arrays, name, &Array::name);
    if (path == posterior.arrays.end()) {
      throw_input_error("{}: {} declares no latent path to exchange, so its fits cannot be ranked",
                        model.source, model.model);
    }
    paths.emplace_back(path->values, Names(path->shape.at(1)));
  }

  const auto other_count = static_cast<double>(models.size() - 1);
  for (std::size_t own = 0; own < models.size(); ++own) {
    double mean = 0;
    double mean_square = 0;
    for (std::size_t other = 0; other < models.size(); ++other) {
      if (other == own) continue;
      const auto log_likelihood =
          infer_with_path(session, models[own], data, &paths[other], ranking.data)
              .path_log_likelihood;
      if (!log_likelihood) throw Error(models[own].model + " gave no path_log_likelihood");
      const double score = *log_likelihood / static_cast<double>(data.steps());
      mean += score / other_count;
      mean_square += score * score / other_count;
    }
    Ranking::Entry& entry = ranking.models.emplace_back(models[own].source, mean);
    if (other_count > 1)
      entry.standard_error =
          std::sqrt(std::max(mean_square - mean * mean, 0.0) / (other_count - 1));
  }
  ranking.best = std::ranges::max_element(ranking.models, {}, &Ranking::Entry::score)->source;
  return ranking;
}

}  // namespace
}  // namespace host

Ranking rank(const std::vector<SavedModel>& models, const Dataset& data, const Context& context) {
  if (models.size() < 2) throw InputError("rank needs at least two models");
  Ranking ranking;
  host::run_task(context, "ranking models on " + data.name, [&](host::Session& session) {
    ranking = host::run_ranking(session, models, data);
  });
  return ranking;
}

}  // namespace latdim
