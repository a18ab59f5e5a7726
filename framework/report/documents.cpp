// The JSON documents of results. docs/results.md describes them.

#include "report/documents.hpp"

#include <functional>
#include <numeric>

#include "core/json_text.hpp"
#include "latdim/report.hpp"
#include "report/methods_text.hpp"

namespace latdim {
namespace report {
namespace {

std::size_t count_elements(std::span<const std::size_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{});
}

Json encode_nested_lists(const double* values, std::span<const std::size_t> shape) {
  if (shape.empty()) return *values;
  Json list = Json::array();
  const std::size_t stride = count_elements(shape.subspan(1));
  for (std::size_t i = 0; i < shape.front(); ++i)
    list.push_back(encode_nested_lists(values + i * stride, shape.subspan(1)));
  return list;
}

Json encode_summary(const Answer& summary) {
  Json json = summary.facts;
  Json display = Json::object();
  for (const Array& array : summary.arrays) {
    json[array.name] = encode_array(array);
    display[array.name] = array.about;
  }
  json["display"] = display;
  return json;
}

template <class T>
Json encode_optional(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json encode_candidate(const CandidateResult& result) {
  Json json = result.candidate;
  json["log_likelihood"] = encode_optional(result.log_likelihood);
  if (result.standard_error) json["standard_error"] = *result.standard_error;
  json["parameters"] = result.has_parameter_count ? Json(result.parameters) : Json();
  json["converged"] = result.converged;
  json["iterations"] = result.iterations;
  if (!result.stopped.empty()) json["stopped"] = result.stopped;
  if (!result.error.empty()) json["error"] = result.error;
  if (!result.traceback.empty()) json["traceback"] = result.traceback;
  if (!result.quantities.empty()) json["quantities"] = result.quantities;
  json["scores"] = result.scores;
  if (!result.standard_errors.empty()) json["standard_errors"] = result.standard_errors;
  return json;
}

/// The keys of `before`, the candidate and `at_limit` of `pick`, and the keys of `after`.
Json encode_pick(Json before, const Pick& pick, const Json& after = Json::object()) {
  before.update(pick.candidate);
  before["at_limit"] = pick.at_limit;
  before.update(after);
  return before;
}

Json encode_bootstrap(const BootstrapResult& bootstrap) {
  Json json{{"draws", bootstrap.draws}, {"failed", bootstrap.failed}, {"picks", Json::array()}};
  for (const auto& [dim, states, at_limit, count] : bootstrap.picks) {
    json["picks"].push_back({{"dim", dim},
                             {"states", states},
                             {"at_limit", at_limit},
                             {"count", count},
                             {"share", static_cast<double>(count) / bootstrap.draws}});
  }
  return json;
}

/// A list with an object for each trial, which holds its rows of every array.
Json encode_trials(const TrialArrays& arrays) {
  Json trials = Json::array();
  for (std::size_t trial = 0; trial + 1 < arrays.trial_offsets.size(); ++trial) {
    Json& json = trials.emplace_back(Json::object());
    if (!arrays.trial_ids.empty()) json["trial_id"] = arrays.trial_ids[trial];
    if (!arrays.trial_labels.empty()) json["condition"] = arrays.trial_labels[trial];
    for (std::size_t row = arrays.trial_offsets[trial];
         !arrays.row_labels.empty() && row < arrays.trial_offsets[trial + 1]; ++row) {
      json["row_labels"].push_back(arrays.row_labels[row]);
    }
    for (const Array& array : arrays.arrays) {
      if (!is_per_trial(array)) continue;
      std::vector<std::size_t> shape = array.shape;
      const std::size_t stride = count_elements(std::span(shape).subspan(1));
      std::size_t first_row = trial;
      if (get_axis_label(array.about, 0) == "trial") {
        shape.erase(shape.begin());
      } else {
        first_row = arrays.trial_offsets[trial];
        shape[0] = arrays.trial_offsets[trial + 1] - first_row -
                   (array.about.value("between_steps", false) ? 1 : 0);
      }
      json[array.name] = encode_nested_lists(array.values.data() + first_row * stride, shape);
    }
  }
  return trials;
}

Json encode_plugins(const std::vector<PluginList::Entry>& plugins) {
  Json list = Json::array();
  for (const PluginList::Entry& plugin : plugins) {
    list.emplace_back(plugin.description)
        .update({{"file", plugin.file}, {"capabilities", plugin.capabilities}});
  }
  return list;
}

void append_json(const Json& json, std::size_t depth, std::string& text) {
  if (json.empty() || !json.is_structured() ||
      (json.is_array() && json.front().is_primitive() && json.back().is_primitive())) {
    text += host::serialize_json(json);
    return;
  }
  text += json.is_array() ? '[' : '{';
  for (auto item = json.begin(); item != json.end(); ++item) {
    text += item == json.begin() ? "\n" : ",\n";
    text.append(2 * depth + 2, ' ');
    if (json.is_object()) text += host::serialize_json(item.key()) + ": ";
    append_json(*item, depth + 1, text);
  }
  text += '\n';
  text.append(2 * depth, ' ');
  text += json.is_array() ? ']' : '}';
}

}  // namespace

Json encode_run(const RunInfo& run) {
  return {{"seconds", run.seconds}, {"threads", run.threads}, {"version", get_version()}};
}

Json encode_array(const Array& array) {
  Json rows = encode_nested_lists(array.values.data(), array.shape);
  if (!array.about.contains("columns") || array.shape.size() != 2) return rows;
  for (Json& row : rows) {
    Json object = Json::object();
    for (std::size_t c = 0; c < row.size(); ++c)
      object[array.about["columns"].at(c).get<std::string>()] = row[c];
    row = std::move(object);
  }
  return rows;
}

std::string get_axis_label(const Json& display, std::size_t axis) {
  const Json dims = display.value("dims", Json::array());
  return axis < dims.size() ? host::format_value(dims[axis]) : "";
}

bool is_per_trial(const Array& array) {
  const std::string label = get_axis_label(array.about, 0);
  return label == "step" || label == "trial";
}

}  // namespace report

std::string format_json(const Json& document) {
  std::string text;
  report::append_json(document, 0, text);
  text += '\n';
  return text;
}

Json FitResult::to_json() const {
  Json json{{"format", "latdim-fit/1"}, {"data", data}, {"model", model_name}, {"axes", axes}};
  json.update(report::encode_candidate(*this));
  json["model_options"] = options;
  json["summary"] = report::encode_summary(summary);
  json["notes"] = notes;
  json["trace"] = trace;
  report::add_methods(json, model_method);
  json["run"] = report::encode_run(run);
  return json;
}

Json Selection::to_json() const {
  using namespace report;
  Json json{{"format", "latdim-selection/1"}, {"data", data}, {"model", model_name}};
  if (!model_reason.empty()) json["model_reason"] = model_reason;
  json["axes"] = axes;
  json["selected"] = encode_pick({{"criterion", selected.criterion}}, selected);
  if (!quantity.empty()) json["selected"]["quantity"] = quantity;
  if (!partial.empty()) json["partial"] = partial;
  if (alternative) {
    json["alternative"] = {{"model", alternative->model_name},
                           {"quantity", alternative->quantity},
                           {"dim", alternative->dim},
                           {"at_limit", alternative->at_limit}};
  }
  for (const Pick& pick : picks) {
    json["picks"][pick.criterion] = encode_pick(
        Json::object(), pick, {{"per_nat", pick.per_nat}, {"ranks_models", pick.ranks_models}});
    if (!pick.margins.empty()) json["picks"][pick.criterion]["margins"] = pick.margins;
  }
  json["not_applicable"] = not_applicable;
  json["runners_up"] = Json::array();
  for (const RunnerUp& runner_up : runners_up)
    json["runners_up"].emplace_back(runner_up.candidate)["margin"] = runner_up.margin;
  json["sufficient"] = encode_optional(sufficient);
  if (bootstrap) json["bootstrap"] = encode_bootstrap(*bootstrap);
  json["summary"] = encode_summary(summary);
  json["notes"] = notes;
  json["strategy"] = strategy;
  json["seed"] = seed;
  json["model_options"] = options;
  json["likelihood"] = {{"measure", likelihood.measure},
                        {"of", likelihood.of},
                        {"estimate", encode_optional(likelihood.estimate)}};
  for (const auto& [name, title, unit] : held_out_measures)
    json["held_out_measures"].push_back({{"name", name}, {"title", title}, {"unit", unit}});
  if (!path.empty()) json["path"] = path;
  for (const CandidateResult& candidate : candidates)
    json["candidates"].push_back(encode_candidate(candidate));
  add_methods(json, model_method, criterion_method);
  json["run"] = encode_run(run);
  for (const auto& [bin, pick, error] : bin_check) {
    json["bin_check"].push_back(
        pick ? encode_pick({{"bin", bin}, {"criterion", pick->criterion}}, *pick)
             : Json{{"bin", bin}, {"error", error}});
  }
  return json;
}

Json Inference::to_json() const {
  Json json{{"format", "latdim-inference/1"}, {"data", data}, {"model", model_name}};
  json.update(facts);
  json["log_likelihood"] = log_likelihood;
  if (!row_labels.empty()) json["row_label_name"] = row_label_name;
  Answer shared;
  std::ranges::remove_copy_if(arrays, std::back_inserter(shared.arrays), report::is_per_trial);
  if (!shared.arrays.empty()) json.update(report::encode_summary(shared));
  json["run"] = report::encode_run(run);
  Json& trials = json["trials"] = report::encode_trials(*this);
  for (std::size_t trial = 0; trial < trials.size(); ++trial)
    trials[trial]["log_likelihood"] = trial_log_likelihoods[trial];
  return json;
}

Json Simulation::to_json() const {
  Json json{{"format", "latdim-simulation/1"}};
  if (!conditions.empty()) json["conditions"] = conditions;
  json["trials"] = report::encode_trials(*this);
  return json;
}

Json Ranking::to_json() const {
  Json json{{"format", "latdim-ranking/1"}, {"data", data}, {"best", best}};
  for (const auto& [source, score, standard_error] : models) {
    json["models"].push_back({{"source", source},
                              {"score", score},
                              {"standard_error", report::encode_optional(standard_error)}});
  }
  return json;
}

Json PluginList::to_json() const {
  return {{"models", report::encode_plugins(models)},
          {"criteria", report::encode_plugins(criteria)},
          {"problems", problems}};
}

}  // namespace latdim
