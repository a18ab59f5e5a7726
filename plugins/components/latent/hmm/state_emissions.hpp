#pragma once

// The observation models of all states of a hidden Markov model. Where a log-density is linear in
// some features of a step, all states are scored and updated by one matrix product. Every other
// case has one ObservationModel for each state.

#include <functional>

#include "components/latent/hmm/hmm_recording.hpp"

namespace latdim::components {

class StateEmissions {
 public:
  /// `system` is in working units.
  StateEmissions(const HmmRecording& recording, const HmmSystem& system)
      : data_(&recording.data),
        noise_floor_(&recording.noise_floor),
        family_(system.family),
        states_(system.states) {}
  virtual ~StateEmissions() = default;

  [[nodiscard]] const std::vector<ObservationParameters>& get_parameters() const { return states_; }

  /// Must follow each change of the parameters. Returns the part of the log-likelihood that is the
  /// same for all states, which write_log_densities leaves out.
  virtual double prepare_densities() = 0;
  /// Writes each state's log-density from step `first` on. It may be called from several threads.
  virtual void write_log_densities(Index first, PaddedView densities) const = 0;
  /// The M-step. The densities must have been prepared.
  virtual void update_parameters(const RowMatrix& marginals) = 0;
  [[nodiscard]] virtual double compute_log_prior() const { return 0; }

  // The parameters as part of a flat vector. Reading consumes the front of `values`.
  virtual void append_coordinates(std::vector<double>& values) const;
  virtual void read_coordinates(std::span<const double>& values);

 protected:
  [[nodiscard]] Index get_state_count() const { return std::ssize(states_); }
  [[nodiscard]] RegressionConstraints make_constraints() const;
  /// Returns a shape in the family's range whose `objective` is no lower than that of `current`.
  [[nodiscard]] double improve_shape(const std::function<double(double)>& objective,
                                     double current) const;

  const ObservationData* data_;
  const Vector* noise_floor_;
  const ObservationFamily* family_;
  std::vector<ObservationParameters> states_;

 private:
  /// The number of states whose shapes are in the flat vector.
  [[nodiscard]] Index count_shape_owners() const;
};

/// A state with no more steps than this keeps its parameters, so they cannot collapse.
double get_min_state_steps(const ObservationParameters& state);

/// True if the states of a fit have one shape between them.
bool shares_shape(const ObservationFamily& family, Index regressor_count);

std::unique_ptr<StateEmissions> create_emissions(const HmmRecording& recording,
                                                 const HmmSystem& system);
/// For a mean without regressors, and either counts or Gaussian noise that is diagonal.
std::unique_ptr<StateEmissions> create_moment_emissions(const HmmRecording& recording,
                                                        const HmmSystem& system);
/// For any regression with Gaussian or multivariate t noise.
std::unique_ptr<StateEmissions> create_gaussian_emissions(const HmmRecording& recording,
                                                          const HmmSystem& system);

}  // namespace latdim::components
