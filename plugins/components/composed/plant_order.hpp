#pragma once

#include "components/composed/linear_model.hpp"
#include "latdim/array.hpp"

namespace latdim::components {

/// Adds the plant: the response to the inputs alone, without the states that only model coloured
/// noise. Its order is at most the dimension of `system`.
void add_plant_order(Answer& summary, const LinearSystem& system, const LinearModel& model);

/// How well `system` predicts the data of `model` one step ahead, and how well the plant in
/// `fitted_summary` simulates it, if there is one.
Answer validate_system(const LinearSystem& system, const LinearModel& model,
                       const Json& fitted_summary);

}  // namespace latdim::components
