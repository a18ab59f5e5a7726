#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include "latdim/errors.hpp"
#include "latdim/out_of_memory.hpp"

namespace latdim {

/// The content of a file, or of standard input if `path` is "-". A regular file is memory-mapped,
/// so only the pages that are accessed are read.
class FileBytes {
 public:
  explicit FileBytes(const std::string& path);

  [[nodiscard]] std::string_view view() const { return {bytes_.get(), size_}; }
  /// Whether a library can reopen the file by its path.
  [[nodiscard]] bool is_regular_file() const { return is_regular_file_; }

 private:
  std::shared_ptr<const char> bytes_;
  std::size_t size_ = 0;
  bool is_regular_file_ = false;
};

/// The name of `path` in messages.
std::string get_display_name(const std::string& path);

/// Returns `read()`. If that runs out of memory, the error names `source`.
auto translate_bad_alloc(const std::string& source, auto read) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    throw OutOfMemory("reading " + source);
  }
}

}  // namespace latdim
