#pragma once

// The replies to `infer` and `simulate`. Results are in the data's units.

#include "gpfa/model.hpp"

namespace latdim::gpfa {

/// The posterior arrays, given the request's `forecast`, `level` and `covariances`.
Answer infer_latents(const PreparedModel& model, GaussianProcess& process, const Json& request);

Answer simulate_trials(const Parameters& parameters, const kit::View& view, std::uint64_t seed);

}  // namespace latdim::gpfa
