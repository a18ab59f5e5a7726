#pragma once

#include "components/base/recording.hpp"
#include "components/latent/linear/dynamics.hpp"
#include "components/observation/observation_model.hpp"

namespace latdim::components {

/// The parameters of linear dynamics and of an observation model on the predictor C x + d + D v.
struct LinearSystem {
  Dynamics dynamics;
  ObservationParameters observation;

  [[nodiscard]] Index get_dim() const { return dynamics.get_dim(); }
  [[nodiscard]] Index get_channel_count() const { return observation.weights.rows(); }
  [[nodiscard]] Index get_obs_input_count() const {
    return observation.weights.cols() - get_dim() - 1;
  }
  [[nodiscard]] auto get_C() const { return observation.weights.leftCols(get_dim()); }
  [[nodiscard]] auto get_C() { return observation.weights.leftCols(get_dim()); }
  /// [d, D].
  [[nodiscard]] auto get_offsets() const {
    return observation.weights.rightCols(1 + get_obs_input_count());
  }
  [[nodiscard]] auto get_d() const { return observation.weights.col(get_dim()); }
  [[nodiscard]] auto get_d() { return observation.weights.col(get_dim()); }

  /// For the state `to` x. The first state becomes a free one with the same distribution.
  [[nodiscard]] LinearSystem change_basis(const Matrix& to, const Matrix& from) const;
  /// For the state x - shift.
  void shift_origin(const Vector& shift);
  void set_initial_state(InitialState kind, bool several_trials);
};

struct SystemConstraints {
  DynamicsConstraints dynamics;
  RegressionConstraints observation;
};

/// Takes the regressors [x, 1, inputs] from the data's units to working units.
Matrix make_regressor_scaling(Index dim, const Scaling& inputs);

/// Weights on [x, 1, inputs] that predict `targets`, or the state where that is null.
Matrix standardize_weights(Matrix weights, const Scaling& inputs, const Scaling* targets);
Matrix unstandardize_weights(Matrix weights, const Scaling& inputs, const Scaling* targets);

LinearSystem standardize_system(LinearSystem system, const Units& units);
LinearSystem unstandardize_system(LinearSystem system, const Units& units);

/// Throws InvalidParameter unless B and D have these numbers of columns.
void match_inputs(LinearSystem& system, Index state_inputs, Index obs_inputs);
/// Checks the inputs and the number of channels, and converts the system to working units.
LinearSystem match_to_data(LinearSystem system, const Units& units);

}  // namespace latdim::components
