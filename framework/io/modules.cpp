#include "io/modules.hpp"

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <filesystem>
#include <format>
#include <mutex>

#include "latdim/errors.hpp"

namespace latdim::io {

const void* load_module_symbol(const std::string& name) {
  namespace fs = std::filesystem;
  // The module is in the shared library's directory, or in ../lib relative to an executable.
  const fs::path directory = fs::weakly_canonical(boost::dll::this_line_location()).parent_path();
  const fs::path module = "latdim/readers/" + name + ".so";
  const fs::path path =
      fs::exists(directory / module) ? directory / module : directory / "../lib" / module;
  // Never unloaded: exceptions and containers point into them.
  static auto* const libraries = new std::vector<boost::dll::shared_library>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  try {
    return &libraries->emplace_back(path).get<const char>("latdim_module");
  } catch (const std::system_error& error) {
    throw Error(std::format("cannot load the reader module {}: {}", (directory / module).string(),
                            error.what()));
  }
}

}  // namespace latdim::io
