#pragma once

// Parts of the summary of a finished fit, and quantities that criteria use.

#include "components/latent/linear/linear_system.hpp"
#include "latdim/array.hpp"
#include "numerics/whiteness.hpp"

namespace latdim::components {

void append_headline(Answer& summary, const std::string& line);

void add_variance_explained(Answer& summary, const Vector& shares);

/// Poles as time constants and frequencies, in seconds and hertz where the time step is known.
/// There is one A for each state.
void add_poles(Answer& summary, const std::vector<Matrix>& dynamics, const kit::View& view);

void add_whiteness(Answer& summary, const WhitenessTest& test, std::size_t step_count);

/// log det(C Pi C' + R) in the data's units, Pi being the stationary covariance of a stabilised
/// copy of the dynamics.
double compute_output_log_det(const LinearSystem& system, const Recording& recording);

/// The poles of the steady Kalman filter.
std::vector<std::complex<double>> compute_filter_poles(const LinearSystem& system);

/// Half the sum of -log(1 - |z|^2) over the poles z of the steady filter: the log of the number of
/// frequencies at which modes this narrow could have been placed.
double compute_filter_memory(const LinearSystem& system, const BatchLayout& layout);

}  // namespace latdim::components
