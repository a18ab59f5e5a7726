#pragma once

#include "latdim/preview.hpp"
#include "tasks/session.hpp"

namespace latdim::host {

/// `compute_preview`, as a step of a larger task.
ModelPreview build_preview(const Session& session, const SavedModel& model, const Dataset& data,
                           std::uint64_t seed);

}  // namespace latdim::host
