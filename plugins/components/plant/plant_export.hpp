#pragma once

// A plant in the data's units, as the summary's `plant` gives it.

#include <string>

#include "components/plant/modal_plant.hpp"
#include "components/plant/plant_data.hpp"
#include "latdim/json.hpp"

namespace latdim::components {

/// The plant's signals. Its inputs are the state inputs, and then the other observation inputs.
struct PlantSignals {
  /// A delay that is absent is 0.
  PlantSignals(const kit::View& view, std::vector<Index> state_delays,
               std::vector<Index> obs_delays);

  std::vector<std::string> output_names;
  std::vector<std::string> input_names;
  std::vector<Index> input_delays;
  std::vector<Index> obs_input_indices;  ///< The index of each observation input among the inputs.
  std::optional<double> time_step;
};

/// With w(t) = u(t - delay) - input_offset: x(t+1) = A x(t) + B w(t), and
/// y(t) = C x(t) + D w(t) + output_offset.
struct PhysicalPlant : Realization {
  Matrix D;
  Vector input_offset;
  Vector output_offset;
  Vector initial_state;  ///< Of the first trial.
  /// The parameters of a linear dynamical system with this response and almost no state noise.
  Json params;

  [[nodiscard]] Json to_json(const PlantSignals& signals) const;
};

PhysicalPlant export_plant(const ModalPlant& plant, const PlantData& data, const Units& units,
                           const PlantSignals& signals);

/// The inverse, from PhysicalPlant::params, in the working units of any data.
ModalPlant import_plant(Json params, const Units& units);

}  // namespace latdim::components
