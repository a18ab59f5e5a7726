#include "components/composed/inference.hpp"

#include <format>

#include "components/base/parameter_json.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

constexpr NewtonOptions kExactMode{Linearization::kMode, 500, 1e-18};
constexpr NewtonOptions kExactVariational{Linearization::kExpected, 200, 1e-10};

RowMatrix restore_units(const RowMatrix& values, const Units& units) {
  return (values * units.outputs.scale.asDiagonal()).rowwise() + units.outputs.centre.transpose();
}

/// Calls `add(suffix, values)` for the mean and both ends of the interval, in the data's units.
void for_each_part(const Prediction& prediction, const Units& units,
                   const std::function<void(const std::string&, const RowMatrix&)>& add) {
  add("", restore_units(prediction.mean, units));
  add("_lower", restore_units(prediction.lower, units));
  add("_upper", restore_units(prediction.upper, units));
}

void add_imputed(Answer& answer, const Prediction& prediction, const Units& units) {
  for_each_part(prediction, units, [&](const std::string& suffix, const RowMatrix& values) {
    answer.arrays.push_back(make_step_array("imputed" + suffix, "channel", values));
  });
}

/// `log_det` is ChainPosterior::log_det.
double compute_entropy(const Dynamics& dynamics, const DynamicsStatistics& statistics,
                       double log_det) {
  const auto compute_step_term = [](const Matrix& covariance) {
    return static_cast<double>(covariance.rows()) * (1 + kLogTwoPi) +
           FactoredCovariance({CovarianceForm::kFull, covariance}).get_log_det();
  };
  return (statistics.trials * compute_step_term(dynamics.make_chain().P0) +
          statistics.transitions * compute_step_term(dynamics.get_Q()) - log_det) /
         2;
}

/// The view's side array `path`, or nothing if it has none.
std::optional<RowMatrix> read_given_path(const kit::View& view, Index dim) {
  const kit::Side path = view.side("path");
  if (path.width == 0) return {};
  if (static_cast<Index>(path.width) != dim) {
    throw InputError(
        std::format("the path has {} columns, but the model has {} states", path.width, dim));
  }
  return gather_rows(path, list_rows(view), {Vector::Zero(dim), Vector::Ones(dim)});
}

/// log p(y, x) at `states`, which has a row for each step.
double compute_joint_log_likelihood(const kit::View& view, const Units& units,
                                    const Dynamics& dynamics, ObservationModel& observation,
                                    const RowMatrix& states) {
  const Index d = dynamics.get_dim();
  const GaussianChain chain = dynamics.make_chain();
  const FactoredCovariance first_noise({CovarianceForm::kFull, chain.P0});
  const FactoredCovariance state_noise(dynamics.transition.noise);
  const RowMatrix inputs =
      gather_rows(view.side("state_inputs"), list_rows(view), units.state_inputs);
  const TrialOffsets& trials = observation.get_data().trials;
  LatentMoments point_mass(states.rows(), d * (1 + observation.get_lag_count()));
  double sum = units.compute_log_jacobian();
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    Vector predicted = chain.x0;
    for (Index t = trials[trial]; t < trials[trial + 1]; ++t) {
      const FactoredCovariance& noise = t == trials[trial] ? first_noise : state_noise;
      const Vector state = states.row(t);
      sum -= (static_cast<double>(d) * kLogTwoPi + noise.get_log_det() +
              noise.whiten_columns(state - predicted).squaredNorm()) /
             2;
      predicted = multiply_matrices(chain.A, state) + dynamics.get_b() +
                  multiply_matrices(dynamics.get_B(), Vector(inputs.row(t)));
      for (Index lag = 0; lag <= std::min(observation.get_lag_count(), t); ++lag)
        point_mass.moments.row(t).segment(count_pairs(point_mass.dim) + lag * d, d) =
            states.row(t - lag);
    }
  }
  return sum + observation.compute_potentials(point_mass, Linearization::kExpected);
}

/// `get_state` returns the mean and covariance of the latent state at the last step of a trial.
void add_forecast(Answer& answer, const Recording& recording, const LinearSystem& system,
                  const ObservationModel& observation, const Json& request,
                  const std::function<std::pair<Vector, Matrix>(Index)>& get_state) {
  const Index horizon = request.value("forecast", 0);
  if (horizon == 0) return;
  if (recording.get_drive_width() > 1 || recording.get_offset_width() > 1) {
    throw InputError(
        "a forecast needs the future inputs: add rows that have the inputs and empty outputs to "
        "the data, and read the forecast from `imputed`");
  }
  const Matrix C = system.get_C();
  const auto project = [&C](const Matrix& covariance) -> Vector {
    return multiply_matrices(C, covariance).cwiseProduct(C).rowwise().sum();
  };
  const Vector autocorrelations = observation.get_noise_autocorrelations();
  const BatchLayout& layout = recording.get_layout();
  RowMatrix means(layout.get_trial_count() * horizon, C.rows());
  RowMatrix variances(means.rows(), means.cols());
  Index last = -1;
  for (Index trial = 0; trial < layout.get_trial_count(); ++trial) {
    last += layout.get_trial_lengths()[trial];
    auto [mean, covariance] = get_state(last);
    const Vector last_means = multiply_matrices(C, mean) + system.get_d();
    const Vector last_variances = project(covariance);
    Matrix with_last = covariance;
    for (Index ahead = 1; ahead <= horizon; ++ahead) {
      const Index row = trial * horizon + ahead - 1;
      mean = multiply_matrices(system.dynamics.get_A(), mean) + system.dynamics.get_b();
      covariance = apply_congruence(system.dynamics.get_A(), covariance) + system.dynamics.get_Q();
      means.row(row) = (multiply_matrices(C, mean) + system.get_d()).transpose();
      variances.row(row) = project(covariance);
      if (autocorrelations.size() == 0) continue;
      // Autoregressive noise carries the last step's residual forward.
      with_last = multiply_matrices(system.dynamics.get_A(), with_last);
      const Vector cross_covariances = project(with_last);
      for (Index c = 0; c < C.rows(); ++c) {
        if (!observation.get_data().is_observed(last, c)) continue;
        const double carried = std::pow(autocorrelations(c), static_cast<double>(ahead));
        const double stationary =
            system.observation.noise.values(c) / (1 - std::pow(autocorrelations(c), 2));
        means(row, c) += carried * (observation.get_data().values(last, c) - last_means(c));
        variances(row, c) +=
            carried * (carried * (last_variances(c) - stationary) - 2 * cross_covariances(c));
      }
    }
  }
  if (!variances.allFinite()) throw Error("the forecast overflows: the dynamics are unstable");
  for_each_part(observation.predict_entries(means, variances, request.value("level", 0.95)),
                recording.get_units(), [&](const std::string& suffix, const RowMatrix& values) {
                  answer.arrays.push_back(make_array(
                      "forecast" + suffix, make_shape(layout.get_trial_count(), horizon, C.rows()),
                      {"trial", "ahead", "channel"}, "series", values));
                });
}

}  // namespace

void add_expected_values(Answer& answer, const ObservationModel& observation, const Units& units,
                         const RowMatrix& expected_values) {
  if (observation.get_family().is_discrete())
    answer.arrays.push_back(make_step_array("rates", "channel", expected_values));
  answer.arrays.push_back(make_step_array(
      "imputed", "channel",
      restore_units(observation.get_data().impute_missing(expected_values), units)));
}

Answer infer_collapsed(const kit::View& view, const Recording& recording,
                       const LinearSystem& system, const Json& request) {
  const Units& units = recording.get_units();
  const Index n = recording.get_layout().get_step_count();
  const Index d = system.get_dim();
  const Index p = system.get_channel_count();
  const bool has_covariances = request.value("covariances", true);

  StepTrace trace;
  trace.filtered_means.resize(n, d);
  trace.smoothed_means.resize(n, d);
  if (has_covariances || request.value("forecast", 0) > 0)
    trace.filtered_covariances.resize(n, d * d);
  if (has_covariances) trace.smoothed_covariances.resize(n, d * d);
  if (has_covariances) trace.lagged_covariances.resize(n, d * d);
  trace.imputed_means.resize(n, p);
  trace.imputed_variances.setZero(n, p);
  const CollapsedPosterior posterior = run_collapsed_smoother(recording, system, &trace);

  const std::optional<RowMatrix> path = read_given_path(view, d);
  std::optional<ObservationData> data;
  if (path) data.emplace(recording.get_host(), view, units, 0);
  const ObservationFamily& family = find_observation_family("gaussian");
  const auto observation =
      family.create_model({&family, data ? &*data : nullptr, system.observation, {}});
  const double marginal = posterior.log_likelihood + units.compute_log_jacobian();
  const double entropy =
      compute_entropy(system.dynamics, posterior.dynamics, posterior.posterior_log_det);
  // The posterior is exact, so the bound is tight. Its log-density at the mode exceeds its mean by
  // half a nat for each latent value.
  const double joint =
      path ? compute_joint_log_likelihood(view, units, system.dynamics, *observation, *path)
           : marginal - entropy + 0.5 * static_cast<double>(n * d);
  Answer answer{{{"log_likelihood", marginal},
                 {"joint_log_likelihood", joint},
                 {"elbo", marginal},
                 {"entropy", entropy}},
                {}};
  const auto add_covariances = [&](const std::string& name, const RowMatrix& values) {
    if (!has_covariances) return;
    answer.arrays.push_back(
        make_array(name, make_shape(n, d, d), {"step", "dim", "dim"}, "table", values));
  };
  answer.arrays.push_back(make_step_array("smoothed_means", "dim", trace.smoothed_means));
  add_covariances("smoothed_covariances", trace.smoothed_covariances);
  add_covariances("lag_one_covariances", trace.lagged_covariances);
  if (has_covariances) answer.arrays.back().about["between_steps"] = true;
  answer.arrays.push_back(make_step_array("filtered_means", "dim", trace.filtered_means));
  add_covariances("filtered_covariances", trace.filtered_covariances);
  const RowMatrix& means = trace.imputed_means;
  const RowMatrix half_widths = compute_normal_quantile((1 + request.value("level", 0.95)) / 2) *
                                trace.imputed_variances.cwiseMax(0).cwiseSqrt();
  add_imputed(answer, {means, means - half_widths, means + half_widths}, units);
  add_forecast(answer, recording, system, *observation, request, [&](Index last) {
    return std::pair<Vector, Matrix>(trace.filtered_means.row(last),
                                     trace.filtered_covariances.row(last).reshaped(d, d));
  });
  return answer;
}

Answer infer_iteratively(const kit::View& view, const Recording& recording, LinearProcess& process,
                         const Json& request) {
  const Units& units = recording.get_units();
  const LinearSystem system = process.get_system();
  const Index d = system.get_dim();
  const bool is_discrete = process.get_family().is_discrete();
  NewtonSmoother variational = process.get_newton_posterior().clone_smoother();
  variational.converge_posterior(system.dynamics, kExactVariational);
  const LatentMoments moments = variational.path.extract_leading(d);
  // Counts report the Laplace posterior about their mode as the smoothed path.
  NewtonSmoother smoothed = variational.clone_smoother();
  if (is_discrete) smoothed.converge_posterior(system.dynamics, kExactMode);
  LatentMoments path = smoothed.path.extract_leading(d);
  if (!request.value("covariances", true)) path.lagged.resize(0, 0);

  Answer answer{Json::object(), {}};
  if (is_discrete) answer.facts["laplace_log_likelihood"] = smoothed.log_likelihood;
  answer.facts["elbo"] = variational.log_likelihood + units.compute_log_jacobian();
  answer.facts["joint_log_likelihood"] =
      compute_joint_log_likelihood(view, units, system.dynamics, smoothed.get_observation(),
                                   read_given_path(view, d).value_or(RowMatrix(path.get_means())));
  answer.facts["entropy"] = compute_entropy(system.dynamics, smoothed.statistics, smoothed.log_det);
  add_latent_arrays(answer, path);
  const ObservationModel& observation = variational.get_observation();
  Prediction prediction = predict_observations(observation, moments, request.value("level", 0.95));
  if (is_discrete) {
    answer.arrays.push_back(make_step_array("posterior_means", "dim", moments.get_means()));
    add_expected_values(answer, observation, units, prediction.mean);
  } else {
    for (RowMatrix* part : {&prediction.mean, &prediction.lower, &prediction.upper})
      *part = observation.get_data().impute_missing(std::move(*part));
    add_imputed(answer, prediction, units);
  }
  add_forecast(answer, recording, system, observation, request, [&](Index last) {
    return std::pair<Vector, Matrix>(moments.get_means().row(last), moments.get_covariance(last));
  });
  return answer;
}

}  // namespace latdim::components
