#include "tasks/comparison/model_requests.hpp"

#include <algorithm>

#include "core/strings.hpp"
#include "model/options.hpp"
#include "selection/model_choice.hpp"
#include "tasks/request.hpp"

namespace latdim::host {
namespace {

using Models = std::vector<const Model*>;

/// The distinct models of `source`, with null for "auto".
Models list_requested_models(const Registry& registry, const Source& source) {
  Names names = split_lists(source.models);
  if (names.empty()) names = {source.options.model};
  Models models;
  for (const std::string& name : names) {
    const Model* model = is_automatic(name) ? nullptr : &registry.get_model(name);
    if (!std::ranges::contains(models, model)) models.push_back(model);
  }
  return models;
}

/// Removes the options and ranges that one of `others` takes, and neither `own` nor a criterion.
SelectOptions restrict_options(const Registry& registry, const SelectOptions& given,
                               const Models& own, const Models& others) {
  const auto is_foreign = [&](const auto& is_taken_by) {
    return std::ranges::none_of(own, is_taken_by) && std::ranges::any_of(others, is_taken_by);
  };
  SelectOptions options = given;
  const auto criteria = find_criteria(registry, given.criteria, given.by);
  for (const auto& [key, value] : given.set.items()) {
    const auto has_key = [&](const auto* plugin) { return plugin->get_info().has_option(key); };
    if (is_foreign(has_key) && std::ranges::none_of(criteria, has_key)) options.set.erase(key);
  }
  if (is_foreign([](const Model* model) { return model->get_info().has_axis("dim"); }))
    options.dims.reset();
  if (is_foreign([](const Model* model) { return model->get_info().has_axis("states"); }))
    options.states.reset();
  return options;
}

/// The data will choose the model, so only an option that no model takes is known to be invalid.
ModelRequest create_automatic_request(const Registry& registry, SelectOptions options) {
  const auto criteria = find_criteria(registry, options.criteria, options.by);
  std::vector<const PluginInfo*> plugins;
  plugins.reserve(criteria.size() + registry.models.size());
  for (const Criterion* criterion : criteria) plugins.push_back(&criterion->get_info());
  for (const Model* model : registry.models) plugins.push_back(&model->get_info());
  const std::vector<Json> values =
      resolve_options(restrict_options(registry, options, {}, registry.models).set, plugins);
  CriterionSet criterion_set;
  for (std::size_t i = 0; i < criteria.size(); ++i)
    criterion_set.scored.push_back({criteria[i], values[i]});
  options.model = kAutoModel;
  return {std::move(options), criterion_set.get_fold_count()};
}

}  // namespace

std::vector<ModelRequest> create_model_requests(const Registry& registry, const Source& source) {
  validate_options(source.options);
  const Models requested = list_requested_models(registry, source);
  Models possible = requested;
  if (std::erase(possible, nullptr) > 0) {
    std::ranges::copy_if(registry.models, std::back_inserter(possible),
                         [](const Model* model) { return !model->get_info().default_for.empty(); });
  }
  std::vector<ModelRequest> requests;
  for (const Model* model : requested) {
    if (model == nullptr) {
      requests.push_back(create_automatic_request(registry, source.options));
      continue;
    }
    SelectOptions options = restrict_options(registry, source.options, {model}, possible);
    options.model = model->get_info().name;
    const Request request =
        resolve_request(registry, *model, options, options.criteria, options.by);
    validate_range(model->get_info(), "dim", "--dims", options.dims);
    validate_range(model->get_info(), "states", "--states", options.states);
    requests.push_back({std::move(options), request.criteria.get_fold_count()});
  }
  return requests;
}

SelectOptions get_automatic_options(const Registry& registry, const Source& source,
                                    const Dataset& data) {
  Models named = list_requested_models(registry, source);
  std::erase(named, nullptr);
  SelectOptions options =
      restrict_options(registry, source.options, find_default_models(registry.models, data), named);
  options.model = kAutoModel;
  return options;
}

}  // namespace latdim::host
