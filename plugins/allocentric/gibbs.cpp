#include "allocentric/gibbs.hpp"

#include <cmath>

namespace latdim::allocentric {
namespace {

// A gamma variate with a small shape can underflow, and transition probabilities must be positive.
constexpr double kMinProbability = 1e-29;

}  // namespace

Vector draw_dirichlet(const Vector& shapes, RandomStream& random) {
  Vector draws = shapes;
  for (double& draw : draws) draw = std::max(random.draw_gamma(draw), 1e-300);
  return (draws / draws.sum()).cwiseMax(kMinProbability);
}

Regression draw_motion(const NormalInverseGamma& prior, const Moments& moments,
                       RandomStream& random) {
  const Index size = moments.ex.rows();
  const double weight = prior.lambda + moments.count;
  const double scatter = std::max(moments.ee.sum() - moments.ex.squaredNorm() / weight, 0.0);
  const double variance =
      (prior.beta + scatter / 2) /
      std::max(random.draw_gamma(prior.alpha + static_cast<double>(size) * moments.count / 2),
               1e-100);
  return {moments.ex / weight + std::sqrt(variance / weight) * random.draw_normal(size, 1),
          {CovarianceForm::kIsotropic, Vector::Constant(size, variance)}};
}

Index draw_table_count(Index customers, double concentration, RandomStream& random) {
  Index tables = 0;
  for (Index seated = 0; seated < customers; ++seated) {
    if (random.draw_uniform(0, 1) * (concentration + static_cast<double>(seated)) < concentration)
      ++tables;
  }
  return tables;
}

void draw_transitions(const StickyHdp& prior, const Matrix& counts, Vector& global_weights,
                      Matrix& transitions, RandomStream& random) {
  const Index states = counts.rows();
  Vector shapes = Vector::Constant(states, prior.gamma / static_cast<double>(states));
  for (Index i = 0; i < states; ++i) {
    for (Index j = 0; j < states; ++j) {
      const double shared = prior.alpha * global_weights(j);
      const double self_bias = i == j ? prior.kappa : 0;
      // Tables created by the self-transition bias kappa do not count towards `global_weights`.
      for (Index tables =
               draw_table_count(static_cast<Index>(counts(i, j)), shared + self_bias, random);
           tables > 0; --tables) {
        if (self_bias == 0 || random.draw_uniform(0, 1) * (shared + self_bias) < shared)
          shapes(j) += 1;
      }
    }
  }
  global_weights = draw_dirichlet(shapes, random);
  for (Index i = 0; i < states; ++i) {
    transitions.row(i) =
        draw_dirichlet(prior.alpha * global_weights + prior.kappa * Vector::Unit(states, i) +
                           counts.row(i).transpose(),
                       random);
  }
}

GibbsSampler::GibbsSampler(HmmFit start, const MotionPriors& motion, const StickyHdp& prior,
                           std::uint64_t seed)
    : fit(std::move(start)),
      motion_(motion),
      prior_(prior),
      global_weights_(fit.model.chain.first),
      random_(seed) {}

void GibbsSampler::run_sweep() {
  const HmmData& signals = fit.get_data();
  SwitchingRegressions& regimes = fit.model.regimes;
  path = fit.posterior.draw_posterior_path(signals.host, signals.trials, fit.model.chain,
                                           fit.make_potential_writer(), random_);

  Matrix counts = Matrix::Zero(fit.get_state_count(), fit.get_state_count());
  RowMatrix sums = make_padded_matrix(fit.get_state_count(), regimes.get_pair_count());
  RowMatrix pairs = make_padded_matrix(1, regimes.get_pair_count());
  for (std::size_t trial = 0; trial + 1 < signals.trials.size(); ++trial) {
    // The last frame of a trial has no displacement.
    for (Index t = signals.trials[trial]; t + 1 < signals.trials[trial + 1]; ++t) {
      if (t > signals.trials[trial]) counts(path[t - 1], path[t]) += 1;
      signals.write_step_pairs(regimes, t, view_matrix(pairs));
      sums.row(path[t]) += pairs.row(0);
    }
  }
  draw_transitions(prior_, counts, global_weights_, fit.model.chain.transitions, random_);
  for (Index k = 0; k < fit.get_state_count(); ++k) {
    for (const std::size_t r : {0, 1}) {
      regimes.states[k][r].weights.setZero();
      regimes.states[k][r] =
          draw_motion(motion_.priors[r], regimes.compute_moments(sums, k, r), random_);
    }
  }
}

}  // namespace latdim::allocentric
