#pragma once

// Posterior draws for the allocentric dynamics, under the weak-limit sticky HDP prior.

#include "allocentric/motion.hpp"

namespace latdim::allocentric {

/// global_weights ~ Dirichlet(gamma / K), and row i ~ Dirichlet(alpha global_weights + kappa e_i).
struct StickyHdp {
  double alpha;
  double gamma;
  double kappa;
};

Vector draw_dirichlet(const Vector& shapes, RandomStream& random);

/// Draws a mean and a variance from their posterior, given the targets' `moments` about 0.
Regression draw_motion(const NormalInverseGamma& prior, const Moments& moments,
                       RandomStream& random);

/// Draws the table count of a Chinese restaurant process with `customers` customers.
Index draw_table_count(Index customers, double concentration, RandomStream& random);

/// Draws `global_weights` and `transitions` from their posterior, given the transition `counts`.
void draw_transitions(const StickyHdp& prior, const Matrix& counts, Vector& global_weights,
                      Matrix& transitions, RandomStream& random);

class GibbsSampler {
 public:
  GibbsSampler(HmmFit start, const MotionPriors& motion, const StickyHdp& prior,
               std::uint64_t seed);

  /// Draws the syllables, and then the parameters.
  void run_sweep();

  HmmFit fit;
  std::vector<Index> path;

 private:
  MotionPriors motion_;
  StickyHdp prior_;
  Vector global_weights_;
  RandomStream random_;
};

}  // namespace latdim::allocentric
