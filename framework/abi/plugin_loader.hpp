#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "latdim/context.hpp"
#include "model/criterion.hpp"
#include "model/model.hpp"

namespace latdim::host {

/// Exactly one of `model` and `criterion` is set.
struct LoadedPlugin {
  std::unique_ptr<Model> model;
  std::unique_ptr<Criterion> criterion;

  [[nodiscard]] const PluginInfo& get_info() const;
};

/// Loads `file` for the lifetime of the process. Throws Error if it is not a usable plugin.
const LoadedPlugin& load_plugin(const std::string& file);

/// Throws Error if `plugin` is not usable.
LoadedPlugin adapt_plugin(const InProcessPlugin& plugin);

/// The directory of the host library. All other installed files are found relative to it.
std::filesystem::path get_library_directory();

}  // namespace latdim::host
