#pragma once

#include "components/observation/observation_data.hpp"

namespace latdim::components {

/// False if the noise of real-valued `data` shows no sign of heavy tails, so that fitting Student
/// observations would be wasted. True also if there are too few entries to tell.
bool may_have_heavy_tails(const ObservationData& data);

}  // namespace latdim::components
