#include "components/latent/hmm/hmm_sampler.hpp"

#include <cmath>

namespace latdim::components {

HmmSampler::HmmSampler(const HmmSystem& system) : system_(&system) {
  // A multivariate t is drawn as Gaussian noise with a random scale.
  const ObservationFamily& family =
      system.has_full_noise() ? find_observation_family("gaussian") : *system.family;
  models_.reserve(system.states.size());
  for (const ObservationParameters& state : system.states)
    models_.push_back(family.create_model({&family, nullptr, state, {}}));
}

Vector HmmSampler::create_history(const Vector& values) const {
  const Index step_count = std::max<Index>(system_->lag_count, 1);
  Vector history = Vector::Zero(step_count * values.size());
  for (Index step = 0; step < step_count; ++step) push_observation(values, history);
  return history;
}

void HmmSampler::push_observation(const Vector& values, Vector& history) const {
  std::shift_right(history.data(), history.data() + history.size(), values.size());
  for (Index c = 0; c < values.size(); ++c)
    history(c) = convert_to_position(*system_->family, values(c));
}

Vector HmmSampler::compute_predictor(Index state, const Vector& inputs,
                                     const Vector& history) const {
  const Matrix& weights = system_->states[state].weights;
  Vector predictor = weights.col(0);
  for (Index j = 1; j < weights.cols(); ++j) {
    predictor +=
        weights.col(j) * (j <= inputs.size() ? inputs(j - 1) : history(j - 1 - inputs.size()));
  }
  return predictor;
}

Vector HmmSampler::compute_mean(const Vector& predictor) const {
  return predictor.unaryExpr(
      [this](double value) { return apply_inverse_link(*system_->family, value); });
}

Vector HmmSampler::draw_observation(Index state, const Vector& predictor, RandomStream& random) {
  Vector values = models_[state]->sample_observations(predictor, false, random);
  if (system_->has_full_noise() && system_->family->shape) {
    const double half_dof = 0.5 / system_->states[state].shape(0);
    values = predictor + (values - predictor) * std::sqrt(half_dof / random.draw_gamma(half_dof));
  }
  if (!values.allFinite())
    throw Error("the draws overflow: a rate is too large, or the autoregression is unstable");
  return values;
}

Index HmmSampler::draw_next_state(Index state, const Vector& history, RandomStream& random) const {
  return random.draw_categorical(system_->chain.compute_next_probabilities(state, history.data()));
}

}  // namespace latdim::components
