#pragma once

#include <string>

#include "latdim/saved_model.hpp"

namespace latdim {

/// Writes the `plant` of a model's summary, as `.mat` or `.npz` by the extension of `path`, and
/// otherwise as a model file that reads data as `model` does.
void save_plant(const std::string& path, const Json& plant, SavedModel model);

}  // namespace latdim
