#include "spectral_fa/summary.hpp"

#include <format>

#include "components/factors/factor_summary.hpp"
#include "latdim/kit/eigen.hpp"
#include "spectral_fa/state_order_advice.hpp"

namespace latdim::spectral_fa {
namespace {

using Cause = ExcludedChannel::Cause;
using Rule = SignalCount::Rule;

// The interval of the count runs between the dimensions that hold these shares.
constexpr double kLowerCoverage = 0.9;
constexpr double kUpperCoverage = 0.99;
constexpr std::size_t kMaxNamedChannels = 8;

Array make_shares(const std::string& name, const std::string& title, const Vector& shares) {
  return {name,
          {static_cast<std::size_t>(shares.size())},
          {{"dims", Json::array({"dim"})}, {"kind", "shares"}, {"title", title}},
          {shares.begin(), shares.end()}};
}

/// Each dimension's share of the total variance of the standardised channels.
Vector compute_explained_variance_ratios(const Parameters& parameters) {
  BandModel model = parameters.select_fitted_channels();
  const Vector weights = parameters.compute_lag_weights(0);
  const Vector variances = multiply(model.loadings, model.average_latent_covariance(weights))
                               .cwiseProduct(model.loadings)
                               .rowwise()
                               .sum() +
                           multiply(model.private_variances, weights);
  return model.diagonalize(weights, variances.cwiseInverse()) /
         static_cast<double>(variances.size());
}

std::string format_dimensions(Index count) {
  return std::format("{} dimension{}", count, count == 1 ? "" : "s");
}

void add_count_evidence(const Analysis& analysis, Json& facts) {
  const auto [dim, rule] = analysis.count;
  const Vector& shares = analysis.variance_shares;
  const Index detected_dim = analysis.detection.get_dim();
  const std::array interval{count_covering_shares(shares, kLowerCoverage),
                            count_covering_shares(shares, kUpperCoverage)};
  facts["exact"] = analysis.screening.exact_rank.has_value();
  facts["rows_ordered"] = analysis.is_time_series;
  facts["detected_dim"] = detected_dim;
  facts["test_gains"] = analysis.detection.test_gains;
  facts["test_thresholds"] = analysis.detection.test_thresholds;
  facts["signal_to_noise"] = kit::vector_json(analysis.detection.signal_to_noise);
  facts["derived_dims"] = analysis.derived_count;
  facts["has_gap"] = rule != Rule::kSharedVariance;
  facts["shared_variance_dim"] = count_covering_shares(shares, kSharedVarianceCoverage);
  facts["shared_variance_interval"] = interval;
  // Dimensions that are detected but not counted get no gain, so their scores are not evidence.
  if (rule == Rule::kSharedVariance || dim != detected_dim || analysis.screening.exact_rank)
    facts["rule_based_criteria"] = Json::array({"signals"});

  std::vector<std::string> lines;
  if (analysis.screening.exact_rank) {
    facts["headline"] = factors::describe_exact_fit(dim);
  } else if (rule == Rule::kSharedVariance) {
    facts["headline"] = std::format(
        "The signals weaken with no gap, so this is the number of dimensions that hold {:.0f}% of "
        "the shared variance.",
        100 * kSharedVarianceCoverage);
    lines.push_back(
        std::format("From {} to {} dimensions hold {:.0f}% to {:.0f}% of the shared variance, its "
                    "participation ratio is {:.1f}, and {} are detectable.",
                    interval[0], interval[1], 100 * kLowerCoverage, 100 * kUpperCoverage,
                    facts["participation_ratio"].get<double>(), detected_dim));
  } else if (rule == Rule::kGap) {
    lines.push_back(std::format(
        "Not counted: {} beyond a clear gap, with {:.2g}% of the shared variance.",
        format_dimensions(shares.size() - dim), 100 * shares.tail(shares.size() - dim).sum()));
  }
  if (analysis.derived_count > 0) {
    lines.push_back(
        std::format("Not counted: {} that the stronger signals predict, through a nonlinearity or "
                    "a drifting gain.",
                    format_dimensions(analysis.derived_count)));
  }
  if (analysis.detection.is_saturated) {
    lines.push_back(std::format("No more than {} can be tested for in data of this shape.",
                                format_dimensions(detected_dim)));
  }
  facts["lines"] = lines;
}

void add_state_order_advice(const StateOrderAdvice& advice, Json& facts) {
  facts["choice_reason"] = advice.reason;
  if (!advice.trial) return;
  facts["state_order_dims"] = advice.trial->dims;
  facts["state_order_replaces"] = {{"dims", advice.trial->replacing_dims},
                                   {"min_dim_share", advice.trial->min_dim_share},
                                   {"min_total_share", advice.trial->min_total_share}};
}

}  // namespace

Answer summarize_fit(const Parameters& parameters, const Analysis* analysis, bool holds_integers) {
  const Vector explained = compute_explained_variance_ratios(parameters);
  const Index dim = explained.size();
  // The shared variance includes that of detected dimensions which this fit leaves out.
  const Vector shares = analysis != nullptr && dim < analysis->variance_shares.size()
                            ? analysis->variance_shares
                            : Vector(explained / std::max(explained.sum(), 1e-300));
  Answer summary;
  summary.facts["participation_ratio"] = shares.sum() > 0 ? 1 / shares.squaredNorm() : 0;
  summary.arrays = {
      make_shares("variance_explained", "Variance explained by each dimension", explained),
      make_shares("shared_variance", "Share of the shared variance", shares.head(dim))};
  if (analysis == nullptr) return summary;
  if (dim == analysis->count.dim) add_count_evidence(*analysis, summary.facts);
  add_state_order_advice(advise_state_order(*analysis, explained.sum(), holds_integers),
                         summary.facts);
  return summary;
}

std::vector<std::string> describe_screening(const ChannelScreening& screening,
                                            const std::vector<std::string>& channel_names) {
  std::vector<std::string> notes;
  if (screening.is_average_referenced && !screening.exact_rank)
    notes.emplace_back(
        "The channels sum to a constant, so a signal that is equal in all of them is not counted.");
  for (const auto& [cause, description] :
       {std::pair(Cause::kCopy, "Near-copies of other channels"),
        {Cause::kCombination, "Exact combinations of other channels"},
        {Cause::kMostlyMissing, "Channels with few values"}}) {
    std::string names;
    std::size_t count = 0;
    for (const ExcludedChannel& excluded : screening.excluded_channels) {
      if (excluded.cause != cause || ++count > kMaxNamedChannels) continue;
      names += (names.empty() ? "" : ", ") + channel_names.at(excluded.channel);
      if (cause == Cause::kCopy)
        names += std::format(" (of {})", channel_names.at(excluded.original));
    }
    if (count > kMaxNamedChannels) names += std::format(" and {} more", count - kMaxNamedChannels);
    if (count > 0)
      notes.push_back(
          std::format("{} have loadings, but take no part in the count or the likelihood: {}.",
                      description, names));
  }
  return notes;
}

}  // namespace latdim::spectral_fa
