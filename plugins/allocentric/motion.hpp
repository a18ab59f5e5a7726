#pragma once

// The egocentric turn and step of an animal between successive frames. Each syllable has a normal
// distribution for both, under normal-inverse-gamma priors.

#include <complex>

#include "components/latent/switching/hmm_fit.hpp"

namespace latdim::allocentric {

using namespace components;

/// Wraps `angle` to [-pi, pi).
double wrap_angle(double angle);

/// The upper median, or 0 for no values.
double compute_median(std::vector<double> values);

struct Placement {
  std::complex<double> position;
  double heading = 0;

  /// Returns the egocentric displacement to `next`, as (forward, left).
  [[nodiscard]] std::complex<double> compute_step_to(const Placement& next) const;
  /// Draws the next placement from the turn and step regressions in `motion`.
  [[nodiscard]] Placement draw_next_placement(std::span<const Regression, 2> motion,
                                              RandomStream& random) const;
};

/// The signals are [turn, 1, step ahead, step left, 1].
inline constexpr Index kMotionSignals = 5;
/// Writes `signals`. The turn or step entries are left unchanged if their inputs are NaN.
void write_motion(const Placement& from, const Placement& to, double* signals);

/// variance ~ InverseGamma(alpha, beta), and mean ~ N(0, variance / lambda).
struct NormalInverseGamma {
  double alpha;
  double beta;
  double lambda;

  [[nodiscard]] Prior convert_to_prior(Index size) const;
};

struct MotionPriors {
  static Json describe();
  /// Default priors scale with the variance of `signals`, whose unit is `length` data units.
  MotionPriors(const Json& options, const Eigen::Ref<const RowMatrix>& signals, double length);

  /// Adds the turn and the step to the one state of `regimes`.
  void add_relations(SwitchingRegressions& regimes) const;

  std::array<double, 2> pooled_variances{};
  std::array<NormalInverseGamma, 2> priors{};  ///< Of the turn, and of the step.
};

inline constexpr Index kMotionParameters = 5;

/// Adds a turn and a step to each state. Steps are in the data's units.
void read_motion(const Json& params, SwitchingRegressions& regimes);
void write_motion(const SwitchingRegressions& regimes, Json& params);
/// Multiplies the lengths in each state's last regression.
void scale_steps(SwitchingRegressions& regimes, double factor);

/// The table of syllables, with each one's turn and step if `moves`. Steps are in the data's units.
void add_syllables(Answer& answer, const kit::View& view, const SwitchingRegressions& regimes,
                   bool moves, const Vector& usage, const DwellTimes& stays);

/// log det of the covariance of the turn and the step, over all states.
double compute_motion_log_det(const SwitchingRegressions& regimes, const Vector& usage);

/// `pi`, with a uniform first state.
MarkovChain read_syllable_chain(const Json& params);

}  // namespace latdim::allocentric
