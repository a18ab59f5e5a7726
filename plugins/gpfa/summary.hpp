#pragma once

#include "gpfa/model.hpp"

namespace latdim::gpfa {

/// The time scales, loadings and shares of variance of `parameters`, which are in working units.
Answer summarise_parameters(const PreparedModel& model, const Parameters& parameters);

}  // namespace latdim::gpfa
