#include "components/latent/linear/diffuse_start.hpp"
#include "components/latent/linear/dynamics.hpp"
#include "latdim/errors.hpp"
#include "numerics/lyapunov.hpp"

namespace latdim::components {
namespace {

constexpr int kMaxHalvings = 12;
constexpr double kStableRadius = 1 - 1e-6;

/// The lead-in's steps, as further transitions that EM imputes.
struct LeadIn {
  LeadIn(const Dynamics& dynamics, const DynamicsStatistics& statistics) {
    const Index d = dynamics.get_dim();
    const Index columns = dynamics.transition.weights.cols();
    const std::vector<Matrix> covariances = compute_lead_in(dynamics.get_A(), dynamics.get_Q());
    steps = statistics.trials * static_cast<double>(covariances.size());
    gradient = {Matrix::Zero(d, columns), statistics.first.noise};
    regressors = Matrix::Zero(columns, columns);
    last_states =
        multiply_matrices(covariances.end()[-2],
                          multiply_transposed_left(dynamics.get_A(), statistics.first.weights));
    Matrix adjoint = statistics.first.noise;
    for (auto before = covariances.rbegin() + 1; before != covariances.rend(); ++before) {
      const Matrix carried = multiply_matrices(adjoint, dynamics.get_A());
      gradient.weights.leftCols(d) += multiply_matrices(carried, *before);
      adjoint = symmetrise_matrix(multiply_transposed_left(dynamics.get_A(), carried));
      gradient.noise += adjoint;
      regressors.topLeftCorner(d, d) +=
          statistics.trials * *before + apply_congruence(*before, adjoint);
    }
  }

  double steps = 0;
  RegressionGradient gradient;
  Matrix regressors;
  Vector last_states;  ///< The sum of the means before the last step.
};

/// The moments of the part of the first state that has the covariance `P0`, about its mean.
Moments compute_first_state_moments(const Covariance& P0, const DynamicsStatistics& statistics) {
  return convert_to_moments(statistics.first, P0, Matrix::Constant(1, 1, statistics.trials),
                            statistics.trials);
}

/// Moves `dynamics` to the longest of the steps `propose(1)`, `propose(1/2)`, ... that does not
/// lower the expected log-density. `transitions` and `first` are moments at `origin`.
void run_backtracking_search(Dynamics& dynamics, const Dynamics& origin, const Moments& transitions,
                             const std::optional<Moments>& first,
                             const std::function<std::optional<Dynamics>(double)>& propose) {
  const auto compute_objective = [&](const Dynamics& trial) {
    double objective = compute_expected_log_density(
        shift_moments(transitions, origin.transition.noise,
                      trial.transition.weights - origin.transition.weights),
        FactoredCovariance(trial.transition.noise));
    if (!first) return objective;
    const Covariance P0{CovarianceForm::kFull, trial.make_chain().P0};
    if (!compute_cholesky(P0.values)) return -std::numeric_limits<double>::infinity();
    return objective + compute_expected_log_density(
                           shift_moments(*first, P0, trial.first.weights - origin.first.weights),
                           FactoredCovariance(P0));
  };
  const double current_objective = compute_objective(dynamics);
  for (int halving = 0; halving <= kMaxHalvings; ++halving) {
    std::optional<Dynamics> trial = propose(std::ldexp(1.0, -halving));
    if (!trial || !(compute_objective(*trial) >= current_objective)) continue;
    dynamics = std::move(*trial);
    return;
  }
}

/// The gradient in x0 and S, including the effect of x0 on a diffuse covariance.
RegressionGradient compute_first_gradient(const Dynamics& dynamics,
                                          const DynamicsStatistics& statistics) {
  RegressionGradient gradient = statistics.first;
  if (dynamics.initial == InitialState::kDiffuse)
    gradient.weights += DiffuseCovariance(dynamics).propagate_gradient(statistics.first.noise).x0;
  return gradient;
}

/// A step for dynamics that must stay stable or that shape the first state, where no closed form
/// maximises the expected log-density. It is a line search towards the regression's solution.
void run_line_search_m_step(Dynamics& dynamics, const DynamicsStatistics& statistics,
                            Moments moments, const DynamicsConstraints& constraints) {
  const Dynamics origin = dynamics;
  const Regression& before = origin.transition;
  const Index d = dynamics.get_dim();
  const bool stationary = dynamics.initial == InitialState::kStationary;
  const bool diffuse = dynamics.initial == InitialState::kDiffuse;

  // The first state's gradient in A and Q joins the regression, so the fixed point is the optimum.
  Moments augmented = moments;
  std::optional<Moments> first;
  if (stationary || diffuse) {
    first =
        compute_first_state_moments({CovarianceForm::kFull, origin.make_chain().P0}, statistics);
    Matrix xx = statistics.regressors;
    if (stationary) xx.topLeftCorner(d, d) += statistics.trials * origin.first.noise.values;
    augmented = convert_to_moments(compute_transition_gradient(origin, statistics), before.noise,
                                   xx, statistics.transitions + statistics.trials);
  }
  if (!constraints.transition.prior.empty()) {
    const Moments prior = compute_prior_moments(before, constraints.transition.prior);
    moments += prior;
    augmented += prior;
  }
  const Matrix full_step = compute_weight_update(augmented, constraints.transition);
  const Covariance full_step_noise = estimate_noise(
      shift_moments(augmented, before.noise, full_step), before.noise, constraints.transition);

  run_backtracking_search(dynamics, origin, moments, first, [&](double size) {
    std::optional<Dynamics> trial = dynamics;
    Regression& transition = trial->transition;
    transition.weights += size * full_step;
    transition.noise.values += size * (full_step_noise.values - origin.get_Q());
    if (constraints.stable && !stationary)
      trial->get_A() = limit_spectral_radius(trial->get_A(), kStableRadius);
    if (!first) {
      transition.noise =
          estimate_noise(shift_moments(moments, before.noise, transition.weights - before.weights),
                         before.noise, constraints.transition);
    }
    if (!compute_cholesky(transition.noise.values)) return std::optional<Dynamics>();
    if (!stationary && !constraints.stable) return trial;
    const auto powers = MatrixPowers::try_compute(trial->get_A());
    if (!powers) return std::optional<Dynamics>();
    if (stationary) trial->first.noise.values = powers->solve_lyapunov(trial->get_Q());
    return trial;
  });
  if (!diffuse) return;

  Regression target = origin.first;
  run_m_step(target, compute_first_state_moments(origin.first.noise, statistics),
             constraints.first);
  if (!constraints.first.free_columns.empty()) {
    target.weights =
        origin.first.weights +
        multiply_matrices(
            DiffuseCovariance(origin).estimate_mean_covariance(statistics.noise_uncertainty),
            compute_first_gradient(origin, statistics).weights / statistics.trials);
  }
  run_backtracking_search(dynamics, origin, moments, first, [&](double size) {
    std::optional<Dynamics> trial = dynamics;
    trial->first.weights += size * (target.weights - origin.first.weights);
    trial->first.noise.values += size * (target.noise.values - origin.first.noise.values);
    return trial;
  });
}

}  // namespace

RegressionGradient compute_transition_gradient(const Dynamics& dynamics,
                                               const DynamicsStatistics& statistics) {
  RegressionGradient gradient = statistics.transition;
  if (dynamics.initial == InitialState::kEstimated)
    gradient += LeadIn(dynamics, statistics).gradient;
  if (dynamics.initial == InitialState::kDiffuse)
    gradient += DiffuseCovariance(dynamics).propagate_gradient(statistics.first.noise).transition;
  if (dynamics.initial == InitialState::kStationary) {
    const Matrix adjoint =
        compute_stationary_covariance(dynamics.get_A().transpose(), statistics.first.noise);
    gradient.noise += adjoint;
    gradient.weights.leftCols(dynamics.get_dim()) += multiply_matrices(
        multiply_matrices(adjoint, dynamics.get_A()), dynamics.first.noise.values);
  }
  return gradient;
}

void run_m_step(Dynamics& dynamics, const DynamicsStatistics& statistics,
                const DynamicsConstraints& constraints) {
  const Covariance& Q = dynamics.transition.noise;
  Moments moments =
      convert_to_moments(statistics.transition, Q, statistics.regressors, statistics.transitions);
  Vector first_shift = Vector::Zero(dynamics.get_dim());
  if (dynamics.initial == InitialState::kEstimated) {
    const LeadIn lead(dynamics, statistics);
    moments += convert_to_moments(lead.gradient, Q, lead.regressors, lead.steps);
    // The lead-in's last step has an intercept of its own, which is its share of the move in x0.
    if (!constraints.first.free_columns.empty()) {
      first_shift = Q.multiply_by(statistics.first.weights) / statistics.trials;
      moments.ee -= statistics.trials * compute_gram_matrix(first_shift);
      moments.ex.leftCols(dynamics.get_dim()) -=
          multiply_transposed_right(first_shift, lead.last_states);
    }
  }
  const bool shapes_first_state =
      dynamics.initial == InitialState::kStationary || dynamics.initial == InitialState::kDiffuse;
  if (!shapes_first_state) {
    run_m_step(dynamics.first, compute_first_state_moments(dynamics.first.noise, statistics),
               constraints.first);
    dynamics.first.weights += first_shift;
  }
  if (shapes_first_state || constraints.stable) {
    run_line_search_m_step(dynamics, statistics, std::move(moments), constraints);
  } else {
    run_m_step(dynamics.transition, std::move(moments), constraints.transition);
  }
}

void DynamicsCoordinates::append_coordinates(const Dynamics& dynamics,
                                             const DynamicsConstraints& constraints,
                                             std::vector<double>& values) const {
  transition_.append_coordinates(dynamics.transition, constraints.transition, values);
  first_.append_coordinates(dynamics.first, constraints.first, values);
}

void DynamicsCoordinates::read_coordinates(std::span<const double>& values,
                                           const DynamicsConstraints& constraints,
                                           Dynamics& dynamics) {
  transition_.read_coordinates(values, constraints.transition, dynamics.transition);
  first_.read_coordinates(values, constraints.first, dynamics.first);
  if (dynamics.initial == InitialState::kStationary) {
    dynamics.first.noise.values = compute_stationary_covariance(dynamics.get_A(), dynamics.get_Q());
  } else if (constraints.stable && !MatrixPowers::try_compute(dynamics.get_A())) {
    throw Error("the dynamics are not stable");
  }
}

void DynamicsCoordinates::write_gradient(const Dynamics& dynamics,
                                         const DynamicsStatistics& statistics,
                                         const DynamicsConstraints& constraints,
                                         std::span<double>& values) const {
  RegressionGradient transition = compute_transition_gradient(dynamics, statistics);
  if (!constraints.transition.prior.empty()) {
    transition += compute_prior_gradient(dynamics.transition, constraints.transition.prior);
  }
  RegressionGradient first = compute_first_gradient(dynamics, statistics);
  if (!constraints.first.prior.empty())
    first += compute_prior_gradient(dynamics.first, constraints.first.prior);
  transition_.write_gradient(transition, constraints.transition, values);
  first_.write_gradient(first, constraints.first, values);
}

void DynamicsCoordinates::apply_preconditioner(const Dynamics& dynamics,
                                               const DynamicsStatistics& statistics,
                                               const DynamicsConstraints& constraints,
                                               std::span<double>& values) const {
  const Index d = dynamics.get_dim();
  Curvature transition;
  transition.noise.values = statistics.noise_uncertainty;
  transition.xx = discount_uncertainty(statistics.regressors, statistics.uncertainty);
  transition.count = statistics.transitions + statistics.trials;
  if (dynamics.initial == InitialState::kStationary) {
    transition.xx.topLeftCorner(d, d) += statistics.trials * dynamics.first.noise.values;
  }
  if (!constraints.transition.prior.empty()) {
    const Moments prior = compute_prior_moments(dynamics.transition, constraints.transition.prior);
    transition = {dynamics.transition.noise,
                  {},
                  statistics.regressors + prior.xx,
                  transition.count + prior.count};
  }
  transition_.apply_preconditioner(transition, constraints.transition, values);
  Curvature first;
  first.noise = dynamics.first.noise;
  first.xx = Matrix::Constant(1, 1, statistics.trials);
  first.count =
      statistics.trials + compute_prior_moments(dynamics.first, constraints.first.prior).count;
  if (constraints.first.prior.empty()) first.noise.values += statistics.noise_uncertainty;
  RegressionConstraints remaining = constraints.first;
  if (dynamics.initial == InitialState::kDiffuse) {
    const DiffuseCovariance covariance(dynamics);
    auto mean = take_coordinates(values, d, std::ssize(std::exchange(remaining.free_columns, {})));
    mean = multiply_matrices(covariance.estimate_mean_covariance(statistics.noise_uncertainty),
                             mean / statistics.trials);
    first.noise.values += covariance.get_value();
  }
  first_.apply_preconditioner(first, remaining, values);
}

}  // namespace latdim::components
