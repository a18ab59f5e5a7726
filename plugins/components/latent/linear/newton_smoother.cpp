#include "components/latent/linear/newton_smoother.hpp"

#include <cmath>
#include <deque>
#include <limits>

#include "components/latent/newton_gain.hpp"
#include "numerics/steady_smoother.hpp"
#include "numerics/varying_smoother.hpp"

namespace latdim::components {
namespace {

constexpr int kMaxDampingSteps = 10;

/// Copies potentials into the smoother's lanes, and the moments back.
class PotentialObserver final : public StepObserver {
 public:
  PotentialObserver(const RowMatrix& potentials, LatentMoments& path, LatentMoments* predictions)
      : potentials_(potentials), path_(path), predictions_(predictions) {}

  void write_potentials(const SimdBatch& batch, Index t, Lanes* precision,
                        Lanes* information_vector) override {
    const Index d = path_.dim;
    const double* rows[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      const TrialChunk& chunk = batch.lanes[lane];
      rows[lane] = &potentials_(t < chunk.length ? chunk.first_step + t : 0, 0);
    }
    const auto load_column = [&](Index k) {
      return Lanes{rows[0][k], rows[1][k], rows[2][k], rows[3][k]};
    };
    for (Index i = 0, k = 0; i < d; ++i) {
      information_vector[i] = load_column(count_pairs(d) + i);
      for (Index j = 0; j < i; ++j) precision[i * d + j] = -load_column(k++);
      precision[i * d + i] = -2 * load_column(k++);
    }
  }

  void on_filtered(const SimdBatch& batch, Index t, const Lanes* predicted_mean,
                   const Lanes* /*mean*/, const Lanes* /*covariance*/) override {
    if (predictions_ == nullptr) return;
    for (int lane = 0; lane < kLanes && t < batch.lanes[lane].length; ++lane) {
      double* const row = &predictions_->moments(batch.lanes[lane].first_step + t, 0);
      for (Index i = 0; i < path_.dim; ++i)
        row[count_pairs(path_.dim) + i] = predicted_mean[i][lane];
    }
  }

  void on_smoothed(const SimdBatch& batch, Index t, const Lanes* mean, const Lanes* covariance,
                   const Lanes* lagged) override {
    const Index d = path_.dim;
    for (int lane = 0; lane < kLanes && t < batch.lanes[lane].length; ++lane) {
      const Index step = batch.lanes[lane].first_step + t;
      const double* const coefficients = &potentials_(step, 0);
      double* const moments = &path_.moments(step, 0);
      for (Index i = 0, k = 0; i < d; ++i) {
        moments[count_pairs(d) + i] = mean[i][lane];
        for (Index j = 0; j <= i; ++j, ++k) {
          moments[k] = covariance[i * d + j][lane];
          half_trace -= coefficients[k] * moments[k];
        }
      }
      if (path_.lagged.rows() == 0) continue;
      for (Index k = 0; k < d * d; ++k) path_.lagged(step, k) = lagged[k][lane];
    }
  }

  double half_trace = 0;  ///< Of the potentials' precision times the covariance.

 private:
  const RowMatrix& potentials_;
  LatentMoments& path_;
  LatentMoments* predictions_;
};

/// The chain of [x(t); x(t-1); ...]. States before a trial's start are N(0, I) and unobserved.
GaussianChain stack_lags(const GaussianChain& chain, Index size) {
  const Index d = chain.get_dim();
  GaussianChain stacked = chain.change_basis(Matrix::Identity(size, d), Matrix::Identity(d, size));
  stacked.A.bottomLeftCorner(size - d, size - d).setIdentity();
  stacked.P0.bottomRightCorner(size - d, size - d).setIdentity();
  return stacked;
}

}  // namespace

NewtonSmoother::NewtonSmoother(const Recording& recording,
                               std::shared_ptr<ObservationModel> observation, Index dim)
    : path(recording.get_layout().get_step_count(), dim * (1 + observation->get_lag_count())),
      recording_(&recording),
      observation_(std::move(observation)) {}

NewtonSmoother NewtonSmoother::clone_smoother() const {
  NewtonSmoother copy = *this;
  copy.observation_ = observation_->create_with(observation_->get_parameters());
  return copy;
}

double NewtonSmoother::run_smoother(const Dynamics& dynamics, Linearization linearization) {
  const Recording& recording = *recording_;
  const Index d = dynamics.get_dim();
  const Index size = path.dim;
  const GaussianChain chain =
      size > d ? stack_lags(dynamics.make_chain(), size) : dynamics.make_chain();
  const std::size_t group_count =
      recording.get_layout().choose_group_count(8 * size * size * (size + 4));
  std::vector<StateSums> sums(group_count, StateSums(size, recording.get_drive_width()));
  std::deque<PotentialObserver> observers;
  std::vector<StepObserver*> pointers;
  while (pointers.size() < group_count) {
    pointers.push_back(
        &observers.emplace_back(potentials, path, predictions ? &*predictions : nullptr));
  }
  const ChainPosterior posterior =
      run_time_varying_smoother(recording.get_host(), recording.get_chain_data(), chain, pointers,
                                [&](std::size_t group, const SimdBatch& batch, const Lanes* means) {
                                  sums[group].add_batch(recording.get_chain_data(), batch, means);
                                });
  for (std::size_t group = 1; group < group_count; ++group) sums.front() += sums[group];
  statistics = compute_dynamics_statistics(recording.get_chain_data(), chain, posterior,
                                           sums.front(), recording.get_drive_moments(),
                                           Matrix::Identity(size, d), Matrix::Identity(d, size));
  const Regression& parameters = observation_->get_parameters();
  const FilterBasis basis = compute_filter_basis(
      dynamics.get_A(), dynamics.get_Q(),
      FactoredCovariance(parameters.noise).whiten_columns(parameters.weights.leftCols(d)));
  statistics.noise_uncertainty = estimate_noise_uncertainty(
      apply_transposed_congruence(basis.from, posterior.noise_information.topLeftCorner(d, d)),
      statistics.transitions, basis.from);

  log_det = posterior.log_det;
  linearization_ = linearization;
  log_likelihood = observation_->compute_potentials(path, linearization) + statistics.log_density;
  if (linearization == Linearization::kMode) return log_likelihood + log_det / 2;
  for (const PotentialObserver& observer : observers) log_likelihood += observer.half_trace;
  // A log-probability is at most 0, so a larger value is rounding error in diverged states.
  if (observation_->get_family().is_discrete() && log_likelihood > 1)
    log_likelihood = -std::numeric_limits<double>::infinity();
  return log_likelihood;
}

double NewtonSmoother::estimate_remaining_gain() const {
  return estimate_newton_gain(recording_->get_host(), path, potentials,
                              observation_->get_potentials().coefficients);
}

void NewtonSmoother::converge_posterior(const Dynamics& dynamics, const NewtonOptions& options) {
  const bool is_conjugate = observation_->get_family().is_conjugate;
  const bool discarded = std::exchange(discarded_, false);
  if (discarded) {
    has_posterior_ = previous_moments_.size() > 0;
    if (has_posterior_) path.moments = previous_moments_;
  }
  previous_moments_ = has_posterior_ ? path.moments : RowMatrix();
  if (!has_posterior_) {
    observation_->initialize_potentials();
  } else if (discarded || observation_->has_stale_potentials() ||
             options.linearization == Linearization::kMode ||
             linearization_ == Linearization::kMode) {
    observation_->compute_potentials(path, options.linearization);
  }
  has_posterior_ = !is_conjugate;
  const RowMatrix& next_potentials = observation_->get_potentials().coefficients;
  potentials = next_potentials;
  double objective = run_smoother(dynamics, options.linearization);
  if (!std::isfinite(objective))
    throw Error("the log-likelihood is not finite: the parameters do not suit the data's scale");

  for (int iteration = 1; !is_conjugate && iteration < options.max_iterations; ++iteration) {
    if (estimate_remaining_gain() < options.tolerance) return;
    recording_->get_host().throw_if_cancelled();
    const RowMatrix accepted = std::exchange(potentials, next_potentials);
    const double threshold = objective - 1e-11 * std::abs(objective);
    for (int damping = 0;; ++damping) {
      objective = run_smoother(dynamics, options.linearization);
      if (objective >= threshold) break;
      if (damping == kMaxDampingSteps) {
        potentials = accepted;
        run_smoother(dynamics, options.linearization);
        return;
      }
      potentials = accepted + 0.3 * (potentials - accepted);
    }
  }
}

}  // namespace latdim::components
