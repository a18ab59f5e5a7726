#include "report/selection_view.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <set>

#include "core/messages.hpp"
#include "latdim/join.hpp"

namespace latdim::report {
namespace {

const char* get_bound_prefix(bool is_lower_bound) { return is_lower_bound ? "at least " : ""; }

bool contains_axis(const Json& axes, const char* axis) {
  return std::find(axes.begin(), axes.end(), axis) != axes.end();
}

std::vector<int> list_sizes(const Json& candidates, const char* axis) {
  std::set<int> sizes;
  for (const Json& candidate : candidates) sizes.insert(candidate.at(axis).get<int>());
  return {sizes.begin(), sizes.end()};
}

/// Returns `candidate[group][name]`, or NaN.
double get_nested_number(const Json& candidate, const char* group, const std::string& name) {
  return get_number_or_nan(candidate.value(group, Json::object()).value(name, Json()));
}

}  // namespace

std::string format_margin(double margin) {
  if (margin >= 1e7) return std::format("{:.0e}", margin);
  return margin >= 9999.5 ? std::format("{:.0f}k", margin / 1000)
                          : format_fixed(margin, margin < 9.95 ? 1 : 0);
}

SizeFormatter::SizeFormatter(const Json& axes)
    : has_dim(contains_axis(axes, "dim") || !contains_axis(axes, "states")),
      has_states(contains_axis(axes, "states")) {}

std::string SizeFormatter::format_size(const Json& candidate) const {
  if (has_dim && has_states)
    return format_value(candidate.at("dim")) + " x " + format_value(candidate.at("states"));
  return format_value(candidate.at(has_dim ? "dim" : "states"));
}

std::string SizeFormatter::format_pick_cell(const Json& pick) const {
  return format_size(pick) + (pick.at("at_limit") ? "+" : " ");
}

std::string SizeFormatter::format_pick(const Json& pick) const {
  return get_bound_prefix(pick.at("at_limit")) + format_size(pick);
}

std::string SizeFormatter::describe_size(const Json& candidate) const {
  return (has_dim ? "dimension " + format_value(candidate.at("dim")) : "") +
         (has_dim && has_states ? " with " : "") +
         (has_states ? format_count(candidate.at("states"), "state") : "");
}

std::string SizeFormatter::get_column_header() const {
  return !has_states ? "dim" : has_dim ? "dim x states" : "states";
}

std::string SizeFormatter::get_axis_title() const {
  return !has_states ? "Latent dimension" : has_dim ? "Dimension x states" : "Number of states";
}

std::string describe_quantity(const std::string& quantity) {
  if (quantity == "shared-signals") return "the number of signals that the channels share";
  if (quantity == "state-order")
    return "the state order, the fewest linear state variables that predict the recording";
  return "the quantity " + quote_text(quantity);
}

std::string describe_partial_reason(const std::string& reason) {
  return reason == "timeout" ? "stopped by the timeout" : reason;
}

SelectionView::SelectionView(const Json& selection)
    : SizeFormatter(selection.value("axes", Json::array())), selection_(selection) {
  for (const auto& [criterion, pick] : get_picks().items())
    best_scores_[criterion] = find_candidate(pick).at("scores").at(criterion);
}

const Json& SelectionView::find_candidate(const Json& pick) const {
  for (const Json& candidate : get_candidates()) {
    if (candidate.at("dim") == pick.at("dim") && candidate.at("states") == pick.at("states") &&
        candidate.at("options") == pick.at("options"))
      return candidate;
  }
  // Annihilation can pass through a size that the model cannot fit.
  return pick;  // NOLINT(bugprone-return-const-ref-from-parameter): it is part of the document.
}

bool SelectionView::is_searched(const char* axis) const {
  return list_sizes(get_candidates(), axis).size() > 1;
}

const char* SelectionView::get_searched_axis() const {
  return is_searched("states") || !has_dim ? "states" : "dim";
}

double SelectionView::get_score_gap(const Json& candidate, const std::string& criterion) const {
  return get_nested_number(candidate, "scores", criterion) - best_scores_.at(criterion);
}

double SelectionView::get_standard_error(const Json& candidate, const std::string& criterion) {
  return get_nested_number(candidate, "standard_errors", criterion);
}

std::vector<SelectionView::Measure> SelectionView::list_held_out_measures() const {
  std::vector<Measure> measures;
  for (const Json& measure : selection_.value("held_out_measures", Json::array())) {
    const auto get_value = [name = measure.at("name").get<std::string>()](const Json& candidate) {
      return get_nested_number(candidate, "quantities", name);
    };
    if (std::any_of(get_candidates().begin(), get_candidates().end(),
                    [&](const Json& candidate) { return std::isfinite(get_value(candidate)); }))
      measures.push_back({measure.at("title"), measure.at("unit"), get_value});
  }
  return measures;
}

SelectionView::Grid SelectionView::create_grid(const CandidateMetric& metric,
                                               bool lower_is_better) const {
  Grid grid{list_sizes(get_candidates(), "dim"), list_sizes(get_candidates(), "states"), {}, {}};
  grid.values.assign(grid.dims.size(), std::vector(grid.states.size(), std::nan("")));
  grid.candidates.assign(grid.dims.size(), std::vector<const Json*>(grid.states.size()));
  for (const Json& entry : get_candidates()) {
    const auto row = std::ranges::find(grid.dims, entry.at("dim").get<int>()) - grid.dims.begin();
    const auto column =
        std::ranges::find(grid.states, entry.at("states").get<int>()) - grid.states.begin();
    const double value = metric(entry);
    double& best = grid.values[row][column];
    if (!std::isnan(best) && !(lower_is_better ? value < best : value > best)) continue;
    best = value;
    grid.candidates[row][column] = &entry;
  }
  return grid;
}

const char* SelectionView::format_bound(const std::string& axis) const {
  const Json& selected = get_selected();
  const char* other_axis = axis == "dim" ? "states" : "dim";
  const auto is_larger = [&](const Json& c) {
    return c.at(axis) > selected.at(axis) && c.at(other_axis) == selected.at(other_axis) &&
           c.at("options") == selected.at("options") &&
           c.at("scores").contains(get_deciding_criterion());
  };
  return get_bound_prefix(
      selected.at("at_limit") &&
      std::none_of(get_candidates().begin(), get_candidates().end(), is_larger));
}

std::string SelectionView::format_headline() const {
  const int dim = get_selected().at("dim");
  const int states = get_selected().at("states");
  std::string text = has_dim
                         ? std::format("Latent dimension: {}{}", format_bound("dim"), dim)
                         : std::format("Number of states: {}{}", format_bound("states"), states);
  if (has_dim && has_states)
    text += std::format(", with {}{}", format_bound("states"), format_count(states, "state"));
  return std::format("{}  (by {})", text, get_deciding_criterion());
}

std::string SelectionView::format_partial_warning() const {
  if (!selection_.contains("partial")) return "";
  return std::format(
      "Partial result: the run was {}. This is the best of the fits that had finished, and a "
      "complete run may differ.",
      describe_partial_reason(selection_["partial"]));
}

bool SelectionView::has_close_runner_up() const {
  const Json& runners_up = selection_.at("runners_up");
  if (runners_up.empty() || !are_margins_evidence()) return false;
  const double error = get_standard_error(find_candidate(runners_up[0]), get_deciding_criterion());
  return runners_up[0].at("margin") < std::fmax(kCloseMargin, 2 * error);
}

std::string SelectionView::format_model_choice() const {
  Strings sentences;
  if (has_dim && get_selected().contains("quantity"))
    sentences.push_back("The dimension is " + describe_quantity(get_selected()["quantity"]) + ".");
  if (const std::string reason = selection_.value("model_reason", ""); !reason.empty()) {
    sentences.push_back(std::format("The model {} was chosen because {}{}",
                                    format_value(selection_.at("model")), reason,
                                    reason.ends_with('.') ? "" : "."));
  }
  return join_strings(sentences, " ");
}

std::string SelectionView::format_margin_caveat(const std::string& criterion) const {
  return std::format("The scores of {} {} and do not measure certainty", criterion,
                     is_rule_based(criterion) ? "restate a rule" : "are not likelihoods");
}

std::string SelectionView::format_certainty() const {
  if (!are_margins_evidence()) {
    if (selection_.at("summary").value("exact", Json()) == true) return "";
    return format_margin_caveat(get_deciding_criterion()) +
           (selection_.contains("bootstrap") ? "." : "; --bootstrap 20 does.");
  }
  const Json& runners_up = selection_.at("runners_up");
  if (runners_up.empty()) return "";
  const double margin = runners_up[0].at("margin");
  const std::string lead =
      std::format("next best, {}, is {} log-likelihood units behind",
                  has_dim && has_states ? describe_size(runners_up[0]) : format_size(runners_up[0]),
                  format_margin(margin));
  if (has_close_runner_up()) {
    return std::format(
        "A close call: the {}, {}.", lead,
        margin < kCloseMargin ? "too little to rule it out" : "within two standard errors");
  }
  // Above a lower bound there may be better candidates that were not scored.
  return std::format("{} {} (close is under {}).",
                     get_selected().at("at_limit") ? "The" : "Not a close call: the", lead,
                     kCloseMargin);
}

std::string SelectionView::format_other_picks() const {
  std::map<std::tuple<int, int, bool>, std::pair<std::string, Strings>> groups;
  for (const auto& [criterion, pick] : get_picks().items()) {
    if (criterion == get_deciding_criterion()) continue;
    auto& [label, criteria] = groups[{pick.at("dim").get<int>(), pick.at("states").get<int>(),
                                      pick.at("at_limit").get<bool>()}];
    label = format_pick(pick);
    criteria.push_back(criterion);
  }
  Strings parts;
  parts.reserve(groups.size());
  for (const auto& [label, criteria] : std::views::values(groups))
    parts.push_back(std::format("{} ({})", label, join_strings(criteria, ", ")));
  return join_with_and(parts);
}

/// Failures are listed with the first one's error, since they may hide a better candidate.
std::string SelectionView::format_unscored_candidates() const {
  Strings failed;
  std::string first_error;
  for (const Json& candidate : get_candidates()) {
    if (!candidate.contains("error") || std::ranges::contains(failed, format_size(candidate)))
      continue;
    if (failed.empty()) first_error = format_value(candidate["error"]);
    failed.push_back(format_size(candidate));
  }
  if (failed.empty()) return "";
  return std::format("Fits failed at {} ({}).", format_list(failed), first_error);
}

std::string SelectionView::format_bootstrap() const {
  const Json& bootstrap = selection_.at("bootstrap");
  Strings parts;
  for (const Json& pick : bootstrap.at("picks")) {
    parts.push_back(
        std::format("{} in {:.0f}%", format_pick(pick), 100 * pick.at("share").get<double>()));
  }
  if (bootstrap.at("failed") != 0) parts.push_back(format_value(bootstrap["failed"]) + " failed");
  return std::format("Picked on {} resamples: {}", format_value(bootstrap.at("draws")),
                     join_strings(parts, ", "));
}

std::string SelectionView::format_bin_check() const {
  Strings parts;
  for (const Json& pick : selection_.at("bin_check")) {
    const std::string bin = pick.at("bin");
    parts.push_back(pick.contains("error")
                        ? std::format("none at {} ({})", bin, format_value(pick["error"]))
                        : std::format("{} at {}", format_pick(pick), bin));
  }
  return "Picked by bin width: " + join_strings(parts, ", ");
}

Strings SelectionView::format_explanation(Detail detail) const {
  Strings lines{format_model_choice()};
  if (selection_.contains("alternative")) {
    const Json& alternative = selection_["alternative"];
    lines.push_back(std::format(
        "The model {} gives {}{} for {}.", format_value(alternative.at("model")),
        get_bound_prefix(alternative.at("at_limit")), format_value(alternative.at("dim")),
        describe_quantity(alternative.at("quantity"))));
  }
  if (get_selected().at("at_limit"))
    lines.emplace_back("Nothing larger was scored, so this is only a lower bound.");
  lines.append_range(get_summary_headlines(selection_));
  lines.push_back(format_certainty());
  if (const std::string picks = format_other_picks(); !picks.empty())
    lines.push_back("The other criteria pick " + picks + ".");
  if (const Json& sufficient = selection_.at("sufficient");
      has_dim && !sufficient.is_null() &&
      (detail == Detail::kFull || sufficient.at("dim") != get_selected().at("dim"))) {
    lines.push_back("Smallest dimension with 95% of the best likelihood gain: " +
                    format_size(sufficient));
  }
  if (detail == Detail::kSummary) lines.push_back(format_unscored_candidates());
  for (const auto& [title, unit, get_value] : list_held_out_measures()) {
    if (const double value = get_value(find_candidate(get_selected())); std::isfinite(value))
      lines.push_back(std::format("{}: {:.4f} {}", title, value, unit));
  }
  if (selection_.contains("bootstrap")) lines.push_back(format_bootstrap());
  if (selection_.contains("bin_check")) lines.push_back(format_bin_check());
  std::erase(lines, "");
  return lines;
}

}  // namespace latdim::report
