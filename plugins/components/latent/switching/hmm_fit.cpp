#include "components/latent/switching/hmm_fit.hpp"

namespace latdim::components {

void HmmData::write_step_pairs(const SwitchingRegressions& regimes, Index first,
                               PaddedView pairs) const {
  for (Index t = 0; t < pairs.rows; ++t) {
    const double* z = &values(first + t, 0);
    double* row = pairs[t];
    for (const RegressionSpec& relation : regimes.relations) {
      write_pairs(z, relation.size(), row);
      z += relation.size();
      row += count_pairs(relation.size());
    }
  }
}

HmmFit::HmmFit(const HmmData& signals, HmmParameters model, MarkovPrior prior,
               std::optional<MarkovPosterior> given)
    : model(std::move(model)),
      prior(prior),
      posterior(given ? std::move(*given)
                      : MarkovPosterior(signals.get_step_count(), get_state_count())),
      signals_(&signals) {}

MarkovPosterior::PotentialWriter HmmFit::make_potential_writer() const {
  return [this, forms = model.regimes.compute_transposed_forms()](Index first,
                                                                  PaddedView log_potentials) {
    thread_local LaneBuffer buffer;
    const PaddedView pairs = reserve_rows(buffer, log_potentials.rows, forms.rows());
    signals_->write_step_pairs(model.regimes, first, pairs);
    multiply_padded(pairs, view_matrix(forms), log_potentials);
  };
}

double HmmFit::run_e_step() {
  return posterior.run_forward_backward(signals_->host, signals_->trials, model.chain,
                                        make_potential_writer());
}

RowMatrix HmmFit::compute_sums() const {
  const Index width = model.regimes.get_pair_count();
  struct Part {
    RowMatrix pairs;
    RowMatrix sums;
  };
  const auto visit = [&](Part& part, Index first, Index count) {
    signals_->write_step_pairs(model.regimes, first, view_rows(part.pairs, 0, count));
    add_transposed_product(view_rows(posterior.marginals, first, count),
                           view_rows(part.pairs, 0, count), view_matrix(part.sums));
  };
  Part all{make_padded_matrix(kStepsPerBlock, width), make_padded_matrix(get_state_count(), width)};
  for (const Part& part : for_each_step_block(signals_->host, signals_->get_step_count(),
                                              width * (get_state_count() + 8), all, visit)) {
    all.sums += part.sums;
  }
  return all.sums;
}

void HmmFit::update_parameters() {
  model.regimes.update_parameters(compute_sums());
  model.chain = prior.estimate_chain(posterior.counts);
}

double HmmFit::compute_log_prior() const {
  return model.regimes.compute_log_prior() + prior.compute_log_density(model.chain);
}

double HmmFit::run_em(int max_steps, double tolerance) {
  double objective = run_e_step() + compute_log_prior();
  for (int step = 0; step < max_steps; ++step) {
    signals_->host.throw_if_cancelled();
    update_parameters();
    const double before = std::exchange(objective, run_e_step() + compute_log_prior());
    if (objective - before < tolerance) break;
  }
  return objective;
}

std::vector<Index> HmmFit::compute_viterbi_path() const {
  RowMatrix densities = make_padded_matrix(signals_->get_step_count(), get_state_count());
  const MarkovPosterior::PotentialWriter fill = make_potential_writer();
  for_each_step_block(
      signals_->host, signals_->get_step_count(),
      model.regimes.get_pair_count() * get_state_count(), 0,
      [&](int&, Index first, Index count) { fill(first, view_rows(densities, first, count)); });
  return numerics::compute_viterbi_path(signals_->trials, model.chain, densities);
}

HmmFit fit_to_marginals(const HmmData& signals, const HmmParameters& model,
                        const MarkovPrior& prior, RowMatrix marginals) {
  HmmFit fit(signals, model, prior);
  fit.posterior.counts = estimate_counts(marginals, fit.get_state_count(), signals.trials);
  fit.posterior.marginals = std::move(marginals);
  fit.update_parameters();
  return fit;
}

}  // namespace latdim::components
