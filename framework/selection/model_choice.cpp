#include "selection/model_choice.hpp"

#include <algorithm>
#include <format>

#include "core/messages.hpp"

namespace latdim::host {
namespace {

bool counts_shared_signals(const Model* model) {
  return model->get_info().quantity == kSharedSignals;
}

/// Returns why `model` cannot take this request, or an empty string.
std::string find_incompatibility(const ModelInfo& model, const Dataset& data,
                                 const Names& settings) {
  if (!model.takes_inputs && (data.side.contains(kStateInputs) || data.side.contains(kObsInputs)))
    return "the data has inputs";
  for (const std::string& key : settings) {
    if (!model.has_option(key)) return std::format("it has the option {}", quote_text(key));
  }
  return {};
}

std::optional<AlternativeEstimate> describe_alternative(const Model& model, const ModelTrial& trial,
                                                        const ModelTrial& chosen) {
  if (trial.dim == chosen.dim) return {};
  return AlternativeEstimate{model.get_info().name, model.get_info().quantity, trial.dim,
                             trial.at_limit};
}

bool satisfies_rule(const ModelTrial& order, const ReplacementRule& rule) {
  if (!order.summary.adequate.value_or(false) || order.dim < rule.dims.first ||
      order.dim > rule.dims.last)
    return false;
  const std::vector<double>& shares = order.summary.variance_explained;
  if (shares.empty() && order.dim > 0) return true;
  return std::ranges::fold_left(shares, 0.0, std::plus{}) >= rule.min_total_share &&
         (rule.min_dim_share == 0 ||
          std::ranges::all_of(shares, [&](double share) { return share >= rule.min_dim_share; }));
}

/// Counts the shared signals, which is cheap, and fits the state order only if that count says
/// that it is plausible. An adequate state-space model has more power, so its order is preferred,
/// within the limits that the count's summary sets.
ModelChoice compare_quantities(const Model& shared_model, const Model& order_model,
                               const TrialRunner& run_trial) {
  const ModelTrial shared = run_trial(shared_model, {}, false);
  if (!shared.unsuitable_reason.empty()) {
    run_trial(order_model, {}, true);
    return {&order_model, shared.unsuitable_reason};
  }
  if (!shared.summary.state_order_dims || shared.is_partial)
    return {&shared_model, shared.summary.choice_reason};

  const int max_dim = shared.summary.state_order_dims->last;
  const ReplacementRule& rule = shared.summary.state_order_replaces;
  ModelTrial order;
  const std::string error = capture_error([&] {
    order = run_trial(order_model, max_dim, true);
    if (order.dim >= max_dim && satisfies_rule(order, rule))
      order = run_trial(order_model, {}, true);
  });
  if (!error.empty() || order.is_partial) return {&shared_model, shared.summary.choice_reason};
  if (satisfies_rule(order, rule)) {
    return {&order_model, "a state-space model leaves only white noise unexplained",
            describe_alternative(shared_model, shared, order)};
  }
  // An order below the count, or at the end of its range, says nothing more.
  const bool is_informative = order.dim > shared.dim && !order.at_limit;
  return {&shared_model, shared.summary.choice_reason,
          is_informative ? describe_alternative(order_model, order, shared) : std::nullopt};
}

}  // namespace

std::vector<const Model*> find_default_models(const std::vector<const Model*>& models,
                                              const Dataset& data) {
  for (const std::string& kind : {data.kind, std::string("real")}) {
    std::vector<const Model*> defaults;
    for (const Model* model : models) {
      const ModelInfo& info = model->get_info();
      if (std::ranges::contains(info.default_for, kind) &&
          std::ranges::contains(info.kinds, data.kind))
        defaults.push_back(model);
    }
    std::ranges::stable_partition(defaults, std::not_fn(counts_shared_signals));
    if (!defaults.empty()) return defaults;
  }
  throw_input_error(
      "{} holds {}, which no installed model takes by default; choose one with --model (see "
      "`latdim plugins list`)",
      data.name, data.kind);
}

ModelChoice choose_model(const std::vector<const Model*>& models, const Dataset& data,
                         const Names& settings, const TrialRunner& run_trial) {
  const Model& first = *models.front();
  const auto use_only = [&](const Model& model, const std::string& reason) {
    run_trial(model, {}, true);
    return ModelChoice{&model, reason};
  };
  const auto shared = std::ranges::find_if(models, counts_shared_signals);
  if (shared == models.end() || *shared == &first)
    return use_only(first, std::format("it is the default for {} data", data.kind));
  if (const auto reason = find_incompatibility((*shared)->get_info(), data, settings);
      !reason.empty())
    return use_only(first, reason);
  if (const auto reason = find_incompatibility(first.get_info(), data, settings); !reason.empty())
    return use_only(**shared, reason);
  return compare_quantities(**shared, first, run_trial);
}

}  // namespace latdim::host
