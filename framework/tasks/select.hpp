#pragma once

#include "tasks/session.hpp"

namespace latdim::host {

/// `options`, with the settings that `model` asks for if `options.model` is automatic.
SelectOptions add_automatic_settings(const Model& model, SelectOptions options);

/// `select`, as a step of a larger task.
Selection run_selection(Session& session, const Dataset& data, const SelectOptions& options);

}  // namespace latdim::host
