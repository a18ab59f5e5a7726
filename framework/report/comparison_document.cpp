// The document of a comparison, with the statistics derived from its entries.

#include <algorithm>
#include <format>
#include <ranges>
#include <set>

#include "latdim/compare.hpp"
#include "report/documents.hpp"

namespace latdim {
namespace report {
namespace {

/// An entry that has a selection.
struct SelectedEntry {
  const ComparisonEntry& entry;
  const Selection& selection;
};

using SelectedEntries = std::vector<SelectedEntry>;
using SizePair = std::pair<int, int>;

SizePair get_size_pair(const Candidate& candidate) { return {candidate.dim, candidate.states}; }

const Pick* find_pick(const Selection& selection, const std::string& criterion) {
  const auto pick = std::ranges::find(selection.picks, criterion, &Pick::criterion);
  return pick == selection.picks.end() ? nullptr : &*pick;
}

Json encode_size(const Pick& pick) {
  return {
      {"dim", pick.candidate.dim}, {"states", pick.candidate.states}, {"at_limit", pick.at_limit}};
}

/// Each size's lowest score over its options.
std::map<SizePair, double> collect_scores(const Selection& selection,
                                          const std::string& criterion) {
  std::map<SizePair, double> scores;
  for (const CandidateResult& result : selection.candidates) {
    const auto score = result.scores.find(criterion);
    if (score == result.scores.end()) continue;
    double& best = scores.try_emplace(get_size_pair(result.candidate), score->second).first->second;
    best = std::min(best, score->second);
  }
  return scores;
}

/// The complete selections on whole data sets. A model that is both named and chosen by "auto"
/// counts once for each data set.
SelectedEntries list_complete_selections(const std::vector<ComparisonEntry>& entries) {
  SelectedEntries complete;
  std::set<std::pair<std::string, std::string>> seen;
  for (const ComparisonEntry& entry : entries) {
    if (entry.selection && entry.selection->partial.empty() &&
        entry.fraction.value_or(100) == 100 && seen.emplace(entry.dataset, entry.model_name).second)
      complete.push_back({entry, *entry.selection});
  }
  return complete;
}

/// Every criterion that has a pick, in order of first appearance.
std::vector<std::string> list_criteria(const std::vector<ComparisonEntry>& entries) {
  std::vector<std::string> names;
  for (const ComparisonEntry& entry : entries) {
    if (!entry.selection) continue;
    for (const Pick& pick : entry.selection->picks) {
      if (!std::ranges::contains(names, pick.criterion)) names.push_back(pick.criterion);
    }
  }
  return names;
}

Json compute_agreement(const SelectedEntries& entries, const std::vector<std::string>& criteria) {
  std::vector same(criteria.size(), std::vector(criteria.size(), 0));
  std::vector compared = same;
  for (const auto& [entry, selection] : entries) {
    for (std::size_t i = 0; i < criteria.size(); ++i) {
      for (std::size_t j = 0; j < criteria.size(); ++j) {
        const Pick* first = find_pick(selection, criteria[i]);
        const Pick* second = find_pick(selection, criteria[j]);
        // Two lower bounds are no evidence of agreement.
        if (first == nullptr || second == nullptr || (first->at_limit && second->at_limit))
          continue;
        ++compared[i][j];
        if (get_size_pair(first->candidate) == get_size_pair(second->candidate)) ++same[i][j];
      }
    }
  }
  return {{"criteria", criteria}, {"same", same}, {"compared", compared}};
}

Json compute_hit_rates(const SelectedEntries& entries) {
  struct Counts {
    int known = 0;
    int too_small = 0;
    int too_large = 0;
  };
  nlohmann::ordered_map<std::string, nlohmann::ordered_map<std::string, Counts>> by_model;
  for (const auto& [entry, selection] : entries) {
    if (!entry.true_dim && !entry.true_states) continue;
    for (const Pick& pick : selection.picks) {
      // The order is lexicographic, so the dimension decides where the two axes disagree.
      const SizePair size = get_size_pair(pick.candidate);
      const SizePair truth(entry.true_dim.value_or(size.first),
                           entry.true_states.value_or(size.second));
      Counts& counts = by_model[entry.model_name][pick.criterion];
      ++counts.known;
      if (size != truth) ++(size < truth ? counts.too_small : counts.too_large);
    }
  }
  Json rates = Json::array();
  for (const auto& [model, by_criterion] : by_model) {
    for (const auto& [criterion, counts] : by_criterion) {
      const int hits = counts.known - counts.too_small - counts.too_large;
      rates.push_back({{"model", model},
                       {"criterion", criterion},
                       {"known", counts.known},
                       {"hits", hits},
                       {"too_small", counts.too_small},
                       {"too_large", counts.too_large},
                       {"rate", static_cast<double>(hits) / counts.known}});
    }
  }
  return rates;
}

/// Returns why the likelihoods of two selections on one data set are not comparable, or empty.
std::string explain_incomparability(const Selection& first, const Selection& second) {
  if (first.likelihood.measure != second.likelihood.measure) {
    return std::format("one likelihood is a {} and the other a {}", first.likelihood.measure,
                       second.likelihood.measure);
  }
  if (first.likelihood.of != second.likelihood.of) {
    return std::format("one likelihood is of the {} and the other of the {}", first.likelihood.of,
                       second.likelihood.of);
  }
  const auto tie_modeled_data = [](const DataDescription& d) {
    return std::tie(d.kind, d.steps, d.channels, d.channel_names, d.missing, d.set_aside);
  };
  return tie_modeled_data(first.data) == tie_modeled_data(second.data)
             ? ""
             : "they model different parts or forms of the data";
}

/// Appends a ranking of the comparable `entries` for each criterion that can rank two of them.
void append_rankings(const SelectedEntries& entries, Json& rankings) {
  for (const Pick& first_pick : entries.front().selection.picks) {
    const std::string& criterion = first_pick.criterion;
    std::multimap<double, Json> by_nats;
    for (const auto& [entry, selection] : entries) {
      const Pick* pick = find_pick(selection, criterion);
      if (pick == nullptr || !pick->ranks_models) continue;
      const double score = collect_scores(selection, criterion).at(get_size_pair(pick->candidate));
      Json model{{"model", entry.model_name}};
      model.update(encode_size(*pick));
      model["score"] = score;
      by_nats.emplace(score / pick->per_nat, std::move(model));
    }
    if (by_nats.size() < 2) continue;
    Json ranking{{"dataset", entries.front().entry.dataset}, {"criterion", criterion}};
    for (const auto& [nats, model] : by_nats)
      ranking["models"].emplace_back(model)["behind"] = nats - by_nats.begin()->first;
    rankings.push_back(std::move(ranking));
  }
}

/// Adds the `entries` of one data set to the `rankings` and `not_ranked` of `document`.
void rank_models(std::span<const SelectedEntry> entries, Json& document) {
  const auto add_unranked = [&](const SelectedEntry& first, const SelectedEntry& second,
                                const std::string& reason) {
    document["not_ranked"].push_back(
        {{"dataset", first.entry.dataset},
         {"models", Json::array({first.entry.model_name, second.entry.model_name})},
         {"reason", reason}});
  };
  std::vector<SelectedEntries> groups;
  for (const SelectedEntry& entry : entries) {
    const auto get_reason = [&](const SelectedEntries& group) {
      return explain_incomparability(group.front().selection, entry.selection);
    };
    if (const auto group = std::ranges::find(groups, "", get_reason); group != groups.end()) {
      group->push_back(entry);
      continue;
    }
    for (const SelectedEntries& group : groups)
      add_unranked(group.front(), entry, get_reason(group));
    groups.push_back({entry});
  }
  for (const SelectedEntries& group : groups) {
    const std::size_t ranking_count = document["rankings"].size();
    append_rankings(group, document["rankings"]);
    if (group.size() > 1 && document["rankings"].size() == ranking_count)
      add_unranked(group[0], group[1], "no criterion in use means the same for every model");
  }
}

/// The pick of `reference.criterion` in `entry`, and the score there of the size of `reference`.
Json compute_trend_point(const ComparisonEntry& entry, const Pick& reference) {
  if (!entry.selection) return {};
  const Pick* pick = find_pick(*entry.selection, reference.criterion);
  if (pick == nullptr) return {};
  Json point = encode_size(*pick);
  point.update({{"score", nullptr}, {"normalised", nullptr}});
  const auto scores = collect_scores(*entry.selection, reference.criterion);
  const auto score = scores.find(get_size_pair(reference.candidate));
  if (score == scores.end()) return point;
  const auto [best, worst] = std::ranges::minmax(std::views::values(scores));
  point["score"] = score->second;
  if (worst > best) point["normalised"] = (score->second - best) / (worst - best);
  return point;
}

/// `entries` ends with the entry of `whole`, whose picks are the reference.
Json compute_trend(std::span<const ComparisonEntry> entries, const Selection& whole) {
  Json trend{
      {"dataset", entries.back().dataset}, {"model", whole.model_name}, {"axes", whole.axes},
      {"fractions", Json::array()},        {"picks", Json::object()},   {"errors", Json::object()}};
  std::set<std::set<SizePair>> size_sets;
  for (const ComparisonEntry& entry : entries) {
    const double fraction = entry.fraction.value_or(100);
    trend["fractions"].push_back(fraction);
    for (const Pick& pick : whole.picks)
      trend["picks"][pick.criterion].push_back(compute_trend_point(entry, pick));
    const std::string key = std::format("{:g}", fraction);
    const std::optional<Selection>& selection = entry.selection;
    if (!selection) {
      trend["errors"][key] = entry.error;
      continue;
    }
    if (!selection->partial.empty()) trend["partial"][key] = selection->partial;
    std::set<SizePair> sizes;
    for (const CandidateResult& result : selection->candidates) {
      if (result.error.empty()) sizes.insert(get_size_pair(result.candidate));
    }
    size_sets.insert(sizes);
  }
  trend["same_sizes"] = size_sets.size() == 1;
  return trend;
}

Json encode_entry(const ComparisonEntry& entry) {
  Json json{{"dataset", entry.dataset}};
  if (entry.condition) json["condition"] = *entry.condition;
  if (!entry.model_name.empty()) json["model"] = entry.model_name;
  if (entry.fraction) json["fraction"] = *entry.fraction;
  if (!entry.selection) {
    json["error"] = entry.error;
    return json;
  }
  if (entry.true_dim) json["truth"]["dim"] = *entry.true_dim;
  if (entry.true_states) json["truth"]["states"] = *entry.true_states;
  json.update(entry.selection->to_json());
  json.erase("run");
  json["data_hash"] = entry.data_hash;
  return json;
}

}  // namespace
}  // namespace report

Json Comparison::to_json() const {
  using namespace report;
  const SelectedEntries complete = list_complete_selections(results);
  Json document{{"format", "latdim-comparison/1"},
                {"agreement", compute_agreement(complete, list_criteria(results))},
                {"hit_rates", compute_hit_rates(complete)},
                {"rankings", Json::array()},
                {"not_ranked", Json::array()},
                {"trends", Json::array()},
                {"results", Json::array()},
                {"run", encode_run(run)}};
  const auto is_same_dataset = [](const SelectedEntry& first, const SelectedEntry& second) {
    return first.entry.dataset == second.entry.dataset;
  };
  for (const auto entries : std::views::chunk_by(complete, is_same_dataset))
    rank_models(entries, document);
  // Beside named models, `model` alone would not show which results "auto" gave.
  const bool has_named_model = std::ranges::any_of(results, [](const ComparisonEntry& entry) {
    return !entry.is_automatic && !entry.model_name.empty();
  });
  const auto append_item = [&](const char* key, Json item, const ComparisonEntry& entry) {
    if (has_named_model && entry.is_automatic) item["requested_model"] = kAutoModel;
    document[key].push_back(std::move(item));
  };
  // The fractions of one data set and requested model are consecutive, and end with the whole.
  const auto is_same_trend = [](const ComparisonEntry& previous, const ComparisonEntry& /*next*/) {
    return previous.fraction.value_or(100) < 100;
  };
  for (const auto entries : std::views::chunk_by(results, is_same_trend)) {
    if (const auto& whole = entries.back().selection; whole && entries.size() > 1)
      append_item("trends", compute_trend(entries, *whole), entries.back());
  }
  for (const ComparisonEntry& entry : results) append_item("results", encode_entry(entry), entry);
  return document;
}

}  // namespace latdim
