#pragma once

// Modal analysis: the natural frequency, damping ratio and shape of each pole of the dynamics.

#include <functional>

#include "components/composed/linear_model.hpp"
#include "latdim/array.hpp"

namespace latdim::components {

/// Adds `modes` and `mode_shapes`. There is one system for each state, in the working units
/// `outputs`. `compute_states` may be empty, or gives the smoothed means of a single system. They
/// tell a harmonic from a lightly damped mode.
void add_modes(Answer& summary, const std::vector<LinearSystem>& systems, const kit::View& view,
               const Scaling& outputs, const std::function<RowMatrix()>& compute_states = {});

/// Adds the stabilisation diagram, if `A` has a lightly damped mode.
void add_stabilisation_diagram(Answer& summary, const Matrix& A, const kit::View& view,
                               const Scaling& outputs);

/// Both of those, for a linear model.
void add_modal_analysis(Answer& summary, const LinearSystem& system, const LinearModel& model);

}  // namespace latdim::components
