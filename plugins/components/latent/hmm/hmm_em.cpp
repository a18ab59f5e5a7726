#include "components/latent/hmm/hmm_em.hpp"

#include "components/transition/recurrent.hpp"

namespace latdim::components {

HmmEm::HmmEm(const HmmRecording& recording, const HmmSystem& system, const MarkovPrior& prior)
    : recording_(&recording),
      family_(system.family),
      transitions_(create_transitions(system.chain, prior)),
      emissions_(create_emissions(recording, system)),
      posterior_(recording.data.get_step_count(), system.get_state_count()) {
  transitions_->set_positions(recording.positions, recording.data.trials);
}

double HmmEm::compute_log_likelihood() {
  if (log_likelihood_) return *log_likelihood_;
  common_log_likelihood_ =
      emissions_->prepare_densities() + recording_->units.compute_log_jacobian();
  const auto write_log_potentials = [&](Index first, PaddedView log_potentials) {
    emissions_->write_log_densities(first, log_potentials);
    transitions_->add_log_potentials(first, log_potentials);
  };
  return log_likelihood_.emplace(
      common_log_likelihood_ +
      posterior_.run_forward_backward(recording_->data.host, recording_->data.trials,
                                      transitions_->get_chain(), write_log_potentials));
}

double HmmEm::compute_objective() {
  return compute_log_likelihood() + transitions_->compute_log_prior() +
         emissions_->compute_log_prior();
}

const MarkovPosterior& HmmEm::compute_posterior() {
  compute_log_likelihood();
  return posterior_;
}

void HmmEm::update_parameters() {
  log_likelihood_.reset();
  emissions_->update_parameters(posterior_.marginals);
  transitions_->update_parameters(posterior_);
}

double HmmEm::step() {
  const double objective = compute_objective();
  update_parameters();
  return objective;
}

double HmmEm::run_em(int max_steps, double tolerance) {
  for (int iteration = 0; iteration < max_steps; ++iteration) {
    recording_->data.host.throw_if_cancelled();
    const double before = step();
    if (compute_objective() - before < tolerance) break;
  }
  return compute_objective();
}

void HmmEm::fit_to_marginals(RowMatrix marginals, int step_count) {
  posterior_.counts = estimate_counts(marginals, transitions_->get_chain().get_state_count(),
                                      recording_->data.trials);
  posterior_.marginals = std::move(marginals);
  for (int iteration = 0; iteration < step_count; ++iteration) {
    emissions_->prepare_densities();
    // The M-step of a multivariate t reads the distances that this pass stores.
    if (family_->shape) compute_log_potentials(false);
    update_parameters();
  }
}

std::vector<double> HmmEm::vector() const {
  std::vector<double> values;
  transitions_->append_coordinates(values);
  emissions_->append_coordinates(values);
  return values;
}

void HmmEm::set_vector(std::span<const double> values) {
  log_likelihood_.reset();
  transitions_->read_coordinates(values);
  emissions_->read_coordinates(values);
}

HmmSystem HmmEm::get_system() const {
  return {family_, recording_->lag_count, transitions_->get_chain(), emissions_->get_parameters()};
}

RowMatrix HmmEm::compute_log_potentials(bool includes_transitions) {
  RowMatrix potentials = RowMatrix::Zero(posterior_.marginals.rows(), posterior_.marginals.cols());
  for (Index first = 0; first < potentials.rows(); first += kStepsPerBlock) {
    const PaddedView rows =
        view_rows(potentials, first, std::min(kStepsPerBlock, potentials.rows() - first));
    emissions_->write_log_densities(first, rows);
    if (includes_transitions) transitions_->add_log_potentials(first, rows);
  }
  return potentials;
}

std::vector<Index> HmmEm::compute_viterbi_path() {
  compute_log_likelihood();
  return numerics::compute_viterbi_path(recording_->data.trials, transitions_->get_chain(),
                                        compute_log_potentials(true));
}

double HmmEm::compute_conditional_log_likelihood() {
  compute_log_likelihood();
  return common_log_likelihood_ +
         compute_log_potentials(false).cwiseProduct(posterior_.marginals).sum();
}

}  // namespace latdim::components
