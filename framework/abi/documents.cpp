#include "abi/documents.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <format>

#include "core/json_text.hpp"

namespace latdim::host {
namespace {

constexpr const char* kHeldOutQuantity = "held_out";

std::optional<double> find_number(const Json& document, const char* key) {
  const auto found = document.find(key);
  if (found == document.end() || !found->is_number()) return {};
  return found->get<double>();
}

std::optional<Range> find_range(const Json& document, const char* key) {
  if (!document.contains(key)) return {};
  return Range{document[key].at(0), document[key].at(1)};
}

double parse_log_likelihood(const Json& document) {
  if (const auto value = find_number(document, "log_likelihood")) return *value;
  throw Error("the model's log-likelihood is not a finite number");
}

OptionInfo parse_option(const Json& document) {
  OptionInfo option;
  option.name = document.at("name");
  if (document.contains("default")) option.default_value = document["default"];
  option.choices = document.value("choices", Names{});
  if (document.contains("range")) option.range = {document["range"].at(0), document["range"].at(1)};
  option.for_infer = document.value("for_infer", false);
  option.sample_kinds = document.value("sample_kinds", option.sample_kinds);
  return option;
}

void parse_plugin_info(const latdim_plugin& entry, const std::string& file, PluginInfo& info) {
  info.description = Json::parse(entry.description);
  info.name = info.description.at("name");
  info.version = serialize_json(info.description.value("version", Json("")));
  info.file = file;
  Dl_info library{};
  info.code_file = dladdr(&entry, &library) != 0 ? library.dli_fname : file;
  for (const Json& option : info.description.value("options", Json::array()))
    info.options.push_back(parse_option(option));
  for (const char* id : {LATDIM_VECTOR, LATDIM_GRADIENT, LATDIM_ADAPT, LATDIM_QUANTITIES,
                         LATDIM_SUMMARISE, LATDIM_INFER, LATDIM_SIMULATE, LATDIM_PENALTIES}) {
    if (entry.extension != nullptr && entry.extension(id) != nullptr)
      info.capabilities.emplace_back(id);
  }
}

}  // namespace

ModelInfo parse_model_info(const latdim_plugin& entry, const std::string& file) {
  ModelInfo info;
  parse_plugin_info(entry, file, info);
  const Json& document = info.description;
  info.axes = document.value("axes", Names{});
  info.kinds = document.value("kinds", Names{});
  info.default_for = document.value("default_for", Names{});
  info.quantity = document.value("quantity", "");
  info.default_criterion = document.value("default_criterion", "");
  info.path_array = document.value("path_array", "");
  for (const Json& measure : document.value("held_out_measures", Json::array()))
    info.held_out_measures.push_back({measure.at("name"), measure.at("title"), measure.at("unit")});
  const std::string screening = document.value("screening", "");
  if (screening == "none") info.screening = Screening::kNone;
  if (screening == "constant") info.screening = Screening::kConstant;
  info.data_copies = document.value("data_copies", 0.0);
  info.counts_parameters = document.value("counts_parameters", true);
  info.takes_inputs = document.value("inputs", false);
  info.keeps_average_reference = document.value("keeps_average_reference", false);
  info.has_slow_steps = document.value("slow_steps", false);
  info.keeps_exact_mixture = document.value("keeps_exact_mixture", false);
  info.reports_sufficient_size = document.value("sufficient_size", true);
  return info;
}

CriterionInfo parse_criterion_info(const latdim_plugin& entry, const std::string& file) {
  CriterionInfo info;
  parse_plugin_info(entry, file, info);
  const Json& document = info.description;
  info.required_quantities = document.value("needs", Names{});
  info.optional_quantities = document.value("uses", Names{});
  info.requires_held_out = std::erase(info.required_quantities, kHeldOutQuantity) > 0;
  std::erase(info.optional_quantities, kHeldOutQuantity);
  info.example_quantities = document.value("example_quantities", Json::object());
  info.per_nat = document.value("per_nat", 1.0);
  info.only_when_named = document.value("only_when_named", false);
  info.is_default = document.value("decides", false);
  return info;
}

SearchSpace parse_search_space(const Json& document) {
  SearchSpace space;
  for (const Json& variant : document.value("variants", Json::array())) {
    space.variants.push_back({variant.value("options", Json::object()),
                              find_range(variant, "dim").value_or(Range{0, 0}),
                              find_range(variant, "states").value_or(Range{1, 1})});
  }
  if (space.variants.empty()) throw Error("the model's plan lists no variants");
  const std::string step = document.value("step", "monotone");
  space.step = step == "closed-form" ? StepKind::kClosedForm
               : step == "internal"  ? StepKind::kInternal
               : step == "monotone"  ? StepKind::kMonotone
                                     : StepKind::kApproximate;
  space.nested = document.value("nested", false);
  space.min_expensive_dim = document.value("costly_from", space.min_expensive_dim);
  space.max_automatic_dim = document.value("open_dim", space.max_automatic_dim);
  space.start_count = document.value("starts", 1);
  space.exact_dim = document.value("exact_dim", 0);
  space.suggested_dim = document.value("suggested", Json::object()).value("dim", 0);
  space.burn_in = document.value("burn_in", 0);
  space.resolved_options = document.value("resolved", Json::object());
  space.notes = document.value("notes", Names{});
  space.unsuitable_reason = document.value("unsuitable", "");
  return space;
}

ParameterCount parse_parameter_count(const Json& document) {
  const double parameters = find_number(document, "parameters").value_or(-1);
  if (parameters < 0) throw Error("the model's parameter count is not a number of 0 or more");
  return {parameters,
          find_number(document, "tolerance"),
          find_number(document, "rough_tolerance"),
          document.value("memory", 0.0),
          document,
          ""};
}

Likelihood parse_likelihood(const Json& document) {
  Likelihood likelihood;
  likelihood.continues = document.value("go_on", false);
  if (document.contains("unbounded")) {
    likelihood.unbounded_reason = document["unbounded"];
    if (likelihood.unbounded_reason.empty()) likelihood.unbounded_reason = "no reason was given";
    return likelihood;
  }
  likelihood.log_likelihood = parse_log_likelihood(document);
  likelihood.objective = document.value("objective", likelihood.log_likelihood);
  likelihood.bound = document.value("bound", likelihood.objective);
  likelihood.standard_error = find_number(document, "standard_error");
  likelihood.info.measure = document.value("measure", likelihood.info.measure);
  likelihood.info.of = document.value("of", likelihood.info.of);
  if (document.value("estimate", Json()).is_string())
    likelihood.info.estimate = document["estimate"].get<std::string>();
  return likelihood;
}

Summary parse_summary(const Json& document) {
  Summary summary;
  summary.requests_held_out = document.value("wants_held_out", false);
  if (document.contains("adequate")) summary.adequate = document["adequate"].get<bool>();
  summary.state_order_dims = find_range(document, "state_order_dims");
  if (const auto rule = document.find("state_order_replaces"); rule != document.end()) {
    summary.state_order_replaces = {find_range(*rule, "dims").value_or(ReplacementRule{}.dims),
                                    rule->value("min_dim_share", 0.0),
                                    rule->value("min_total_share", 0.0)};
  }
  summary.choice_reason = document.value("choice_reason", "");
  summary.facts = document;
  for (const char* key :
       {"wants_held_out", "state_order_dims", "state_order_replaces", "choice_reason"})
    summary.facts.erase(key);
  return summary;
}

Posterior parse_posterior(const Json& document) {
  return {
      {document, {}}, parse_log_likelihood(document), find_number(document, "path_log_likelihood")};
}

std::vector<Score> parse_scores(const Json& document, std::size_t candidate_count) {
  std::vector<Score> scores(candidate_count);
  const auto read_values = [&](const char* key, std::optional<double> Score::* member) {
    const Json values = document.value(key, Json::array());
    if (values.size() != candidate_count)
      throw Error(
          std::format("it gives {} {} for {} candidates", values.size(), key, candidate_count));
    for (std::size_t i = 0; i < candidate_count; ++i) {
      if (values[i].is_number()) scores[i].*member = values[i].get<double>();
    }
  };
  read_values("scores", &Score::value);
  if (document.contains("standard_errors")) read_values("standard_errors", &Score::standard_error);
  return scores;
}

Json encode_view_metadata(const DataView& view) {
  const Dataset& data = *view.data;
  Names channel_names;
  for (const std::size_t c : view.channels) channel_names.push_back(data.observations.names()[c]);
  Json side_names = Json::object();
  for (const auto& [name, columns] : data.side) side_names[name] = columns.names();
  return {{"kind", data.kind},
          {"side_names", side_names},
          {"channel_names", channel_names},
          {"time_step", data.time_step ? Json(*data.time_step) : Json()},
          {"average_referenced", view.average_referenced}};
}

Json encode_data_size(const DataSize& size) {
  return {{"steps", size.steps}, {"trials", size.trials}, {"channels", size.channels}};
}

Json encode_table(const CandidateTable& table) {
  Json rows = Json::array();
  for (const CandidateTable::Row& row : table.rows) {
    Json quantities = row.quantities;
    Json by_fold = Json::object();
    for (const FoldScore& fold : row.folds) {
      by_fold[kHeldOutQuantity].push_back(fold.log_likelihood);
      for (const auto& [name, ratio] : fold.ratios) by_fold[name].push_back(ratio);
    }
    quantities.update(by_fold);
    rows.emplace_back(row.candidate)
        .update({{"log_likelihood", row.log_likelihood},
                 {"parameters", row.parameters},
                 {"quantities", std::move(quantities)}});
  }
  Json ladder = Json::array();
  for (const auto& [candidate, count] : table.parameter_counts) {
    Json& entry = ladder.emplace_back(candidate);
    entry["parameters"] = count.parameters;
    entry.update(count.details);
  }
  Json document = encode_data_size(table.size);
  document["candidates"] = std::move(rows);
  document["ladder"] = std::move(ladder);
  return document;
}

}  // namespace latdim::host
