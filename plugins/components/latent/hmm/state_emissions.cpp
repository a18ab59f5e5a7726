#include "components/latent/hmm/state_emissions.hpp"

#include <cmath>

#include "components/observation/channelwise_model.hpp"

namespace latdim::components {
namespace {

constexpr double kLogShapeDifference = 0.05;
constexpr double kMaxLogShapeStep = 1.5;

/// One ObservationModel of dimension 0 for each state.
class FamilyEmissions final : public StateEmissions {
 public:
  FamilyEmissions(const HmmRecording& recording, const HmmSystem& system)
      : StateEmissions(recording, system), moments_(data_->get_step_count(), 0) {
    RegressionConstraints constraints = make_constraints();
    if (family_->is_discrete()) add_input_prior(constraints.prior, states_.front().weights, 0);
    models_.reserve(states_.size());
    for (const ObservationParameters& state : states_)
      models_.push_back(family_->create_model({family_, data_, state, constraints}));
  }

  double prepare_densities() override {
    for (const auto& model : models_) {
      if (model->has_stale_potentials())
        model->compute_potentials(moments_, Linearization::kExpected);
    }
    return 0;
  }

  void write_log_densities(Index first, PaddedView densities) const override {
    for (Index k = 0; k < get_state_count(); ++k) {
      const RowMatrix& potentials = models_[k]->get_potentials().coefficients;
      for (Index t = 0; t < densities.rows; ++t) densities[t][k] = potentials(first + t, 0);
    }
  }

  void update_parameters(const RowMatrix& marginals) override {
    for (Index k = 0; k < get_state_count(); ++k) {
      const Vector weights = marginals.col(k);
      if (weights.sum() <= get_min_state_steps(states_[k])) continue;
      models_[k]->update_parameters({&moments_}, &weights);
      states_[k] = models_[k]->get_parameters();
    }
  }

  [[nodiscard]] double compute_log_prior() const override {
    double sum = 0;
    for (const auto& model : models_) sum += model->compute_log_prior();
    return sum;
  }

  void append_coordinates(std::vector<double>& values) const override {
    for (const auto& model : models_) model->append_coordinates(values);
  }
  void read_coordinates(std::span<const double>& values) override {
    for (Index k = 0; k < get_state_count(); ++k) {
      models_[k]->read_coordinates(values);
      states_[k] = models_[k]->get_parameters();
    }
  }

 private:
  LatentMoments moments_;
  ObservationModels models_;
};

}  // namespace

RegressionConstraints StateEmissions::make_constraints() const {
  const ObservationParameters& first = states_.front();
  RegressionConstraints constraints = make_free_constraints(first.weights.cols(), {});
  constraints.noise_fixed = family_->is_discrete();
  if (!family_->is_discrete()) {
    constraints.floor =
        Covariance{CovarianceForm::kDiagonal, *noise_floor_}.convert_to(first.noise.form).values;
  }
  return constraints;
}

// One Newton step in the logarithm, from finite differences.
double StateEmissions::improve_shape(const std::function<double(double)>& objective,
                                     double current) const {
  if (!family_->shape) return current;
  const auto [lower, upper] = family_->shape->fitted_range;
  const double centre = objective(current);
  const double above = objective(current * std::exp(kLogShapeDifference));
  const double below = objective(current * std::exp(-kLogShapeDifference));
  double step = std::clamp(
      kLogShapeDifference * (above - below) / std::max(2 * (2 * centre - above - below), 1e-300),
      -kMaxLogShapeStep, kMaxLogShapeStep);
  for (int attempt = 0; attempt < 2; ++attempt, step /= 3) {
    const double candidate = std::clamp(current * std::exp(step), lower, upper);
    if (candidate == current || objective(candidate) > centre) return candidate;
  }
  return current;
}

Index StateEmissions::count_shape_owners() const {
  if (!family_->shape) return 0;
  return family_->is_discrete() ? 1 : get_state_count();
}

void StateEmissions::append_coordinates(std::vector<double>& values) const {
  const RegressionConstraints constraints = make_constraints();
  for (const ObservationParameters& state : states_)
    RegressionCoordinates().append_coordinates(state, constraints, values);
  for (Index k = 0; k < count_shape_owners(); ++k) {
    for (const double shape : states_[k].shape) values.push_back(std::log(shape));
  }
}

void StateEmissions::read_coordinates(std::span<const double>& values) {
  const RegressionConstraints constraints = make_constraints();
  for (ObservationParameters& state : states_)
    RegressionCoordinates().read_coordinates(values, constraints, state);
  if (!family_->shape) return;
  const auto [lower, upper] = family_->shape->fitted_range;
  const Matrix shapes = take_coordinates(values, data_->channel_count, count_shape_owners());
  for (Index k = 0; k < get_state_count(); ++k) {
    Vector& shape = states_[k].shape;
    shape = shapes.col(std::min(k, shapes.cols() - 1)).array().exp().max(lower).min(upper);
    if (states_[k].noise.is_full()) shape.setConstant(shape.mean());
  }
}

double get_min_state_steps(const ObservationParameters& state) {
  return static_cast<double>(2 * state.weights.cols() + 1 +
                             (state.noise.is_full() ? 2 * state.weights.rows() : 0));
}

bool shares_shape(const ObservationFamily& family, Index regressor_count) {
  return family.is_discrete() && regressor_count == 1;
}

std::unique_ptr<StateEmissions> create_emissions(const HmmRecording& recording,
                                                 const HmmSystem& system) {
  const ObservationFamily& family = *system.family;
  const Index regressor_count = recording.get_regressor_count();
  const auto has_first_shape = [&](const ObservationParameters& state) {
    return state.shape == system.states.front().shape;
  };
  if (system.has_full_noise() || (family.is_conjugate && regressor_count > 1))
    return create_gaussian_emissions(recording, system);
  if (family.is_conjugate || (shares_shape(family, regressor_count) &&
                              std::ranges::all_of(system.states, has_first_shape))) {
    return create_moment_emissions(recording, system);
  }
  return std::make_unique<FamilyEmissions>(recording, system);
}

}  // namespace latdim::components
