// A dimension that fits only noise still gains likelihood, because it takes the largest noise
// eigenvalue. This criterion charges each step up in size that gain, plus a margin against chance.
// docs/criteria.md has the derivation and the calibration.

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "latdim/kit/criterion.hpp"

namespace {

using namespace latdim;

// The margin, in standard deviations of the noise gain. It grows without limit, but far more slowly
// than a true dimension's gain, so that both kinds of error vanish with enough data.
double compute_margin(double steps) { return 1.2 * std::sqrt(std::log(std::max(steps, 30.0))); }

class CumulativePenalty {
 public:
  CumulativePenalty(const Json& counts, double steps) : margin_(compute_margin(steps)) {
    for (const Json& count : counts) {
      const auto candidate = count.get<Candidate>();
      if (find_variant(candidate) == variants_.size()) variants_.push_back(candidate.options);
      counts_[{find_variant(candidate), candidate.dim, candidate.states}] = &count;
    }
  }

  /// The sum of the thresholds on the path from the simplest candidate.
  double compute_penalty(const Candidate& candidate) {
    return compute_penalty(Key{find_variant(candidate), candidate.dim, candidate.states});
  }

 private:
  using Key = std::tuple<std::size_t, int, int>;

  [[nodiscard]] std::size_t find_variant(const Candidate& candidate) const {
    return std::ranges::find(variants_, candidate.options) - variants_.begin();
  }

  double compute_penalty(const Key& key) {
    if (const auto known = penalties_.find(key); known != penalties_.end()) return known->second;
    const auto [variant, dim, states] = key;
    const Json& count = *counts_.at(key);
    const double parameters = count.at("parameters");
    double sum = parameters;
    // A model's `noise_gain` describes a step in size, so the path changes variant at the smallest
    // size.
    for (const Key& below : {Key{variant, dim, states - 1}, Key{variant, dim - 1, states},
                             Key{variant - 1, dim, states}}) {
      if (!counts_.contains(below)) continue;
      const double added =
          std::max(parameters - counts_[below]->at("parameters").get<double>(), 0.0);
      const Json gain = count.value("noise_gain", Json::object());
      sum = compute_penalty(below) + gain.value("mean", added) +
            margin_ * gain.value("spread", std::sqrt(added) / 2);
      break;
    }
    return penalties_[key] = sum;
  }

  double margin_;
  std::vector<Json> variants_;
  std::map<Key, const Json*> counts_;
  std::map<Key, double> penalties_;
};

struct Edge {
  static Json describe() {
    return {{"name", "edge"},
            {"version", LATDIM_VERSION},
            {"help", "each added dimension must gain more than the edge of the noise would"},
            {"methods",
             "Each added dimension or state had to raise the log-likelihood by more than it would "
             "on pure noise, plus a margin that grows with the number of samples (latdim's own "
             "edge criterion, which is not peer reviewed)."},
            {"uses", {"filter_memory", "unused_parameters"}},
            {"decides", true}};
  }

  // A spare dimension gains about a nat for each of its parameters, which number at least 8 more
  // than the channels. The first penalty adds the spread of that gain, and the second bounds it.
  static std::vector<double> estimate_penalties(double /*steps*/, double channels) {
    return {1 + 1.5 / std::sqrt(channels + 8), 1.5};
  }

  static Json score_all(const kit::Table& table, const Json& /*options*/) {
    CumulativePenalty penalty(table.ladder, table.steps);
    std::vector<double> scores;
    scores.reserve(table.rows.size());
    for (const kit::Row& row : table.rows) {
      scores.push_back(penalty.compute_penalty(row.candidate) -
                       row.quantities.value("unused_parameters", 0.0) +
                       row.quantities.value("filter_memory", 0.0) - row.log_likelihood);
    }
    return {{"scores", scores}};
  }
};

}  // namespace

LATDIM_EXPORT_CRITERION(Edge)
