#include "report/comparison_view.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "core/messages.hpp"
#include "latdim/join.hpp"
#include "latdim/report.hpp"
#include "report/screen_layout.hpp"
#include "report/selection_view.hpp"

namespace latdim {
namespace report {
namespace {

std::string format_dataset_name(const Json& entry, std::size_t prefix_length = 0) {
  constexpr std::size_t kMaxNameLength = 200;
  return sanitize_text(format_value(entry.at("dataset")).substr(prefix_length), kMaxNameLength);
}

std::string format_truth_cell(const Json& truth) {
  Strings sizes;
  for (const Json& size : truth) sizes.push_back(format_value(size));
  return sizes.empty() ? "- " : join_strings(sizes, " x ") + " ";
}

std::string format_remark(const Json& result) {
  const SelectionView view(result);
  Strings remarks;
  if (result.contains("partial"))
    remarks.push_back("partial (" + format_value(result["partial"]) + ")");
  if (view.has_close_runner_up())
    remarks.push_back("close to " + view.format_size(result["runners_up"][0]));
  if (result.at("summary").value("has_gap", Json()) == false && !view.are_margins_evidence())
    remarks.emplace_back("no gap");
  if (!view.find_candidate(view.get_selected()).at("converged"))
    remarks.emplace_back("not converged");
  const std::string remark = join_strings(remarks, ", ");
  return view.has_dim ? remark : "states" + (remark.empty() ? "" : "; " + remark);
}

std::size_t count_results(const Json& comparison, const std::function<bool(const Json&)>& matches) {
  const Json& results = comparison.at("results");
  return std::count_if(results.begin(), results.end(), matches);
}

bool is_whole_selection(const Json& result) {
  return is_whole(result) && !result.contains("error");
}

/// The results of one model and deciding criterion, by data set.
using ResultsByDataset = std::map<std::string, const Json*>;

/// Such as "Latent dimension: 2 to 3 in 4 of 5 data sets  (by bic)".
std::string format_size_range(const ResultsByDataset& results, std::size_t dataset_count,
                              const std::string& scope) {
  const auto [smallest, largest] =
      std::ranges::minmax(std::views::values(results), {}, [](const Json* result) {
        const Json& pick = result->at("selected");
        return std::tuple<int, int, bool>(pick.at("dim"), pick.at("states"), pick.at("at_limit"));
      });
  const SelectionView view(*smallest);
  const std::string low = view.format_pick(view.get_selected());
  const std::string high = view.format_pick(largest->at("selected"));
  return std::format("{}: {} in {}{}  (by {})", view.get_axis_title(),
                     low == high ? low : low + " to " + high,
                     results.size() < dataset_count ? std::format("{} of ", results.size()) : "",
                     scope, view.get_deciding_criterion());
}

std::string format_partial_count(const Json& comparison) {
  std::set<std::string> reasons;
  std::size_t count = 0;
  for (const Json& result : comparison.at("results")) {
    if (!result.contains("partial")) continue;
    reasons.insert(describe_partial_reason(result["partial"]));
    ++count;
  }
  if (count == 0) return "";
  return std::format(
      "Partial result: {} {} {}. A partial selection is the best of the fits that had finished, "
      "and a complete run may differ.",
      format_count(count, "selection"), count == 1 ? "was" : "were", join_strings(reasons, " or "));
}

}  // namespace

std::size_t measure_common_directory(const Json& comparison) {
  std::optional<std::string> prefix;
  for (const Json& result : comparison.at("results")) {
    std::string name = format_value(result.at("dataset"));
    while (name.ends_with('/')) name.pop_back();
    if (prefix) name.erase(std::ranges::mismatch(name, *prefix).in1, name.end());
    prefix = name.substr(0, name.rfind('/') + 1);
  }
  return prefix.value_or("").size();
}

std::set<std::string> list_quantities(const Json& comparison) {
  std::set<std::string> quantities;
  for (const Json& result : comparison.at("results")) {
    if (result.contains("selected")) quantities.insert(result["selected"].value("quantity", ""));
  }
  return quantities;
}

ComparisonOverview summarize_comparison(const Json& comparison) {
  std::set<std::string> datasets;
  std::size_t condition_count = 0;
  std::size_t failed_count = 0;
  std::size_t failed_fraction_count = 0;
  std::map<std::pair<std::string, std::string>, ResultsByDataset> by_method;
  for (const Json& result : comparison.at("results")) {
    const std::string dataset = result.at("dataset");
    if (datasets.insert(dataset).second && result.contains("condition")) ++condition_count;
    if (result.contains("error"))
      ++(is_whole(result) ? failed_count : failed_fraction_count);
    else if (is_whole(result))
      by_method[{result.at("model"), result.at("selected").at("criterion")}][dataset] = &result;
  }

  const std::string scope =
      format_count(datasets.size(), condition_count == datasets.size() ? "condition" : "data set");
  ComparisonOverview overview{
      (by_method.empty() ? "No selection finished, of " : "A comparison of ") + scope,
      format_partial_count(comparison),
      {}};
  Strings& lines = overview.lines;
  if (const auto names = list_quantities(comparison); names.size() == 1 && !names.contains(""))
    lines.push_back("The dimension is " + describe_quantity(*names.begin()) + ".");
  for (const auto& [method, results] : by_method) {
    const std::string range = format_size_range(results, datasets.size(), scope);
    if (by_method.size() == 1)
      overview.headline = range;
    else
      lines.push_back(method.first + ". " + range);
  }
  if (condition_count > 0) lines.emplace_back("Conditions: each, with a selection of its own");
  if (!by_method.empty()) {
    const std::size_t bound_count = count_results(comparison, [](const Json& result) {
      return is_whole_selection(result) && result.at("selected").at("at_limit");
    });
    const std::size_t close_count = count_results(comparison, [](const Json& result) {
      return is_whole_selection(result) && SelectionView(result).has_close_runner_up();
    });
    lines.push_back(std::format(
        "Of {}: {}, {}", format_count(count_results(comparison, is_whole_selection), "answer"),
        format_count(bound_count, "lower bound"), format_count(close_count, "close call")));
    const std::size_t unmeasured_count = count_results(comparison, [](const Json& result) {
      return is_whole_selection(result) && !SelectionView(result).are_margins_evidence();
    });
    if (unmeasured_count > 0)
      lines.back() +=
          std::format(", {} whose certainty only --bootstrap measures", unmeasured_count);
  }
  if (failed_count + failed_fraction_count > 0)
    lines.push_back("Failed: " + format_count(failed_count, "selection"));
  if (failed_fraction_count > 0)
    lines.back() += std::format(", and {} on fractions", failed_fraction_count);
  return overview;
}

TextTable create_pick_table(const Json& comparison, Detail detail) {
  const Strings criteria = get_criteria(comparison);
  const std::set<std::string> quantities = list_quantities(comparison);
  const bool has_truth =
      count_results(comparison, [](const Json& result) { return result.contains("truth"); }) > 0;
  const Strings shape_keys = detail == Detail::kFull ? Strings{"steps", "channels"} : Strings{};
  const std::size_t prefix_length =
      detail == Detail::kFull ? 0 : measure_common_directory(comparison);
  Strings header{"data set", "model"};
  header.append_range(shape_keys);
  if (quantities.size() > 1) header.emplace_back("quantity");
  if (has_truth) header.emplace_back("true ");
  for (const std::string& name : criteria) header.push_back(name + "  ");
  header.emplace_back();
  TextTable table{
      "", {header}, "* marks the criterion that decides; + is \"at least\"; - is not scored."};
  bool has_pairs = false;
  for (const Json& result : comparison.at("results")) {
    if (!is_whole(result)) continue;
    Strings& row = table.rows.emplace_back(
        Strings{format_dataset_name(result, prefix_length), result.value("model", "")});
    if (result.contains("error")) {
      row.push_back("failed: " + format_value(result["error"]));
      continue;
    }
    if (is_automatic(result)) row.back() += " (auto)";
    const SelectionView view(result);
    has_pairs = has_pairs || (view.has_dim && view.has_states);
    for (const std::string& key : shape_keys)
      row.push_back(format_value(result.at("data").at(key)));
    if (quantities.size() > 1) row.push_back(view.get_selected().value("quantity", "-"));
    if (has_truth) row.push_back(format_truth_cell(result.value("truth", Json::object())));
    for (const std::string& name : criteria) {
      const Json& picks = view.get_picks();
      row.push_back((picks.contains(name) ? view.format_pick_cell(picks[name]) : "- ") +
                    (name == view.get_deciding_criterion() ? "*" : " "));
    }
    row.push_back(format_remark(result));
  }
  if (has_pairs) table.note += " A pair is dim x states.";
  for (const std::string& quantity : quantities) {
    if (quantities.size() > 1 && !quantity.empty())
      table.note += std::format("\n{}: {}.", quantity, describe_quantity(quantity));
  }
  if (!format_partial_count(comparison).empty())
    table.note += "\nAgreement, hit rates and rankings leave out partial selections.";
  return table;
}

TextTable create_agreement_table(const Json& comparison) {
  if (count_results(comparison, is_whole_selection) < 2) return {};
  const Json& agreement = comparison.at("agreement");
  const Strings criteria = get_criteria(comparison);
  bool is_any_compared = false;
  TextTable table{"Agreement between criteria",
                  {{""}},
                  "Same picks, of those compared. Two lower bounds are not compared."};
  for (std::size_t i = 1; i < criteria.size(); ++i) {
    table.rows[0].push_back(criteria[i - 1]);
    Strings& row = table.rows.emplace_back(criteria.size() + 1);
    row[0] = criteria[i];
    for (std::size_t j = 0; j < i; ++j) {
      const int same = agreement["same"][i][j];
      const int compared = agreement["compared"][i][j];
      row[j + 1] = compared == 0 ? "-" : std::format("{}/{}", same, compared);
      is_any_compared = is_any_compared || compared != 0;
    }
  }
  table.rows[0].emplace_back();
  return is_any_compared ? table : TextTable{};
}

TextTable create_hit_rate_table(const Json& comparison) {
  TextTable table{"Hit rates, where the truth is known",
                  {{"model", "criterion", "known", "right", "too small", "too large", "rate", ""}}};
  for (const Json& entry : comparison.at("hit_rates")) {
    Strings& row = table.rows.emplace_back();
    for (const char* key : {"model", "criterion", "known", "hits", "too_small", "too_large"})
      row.push_back(format_value(entry.at(key)));
    row.insert(row.end(), {std::format("{:.0f}%", 100 * entry.at("rate").get<double>()), ""});
  }
  return table.rows.size() > 1 ? table : TextTable{};
}

TextTable create_ranking_table(const Json& comparison) {
  TextTable table{"Models against each other",
                  {{"data set", "criterion", ""}},
                  "Best first, each at that criterion's pick, with its distance behind in "
                  "log-likelihood units."};
  for (const Json& ranking : comparison.at("rankings")) {
    Strings models;
    for (const Json& entry : ranking.at("models")) {
      models.push_back(std::format("{} {:.1f}{}", format_value(entry.at("model")),
                                   entry.at("behind").get<double>(),
                                   entry.at("at_limit") ? " (a lower bound)" : ""));
    }
    table.rows.push_back({format_dataset_name(ranking), format_value(ranking.at("criterion")),
                          join_strings(models, ", ")});
  }
  for (const Json& pair : comparison.at("not_ranked")) {
    table.rows.push_back({format_dataset_name(pair), "-",
                          join_strings(pair.at("models").get<Strings>(), " and ") +
                              " are not ranked: " + format_value(pair.at("reason"))});
  }
  return table.rows.size() > 1 ? table : TextTable{};
}

TextTable create_trend_table(const Json& trend) {
  const SizeFormatter formatter(trend.at("axes"));
  TextTable table{std::format("Picks by the amount of data: {}, {}", format_dataset_name(trend),
                              format_value(trend.at("model"))),
                  {{"criterion"}},
                  "In brackets, the score of the pick on all the data, from 0 (the best "
                  "candidate) to 1 (the worst)."};
  for (const Json& fraction : trend.at("fractions"))
    table.rows[0].push_back(std::format("{:g}%", fraction.get<double>()));
  for (const auto& [criterion, points] : trend.at("picks").items()) {
    Strings& row = table.rows.emplace_back(1, criterion);
    for (const Json& point : points) {
      const Json score = point.is_null() ? Json() : point.at("normalised");
      row.push_back((point.is_null() ? "- " : formatter.format_pick_cell(point)) +
                    (score.is_null() ? " (  -  )" : std::format(" ({:.3f})", score.get<double>())));
    }
  }
  for (Strings& row : table.rows) row.emplace_back();
  if (!trend.at("same_sizes"))
    table.note +=
        "\nThe fractions tried different dimensions. Give a range to make those scores comparable.";
  for (const auto& [key, label] :
       {std::pair("partial", "Partial"), std::pair("errors", "Failed")}) {
    if (!trend.contains(key)) continue;
    for (const auto& [fraction, reason] : trend[key].items())
      table.note += std::format("\n{} at {}%: {}", label, fraction, format_value(reason));
  }
  return table;
}

}  // namespace report

std::string format_comparison(const Json& comparison, Detail detail) {
  using namespace report;
  auto [headline, partial_warning, lines] = summarize_comparison(comparison);
  lines.insert(lines.begin(), {headline, partial_warning});
  std::erase(lines, "");
  std::vector tables{create_pick_table(comparison, detail), create_ranking_table(comparison),
                     create_hit_rate_table(comparison)};
  for (const Json& trend : comparison.at("trends")) tables.push_back(create_trend_table(trend));
  tables.push_back(create_agreement_table(comparison));
  return format_screen(format_paragraphs(lines), std::move(tables), "", detail);
}

}  // namespace latdim
