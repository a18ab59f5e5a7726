#include "components/latent/gaussian_process.hpp"

#include <cmath>

#include "components/latent/newton_gain.hpp"

namespace latdim::components {
namespace {

// The Newton tolerance in nats, and as a fraction of the fit's recent gain.
constexpr double kMinNewtonTolerance = 1e-6;
constexpr double kFinalNewtonTolerance = 1e-8;
constexpr double kRecentGainFraction = 0.3;
constexpr int kNewtonIterations = 20;
constexpr int kFinalNewtonIterations = 200;
constexpr int kMaxStepReductions = 10;
constexpr double kMaxLogTimeScaleStep = 0.5;

}  // namespace

GaussianProcess::GaussianProcess(Vector time_scales,
                                 const std::shared_ptr<ObservationModel>& observation)
    : LatentProcess({observation}),
      time_scales_(std::move(time_scales)),
      path_(0, time_scales_.size()) {
  const ObservationData& data = observation->get_data();
  const bool is_time_invariant = get_family().is_time_invariant;
  groups_ = group_trials(data.trials, [&](Index first, Index length) {
    return is_time_invariant &&
           (!data.has_gaps() || data.mask.middleRows(first, length).minCoeff() > 0);
  });
  if (!is_time_invariant || data.has_gaps()) return;
  squares_.setZero(data.channel_count);
  for (const auto& row : data.values.rowwise()) squares_ += row.head(squares_.size()).cwiseAbs2();
}

const RowMatrix& GaussianProcess::get_potentials() const {
  return get_family().is_conjugate ? get_observation().get_potentials().coefficients : potentials_;
}

void GaussianProcess::run_smoother() {
  ObservationModel& observation = get_observation();
  const ObservationData& data = observation.get_data();
  if (path_.moments.rows() == 0) path_ = LatentMoments(data.get_step_count(), path_.dim);
  if (get_family().is_conjugate && observation.has_stale_potentials())
    observation.initialize_potentials();
  KernelStatistics kernel =
      smooth_potentials(data.host, groups_, time_scales_, get_potentials(), path_);
  gradient_ = std::move(kernel.gradient);
  log_likelihood_ = kernel.log_normalizer;
  if (get_family().is_conjugate) return;
  for (Index t = 0; t < data.get_step_count(); ++t)
    log_likelihood_ -=
        compute_expected_potential(&potentials_(t, 0), &path_.moments(t, 0), path_.dim);
  log_likelihood_ += observation.compute_potentials(path_, Linearization::kExpected);
  // A log-probability is at most 0, so a larger value is rounding error in diverged latents.
  if (get_family().is_discrete() && log_likelihood_ > 1)
    log_likelihood_ = -std::numeric_limits<double>::infinity();
}

void GaussianProcess::converge_bound(double tolerance, int max_iterations) {
  ObservationModel& observation = get_observation();
  const ObservationData& data = observation.get_data();
  if (best_moments_.size() == 0) {
    observation.initialize_potentials();
  } else if (!is_best_ || observation.has_stale_potentials()) {
    path_.moments = best_moments_;
    observation.compute_potentials(path_, Linearization::kExpected);
  }
  is_best_ = false;
  const RowMatrix& next_potentials = observation.get_potentials().coefficients;
  potentials_ = next_potentials;
  run_smoother();
  if (!std::isfinite(log_likelihood_))
    throw Error("the log-likelihood is not finite: the parameters do not suit the data's scale");
  for (int iteration = 1; iteration < max_iterations; ++iteration) {
    if (estimate_newton_gain(data.host, path_, potentials_, next_potentials) < tolerance) return;
    const RowMatrix accepted = std::exchange(potentials_, next_potentials);
    const double threshold = log_likelihood_ - 1e-11 * std::abs(log_likelihood_);
    run_smoother();
    for (int reductions = 0; !(log_likelihood_ >= threshold); ++reductions) {
      const bool is_last = reductions == kMaxStepReductions;
      potentials_ = accepted + (is_last ? 0 : 0.3) * (potentials_ - accepted);
      run_smoother();
      if (is_last) return;
    }
  }
}

double GaussianProcess::compute_posterior(PosteriorUse use) {
  const bool is_final = use == PosteriorUse::kFinal || get_family().is_conjugate;
  if (is_current_ && (is_final_ || !is_final)) return log_likelihood_;
  if (squares_.size() > 0) {
    CollapsedKernelPosterior posterior =
        smooth_complete_data(get_observation().get_data(), squares_, groups_, time_scales_,
                             get_observation().get_parameters());
    collapsed_.emplace(std::move(posterior.statistics));
    gradient_ = std::move(posterior.kernel.gradient);
    log_likelihood_ = posterior.kernel.log_normalizer;
  } else if (get_family().is_conjugate) {
    run_smoother();
  } else if (is_final) {
    // Under heavy tails the bound has local optima. Only the parameters may decide the result.
    if (!get_family().is_discrete()) best_moments_.resize(0, 0);
    converge_bound(kFinalNewtonTolerance, kFinalNewtonIterations);
  } else {
    converge_bound(std::max(kMinNewtonTolerance, kRecentGainFraction * recent_gain_),
                   kNewtonIterations);
  }
  is_current_ = true;
  is_final_ = is_final;
  objective_ = log_likelihood_ + compute_total_log_prior();
  if (best_objective_) recent_gain_ = std::max(objective_ - *best_objective_, 0.3 * recent_gain_);
  is_best_ = objective_ >= best_objective_.value_or(objective_);
  if (!is_best_) return log_likelihood_;
  best_objective_ = objective_;
  if (!get_family().is_conjugate) best_moments_ = path_.moments;
  return log_likelihood_;
}

LatentPosterior GaussianProcess::get_posterior() {
  if (collapsed_) return {nullptr, &*collapsed_};
  return {&path_, nullptr, is_best_};
}

const LatentMoments& GaussianProcess::compute_path() {
  if (squares_.size() > 0) {
    run_smoother();
    is_current_ = false;
  } else {
    compute_posterior(PosteriorUse::kFinal);
  }
  return path_;
}

const WhittleInformation& GaussianProcess::get_information() const {
  if (information_) return *information_;
  const ObservationParameters& parameters = get_observation().get_parameters();
  const ObservationData& data = get_observation().get_data();
  const Matrix whitened =
      FactoredCovariance(parameters.noise).whiten_columns(parameters.weights.leftCols(path_.dim));
  return information_.emplace(time_scales_, whitened.colwise().squaredNorm(), data.get_step_count(),
                              std::ssize(data.trials) - 1);
}

void GaussianProcess::set_time_scales(const Vector& time_scales) {
  time_scales_ = time_scales.cwiseMax(kTimeScaleRange[0]).cwiseMin(kTimeScaleRange[1]);
  is_current_ = false;
  information_.reset();
}

// The M-step of the observation model has not lowered the objective, so the previous time scales
// are a safe fallback. The E-step that tests the new ones serves the next iteration.
void GaussianProcess::update_parameters() {
  const Vector previous = time_scales_;
  const double previous_objective = objective_;
  const Vector step = get_information().compute_time_scale_step(gradient_);
  set_time_scales(previous.array() *
                  step.array().max(-kMaxLogTimeScaleStep).min(kMaxLogTimeScaleStep).exp());
  compute_posterior(PosteriorUse::kEmStep);
  if (!(objective_ >= previous_objective)) set_time_scales(previous);
}

LikelihoodEstimate GaussianProcess::estimate_log_likelihood() {
  LikelihoodEstimate estimate{compute_posterior(PosteriorUse::kFinal)};
  ObservationModel& observation = get_observation();
  estimate.noiseless_channel =
      observation.find_noiseless_channel(get_posterior(), observation.get_data().get_step_count());
  if (get_family().is_conjugate) return estimate;
  estimate.bound = estimate.value;
  estimate.method = "variational bound";
  // The correction for counts needs a posterior that is a Markov chain, which this is not.
  if (get_family().is_discrete()) return estimate;
  estimate.value += observation.compute_bound_correction(path_).step_terms.sum();
  estimate.method = "corrected variational bound";
  return estimate;
}

void GaussianProcess::append_coordinates(std::vector<double>& values) const {
  for (const double time_scale : time_scales_) values.push_back(std::log(time_scale));
}

void GaussianProcess::read_coordinates(std::span<const double>& values) {
  const auto log_time_scales = take_coordinates(values, path_.dim, 1);
  if (!log_time_scales.allFinite()) throw Error("a time scale is not finite");
  set_time_scales(log_time_scales.array().exp());
}

void GaussianProcess::write_gradient(std::span<double>& values) const {
  take_coordinates(values, path_.dim, 1) = gradient_;
}

void GaussianProcess::apply_preconditioner(std::span<double>& values) const {
  auto step = take_coordinates(values, path_.dim, 1);
  step = get_information().compute_time_scale_step(step);
}

}  // namespace latdim::components
