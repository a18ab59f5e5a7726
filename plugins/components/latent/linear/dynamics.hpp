#pragma once

// The state equation of a linear dynamical system, for any observation model.

#include "components/base/regression.hpp"
#include "numerics/gaussian_chain.hpp"

namespace latdim::components {

/// How the first state of a trial is distributed.
enum class InitialState {
  kStationary,  ///< The stationary distribution. It has no free parameters, and x0 = b = 0.
  kEstimated,   ///< N(x0, the covariance of a short lead-in + a between-trial covariance S).
  kFree,        ///< N(x0, P0), as in the textbook. P0 collapses unless trials are many.
  kDiffuse,     ///< N(x0, a covariance that covers every state of a trial + S).
};

/// The constants of a DiffuseCovariance, which suit one recording in working units.
struct DiffuseScale {
  Index horizon = 1;  ///< The length of the longest trial.
  double weight = 1;
};

/// The state's covariance after each step of the lead-in, which starts from a known state. With a
/// shorter one, noise that reaches a channel through hidden states would leave its first value
/// exactly predictable, and the likelihood unbounded.
std::vector<Matrix> compute_lead_in(const MatrixIn& A, const Matrix& Q);

InitialState parse_initial_state(const std::string& name);
std::string get_name(InitialState initial);

struct Dynamics {
  Regression transition;  ///< [A, b, B] and Q.
  Regression first;       ///< x0 and P0, or S where the first state is estimated or diffuse.
  InitialState initial = InitialState::kFree;
  DiffuseScale diffuse{};

  [[nodiscard]] Index get_dim() const { return transition.weights.rows(); }
  [[nodiscard]] Index get_input_count() const { return transition.weights.cols() - get_dim() - 1; }
  [[nodiscard]] auto get_A() const { return transition.weights.leftCols(get_dim()); }
  [[nodiscard]] auto get_A() { return transition.weights.leftCols(get_dim()); }
  [[nodiscard]] auto get_b() const { return transition.weights.col(get_dim()); }
  [[nodiscard]] auto get_b() { return transition.weights.col(get_dim()); }
  [[nodiscard]] auto get_B() const { return transition.weights.rightCols(get_input_count()); }
  [[nodiscard]] const Matrix& get_Q() const { return transition.noise.values; }
  [[nodiscard]] GaussianChain make_chain() const;

  static Dynamics from_chain(const GaussianChain& chain);
  /// For the state `to` x. `from` is the inverse or pseudo-inverse of `to`.
  [[nodiscard]] Dynamics change_basis(const Matrix& to, const Matrix& from) const;
  /// For the state x - shift.
  void shift_origin(const Vector& shift);
  /// The nearest dynamics with another kind of first state. Returns the shift of the origin.
  Vector set_initial_state(InitialState kind, bool several_trials);
};

struct DynamicsConstraints {
  RegressionConstraints transition;
  RegressionConstraints first;
  bool stable = false;  ///< Keep every pole inside the unit circle.
};

/// Sums over the smoothed means of a group of batches.
class StateSums {
 public:
  StateSums(Index dim, Index drive_width);
  void add_batch(const ChainData& data, const SimdBatch& batch, const Lanes* means);
  StateSums& operator+=(const StateSums& other);

  Matrix products;    ///< Lower triangle of [x; r] [x; r]', r being the scaled noise Q^-1 w.
  Matrix with_drive;  ///< [x; r] u'.
  Matrix last;        ///< Lower triangle of [x; u] [x; u]' at the last step of each trial.
};

/// The sufficient statistics of the dynamics, from an E-step.
struct DynamicsStatistics {
  double transitions = 0;
  double trials = 0;
  Matrix regressors;         ///< E [x; u] [x; u]' over the transitions.
  Matrix uncertainty;        ///< The part of its top left block that is posterior covariance.
  Matrix noise_uncertainty;  ///< The approximate inverse information about one step's noise.
  RegressionGradient transition;
  RegressionGradient first;
  double log_density = 0;  ///< The states' terms of the log-likelihood.
};

/// DynamicsStatistics::noise_uncertainty, from ChainPosterior::noise_information in the filter's
/// basis.
Matrix estimate_noise_uncertainty(const Matrix& noise_information, double transitions,
                                  const Matrix& from);

/// `chain`, `posterior` and `sums` are in the basis `to` x; the result is in the model's, which may
/// have fewer coordinates.
DynamicsStatistics compute_dynamics_statistics(const ChainData& data, const GaussianChain& chain,
                                               const ChainPosterior& posterior,
                                               const StateSums& sums, const Matrix& drive_moments,
                                               const Matrix& to, const Matrix& from);

double compute_log_prior(const Dynamics& dynamics, const DynamicsConstraints& constraints);

/// The M-step. It never lowers the expected log-density.
void run_m_step(Dynamics& dynamics, const DynamicsStatistics& statistics,
                const DynamicsConstraints& constraints);

/// The gradient in [A, b, B] and Q, including their effect on the first state but not the prior.
RegressionGradient compute_transition_gradient(const Dynamics& dynamics,
                                               const DynamicsStatistics& statistics);

/// The state's stationary covariance. Throws Error where A is not stable.
Matrix compute_stationary_covariance(const MatrixIn& A, const Matrix& Q);

/// Dynamics as part of a flat vector. See RegressionCoordinates.
class DynamicsCoordinates {
 public:
  void append_coordinates(const Dynamics& dynamics, const DynamicsConstraints& constraints,
                          std::vector<double>& values) const;
  /// Throws Error where the values violate the constraints.
  void read_coordinates(std::span<const double>& values, const DynamicsConstraints& constraints,
                        Dynamics& dynamics);
  void write_gradient(const Dynamics& dynamics, const DynamicsStatistics& statistics,
                      const DynamicsConstraints& constraints, std::span<double>& values) const;
  void apply_preconditioner(const Dynamics& dynamics, const DynamicsStatistics& statistics,
                            const DynamicsConstraints& constraints,
                            std::span<double>& values) const;

 private:
  RegressionCoordinates transition_;
  RegressionCoordinates first_;
};

}  // namespace latdim::components
