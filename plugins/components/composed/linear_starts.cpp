// The fits of a LinearModel: from a starting point, from another size, or from given parameters.

#include <cmath>
#include <format>

#include "components/composed/linear_model.hpp"
#include "components/latent/linear/diffuse_start.hpp"
#include "components/latent/linear/resize.hpp"
#include "components/observation/channelwise_model.hpp"
#include "components/observation/sparse_noise_floor.hpp"
#include "numerics/lyapunov.hpp"
#include "numerics/steady_smoother.hpp"

namespace latdim::components {
namespace {

// Floors keep covariances invertible. R's is relative to the unpredictable variance of a channel,
// and Q's to the prediction covariance at the start.
constexpr double kObservationFloor = 1e-7;
// Below this share of a channel's whole variance, rounding disturbs the likelihood. R's floor is
// raised towards it, up to the second fraction of the unpredictable variance.
constexpr double kPreciseFloor = 1e-10;
constexpr double kMaxRelativeFloor = 1e-3;
constexpr double kStateFloor = 1e-10;
constexpr double kDiffuseStateFloor = 1e-11;
constexpr double kFloorRounding = 1e-14;
constexpr double kStableStartRadius = 0.999;
constexpr int kMaxBaselineIterations = 50;
constexpr NewtonOptions kCoarseNewton{Linearization::kExpected, 10, 1};
// The limit on the variance of a count's predictor at the start, however overdispersed it is.
constexpr double kMaxStartingVariance = 1.5;

/// Raises variances that a parent fit has driven to 0, which EM could not raise again.
void inflate_variances(LinearSystem& system, const ObservationFamily& family) {
  const Matrix predicted = compute_prediction_covariance(system);
  Matrix& Q = system.dynamics.transition.noise.values;
  Q = apply_covariance_floor(Q, 1e-3 * predicted);
  Vector& shape = system.observation.shape;
  if (family.shape && family.shape->initial > 0) shape = shape.cwiseMax(family.shape->initial / 10);
  if (family.is_discrete()) return;
  Covariance& noise = system.observation.noise;
  if (noise.is_full()) {
    noise.values = apply_covariance_floor(
        noise.values, 1e-3 * (noise.values + apply_congruence(system.get_C(), predicted)));
  } else if (noise.form == CovarianceForm::kDiagonal) {
    const Vector signal =
        multiply_matrices(system.get_C(), predicted).cwiseProduct(system.get_C()).rowwise().sum();
    noise = apply_noise_floor(noise, 1e-4 * (noise.get_variances() + signal));
  }
}

/// Adds state noise where a diffuse P0 would be too large for the smoother beside the prediction
/// covariance.
void limit_diffuse_ratio(LinearSystem& system) {
  const Matrix P0 = system.dynamics.make_chain().P0;
  if (!compute_cholesky(compute_prediction_covariance(system) - kDiffuseStateFloor / 5 * P0))
    system.dynamics.transition.noise.values += 10 * kDiffuseStateFloor * P0;
}

/// Lowers a floor that exceeds the covariance at the start, so that no step can lose likelihood.
Matrix lower_floor(Matrix floor, const Matrix& start) {
  for (int attempt = 0; attempt < 8 && !compute_cholesky(start - floor); ++attempt) floor /= 4;
  return floor;
}

/// One M-step for the first state alone.
void update_first_state(Dynamics& dynamics, const DynamicsStatistics& statistics) {
  run_m_step(dynamics.first,
             convert_to_moments(statistics.first, dynamics.first.noise,
                                Matrix::Constant(1, 1, statistics.trials), statistics.trials),
             make_free_constraints(1, dynamics.get_Q()));
}

}  // namespace

Matrix compute_prediction_covariance(const LinearSystem& system) {
  const Matrix loadings =
      FactoredCovariance(system.observation.noise).whiten_columns(system.get_C());
  return compute_gram_matrix(
      compute_filter_basis(system.dynamics.get_A(), system.dynamics.get_Q(), loadings).from);
}

std::shared_ptr<ObservationModel> LinearModel::create_observation(
    const ObservationParameters& parameters) const {
  return family_.create_model({&family_, &get_data(), parameters, {}});
}

NewtonSmoother LinearModel::smooth_system(const LinearSystem& system, const NewtonOptions& newton,
                                          bool keeps_predictions) const {
  NewtonSmoother smoother(recording_, create_observation(system.observation), system.get_dim());
  if (keeps_predictions) smoother.predictions = smoother.path;
  smoother.converge_posterior(system.dynamics, newton);
  return smoother;
}

RowMatrix LinearModel::compute_residuals(const LinearSystem& system) const {
  if (family_.is_time_invariant) return compute_innovations(recording_, system);
  const NewtonSmoother smoother = smooth_system(system, kCoarseNewton, !family_.is_discrete());
  return smoother.get_observation().compute_residuals(smoother.predictions ? *smoother.predictions
                                                                           : smoother.path);
}

ComposedEm LinearModel::create_em(const LinearSystem& system, SystemConstraints constraints) const {
  const auto observation =
      family_.create_model({&family_, family_.is_time_invariant ? nullptr : &get_data(),
                            system.observation, std::move(constraints.observation)});
  return {std::make_unique<LinearProcess>(recording_, system.dynamics,
                                          std::move(constraints.dynamics), observation, newton_),
          view_, units_};
}

void LinearModel::complete_observation(ObservationParameters& observation) const {
  if (family_.shape && observation.shape.size() == 0)
    observation.shape.setConstant(recording_.get_channel_count(), family_.shape->initial);
  if (family_.is_discrete())
    observation.noise = compute_equivalent_noise(family_, get_data(), observation.shape);
}

LinearSystem LinearModel::match_system(LinearSystem system,
                                       const ObservationFamily& source_family) const {
  if (source_family.max_count != family_.max_count) {
    throw InputError(
        std::format("a model with observations={} cannot be resumed with observations={}",
                    source_family.name, family_.name));
  }
  system = match_to_data(std::move(system), units_);
  if (&source_family != &family_) system.observation.shape.resize(0);
  if (!family_.is_time_invariant)
    system.observation.noise = system.observation.noise.convert_to(CovarianceForm::kDiagonal);
  complete_observation(system.observation);
  return system;
}

LinearSystem LinearModel::export_system(const LinearSystem& system) const {
  LinearSystem exported = system;
  exported.set_initial_state(InitialState::kFree, true);
  return constraints_.apply_fixed_values(unstandardize_system(std::move(exported), units_));
}

const Matrix& LinearModel::get_baseline_weights() const {
  return baseline_weights_.get_or_create([this] {
    const ObservationData& data = get_data();
    ObservationSetup setup{
        &family_, &data, {}, make_free_constraints(recording_.get_offset_width(), {})};
    Matrix& weights = setup.parameters.weights;
    weights.setZero(data.channel_count, recording_.get_offset_width());
    for (Index c = 0; c < data.channel_count; ++c)
      weights(c, 0) = family_.expand_link(data.mean_counts(c), 0).predictor;
    complete_observation(setup.parameters);
    add_input_prior(setup.constraints.prior, weights, 0);
    const auto observation = family_.create_model(std::move(setup));
    const LatentMoments no_latents(data.get_step_count(), 0);
    double previous = observation->compute_potentials(no_latents, Linearization::kExpected);
    for (int iteration = 0; iteration < kMaxBaselineIterations; ++iteration) {
      observation->update_parameters({&no_latents}, nullptr);
      const double current = observation->compute_potentials(no_latents, Linearization::kExpected);
      if (std::abs(current - std::exchange(previous, current)) < 1e-3) break;
    }
    return observation->get_parameters().weights;
  });
}

void LinearModel::constrain_observation(ObservationParameters& observation,
                                        std::optional<CovarianceForm> noise,
                                        RegressionConstraints& constraints) const {
  if (const auto& shape = family_.shape) {
    observation.shape =
        observation.shape.cwiseMax(shape->fitted_range[0]).cwiseMin(shape->fitted_range[1]);
  }
  if (!noise) {
    constraints.noise_fixed = true;
    add_input_prior(constraints.prior, observation.weights,
                    observation.weights.cols() - recording_.get_offset_width());
    return;
  }
  const std::optional<double> resolution = get_exact_structure().resolution;
  const Vector& unexplained = get_subspace().get_unexplained_variances();
  const Covariance floor{CovarianceForm::kDiagonal,
                         (kObservationFloor * unexplained)
                             .cwiseMax((kMaxRelativeFloor * unexplained).cwiseMin(kPreciseFloor))
                             .cwiseMax(resolution.value_or(0))
                             .cwiseMax(compute_sparse_noise_floor(units_))};
  constraints.floor_is_resolution = resolution.has_value();
  constraints.floor = noise == CovarianceForm::kIsotropic
                          ? Matrix::Constant(floor.size(), 1, floor.values.minCoeff())
                          : floor.convert_to(*noise).values;
}

ComposedEm LinearModel::create_constrained_em(LinearSystem system,
                                              std::optional<CovarianceForm> noise) const {
  complete_observation(system.observation);
  if (noise) {
    system.observation.noise = system.observation.noise.convert_to(*noise);
  } else {
    const Matrix& baseline = get_baseline_weights();
    for (const Index c : get_data().sparse_channels) {
      system.get_C().row(c).setZero();
      system.observation.weights.row(c).tail(baseline.cols()) = baseline.row(c);
    }
  }
  if (constraints_.has_fixed_groups())
    system = standardize_system(
        constraints_.apply_fixed_values(unstandardize_system(system, units_)), units_);
  const InitialState initial = get_initial_state();
  if ((constraints_.requires_stability() || initial == InitialState::kStationary) &&
      !MatrixPowers::try_compute(system.dynamics.get_A())) {
    if (constraints_.is_fixed("A")) throw InputError("the fixed A is not stable");
    system.dynamics.get_A() = limit_spectral_radius(system.dynamics.get_A(), kStableStartRadius);
  }
  const bool has_several_trials = recording_.get_layout().get_trial_count() > 1;
  const Vector offset = system.get_d();
  system.dynamics.diffuse = get_diffuse_scale();
  system.set_initial_state(initial, has_several_trials || constraints_.is_fixed("x0"));
  if (constraints_.is_fixed("d")) system.get_d() = offset;
  if (initial == InitialState::kDiffuse) limit_diffuse_ratio(system);

  SystemConstraints constraints =
      constraints_.create_constraints(system, units_, has_several_trials);
  const bool inverts_Q = !family_.is_time_invariant || recording_.has_gaps();
  Matrix& floor = constraints.dynamics.transition.floor;
  floor = (inverts_Q ? kInvertibleStateFloor : kStateFloor) * compute_prediction_covariance(system);
  if (initial == InitialState::kDiffuse)
    floor += kDiffuseStateFloor * system.dynamics.make_chain().P0;
  floor = lower_floor(floor, system.dynamics.get_Q());
  floor.diagonal() += kFloorRounding * system.dynamics.get_Q().diagonal();
  if (initial == InitialState::kFree)
    constraints.dynamics.first.floor = lower_floor(floor, system.dynamics.first.noise.values);
  constrain_observation(system.observation, noise, constraints.observation);
  if (constraints.observation.floor_is_resolution) {
    system.observation.noise =
        apply_noise_floor(std::move(system.observation.noise), constraints.observation.floor);
  }
  return create_em(system, std::move(constraints));
}

LinearSystem LinearModel::create_subspace_start(Index dim, std::size_t index,
                                                std::uint64_t seed) const {
  const SubspaceInitializer& subspace = get_subspace();
  const bool is_principal = index % 2 == 1 && subspace.has_both_sources(dim);
  LinearSystem system =
      subspace.create_start(is_principal ? SubspaceInitializer::Source::kPrincipal
                                         : SubspaceInitializer::Source::kCanonical,
                            dim);
  if (!is_principal && !family_.is_discrete() && subspace.has_short_window(dim)) {
    const auto score_start = [this](const LinearSystem& start) {
      try {
        return run_collapsed_smoother(recording_, start).log_likelihood;
      } catch (const Interrupted&) {
        throw;
      } catch (const Error&) {
        return -std::numeric_limits<double>::infinity();
      }
    };
    LinearSystem other = subspace.create_start(SubspaceInitializer::Source::kShortWindow, dim);
    if (score_start(other) > score_start(system)) system = std::move(other);
  }
  bool is_perturbed = index > 1;
  if (index == 1 && !is_principal && dim > 0) {
    // Without principal components, the second start is a truncation of a larger estimate.
    system = subspace.create_start(SubspaceInitializer::Source::kCanonical, dim + 2);
    is_perturbed = system.get_dim() <= dim;
    if (!is_perturbed) system = truncate_system(system, dim);
  }
  system = pad_system(std::move(system), dim, kPaddingStrength);
  if (is_perturbed) {
    RandomStream random(seed, index);
    const double scale = 0.3 / std::sqrt(static_cast<double>(std::max<Index>(dim, 1)));
    const double radius = std::max(compute_spectral_radius(system.dynamics.get_A()), 0.9);
    system.dynamics.get_A() = limit_spectral_radius(
        system.dynamics.get_A() + scale * random.draw_normal(dim, dim), radius);
    system.get_C() = multiply_matrices(system.get_C(),
                                       make_identity(dim) + scale * random.draw_normal(dim, dim));
  }
  return system;
}

// The latents have about unit variance. Under a log link, each channel gets the log-normal rate
// with the same mean and variance.
void LinearModel::apply_link(LinearSystem& system) const {
  const Matrix& baseline = get_baseline_weights();
  system.observation.weights.rightCols(baseline.cols()) = baseline;
  for (Index c = 0; c < system.get_channel_count(); ++c) {
    const LinkExpansion link = family_.expand_link(get_data().mean_counts(c), 0);
    auto loadings = system.get_C().row(c);
    loadings *= get_standard_units().outputs.scale(c) / link.slope;
    const double variance = std::min(std::log1p(loadings.squaredNorm()), kMaxStartingVariance);
    loadings *= std::sqrt(variance / std::max(loadings.squaredNorm(), 1e-300));
    system.get_d()(c) -= link.curvature_ratio * variance / 2;
  }
  complete_observation(system.observation);
}

std::optional<ComposedEm> LinearModel::create_exact_em(const Candidate& candidate) const {
  const std::optional<LinearSystem>& exact = get_exact_structure().system;
  if (!exact || candidate.dim < exact->get_dim() || !constraints_.empty() ||
      initial_option_ == "free" || initial_option_ == "stationary")
    return {};
  SystemConstraints constant;
  constant.dynamics.transition.noise_fixed = constant.dynamics.first.noise_fixed = true;
  constant.observation.noise_fixed = true;
  LinearSystem system = pad_system(*exact, candidate.dim, 0);
  system.observation.noise = system.observation.noise.convert_to(
      get_noise_form(candidate).value_or(CovarianceForm::kDiagonal));
  return create_em(system, std::move(constant));
}

ComposedEm LinearModel::start(const Candidate& candidate, std::size_t index,
                              std::uint64_t seed) const {
  if (auto exact = create_exact_em(candidate)) return std::move(*exact);
  // Canonical variates suit white Gaussian noise. Other families try principal components first.
  if (!family_.is_time_invariant && index < 2) index = 1 - index;
  LinearSystem system = create_subspace_start(candidate.dim, index, seed);
  if (family_.is_discrete()) apply_link(system);
  if (get_initial_state() != InitialState::kStationary && candidate.dim > 0) {
    // Trials may begin far from the mean of the data.
    update_first_state(system.dynamics, family_.is_discrete()
                                            ? smooth_system(system, kCoarseNewton).statistics
                                            : run_collapsed_smoother(recording_, system).dynamics);
    if (get_initial_state() == InitialState::kDiffuse)
      initialize_diffuse_start(system.dynamics, get_diffuse_scale());
  } else {
    system.dynamics.get_b().setZero();
  }
  return create_constrained_em(std::move(system), get_noise_form(candidate));
}

ComposedEm LinearModel::adapt(const Candidate& candidate, LinearSystem system, bool explore) const {
  if (auto exact = create_exact_em(candidate)) return std::move(*exact);
  const std::optional<CovarianceForm> noise = get_noise_form(candidate);
  if (noise == CovarianceForm::kFull)
    system.observation.noise = system.observation.noise.convert_to(*noise);
  if (const Index d = system.get_dim(); candidate.dim < d) {
    if (get_initial_state() != InitialState::kStationary && family_.is_time_invariant) {
      const Matrix moments = run_collapsed_smoother(recording_, system).observation.xx;
      system.shift_origin(moments.col(d).head(d) / moments(d, d));
    } else if (get_initial_state() != InitialState::kStationary) {
      const NewtonSmoother smoother = smooth_system(system, kCoarseNewton);
      system.shift_origin(smoother.path.get_means().leftCols(d).colwise().mean());
    }
    const Vector variances = system.observation.noise.get_variances();
    system = truncate_system(system, candidate.dim);
    // The variance that truncation drops from a count's predictor would have shifted its mean.
    for (Index c = 0; family_.is_discrete() && c < system.get_channel_count(); ++c) {
      const double dropped = system.observation.noise.values(c) - variances(c);
      system.get_d()(c) += family_.expand_link(get_data().mean_counts(c), 0).curvature_ratio *
                           std::min(dropped, kMaxStartingVariance) / 2;
    }
  } else if (explore && candidate.dim > d) {
    std::vector<double> poles{0.8, -0.8};
    if (noise != CovarianceForm::kFull && system.get_channel_count() > 1) poles.push_back(0);
    if (family_.is_discrete()) poles = {0.9, 0.5, -0.7};
    while (system.get_dim() < candidate.dim) {
      system = family_.is_time_invariant ? grow_system(system, recording_, poles)
                                         : grow_system(system, compute_residuals(system), poles);
    }
  }
  system = pad_system(std::move(system), candidate.dim, explore ? kPaddingStrength : 0);
  if (explore) inflate_variances(system, family_);
  return create_constrained_em(std::move(system), noise);
}

}  // namespace latdim::components
