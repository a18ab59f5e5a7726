// The methods paragraph of a selection or a fit. Plugins supply the sentences on models and
// criteria, and docs/reports.md describes the rest.

#include "report/methods_text.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "core/messages.hpp"
#include "latdim/join.hpp"
#include "report/selection_view.hpp"

namespace latdim {
namespace report {
namespace {

std::string describe_data(const DataDescription& data) {
  std::string text =
      std::format("The data comprised {} of {}", format_count(data.steps.value_or(0), "sample"),
                  format_count(data.channels, "channel"));
  if (data.trials > 1) text += std::format(" in {} trials", data.trials);
  if (data.labels.size() > 1) text += std::format(" of {} conditions", data.labels.size());
  if (data.time_step) text += std::format(", sampled at {:.4g} Hz", 1 / *data.time_step);
  if (const std::size_t count = std::max(data.state_inputs, data.obs_inputs); count > 0)
    text += ", with " + format_count(count, "input");
  if (data.missing > 0)
    text += std::format("; {} missing", format_count(data.missing, "value") +
                                            (data.missing == 1 ? " was" : " were"));
  Strings excluded;
  excluded.reserve(data.set_aside.size());
  for (const auto& [name, reason] : data.set_aside)
    excluded.push_back(std::format("{} ({})", name, reason));
  if (!excluded.empty()) text += ". We did not model " + format_list(excluded);
  return text + ".";
}

std::string describe_transform(const std::string& name) {
  const std::map<std::string, std::string> phrases{
      {"codes", "transformed each series by its FRED-MD code"},
      {"diff", "took first differences"},
      {"log", "took logarithms"},
      {"log1p", "took log(1 + x)"},
      {"sqrt", "took square roots"},
      {"zscore", "standardised each channel"}};
  return phrases.contains(name) ? phrases.at(name) : "applied the transform " + name;
}

std::string describe_preparation(const Preparation& preparation) {
  Strings steps;
  if (!preparation.rows.empty()) steps.push_back("kept rows " + preparation.rows);
  if (!preparation.where.empty())
    steps.push_back("kept the rows with " + join_with_and(preparation.where));
  if (!preparation.units.empty())
    steps.push_back("kept the units of class " + join_with_and(preparation.units));
  if (!preparation.bin.empty()) steps.push_back("counted spikes in bins of " + preparation.bin);
  if (preparation.min_confidence) {
    steps.push_back(std::format("treated keypoints with a confidence below {:g} as missing",
                                *preparation.min_confidence));
  }
  for (const TransformStep& step : preparation.transform) {
    if (step.name != "none") steps.push_back(describe_transform(step.name));
  }
  if (const std::size_t delay = preparation.input_delay.value_or(0); delay > 0)
    steps.push_back("delayed the inputs by " + format_count(delay, "sample"));
  if (preparation.conditions == "residual")
    steps.emplace_back("modelled the residuals around each condition's mean time course");
  return steps.empty() ? "" : "We " + join_with_and(steps) + ".";
}

std::string describe_search(const SelectionView& view, const Json& selection) {
  Strings ranges;
  for (const auto& [axis, noun, is_present] :
       {std::tuple("dim", "latent dimensions", view.has_dim),
        std::tuple("states", "numbers of states", view.has_states)}) {
    std::vector<int> values;
    for (const Json& candidate : view.get_candidates()) {
      if (!candidate.contains("error")) values.push_back(candidate.at(axis));
    }
    if (!is_present || values.empty()) continue;
    const auto [smallest, largest] = std::ranges::minmax(values);
    if (smallest < largest)
      ranges.push_back(std::format("{} from {} to {}", noun, smallest, largest));
  }
  if (ranges.empty()) return "";
  return std::format("We compared {}{}.", join_with_and(ranges),
                     selection.at("strategy") == "annihilate"
                         ? ", by repeatedly removing the least useful part of the largest model"
                         : "");
}

std::string describe_outcome(const SelectionView& view, const Json& selection) {
  const Json& selected = view.get_selected();
  std::string text = "This selected " + view.describe_size(selected);
  if (view.has_dim && selected.contains("quantity"))
    text += ", where the dimension is " + describe_quantity(selected["quantity"]);
  text += ".";
  if (selected.at("at_limit")) text += " Nothing larger was scored, so this is a lower bound.";
  if (view.is_rule_based(view.get_deciding_criterion())) {
    for (const std::string& line : get_summary_headlines(selection)) text += " " + line;
  }
  if (const Json& runners_up = selection.at("runners_up");
      view.are_margins_evidence() && !runners_up.empty()) {
    text +=
        std::format(" The next best candidate ({}) scored {} log-likelihood units worse{}.",
                    view.describe_size(runners_up[0]), format_margin(runners_up[0].at("margin")),
                    view.has_close_runner_up() ? ", which is too little to rule it out" : "");
  }
  if (const std::string picks = view.format_other_picks(); !picks.empty())
    text += " The other criteria selected " + picks + ".";
  if (selection.contains("bootstrap")) text += " " + view.format_bootstrap() + ".";
  if (selection.contains("partial")) {
    text += std::format(" The search was {} before it was complete.",
                        describe_partial_reason(selection["partial"]));
  }
  return text;
}

std::string describe_software(const Json& document) {
  const std::string options = format_model_options(document, Detail::kFull);
  return std::format("The analysis used latdim {} (model {}{}{}{}).", get_version(),
                     format_value(document.at("model")), options.empty() ? "" : " with " + options,
                     document.contains("selected")
                         ? "; criterion " + format_value(document["selected"].at("criterion"))
                         : "",
                     document.contains("seed") ? "; seed " + format_value(document["seed"]) : "");
}

}  // namespace

void add_methods(Json& document, const MethodDescription& model,
                 const MethodDescription& criterion) {
  const auto data = document.at("data").get<DataDescription>();
  MethodDescription summary = MethodDescription::from_json(document.at("summary"));
  // The summary's sentences follow the result, unless they are all that describes the model.
  std::string model_text = model.text.empty() ? std::exchange(summary.text, "") : model.text;
  if (model_text.empty())
    model_text = "We used the model " + format_value(document.at("model")) + ".";
  Strings sentences{describe_data(data), describe_preparation(data.preparation), model_text};
  if (const Json estimate = document.value("likelihood", Json::object()).value("estimate", Json());
      !estimate.is_null()) {
    sentences.push_back(std::format("Likelihoods are estimates ({}).", format_value(estimate)));
  }
  bool is_converged = document.value("converged", true);
  if (document.contains("selected")) {
    const SelectionView view(document);
    is_converged = view.find_candidate(view.get_selected()).value("converged", true);
    const std::string criterion_text =
        criterion.text.empty()
            ? "Candidates were ranked by the criterion " + view.get_deciding_criterion() + "."
            : criterion.text;
    sentences.insert(sentences.end(), {describe_search(view, document), criterion_text,
                                       describe_outcome(view, document)});
  } else {
    sentences.push_back(
        std::format("The fitted model had {} and a log-likelihood of {}.",
                    SizeFormatter(document.at("axes")).describe_size(document),
                    format_fixed(get_number_or_nan(document.at("log_likelihood")), 1)));
  }
  if (!is_converged) sentences.emplace_back("This fit stopped before it had converged.");
  sentences.insert(sentences.end(), {summary.text, describe_software(document)});
  std::erase(sentences, "");

  Strings references;
  for (const MethodDescription* method : {&model, &criterion, &std::as_const(summary)})
    references.append_range(method->references);
  std::ranges::sort(references);
  references.erase(std::ranges::unique(references).begin(), references.end());
  document["methods"] = join_strings(sentences, " ");
  document["references"] = references;
}

}  // namespace report

std::string format_methods(const Json& document) {
  using namespace report;
  if (!document.contains("results")) {
    const Strings references = document.value("references", Strings{});
    return document.value("methods", "") + "\n" + (references.empty() ? "" : "\n") +
           join_lines(references);
  }
  Strings sections;
  for (const Json& result : document["results"]) {
    if (result.contains("methods") && result.value("fraction", 100.0) == 100)
      sections.push_back(format_value(result.at("dataset")) + "\n" + format_methods(result));
  }
  return join_strings(sections, "\n");
}

}  // namespace latdim
