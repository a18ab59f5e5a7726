#pragma once

// Readers with heavy dependencies are modules that load on first use. Each exports one of these
// structs as `latdim_module`. They are built with the library, by the same compiler, so C++ types
// and exceptions may cross.

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "io/arrays/container.hpp"
#include "io/arrays/matrix_files.hpp"

namespace latdim::io {

struct ContainersModule {
  static constexpr const char* kName = "containers";
  std::unique_ptr<Container> (*open_matlab)(const std::string& path, const std::string& source);
  std::unique_ptr<Container> (*open_hdf5)(const std::string& path, const std::string& source);
  std::string (*encode_matlab)(std::span<const latdim::Array> arrays);
};

struct NetcdfModule {
  static constexpr const char* kName = "netcdf";
  /// `bytes` is the content of the file, and must outlive the container. `path` may be empty for a
  /// classic file.
  std::unique_ptr<Container> (*open)(const std::string& path, std::string_view bytes,
                                     const std::string& source);
};

/// Receives the consecutive parts of a decompressed file.
using ByteSink = std::function<void(std::string_view)>;

struct ArchivesModule {
  static constexpr const char* kName = "archives";
  /// Unpacks a compressed file, or a tar archive of one file.
  void (*unpack)(std::string_view bytes, const ByteSink& sink, const std::string& source);
};

/// The address of the struct that the module `name` exports. Throws Error if it cannot be loaded.
const void* load_module_symbol(const std::string& name);

template <typename Module>
const Module& load_module() {
  static const void* const symbol = load_module_symbol(Module::kName);
  return *static_cast<const Module*>(symbol);
}

}  // namespace latdim::io
