#include "components/composed/hmm_starts.hpp"

#include <cmath>

#include "components/latent/switching/position_segmentation.hpp"
#include "components/transition/recurrent.hpp"
#include "numerics/k_means.hpp"
#include "numerics/whiteness.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxScoreCount = 12;
constexpr Index kMaxSplitScoreCount = 8;
constexpr Index kMaxSplitInputCount = 8;
constexpr Index kMaxSplitLagCount = 2;
constexpr Index kSmoothingRadius = 3;
constexpr Index kMaxQuantileSteps = 5000;
constexpr Index kMaxRemovalTrials = 6;
constexpr int kTrialStepCount = 6;
constexpr double kTrialGainPerStep = 1e-4;
// M-steps that are iterative are repeated this many times on the first marginals.
constexpr int kIterativeStepCount = 4;

/// A quantile of a regular subsample of `values`.
double estimate_quantile(const Vector& values, double probability) {
  if (values.size() == 0) return 0;
  Vector sample = values(Eigen::seq(0, Eigen::last, 1 + values.size() / kMaxQuantileSteps));
  const auto index = std::lround(probability * static_cast<double>(sample.size() - 1));
  std::nth_element(sample.data(), sample.data() + index, sample.data() + sample.size());
  return sample(index);
}

/// Outliers are clipped, and each channel is scaled by its noise, so that neither decides a state.
RowMatrix compute_robust_scores(const HmmRecording& recording) {
  RowMatrix values = recording.positions;
  const bool is_discrete = recording.data.mean_counts.size() > 0;
  if (is_discrete) values = (values.array() / 2).exp();
  for (Index c = 0; !is_discrete && c < values.cols(); ++c) {
    Vector channel = values.col(c);
    const double lower = estimate_quantile(channel, 0.01);
    const double upper = estimate_quantile(channel, 0.99);
    const Index count = channel.size() - 1;
    const double noise =
        estimate_quantile((channel.tail(count) - channel.head(count)).cwiseAbs(), 0.5);
    const double margin = (upper - lower) / 4;
    if (margin > 0) channel = channel.cwiseMax(lower - margin).cwiseMin(upper + margin);
    values.col(c) = channel / (noise > 0 ? std::max(noise, 1e-3) : 1);
  }
  values.rowwise() -= Eigen::RowVectorXd(values.colwise().mean());
  return multiply_transposed_left(
      values.transpose(),
      compute_leading_directions(values, std::min(kMaxScoreCount, values.cols())));
}

RowMatrix compute_moving_average(const RowMatrix& values) {
  RowMatrix averages(values.rows(), values.cols());
  for (Index t = 0; t < values.rows(); ++t) {
    const Index first = std::max<Index>(t - kSmoothingRadius, 0);
    const Index end = std::min(t + kSmoothingRadius + 1, values.rows());
    averages.row(t) = values.middleRows(first, end - first).colwise().mean();
  }
  return averages;
}

RowMatrix compute_cluster_marginals(const RowMatrix& points, Index states, RandomStream random) {
  const std::vector<Index> labels = cluster_points(points, states, random);
  RowMatrix marginals = make_padded_matrix(points.rows(), states);
  for (Index t = 0; t < points.rows(); ++t) marginals(t, labels[t]) = 1;
  return marginals;
}

}  // namespace

HmmStarts::HmmStarts(const HmmRecording& recording, const MarkovPrior& prior, bool is_recurrent)
    : recording_(&recording),
      prior_(prior),
      is_recurrent_(is_recurrent),
      scores_(compute_robust_scores(recording)) {}

const HmmInitializer& HmmStarts::get_initializer() const {
  return initializer_.get_or_create([this] {
    const ObservationData& data = recording_->data;
    const Index size = std::min(scores_.cols(), kMaxSplitScoreCount);
    const Index lag_count = std::min(recording_->lag_count, kMaxSplitLagCount);
    const Index input_count = std::min(
        data.inputs.cols() - recording_->lag_count * data.channel_count, kMaxSplitInputCount);
    const Index regressor_count = 1 + input_count + lag_count * size;
    RowMatrix scores = scores_.leftCols(size);
    for (auto score : scores.colwise()) score *= std::sqrt(score.size()) / (score.norm() + 1e-300);
    // Each row is [scores, 1, inputs, lagged scores].
    HmmData signals{data.host, data.trials, RowMatrix::Zero(scores.rows(), size + regressor_count)};
    for (Index t = 0; t < scores.rows(); ++t) {
      if (data.has_gaps() && data.mask.row(t).head(data.channel_count).sum() == 0) continue;
      auto row = signals.values.row(t);
      row.head(size) = scores.row(t);
      row(size) = 1;
      row.segment(size + 1, input_count) = data.inputs.row(t).head(input_count);
      for (Index lag = 0; lag < lag_count; ++lag)
        row.segment(size + 1 + input_count + lag * size, size) = scores.row(t - 1 - lag);
    }
    // A Gaussian state would otherwise shrink onto one value of a count.
    const double floor = data.mean_counts.size() > 0 ? 0.1 : 1e-6;
    const SwitchingRegressions single{
        {{size, regressor_count, 0,
          make_free_constraints(regressor_count, floor * make_identity(size)),
          static_cast<double>(2 * (regressor_count + size))}},
        {{{Matrix::Zero(size, regressor_count), {CovarianceForm::kFull, make_identity(size)}}}}};
    return HmmInitializer(std::move(signals), single, prior_);
  });
}

HmmEm HmmStarts::create_em(const EmissionKind& kind, HmmSystem system, bool explore) const {
  const ObservationFamily& family = *kind.family;
  const Index p = recording_->data.channel_count;
  const auto form = kind.has_full_noise ? CovarianceForm::kFull : CovarianceForm::kDiagonal;
  const Covariance floor{CovarianceForm::kDiagonal, recording_->noise_floor};
  for (ObservationParameters& state : system.states) {
    if (!family.is_discrete())
      state.noise = apply_noise_floor(state.noise.convert_to(form), floor.convert_to(form).values);
    const bool has_shape = system.family == &family && state.shape.size() > 0;
    if (!family.shape) {
      state.shape = Vector();
      continue;
    }
    const auto [lower, upper] = family.shape->fitted_range;
    if (!has_shape) state.shape.setConstant(p, explore ? family.shape->initial : lower);
    state.shape = state.shape.cwiseMax(lower).cwiseMin(upper);
    if (kind.has_full_noise) state.shape.setConstant(state.shape.mean());
    if (shares_shape(family, state.weights.cols())) state.shape = system.states.front().shape;
  }
  system.family = &family;
  resize_recurrence(system.chain, is_recurrent_ ? p : 0);
  return {*recording_, system, prior_};
}

HmmEm HmmStarts::fit_to_marginals(const EmissionKind& kind, RowMatrix marginals,
                                  Index states) const {
  const ObservationData& data = recording_->data;
  const ObservationFamily& family = *kind.family;
  const Index p = data.channel_count;
  ObservationParameters pooled{{Matrix::Zero(p, recording_->get_regressor_count()),
                                {CovarianceForm::kDiagonal, Vector::Ones(p)}}};
  for (Index c = 0; family.is_discrete() && c < p; ++c)
    pooled.weights(c, 0) = family.expand_link(data.mean_counts(c), 0).predictor;
  HmmSystem system = HmmSystem{
      &family,
      recording_->lag_count,
      {Vector::Ones(1), Matrix::Ones(1, 1)},
      {pooled}}.select_states(std::vector<Index>(states, 0));
  system.chain = prior_.estimate_chain(estimate_counts(marginals, states, data.trials));
  if (!family.is_discrete() && family.shape) {
    system = fit_to_marginals({&find_observation_family("gaussian"), kind.has_full_noise},
                              marginals, states)
                 .get_system();
  }
  HmmEm em = create_em(kind, std::move(system), true);
  const bool is_iterative = is_recurrent_ || family.shape || data.has_gaps() ||
                            (family.is_discrete() && data.inputs.cols() > 0);
  em.fit_to_marginals(std::move(marginals), is_iterative ? kIterativeStepCount : 1);
  return em;
}

HmmEm HmmStarts::create_start(const EmissionKind& kind, Index states, std::size_t index,
                              std::uint64_t seed) const {
  const Index step_count = scores_.rows();
  if (states == 1) return fit_to_marginals(kind, pad_matrix(Vector::Ones(step_count)), 1);
  const RandomStream random(index < 2 ? 0 : seed, index);
  const auto create_marginals = [&](int method) {
    if (method == 0) return compute_cluster_marginals(scores_, states, random);
    if (method == 1) return get_initializer().create_start(states, index, seed).posterior.marginals;
    if (is_recurrent_ && recording_->lag_count > 0)
      return segment_by_position(get_initializer().create_start(1, 0, 0), scores_, states);
    return compute_cluster_marginals(compute_moving_average(scores_), states, random);
  };
  const auto run_trial = [&](int method) {
    HmmEm em = fit_to_marginals(kind, create_marginals(method), states);
    em.run_em(kTrialStepCount, kTrialGainPerStep * static_cast<double>(step_count));
    return em;
  };
  HmmEm best = run_trial(0);
  for (const int method : {1, 2}) {
    HmmEm other = run_trial(method);
    if (other.compute_objective() > best.compute_objective()) best = std::move(other);
  }
  return best;
}

HmmEm HmmStarts::remove_weakest_state(const EmissionKind& kind, HmmEm em) const {
  const HmmSystem system = em.get_system();
  const Index states = system.get_state_count();
  const std::vector<Index> order =
      sort_by_occupancy(compute_occupancy(em.compute_posterior().marginals, states));
  const Index first_removed = std::max<Index>(states - kMaxRemovalTrials, 0);
  for (Index removed = first_removed; removed < states; ++removed) {
    std::vector<Index> indices = order;
    indices.erase(indices.begin() + removed);
    HmmEm candidate = create_em(kind, system.select_states(indices), true);
    candidate.run_em(1, 0);
    if (removed == first_removed || candidate.compute_objective() > em.compute_objective())
      em = std::move(candidate);
  }
  return em;
}

HmmEm HmmStarts::create_from_marginals(const EmissionKind& kind, RowMatrix marginals,
                                       Index source_state_count, Index states) const {
  if (states > source_state_count) {
    marginals = get_initializer()
                    .create_from_marginals(std::move(marginals), source_state_count, states)
                    .posterior.marginals;
  }
  HmmEm em = fit_to_marginals(kind, std::move(marginals), std::max(source_state_count, states));
  for (Index count = source_state_count; count > states; --count)
    em = remove_weakest_state(kind, std::move(em));
  return em;
}

HmmEm HmmStarts::adapt_system(const EmissionKind& kind, Index states, HmmSystem system,
                              bool explore) const {
  const Index source_state_count = system.get_state_count();
  if (states == source_state_count) return create_em(kind, std::move(system), explore);
  if (states > source_state_count && !explore)
    return create_em(kind, system.select_states(pad_state_indices(source_state_count, states)),
                     false);
  return create_from_marginals(kind,
                               HmmEm(*recording_, system, prior_).compute_posterior().marginals,
                               source_state_count, states);
}

Json describe_state_gain(Index parameter_count) {
  const auto added = static_cast<double>(parameter_count);
  return {{"mean", added + 2}, {"spread", std::sqrt(added) / 2 + 0.5}};
}

}  // namespace latdim::components
