#pragma once

// Adapters from a plugin's C function tables to the host's interfaces. `entry` must live as long as
// the process.

#include <memory>

#include "model/criterion.hpp"
#include "model/model.hpp"

namespace latdim::host {

std::unique_ptr<Model> create_model_adapter(const latdim_plugin& entry, const std::string& file);
std::unique_ptr<Criterion> create_criterion_adapter(const latdim_plugin& entry,
                                                    const std::string& file);

}  // namespace latdim::host
