#pragma once

#include <string>
#include <vector>

#include "abi/plugin_loader.hpp"

namespace latdim::host {

/// The plugins beside the library, in the context's paths, in LATDIM_PLUGIN_PATH, and in this
/// process.
struct Registry {
  /// Throws InputError if two files have one plugin name, or a given directory does not exist.
  explicit Registry(const Context& context);

  /// Both throw InputError for an unknown `name`, and suggest the nearest one.
  [[nodiscard]] const Model& get_model(const std::string& name) const;
  [[nodiscard]] const Criterion& get_criterion(const std::string& name) const;

  std::vector<const Model*> models;
  std::vector<const Criterion*> criteria;
  std::vector<std::string> problems;  ///< A message for each file that was skipped.

 private:
  std::vector<LoadedPlugin> in_process_plugins_;
};

}  // namespace latdim::host
