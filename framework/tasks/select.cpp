#include "tasks/select.hpp"

#include <map>

#include "latdim/tasks.hpp"
#include "tasks/model_selection.hpp"

namespace latdim {
namespace host {
namespace {

/// The keys of `settings` that belong to no criterion.
Names list_model_settings(const Registry& registry, const Json& settings) {
  Names keys;
  for (const auto& setting : settings.items()) {
    const auto takes_key = [&](const Criterion* c) {
      return c->get_info().has_option(setting.key());
    };
    if (std::ranges::none_of(registry.criteria, takes_key)) keys.push_back(setting.key());
  }
  return keys;
}

}  // namespace

SelectOptions add_automatic_settings(const Model& model, SelectOptions options) {
  if (!is_automatic(options.model)) return options;
  const Json settings = model.get_info().description.value("automatic_options", Json::object());
  for (const auto& [key, value] : settings.items()) options.set.emplace(key, Json(value));
  return options;
}

Selection run_selection(Session& session, const Dataset& data, const SelectOptions& options) {
  validate_options(options);
  Environment environment = session.get_environment();
  environment.runtime = environment.runtime.create_scope();
  const Runtime& runtime = environment.runtime;
  runtime.throw_if_cancelled();

  std::map<const Model*, ModelSelection> selections;
  bool has_result = false;
  bool is_partial = false;
  const auto run_trial = [&](const Model& model, std::optional<int> max_dim, bool is_required) {
    ModelTrial trial;
    try {
      ModelSelection& selection = selections
                                      .try_emplace(&model, session.registry, environment, model,
                                                   data, add_automatic_settings(model, options))
                                      .first->second;
      if (!is_required) trial.unsuitable_reason = selection.get_search_space().unsuitable_reason;
      if (!trial.unsuitable_reason.empty()) return trial;
      // The timeout never cancels the first model's preparation, which would leave no result.
      if (options.timeout) runtime.set_timeout(*options.timeout);
      trial = selection.run_search(max_dim);
      has_result = true;
    } catch (const Interrupted&) {
      if (!has_result) throw;
      runtime.ignore_cancellation();
      trial.is_partial = true;
    }
    is_partial = is_partial || trial.is_partial;
    return trial;
  };

  ModelChoice choice{nullptr, ""};
  if (is_automatic(options.model)) {
    choice = choose_model(find_default_models(session.registry.models, data), data,
                          list_model_settings(session.registry, options.set), run_trial);
  } else {
    choice.model = &session.registry.get_model(options.model);
    run_trial(*choice.model, {}, true);
  }
  std::erase_if(selections, [&](const auto& entry) { return entry.first != choice.model; });
  Selection selection = selections.at(choice.model).finish_selection(is_partial);
  selection.model_reason = choice.reason;
  selection.alternative = choice.alternative;
  return selection;
}

}  // namespace host

Selection select(const Dataset& data, const SelectOptions& options, const Context& context) {
  Selection selection;
  const RunInfo run = host::run_task(context, "fitting " + data.name, [&](host::Session& session) {
    selection = host::run_selection(session, data, options);
  });
  selection.run = run;
  return selection;
}

}  // namespace latdim
