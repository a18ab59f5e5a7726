#pragma once

// Fits a plant to its simulation error, by variable projection: B, D and each trial's first state
// are solved exactly, and Levenberg-Marquardt steps move the poles and C.

#include <limits>

#include "components/plant/modal_plant.hpp"
#include "components/plant/plant_data.hpp"

namespace latdim::components {

struct OutputErrorOptions {
  /// The order of each output's autoregressive noise model. With 0 the simulation error itself is
  /// minimized, and otherwise the prediction error of a Box-Jenkins model.
  Index noise_order = 0;
  bool stable = true;  ///< Keeps every pole inside the unit circle.
};

struct PlantFit {
  ModalPlant plant;
  /// The state at the first step of each trial, or at the last for a section that is unstable.
  std::vector<Vector> boundary_states;
  std::vector<Matrix> errors;  ///< For each trial, the outputs less the simulation.
  Matrix noise_weights;        ///< A column for each output, with the longest lag first.
  Vector variances;            ///< Of each output's filtered errors.
  /// -2 log-likelihood, less a constant. It is infinite if the plant could not be simulated.
  double deviance = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool is_valid() const { return std::isfinite(deviance); }
};

/// False if a section has two real poles that diverge in opposite directions of time, or if
/// `stable` is set and the plant is not.
bool can_simulate(const ModalPlant& plant, const PlantData& data, bool stable);

/// Completes the poles and C of `structure`. The noise model starts from that of `previous`.
PlantFit fit_linear_parameters(const PlantData& data, ModalPlant structure,
                               const OutputErrorOptions& options, const PlantFit& previous = {});

PlantFit refine_plant(const PlantData& data, PlantFit fit, const OutputErrorOptions& options,
                      int max_iterations);

struct PlantSimulation {
  Matrix states;
  Matrix outputs;
};

/// Simulates `trial` from the initial state that fits it best. Unstable sections are integrated
/// backwards in time, which gives the same solution without amplifying rounding errors.
PlantSimulation simulate_plant(const ModalPlant& plant, const PlantTrial& trial);

/// 100 (1 - |error| / |deviation from the mean|) for each output, and NaN for a constant one.
Vector compute_fit_percent(const PlantData& data, const std::vector<Matrix>& errors);

struct SimulatedTrials {
  PlantData data;
  std::vector<Matrix> predictions;  ///< Of the outputs of each trial.

  [[nodiscard]] Vector compute_fit_percent() const;
};

SimulatedTrials simulate_trials(const ModalPlant& plant, const PlantData& data);

/// The mean of the entries that are not NaN.
double average_present(const Vector& values);

}  // namespace latdim::components
