// Counts a model's identifiable parameters without knowing what they are. Perturbed fits are
// scored on many short segments of the data. The rank of the finite-difference Jacobian of those
// log-likelihoods is the count, whatever the parametrisation.

#include <Eigen/QR>
#include <algorithm>
#include <boost/random/normal_distribution.hpp>
#include <format>
#include <random>

#include "conformance/checks.hpp"

namespace latdim::host {
namespace {

constexpr int kMaxCountedParameters = 300;
constexpr int kStepsBeforeCounting = 5;
constexpr std::size_t kProbeSteps = 12;
constexpr std::size_t kBurnInSteps = 40;
constexpr double kPerturbation = 1e-4;
// The ratio of the last significant pivot to the first that is only rounding error.
constexpr double kMinRankGap = 100;

std::vector<double> perturb_values(std::span<const double> values, std::span<const double> scales,
                                   double size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<double> perturbed(values.begin(), values.end());
  for (std::size_t i = 0; i < perturbed.size(); ++i)
    perturbed[i] +=
        size * scales[i % scales.size()] * boost::random::normal_distribution<>()(random);
  return perturbed;
}

/// Each channel's mean absolute first difference.
std::vector<double> compute_mean_differences(const Columns& columns) {
  std::vector<double> sizes(columns.width());
  for (std::size_t row = 1; row < columns.rows(); ++row) {
    for (std::size_t c = 0; c < sizes.size(); ++c) {
      const double change = std::abs(columns(row, c) - columns(row - 1, c));
      if (!std::isnan(change)) sizes[c] += change / static_cast<double>(columns.rows());
    }
  }
  return sizes;
}

/// Returns parameters fitted to data that is perturbed in a direction given by `seed`. Counts are
/// integers, so for them the parameter vector is perturbed.
std::string fit_perturbed(const ModelFixture& fixture, double size, std::uint64_t seed) {
  if (fixture.data.kind == "counts") {
    const auto fit = fixture.run_fit(kStepsBeforeCounting);
    if (!fit->has_vector()) throw CheckSkipped("on counts, this needs the parameters as a vector");
    fit->set_vector(perturb_values(fit->get_vector(), std::array{1.0}, size, seed));
    return fit->serialize_parameters(ParameterFormat::kPlain);
  }
  Dataset data = fixture.data;
  const Columns& values = fixture.data.observations;
  data.observations =
      Columns(perturb_values(values.values(), compute_mean_differences(values), size, seed),
              values.names());
  return ModelFixture(fixture.plugin, std::move(data))
      .run_fit(kStepsBeforeCounting)
      ->serialize_parameters(ParameterFormat::kPlain);
}

/// Short segments of the data, each scored given the `burn_in` steps before it.
class ProbeSegments {
 public:
  ProbeSegments(const ModelFixture& fixture, int count, std::size_t burn_in) : fixture_(fixture) {
    const Segments& trials = fixture.problem.view.segments;
    std::mt19937_64 random(fixture.plugin.check_options.seed);
    for (int i = 0; i < count; ++i) {
      const latdim_segment& trial = trials[random() % trials.size()];
      const std::size_t length = std::min(burn_in + kProbeSteps, trial.length);
      const std::size_t first = trial.first_row + random() % (trial.length - length + 1);
      through_.push_back(prepare_segment({first, length}));
      if (burn_in > 0)
        before_.push_back(prepare_segment({first, std::min(burn_in, length - length / 4)}));
    }
  }

  [[nodiscard]] Eigen::VectorXd score_segments(const std::string& params) const {
    const auto score_part = [&](const auto& part) {
      return compute_log_likelihood(*part->load_fit(params));
    };
    Eigen::VectorXd values(through_.size());
    for (Eigen::Index i = 0; i < values.size(); ++i)
      values(i) = score_part(through_[i]) - (before_.empty() ? 0 : score_part(before_[i]));
    return values;
  }

 private:
  [[nodiscard]] std::unique_ptr<PreparedModel> prepare_segment(
      const latdim_segment& segment) const {
    return fixture_.problem.model.prepare_view(fixture_.problem.view.with_segments({segment}),
                                               fixture_.plugin.options,
                                               fixture_.plugin.session.runtime, {});
  }

  const ModelFixture& fixture_;
  std::vector<std::unique_ptr<PreparedModel>> through_;
  std::vector<std::unique_ptr<PreparedModel>> before_;
};

/// The rank of the Jacobian, up to `max_rank`, or nothing if numerical noise hides it.
std::optional<int> measure_rank(const ModelFixture& fixture, int claimed, int max_rank,
                                std::size_t burn_in) {
  const ProbeSegments probes(fixture, 2 * max_rank, burn_in);
  const auto compute_differences = [&](std::size_t direction, double magnitude) -> Eigen::VectorXd {
    const std::uint64_t seed = fixture.plugin.check_options.seed + direction + 1;
    return probes.score_segments(fit_perturbed(fixture, magnitude, seed)) -
           probes.score_segments(fit_perturbed(fixture, -magnitude, seed));
  };
  // The differences are linear in the perturbation, apart from numerical noise.
  const Eigen::VectorXd first = compute_differences(0, kPerturbation);
  const double noise_level = (compute_differences(0, 2 * kPerturbation) / 2 - first).norm();
  if (kMinRankGap * kMinRankGap * noise_level > first.norm()) return {};

  Eigen::MatrixXd jacobian(first.size(), max_rank);
  parallel_for(max_rank,
               [&](std::size_t i) { jacobian.col(i) = compute_differences(i, kPerturbation); });
  const Eigen::VectorXd pivots = jacobian.colPivHouseholderQr().matrixR().diagonal().cwiseAbs();
  // A weakly excited direction still counts if the gap in the pivots follows it.
  if (claimed > 0 &&
      pivots(claimed - 1) > kMinRankGap * std::max(pivots(claimed), 1e-12 * pivots(0)))
    return claimed;
  const int found = static_cast<int>((pivots.array() > kMinRankGap * noise_level).count());
  if (found == 0 || found == max_rank || pivots(found - 1) > kMinRankGap * pivots(found))
    return found;
  return {};
}

}  // namespace

std::string check_parameter_count(const PluginUnderTest& plugin) {
  if (!plugin.model->get_info().counts_parameters) throw CheckSkipped("it gives no count");
  const ModelFixture fixture(plugin);
  const int claimed = static_cast<int>(fixture.problem.count_parameters(fixture.index).parameters);
  const std::string claim =
      std::format("{} at dim {}, states {}", claimed, fixture.index.dim, fixture.index.states);
  if (claimed > kMaxCountedParameters) throw CheckSkipped(claim + " are too many to count");
  if (fixture.run_fit(kStepsBeforeCounting)->compute_likelihood().standard_error)
    throw CheckSkipped("a sampled likelihood has no derivative to measure");

  const int max_rank = claimed + std::max(12, claimed / 2);
  const auto require_rank = [&](std::size_t burn_in) {
    const std::optional<int> found = measure_rank(fixture, claimed, max_rank, burn_in);
    if (!found) throw CheckSkipped("the fits are not smooth enough to confirm " + claim);
    return *found;
  };
  const int all = require_rank(0);
  if (all == claimed) return claim + ", as measured";
  // Longer trials do not inform the parameters of the initial state, so `count` may omit them.
  const int stationary_rank = claimed < all ? require_rank(kBurnInSteps) : all;
  if (claimed < all && claimed >= stationary_rank) {
    return std::format("{}; measured {}, and {} that shape only the start of a trial", claim,
                       stationary_rank, all - stationary_rank);
  }
  throw Error(std::format("`count` gives {}, but the likelihood changes in {}{} directions", claim,
                          stationary_rank == max_rank ? "at least " : "", stationary_rank));
}

}  // namespace latdim::host
