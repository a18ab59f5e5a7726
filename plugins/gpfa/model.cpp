#include "gpfa/model.hpp"

#include <cmath>
#include <format>
#include <numeric>

#include "components/latent/linear/parameter_count.hpp"
#include "components/observation/channelwise_model.hpp"
#include "components/observation/sparse_noise_floor.hpp"
#include "latdim/join.hpp"

namespace latdim::gpfa {
namespace {

constexpr Index kMaxDim = 64;
// As fractions of a channel's variance. A variance at the floor could not grow again.
constexpr double kNoiseFloor = 1e-6;
constexpr double kMinExploredNoise = 1e-4;
// The limit on the variance that a start gives a count's predictor.
constexpr double kMaxInitialVariance = 1.5;
constexpr double kRoughTolerance = 1;
// The doubles that the smoother stores for each step of a long trial and each pair of latents.
constexpr Index kStoredPerLatentPair = 20;

}  // namespace

Parameters get_parameters(const GaussianProcess& process) {
  return {&process.get_family(), process.get_time_scales(),
          process.get_observation().get_parameters()};
}

PreparedModel::PreparedModel(const kit::Host& host, const kit::View& view,
                             const ObservationFamily& family)
    : family_(family),
      view_(view),
      units_(view, family.is_discrete() ? OutputScaling::kNone : OutputScaling::kEachChannel, true),
      data_(host, view, units_, family.max_count) {
  if (units_.state_inputs.size() > 0) {
    throw InputError(
        "gpfa has no state equation, so it takes no state inputs; give them with --obs-inputs");
  }
}

Index PreparedModel::count_parameters(Index dim) const {
  const Index p = data_.channel_count;
  const Index per_channel =
      1 + data_.inputs.cols() + (family_.is_discrete() ? 0 : 1) + (family_.shape ? 1 : 0);
  return (p - std::ssize(data_.sparse_channels) + 1) * dim + p * per_channel;
}

Json PreparedModel::plan() const {
  if (data_.get_step_count() < std::ssize(data_.trials))
    throw InputError("gpfa needs trials of at least 2 steps, but each has 1; use --model fa");
  Index max_dim = std::min({data_.channel_count - std::ssize(data_.sparse_channels),
                            data_.get_step_count() - 2, kMaxDim});
  while (max_dim > 0 && static_cast<double>(count_parameters(max_dim)) >= units_.observed.sum())
    --max_dim;
  Json plan{{"step", "monotone"},
            {"nested", true},
            {"starts", 2},
            {"resolved", {{"observations", family_.name}}},
            {"variants", Json::array({{{"options", Json::object()}, {"dim", {0, max_dim}}}})}};
  if (!family_.is_conjugate) {
    plan["costly_from"] = kCostlyDim;
    plan["open_dim"] = compute_default_max_dim(data_.get_step_count(), data_.channel_count);
  }
  std::vector<std::string> names;
  names.reserve(data_.sparse_channels.size());
  for (const Index c : data_.sparse_channels) names.push_back(get_channel_name(view_, c));
  if (!names.empty()) {
    plan["notes"].push_back(std::format(
        "Units with under 10 events have a rate but no loadings: {}.", join_strings(names, ", ")));
  }
  return plan;
}

Json PreparedModel::count(const Candidate& candidate) const {
  const Index d = candidate.dim;
  const Index parameters = count_parameters(d);
  const Index longest_trial = std::ranges::max(get_trial_lengths(view_));
  const bool is_collapsed = family_.is_conjugate && !data_.has_gaps();
  const Index per_step =
      data_.channel_count + d + (is_collapsed ? 0 : 3 * (data_.channel_count + d * d));
  Json reply{{"parameters", parameters},
             {"memory", estimate_fit_bytes(parameters, data_.get_step_count(), per_step) +
                            estimate_fit_bytes(0, longest_trial, kStoredPerLatentPair * d * d)}};
  if (family_.is_conjugate) {
    reply["rough_tolerance"] = kRoughTolerance;
  } else {
    reply["tolerance"] = compute_default_tolerance(parameters, d);
  }
  if (d == 0) return reply;
  const auto added = static_cast<double>(parameters - count_parameters(d - 1));
  reply["noise_gain"] = {{"mean", added}, {"spread", std::sqrt(added) / 2}};
  return reply;
}

void PreparedModel::complete_observation(ObservationParameters& observation) const {
  if (family_.shape && observation.shape.size() == 0)
    observation.shape.setConstant(data_.channel_count, family_.shape->initial);
  if (family_.is_discrete())
    observation.noise = compute_equivalent_noise(family_, data_, observation.shape);
}

void PreparedModel::preserve_mean_counts(Parameters& parameters, const Vector& variances) const {
  for (Index c = 0; c < data_.channel_count; ++c) {
    parameters.observation.weights(c, parameters.get_dim()) -=
        family_.expand_link(data_.mean_counts(c), 0).curvature_ratio *
        std::clamp(variances(c), -kMaxInitialVariance, kMaxInitialVariance) / 2;
  }
}

Parameters PreparedModel::create_start(Index dim, std::size_t index, std::uint64_t seed) const {
  const Initializer& initializer =
      initializer_.get_or_create([this] { return Initializer(data_); });
  const InitialEstimate estimate = initializer.create_start(dim, index, seed);
  Parameters start{&family_, estimate.time_scales, {}};
  Matrix& weights = start.observation.weights;
  weights.setZero(data_.channel_count, dim + initializer.offsets.cols());
  start.get_loadings() = initializer.scales.asDiagonal() * estimate.loadings;
  complete_observation(start.observation);
  if (!family_.is_discrete()) {
    weights.rightCols(initializer.offsets.cols()) = initializer.offsets;
    start.observation.noise = {CovarianceForm::kDiagonal, estimate.noise_variances.cwiseProduct(
                                                              initializer.scales.cwiseAbs2())};
    return start;
  }
  // Under a log link, each channel gets the log-normal rate with the same mean and variance.
  for (Index c = 0; c < data_.channel_count; ++c) {
    const LinkExpansion link = family_.expand_link(data_.mean_counts(c), 0);
    auto loadings = weights.row(c).head(dim);
    const double relative_variance = loadings.squaredNorm() / (link.slope * link.slope);
    loadings = loadings.normalized() *
               std::sqrt(std::min(std::log1p(relative_variance), kMaxInitialVariance));
    weights(c, dim) = link.predictor;
  }
  preserve_mean_counts(start, start.get_loadings().rowwise().squaredNorm());
  return start;
}

Parameters PreparedModel::resize_latents(Parameters parameters, Index dim, bool explore) const {
  if (dim < parameters.get_dim()) {
    parameters = canonicalize_latents(parameters);
    const Vector dropped =
        parameters.get_loadings().rightCols(parameters.get_dim() - dim).rowwise().squaredNorm();
    std::vector<Index> kept(dim);
    std::iota(kept.begin(), kept.end(), 0);
    parameters = parameters.select_latents(kept);
    if (family_.is_discrete()) {
      preserve_mean_counts(parameters, -dropped);
    } else {
      parameters.observation.noise.values += dropped;
    }
  }
  if (explore && !family_.is_discrete()) {
    Matrix& noise = parameters.observation.noise.values;
    noise = noise.cwiseMax(kMinExploredNoise);
  }
  while (parameters.get_dim() < dim) {
    if (!explore) {
      parameters.append_latent(1, Vector::Zero(data_.channel_count));
      continue;
    }
    const auto process = create_process(parameters);
    process->compute_posterior(PosteriorUse::kEmStep);
    const Vector deviations = parameters.observation.noise.get_variances().cwiseSqrt();
    Vector factors = deviations.cwiseInverse();
    for (const Index c : data_.sparse_channels) factors(c) = 0;
    const RowMatrix residuals =
        process->get_observation().compute_residuals(process->compute_path());
    const ResidualLatent latent =
        find_residual_latent(residuals * factors.asDiagonal(), data_.trials);
    Vector loadings = latent.loadings.cwiseProduct(deviations);
    if (family_.is_discrete()) loadings = loadings.cwiseMax(-1).cwiseMin(1);
    parameters.append_latent(latent.time_scale, loadings);
    if (family_.is_discrete()) preserve_mean_counts(parameters, loadings.cwiseAbs2());
  }
  return parameters;
}

std::unique_ptr<GaussianProcess> PreparedModel::create_free_process(Parameters parameters) const {
  ObservationParameters& observation = parameters.observation;
  RegressionConstraints constraints = make_free_constraints(observation.weights.cols(), {});
  if (const auto& shape = family_.shape) {
    observation.shape =
        observation.shape.cwiseMax(shape->fitted_range[0]).cwiseMin(shape->fitted_range[1]);
  }
  if (family_.is_discrete()) {
    constraints.noise_fixed = true;
    add_input_prior(constraints.prior, observation.weights, parameters.get_dim());
    for (const Index c : data_.sparse_channels) parameters.get_loadings().row(c).setZero();
  } else {
    constraints.floor = compute_sparse_noise_floor(units_).cwiseMax(kNoiseFloor);
    observation.noise = apply_noise_floor(observation.noise, constraints.floor);
  }
  return create_process(parameters, std::move(constraints));
}

std::unique_ptr<GaussianProcess> PreparedModel::create_process(
    const Parameters& parameters, RegressionConstraints constraints) const {
  return std::make_unique<GaussianProcess>(
      parameters.time_scales,
      family_.create_model({&family_, &data_, parameters.observation, std::move(constraints)}));
}

Parameters PreparedModel::import_parameters(Parameters parameters) const {
  if (parameters.family->max_count != family_.max_count) {
    throw InputError(
        std::format("a model with observations={} cannot be resumed with observations={}",
                    parameters.family->name, family_.name));
  }
  parameters.observation = match_to_data(parameters.to_marginal_system(), units_).observation;
  if (std::exchange(parameters.family, &family_) != &family_)
    parameters.observation.shape.resize(0);
  complete_observation(parameters.observation);
  return parameters;
}

Parameters PreparedModel::export_parameters(Parameters parameters) const {
  parameters.observation =
      unstandardize_system(parameters.to_marginal_system(), units_).observation;
  return parameters;
}

}  // namespace latdim::gpfa
