#include "components/composed/composed_em.hpp"

namespace latdim::components {

ComposedEm::ComposedEm(std::unique_ptr<LatentProcess> process, const kit::View& view,
                       const Units& units)
    : process_(std::move(process)), view_(view), log_jacobian_(units.compute_log_jacobian()) {}

double ComposedEm::compute_objective(PosteriorUse use) {
  const double log_likelihood = process_->compute_posterior(use) + log_jacobian_;
  return log_likelihood + process_->compute_total_log_prior();
}

void ComposedEm::update_parameters() {
  const ObservationModels& observations = process_->get_observations();
  const LatentPosterior posterior = process_->get_posterior();
  for (Index k = 0; k < std::ssize(observations); ++k) {
    const Vector weights = process_->get_step_weights(k);
    if (weights.size() == 0) {
      observations[k]->update_parameters(posterior, nullptr);
    } else if (weights.sum() > observations[k]->get_min_step_count()) {
      observations[k]->update_parameters(posterior, &weights);
    }
  }
  process_->update_parameters();
}

double ComposedEm::step() {
  const double objective = compute_objective(PosteriorUse::kEmStep);
  update_parameters();
  return objective;
}

std::vector<double> ComposedEm::vector() const {
  std::vector<double> values;
  process_->append_coordinates(values);
  for (const auto& observation : process_->get_observations())
    observation->append_coordinates(values);
  return values;
}

void ComposedEm::set_vector(std::span<const double> values) {
  process_->read_coordinates(values);
  for (const auto& observation : process_->get_observations())
    observation->read_coordinates(values);
}

double ComposedEm::evaluate(std::span<double> gradient) {
  const double objective = compute_objective(PosteriorUse::kLineSearch);
  const LatentPosterior posterior = process_->get_posterior();
  process_->write_gradient(gradient);
  for (const auto& observation : process_->get_observations())
    observation->write_gradient(posterior, gradient);
  return objective;
}

void ComposedEm::precondition(std::span<double> values) {
  const LatentPosterior posterior = process_->get_posterior();
  process_->apply_preconditioner(values);
  for (const auto& observation : process_->get_observations())
    observation->apply_preconditioner(posterior, values);
}

double ComposedEm::compute_log_likelihood() {
  return process_->estimate_log_likelihood().value + log_jacobian_;
}

Json ComposedEm::score() {
  const LikelihoodEstimate estimate = process_->estimate_log_likelihood();
  if (estimate.noiseless_channel) {
    // A lower floor would make two things inaccurate: the inverse of a full R, through which gaps
    // are filled, and the potentials of Newton steps.
    ObservationModel& observation = *process_->get_observations().front();
    const bool has_gaps = Units(view_, OutputScaling::kNone, false).observed.minCoeff() <
                          static_cast<double>(view_.steps());
    const bool is_floor_final = !process_->get_family().is_conjugate ||
                                (has_gaps && observation.get_parameters().noise.is_full());
    return {{"unbounded", "this dimension reproduces channel " +
                              get_channel_name(view_, *estimate.noiseless_channel) +
                              " with no noise left"},
            {"go_on", !is_floor_final && observation.lower_noise_floor()}};
  }
  const double log_likelihood = estimate.value + log_jacobian_;
  const double log_prior = process_->compute_total_log_prior();
  Json reply{{"log_likelihood", log_likelihood}, {"objective", log_likelihood + log_prior}};
  if (estimate.bound) reply["bound"] = *estimate.bound + log_jacobian_ + log_prior;
  reply["measure"] = process_->get_family().is_discrete() ? "mass" : "density";
  if (!estimate.method.empty()) reply["estimate"] = estimate.method;
  return reply;
}

}  // namespace latdim::components
