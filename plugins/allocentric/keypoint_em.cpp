#include "allocentric/keypoint_em.hpp"

#include <cmath>

namespace latdim::allocentric {
namespace {

// The minimum noise variance, in squared body radii.
constexpr double kMinVariance = 1e-5;
constexpr double kTypicalNoise = 0.03;
constexpr int kMaxPosteriorIterations = 30;
constexpr double kPosteriorTolerancePerFrame = 8e-3;

/// Returns one broad state whose weights and noises are the means over the states of `model`.
HmmParameters average_states(const HmmParameters& model) {
  HmmParameters pooled = model.select_states({0});
  for (Index k = 1; k < model.regimes.get_state_count(); ++k) {
    for (std::size_t r = 0; r < model.regimes.relations.size(); ++r) {
      Regression& mean = pooled.regimes.states[0][r];
      const Regression& regression = model.regimes.states[k][r];
      const double weight = 1 / static_cast<double>(k + 1);
      const Matrix difference = regression.weights - mean.weights;
      mean.weights += weight * difference;
      mean.noise.values += weight * (regression.noise.values - mean.noise.values);
      const double spread = weight * (1 - weight) * difference.rightCols(1).squaredNorm();
      if (!mean.noise.is_full()) mean.noise.values.array() += spread;
    }
  }
  return pooled;
}

}  // namespace

KeypointEm::KeypointEm(const Keypoints& data, KeypointSystem given, MarkovPrior prior,
                       bool fits_shape)
    : system(std::move(given)),
      posterior(data, system.get_dim(), system.get_state_count()),
      data_(&data),
      prior_(prior),
      fits_shape_(fits_shape) {}

double KeypointEm::smooth_syllables(const KeypointSums& sums) {
  observed = sums.observed;
  return sums.observed + sums.latent +
         posterior.syllables.run_forward_backward(data_->host, data_->trials,
                                                  system.syllables.chain);
}

void KeypointEm::initialise_posterior() {
  if (std::exchange(is_initialised_, true)) return;
  KeypointSystem pooled_system = system;
  pooled_system.syllables = average_states(system.syllables)
                                .select_states(std::vector<Index>(system.get_state_count(), 0));
  smooth_keypoints(*data_, pooled_system, posterior);
  const RowMatrix posterior_sums =
      smooth_keypoints(*data_, pooled_system, posterior).by_state.topRows(1);

  // Computes the state marginals from those means, with each state's noise inflated by the
  // posterior variance. Otherwise a weakly observed dimension would bias the marginals.
  const HmmData signals =
      make_syllable_signals(*data_, posterior.means, system.get_dim(), system.has_motion_model());
  HmmFit inflated_fit(signals, system.syllables, prior_, std::move(posterior.syllables));
  const RowMatrix mean_sums = inflated_fit.compute_sums().topRows(1);
  for (Index k = 0; k < system.get_state_count(); ++k) {
    const SwitchingRegressions regime = system.syllables.regimes.select_states({k});
    for (std::size_t r = 0; r < regime.relations.size(); ++r) {
      const auto compute_scatter = [&](const RowMatrix& sums) -> Matrix {
        const Moments moments = regime.compute_moments(sums, 0, r);
        return moments.ee / std::max(moments.count, 1.0);
      };
      Covariance& noise = inflated_fit.model.regimes.states[k][r].noise;
      const Covariance inflated{
          noise.form, noise.values + compute_scatter(posterior_sums) - compute_scatter(mean_sums)};
      noise = apply_noise_floor(inflated.convert_to(noise.form), noise.values);
    }
  }
  inflated_fit.run_e_step();
  posterior.syllables = std::move(inflated_fit.posterior);
}

void KeypointEm::run_m_step(const KeypointSums& sums) {
  const Index d = system.get_dim();
  const Index axes = system.get_axis_count();
  system.syllables.regimes.update_parameters(sums.by_state);
  system.syllables.chain = prior_.estimate_chain(posterior.syllables.counts);
  const double moves =
      std::max<double>(data_->get_frame_count() - std::ssize(data_->trials) + 1, 1);
  if (system.random_walk_variance)
    system.random_walk_variance = std::max(sums.step_squares / (2 * moves), kMinVariance);
  if (axes == 3)
    system.height_variance = std::max(sums.height_change_squares / moves, kMinVariance);
  // Normalising by the sum of the scales instead of their count has the same fixed point and
  // converges faster.
  for (Index j = 0; j < system.get_part_count(); ++j) {
    if (sums.scales(j) == 0) continue;
    system.variances(j) =
        std::max(sums.squares(j) / (static_cast<double>(axes) * sums.scales(j)), kMinVariance);
  }
  if (!fits_shape_) return;

  // Each part's least-squares update, with a Lagrange correction that keeps the parts centred.
  std::vector<Matrix> covariances;
  Matrix change(system.shape.rows(), d + 1);
  change << sums.with_pose.leftCols(d), sums.with_pose.col(d + 1 + axes);
  Matrix total_change = Matrix::Zero(axes, d + 1);
  Matrix total_covariance = Matrix::Zero(d + 1, d + 1);
  for (Index j = 0; j < system.get_part_count(); ++j) {
    const Matrix inverse =
        invert_moments(unpack_symmetric(&sums.by_part(j, 0), d + 1) + 1e-3 * make_identity(d + 1));
    auto part_change = change.middleRows(j * axes, axes);
    total_change += part_change = multiply_matrices(part_change, inverse);
    total_covariance += covariances.emplace_back(system.variances(j) * inverse);
  }
  const Matrix multiplier = multiply_matrices(total_change, invert_moments(total_covariance));
  for (Index j = 0; j < system.get_part_count(); ++j)
    change.middleRows(j * axes, axes) -= multiply_matrices(multiplier, covariances[j]);
  system.shape += change;
}

double KeypointEm::compute_log_prior() const {
  return system.syllables.regimes.compute_log_prior() +
         prior_.compute_log_density(system.syllables.chain);
}

double KeypointEm::run_iteration() {
  initialise_posterior();
  const KeypointSums sums = smooth_keypoints(*data_, system, posterior);
  const double objective = smooth_syllables(sums) + compute_log_prior();
  run_m_step(sums);
  return objective;
}

std::vector<double> KeypointEm::get_vector() const {
  std::vector<double> values;
  append_chain(system.syllables.chain, values);
  system.syllables.regimes.append_coordinates(values);
  for (const double variance : system.variances) values.push_back(std::log(variance));
  // Dividing by the typical noise gives the shape the same scale as the other coordinates.
  for (const double entry : system.shape.reshaped()) values.push_back(entry / kTypicalNoise);
  return values;
}

void KeypointEm::set_vector(std::span<const double> values) {
  read_chain(values, system.syllables.chain);
  system.syllables.regimes.read_coordinates(values);
  const Eigen::Map<const Vector> rest(values.data(), std::ssize(values));
  system.variances = rest.head(system.get_part_count()).array().exp().max(kMinVariance);
  system.shape.reshaped() = kTypicalNoise * rest.tail(system.shape.size());
}

KeypointEm KeypointEm::split_states(RowMatrix marginals, Index states, MarkovPrior prior) const {
  KeypointEm em = *this;
  em.prior_ = prior;
  em.system.syllables = system.syllables.select_states(std::vector<Index>(states, 0));
  em.posterior.syllables = MarkovPosterior(data_->get_frame_count(), states);
  em.posterior.syllables.counts = estimate_counts(marginals, states, data_->trials);
  em.posterior.syllables.marginals = std::move(marginals);
  em.run_m_step(smooth_keypoints(*data_, em.system, em.posterior));
  return em;
}

double KeypointEm::converge_posterior() {
  posterior.reset_to_data(*data_);
  is_initialised_ = false;
  initialise_posterior();
  double bound = 0;
  for (int pass = 0; pass < kMaxPosteriorIterations; ++pass) {
    const double previous_bound =
        std::exchange(bound, smooth_syllables(smooth_keypoints(*data_, system, posterior)));
    if (pass > 0 && std::abs(bound - previous_bound) <
                        kPosteriorTolerancePerFrame * static_cast<double>(data_->get_frame_count()))
      break;
    // Where few parts are visible, full steps make the heading oscillate chaotically.
    if (pass > 0 && bound < previous_bound) posterior.placement_step /= 2;
  }
  bound = smooth_syllables(smooth_keypoints(*data_, system, posterior, kScoringMargin));
  posterior.placement_step = 1;
  return bound;
}

HmmData make_syllable_signals(const Keypoints& data, const RowMatrix& means, Index dim,
                              bool moves) {
  const Index pose_width = (kLags + 1) * dim + 1;
  HmmData signals{
      data.host, data.trials,
      RowMatrix::Zero(data.get_frame_count(), pose_width + (moves ? kMotionSignals : 0))};
  for (std::size_t trial = 0; trial + 1 < data.trials.size(); ++trial) {
    // Frames in gaps are excluded: their interpolated path is so smooth that it would form a
    // syllable.
    for (Index t = data.trials[trial], visible_count = 0; t < data.trials[trial + 1]; ++t) {
      visible_count = data.is_heading_visible(t) ? visible_count + 1 : 0;
      if (visible_count < 2) continue;
      if (moves)
        write_motion(read_placement(&means(t - 1, dim)), read_placement(&means(t, dim)),
                     &signals.values(t, pose_width));
      if (visible_count <= kLags) continue;
      signals.values.row(t).head(dim) = means.row(t).head(dim);
      for (Index lag = 0; lag < kLags; ++lag)
        signals.values.row(t).segment((lag + 1) * dim, dim) = means.row(t - kLags + lag).head(dim);
      signals.values(t, pose_width - 1) = 1;
    }
  }
  return signals;
}

}  // namespace latdim::allocentric
