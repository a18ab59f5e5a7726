
#include <algorithm>
#include <cmath>
#include <format>

#include "conformance/checks.hpp"

namespace latdim::host {
namespace {

constexpr int kTableSizes = 6;
constexpr std::size_t kTableFolds = 5;

/// Sizes from 0, whose likelihood rises steeply up to 2 and slowly beyond. `bonus` is added at 3.
CandidateTable create_test_table(const Criterion& criterion, double bonus = 0) {
  const CriterionInfo& info = criterion.get_info();
  CandidateTable table{{1000, 4, 8}, {}, {}};
  for (int dim = 0; dim < kTableSizes; ++dim) {
    const double log_likelihood = -9000 + 500 * std::min(dim, 2) + 4 * dim + (dim == 3 ? bonus : 0);
    ParameterCount count;
    count.parameters = 16 + 9 * dim;
    table.parameter_counts.emplace_back(Candidate{dim}, count);
    auto& row =
        table.rows.emplace_back(Candidate{dim}, log_likelihood, count.parameters, Json::object());
    for (const std::string& name : info.required_quantities) {
      row.quantities[name] = name == "state_occupancy"          ? Json::array({1.0})
                             : name.ends_with("log_likelihood") ? Json(log_likelihood)
                                                                : Json(1.0);
    }
    row.quantities.update(info.example_quantities);
    if (info.requires_held_out)
      row.folds.assign(kTableFolds, {log_likelihood / kTableFolds - 2 * dim, {}});
  }
  return table;
}

std::vector<double> score_table(const PluginUnderTest& plugin, const CandidateTable& table) {
  std::vector<double> values;
  for (const Score& score : plugin.criterion->score_candidates(table, plugin.options)) {
    if (!score.value) throw Error("the score of an ordinary candidate is not a finite number");
    values.push_back(*score.value);
  }
  return values;
}

}  // namespace

std::string check_scores(const PluginUnderTest& plugin) {
  CandidateTable table = create_test_table(*plugin.criterion);
  const std::vector<double> scores = score_table(plugin, table);
  table.rows = {table.rows[2]};
  score_table(plugin, table);
  return std::format("one for each candidate; it picks {} where 2 is planted",
                     std::ranges::min_element(scores) - scores.begin());
}

std::string check_direction(const PluginUnderTest& plugin) {
  const auto compute_margin = [&](double bonus) {
    const std::vector<double> scores =
        score_table(plugin, create_test_table(*plugin.criterion, bonus));
    return scores[2] - scores[3];
  };
  if (compute_margin(100) < compute_margin(0))
    throw Error("a higher likelihood gets a higher score, but lower must be better");
  return "a higher likelihood never scores worse";
}

std::string check_purity(const PluginUnderTest& plugin) {
  const CandidateTable table = create_test_table(*plugin.criterion);
  const std::vector<double> first = score_table(plugin, table);
  const auto repeat_scoring = [&](std::size_t thread) {
    for (int round = 0; round < 20; ++round) {
      score_table(plugin, create_test_table(*plugin.criterion, 1 + static_cast<double>(thread)));
      if (score_table(plugin, table) != first)
        throw Error("the same table got other scores the next time");
    }
  };
  repeat_scoring(0);
  run_concurrently(4, repeat_scoring);
  return "the same table gets the same scores, on several threads too";
}

}  // namespace latdim::host
