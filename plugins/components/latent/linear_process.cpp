#include "components/latent/linear_process.hpp"

#include "components/observation/bound_correction.hpp"
#include "numerics/steady_smoother.hpp"

namespace latdim::components {
namespace {

// In nats. A line search tolerates more rounding error than a reported likelihood.
constexpr double kLineSearchPrecision = 1e-3;
// The Newton tolerance, as a fraction of the fit's recent gain.
constexpr double kGainFraction = 0.3;
// Only rates at their cap give a lower bound than this, and the value then means nothing.
constexpr double kOverflowedBound = -1e25;
constexpr int kFinalIterationFactor = 10;
constexpr double kFinalToleranceFactor = 1e-4;

// A diffuse P0 stays below this multiple of the steady-state covariance, so that the step-by-step
// smoother accepts the fitted model.
constexpr double kMaxDiffuseVariance = 1e11;

/// `root` is a square root of the steady-state prediction covariance.
bool is_too_diffuse(const Dynamics& dynamics, const Matrix& root) {
  const Matrix to = solve_lu(root, make_identity(root.rows())).solution;
  return !(compute_max_abs(apply_congruence(to, dynamics.make_chain().P0)) < kMaxDiffuseVariance);
}

/// Whether doubling the least noise variance loses likelihood, as it does if the data has no noise
/// there. The gradient says the same, but only to within its rounding error.
bool depends_on_least_noise(const Recording& recording, LinearSystem system, double likelihood) {
  Covariance& noise = system.observation.noise;
  if (noise.is_full()) {
    noise.values.diagonal().array() += compute_symmetric_eigenvalues(noise.values).minCoeff();
  } else {
    noise.values.array() += noise.values.minCoeff();
  }
  // Each value that is reproduced exactly loses 0.35 nats. Where P0 can collapse, that may be just
  // the first of a trial.
  const InitialState initial = system.dynamics.initial;
  const double min_loss = initial == InitialState::kFree || initial == InitialState::kEstimated
                              ? 2e-5 * static_cast<double>(recording.get_layout().get_step_count())
                              : 0.05 * recording.get_units().observed.minCoeff();
  return likelihood - run_collapsed_smoother(recording, system).log_likelihood > 0.05 + min_loss;
}

DynamicsConstraints make_fixed_constraints() {
  DynamicsConstraints constraints;
  constraints.transition.noise_fixed = constraints.first.noise_fixed = true;
  return constraints;
}

}  // namespace

LinearProcess::LinearProcess(const Recording& recording, Dynamics dynamics,
                             DynamicsConstraints constraints,
                             const std::shared_ptr<ObservationModel>& observation,
                             NewtonOptions newton)
    : LatentProcess({observation}),
      recording_(&recording),
      dynamics_(std::move(dynamics)),
      constraints_(std::move(constraints)),
      newton_(newton) {
  if (observation->get_potentials().time_invariant == nullptr)
    smoother_ = std::make_unique<NewtonSmoother>(recording, observation, dynamics_.get_dim());
}

double LinearProcess::run_inexact_newton(PosteriorUse use) {
  const bool is_line_search = use == PosteriorUse::kLineSearch;
  if (is_line_search && newton_.linearization == Linearization::kMode)
    throw Error("posterior=laplace has no gradient");
  is_final_ = false;
  smoother_->path.lagged.resize(0, 0);
  NewtonOptions options = newton_;
  options.tolerance = std::max(options.tolerance, kGainFraction * recent_gain_);
  try {
    smoother_->converge_posterior(dynamics_, options);
  } catch (const Error&) {
    if (is_line_search) smoother_->discard_posterior();
    throw;
  }
  const double objective = smoother_->log_likelihood + compute_total_log_prior();
  if (best_objective_) recent_gain_ = std::max(objective - *best_objective_, 0.3 * recent_gain_);
  is_best_ = objective >= best_objective_.value_or(objective);
  if (is_best_) best_objective_ = objective;
  if (is_line_search && !is_best_) smoother_->discard_posterior();
  return smoother_->log_likelihood;
}

double LinearProcess::compute_posterior(PosteriorUse use) {
  if (!smoother_) {
    const bool is_line_search = use == PosteriorUse::kLineSearch;
    if (is_line_search || !is_final_) {
      collapsed_ = std::make_unique<CollapsedPosterior>(
          run_collapsed_smoother(*recording_, get_system(), nullptr,
                                 is_line_search ? kLineSearchPrecision : kReportedPrecision));
    }
    if (is_line_search && dynamics_.initial == InitialState::kDiffuse &&
        is_too_diffuse(dynamics_, collapsed_->prediction_root))
      throw Error("Q is too small beside P0");
    is_final_ = !is_line_search;
    return collapsed_->log_likelihood;
  }
  if (use != PosteriorUse::kFinal) return run_inexact_newton(use);
  if (!is_final_) {
    bound_gap_.reset();
    // Newton steps can stall or find a local optimum. Only the parameters may decide the result.
    if (!get_family().is_conjugate)
      smoother_ =
          std::make_unique<NewtonSmoother>(*recording_, observations_.front(), dynamics_.get_dim());
    smoother_->path.allocate_lagged();
    const int iterations = std::max(newton_.max_iterations, NewtonOptions().max_iterations);
    smoother_->converge_posterior(dynamics_,
                                  {newton_.linearization, kFinalIterationFactor * iterations,
                                   kFinalToleranceFactor * newton_.tolerance});
  }
  is_final_ = true;
  return smoother_->log_likelihood;
}

LatentPosterior LinearProcess::get_posterior() {
  if (smoother_) return {&smoother_->path, nullptr, is_best_};
  if (!collapsed_) compute_posterior(PosteriorUse::kFinal);
  return {nullptr, collapsed_.get()};
}

const CollapsedPosterior& LinearProcess::get_collapsed_posterior() {
  compute_posterior(PosteriorUse::kFinal);
  return *collapsed_;
}

const NewtonSmoother& LinearProcess::get_newton_posterior() {
  compute_posterior(PosteriorUse::kFinal);
  return *smoother_;
}

Matrix LinearProcess::compute_regressor_moments() {
  if (!smoother_) return get_collapsed_posterior().observation.xx;
  return sum_regressor_moments(get_newton_posterior().path.extract_leading(dynamics_.get_dim()),
                               observations_.front()->get_data().inputs);
}

void LinearProcess::update_parameters() {
  Dynamics updated = dynamics_;
  run_m_step(updated, get_statistics(), constraints_);
  const Regression& observation = observations_.front()->get_parameters();
  const auto compute_prediction_root = [&] {
    const auto C = observation.weights.leftCols(updated.get_dim());
    return compute_filter_basis(updated.get_A(), updated.get_Q(),
                                FactoredCovariance(observation.noise).whiten_columns(C))
        .from;
  };
  if (updated.initial != InitialState::kDiffuse ||
      !is_too_diffuse(updated, compute_prediction_root()))
    dynamics_ = std::move(updated);
  is_final_ = false;
  collapsed_.reset();
}

LikelihoodEstimate LinearProcess::estimate_log_likelihood() {
  const double bound = compute_posterior(PosteriorUse::kFinal);
  LikelihoodEstimate estimate{bound};
  estimate.noiseless_channel = observations_.front()->find_noiseless_channel(
      get_posterior(), recording_->get_layout().get_step_count());
  if (estimate.noiseless_channel && !smoother_ &&
      !depends_on_least_noise(*recording_, get_system(), bound))
    estimate.noiseless_channel.reset();
  if (get_family().is_conjugate) return estimate;
  if (bound < kOverflowedBound) throw Error("the rates overflow under these parameters");
  estimate.bound = bound;
  estimate.method = "Laplace";
  if (newton_.linearization == Linearization::kMode) return estimate;
  if (!bound_gap_) bound_gap_ = estimate_bound_gap(observations_, smoother_->path);
  estimate.value += *bound_gap_;
  estimate.method =
      get_family().is_discrete() ? "corrected Laplace" : "corrected variational bound";
  return estimate;
}

double LinearProcess::compute_log_prior() const {
  return components::compute_log_prior(dynamics_, constraints_);
}

void LinearProcess::append_coordinates(std::vector<double>& values) const {
  coordinates_.append_coordinates(dynamics_, constraints_, values);
}

void LinearProcess::read_coordinates(std::span<const double>& values) {
  is_final_ = false;
  collapsed_.reset();
  coordinates_.read_coordinates(values, constraints_, dynamics_);
}

void LinearProcess::write_gradient(std::span<double>& values) const {
  coordinates_.write_gradient(dynamics_, get_statistics(), constraints_, values);
}

void LinearProcess::apply_preconditioner(std::span<double>& values) const {
  coordinates_.apply_preconditioner(dynamics_, get_statistics(), constraints_, values);
}

IndependentProcess::IndependentProcess(const Recording& recording, Index dim,
                                       const std::shared_ptr<ObservationModel>& observation)
    : LinearProcess(recording, make_independent_dynamics(dim), make_fixed_constraints(),
                    observation) {}

Dynamics make_independent_dynamics(Index dim) {
  return Dynamics::from_chain({Vector::Zero(dim), make_identity(dim), Matrix::Zero(dim, dim),
                               Matrix::Zero(dim, 1), make_identity(dim)});
}

}  // namespace latdim::components
