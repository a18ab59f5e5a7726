#include <cmath>
#include <format>

#include "core/strings.hpp"
#include "latdim/join.hpp"
#include "latdim/report.hpp"
#include "report/selection_view.hpp"

namespace latdim {
namespace report {
namespace {

std::string format_score_cell(const SelectionView& view, const Json& candidate,
                              const std::string& criterion) {
  const double gap = view.get_score_gap(candidate, criterion);
  if (std::isnan(gap)) return "- ";
  if (&candidate == &view.find_candidate(view.get_picks().at(criterion))) return "0*";
  const double error = SelectionView::get_standard_error(candidate, criterion);
  return std::format("{:.1f}{} ", gap, std::isnan(error) ? "" : std::format(" +/- {:.1f}", error));
}

std::string format_measure_cell(double value) {
  return std::isnan(value) ? "-" : std::format("{:.4f}", value);
}

Strings format_likelihood_cells(const Json& candidate) {
  return {std::format("{:.2f}", candidate.at("log_likelihood").get<double>()),
          candidate.at("parameters").is_null() ? "-" : format_value(candidate.at("parameters"))};
}

std::string format_inapplicable_criteria(const Json& selection) {
  std::string lines;
  for (const auto& [criterion, reason] : selection.at("not_applicable").items())
    lines += std::format("\n{} is not applicable: {}.", criterion, format_value(reason));
  return lines;
}

std::string format_margin_caveats(const SelectionView& view) {
  std::string lines;
  for (const auto& pick : view.get_picks().items()) {
    if (!view.are_margins_evidence(pick.key()))
      lines += "\n" + view.format_margin_caveat(pick.key()) + ".";
  }
  return lines;
}

TextTable create_grid_table(const std::string& title, const SelectionView::Grid& grid,
                            const std::function<std::string(const Json&)>& format_cell) {
  std::vector<Strings> rows{{"dim \\ states"}};
  for (const int states : grid.states) rows[0].push_back(std::format("{} ", states));
  for (std::size_t i = 0; i < grid.dims.size(); ++i) {
    rows.push_back({std::to_string(grid.dims[i])});
    for (const Json* candidate : grid.candidates[i]) {
      rows.back().push_back(candidate == nullptr           ? ""
                            : candidate->contains("error") ? "failed "
                                                           : format_cell(*candidate));
    }
  }
  for (Strings& row : rows) row.emplace_back();
  return {title, std::move(rows)};
}

/// The deciding criterion's scores over both axes.
TextTable create_score_grid(const SelectionView& view) {
  const std::string criterion = view.get_deciding_criterion();
  bool has_unconverged = false;
  TextTable table = create_grid_table(
      "", view.create_grid([&](const Json& c) { return view.get_score_gap(c, criterion); }, true),
      [&](const Json& candidate) {
        std::string cell = format_score_cell(view, candidate, criterion);
        if (candidate.at("converged")) return cell;
        has_unconverged = true;
        if (cell.ends_with(' ')) cell.pop_back();
        return cell + "?";
      });
  table.note = std::format(
      "The distance behind the pick of {} (*), at each pair's best options. Blank: not fitted.{}",
      criterion, has_unconverged ? " ?: not converged." : "");
  std::map<std::string, Strings> failures;
  for (const Json& candidate : view.get_candidates()) {
    if (candidate.contains("error"))
      failures[candidate["error"]].push_back(view.format_size(candidate));
  }
  for (const auto& [error, sizes] : failures)
    table.note += std::format("\nFailed at {}: {}", join_strings(sizes, ", "), error);
  return table;
}

std::vector<TextTable> create_grid_tables(const Json& selection) {
  const SelectionView view(selection);
  std::vector tables{create_score_grid(view)};
  for (const auto& [title, unit, get_value] : view.list_held_out_measures()) {
    tables.push_back(
        create_grid_table(std::format("{} ({})", title, unit), view.create_grid(get_value, false),
                          [&](const Json& c) { return format_measure_cell(get_value(c)) + " "; }));
  }
  TextTable picks{"",
                  {{"criterion", view.get_column_header() + " ", "log-lik", "params", ""}},
                  "+ is \"at least\"." + format_inapplicable_criteria(selection)};
  for (const auto& [criterion, pick] : view.get_picks().items()) {
    Strings& row = picks.rows.emplace_back(Strings{criterion, view.format_pick_cell(pick)});
    row.append_range(format_likelihood_cells(view.find_candidate(pick)));
    row.push_back(host::format_options(pick.at("options")));
  }
  tables.push_back(std::move(picks));
  return tables;
}

}  // namespace

TextTable create_candidate_table(const Json& selection) {
  const SelectionView view(selection);
  const auto measures = view.list_held_out_measures();
  Strings header{view.get_column_header()};
  for (const auto& option : view.get_candidates().front().at("options").items())
    header.push_back(option.key());
  header.insert(header.end(), {"log-lik", "params"});
  for (const auto& measure : measures) header.push_back(to_lower(measure.title));
  Strings footer(header.size());
  footer.front() = "pick";
  for (const auto& [criterion, pick] : view.get_picks().items()) {
    header.push_back(criterion + " ");
    footer.push_back(view.format_pick_cell(pick));
  }
  header.emplace_back();
  footer.emplace_back();

  std::vector<Strings> rows{header};
  for (const Json& candidate : view.get_candidates()) {
    Strings& row = rows.emplace_back(1, view.format_size(candidate));
    for (const Json& value : candidate.at("options")) row.push_back(format_value(value));
    if (candidate.contains("error")) {
      row.push_back("failed: " + format_value(candidate["error"]));
      continue;
    }
    row.append_range(format_likelihood_cells(candidate));
    for (const auto& measure : measures)
      row.push_back(format_measure_cell(measure.get_value(candidate)));
    for (const auto& pick : view.get_picks().items())
      row.push_back(format_score_cell(view, candidate, pick.key()));
    row.emplace_back(!candidate.at("converged")                       ? "not converged"
                     : candidate.at("stopped") == "roughly converged" ? "rough"
                                                                      : "");
  }
  rows.push_back(std::move(footer));
  return {"", std::move(rows),
          "Each score is the distance behind that criterion's pick (*); + is \"at least\"." +
              format_margin_caveats(view) + format_inapplicable_criteria(selection)};
}

}  // namespace report

std::string format_selection(const Json& selection, Detail detail) {
  using namespace report;
  const SelectionView view(selection);
  Strings lines{view.format_headline()};
  if (selection.contains("partial")) lines.push_back(view.format_partial_warning());
  lines.append_range(view.format_explanation(detail));
  std::vector<TextTable> tables;
  if (detail == Detail::kFull) {
    tables = view.is_2d_search() ? create_grid_tables(selection)
                                 : std::vector{create_candidate_table(selection)};
    Strings steps;
    for (const Json& step : selection.value("path", Json::array()))
      steps.push_back(view.format_size(step));
    if (!steps.empty()) tables.back().note += "\nAnnihilation path: " + join_strings(steps, " > ");
  }
  return format_model_result(selection, lines, std::move(tables), detail);
}

}  // namespace latdim
