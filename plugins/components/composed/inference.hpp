#pragma once

// The replies to `infer` for a linear process. Results are in the data's units.

#include "components/composed/linear_model.hpp"
#include "latdim/array.hpp"

namespace latdim::components {

// A request may give `forecast` (steps), `level` (of intervals), `covariances` (false to omit them)
// and `seed`. The joint likelihood is at the view's side array `path`, if it has one.

/// For time-invariant potentials: likelihoods, filtered and smoothed states, imputed values and
/// forecasts.
Answer infer_collapsed(const kit::View& view, const Recording& recording,
                       const LinearSystem& system, const Json& request);

/// For all other potentials. It has no filtered states, and leaves out `log_likelihood`.
Answer infer_iteratively(const kit::View& view, const Recording& recording, LinearProcess& process,
                         const Json& request);

/// Adds `imputed`, which is the data with `expected_values` in its gaps, and for counts `rates`.
void add_expected_values(Answer& answer, const ObservationModel& observation, const Units& units,
                         const RowMatrix& expected_values);

}  // namespace latdim::components
