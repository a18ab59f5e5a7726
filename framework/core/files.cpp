#include "core/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"

namespace latdim {
namespace {

[[noreturn]] void throw_read_error(const std::string& path) {
  if (errno == ENOMEM) throw std::bad_alloc();
  const std::string cause = std::generic_category().message(errno);
  throw_input_error("cannot read {}: {}", sanitize_text(get_display_name(path), 500), cause);
}

std::string read_stream(int file, const std::string& path) {
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (const ssize_t size = ::read(file, chunk.data(), chunk.size())) {
    if (size < 0 && errno == EINTR) throw Interrupted();
    if (size < 0) throw_read_error(path);
    if (bytes.size() + size > kMaxTextBytes) {
      throw_input_error("{}: a stream may hold at most {} bytes", get_display_name(path),
                        kMaxTextBytes);
    }
    bytes.append(chunk.data(), size);
  }
  return bytes;
}

}  // namespace

FileBytes::FileBytes(const std::string& path) {
  int file = path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw_read_error(path);
  const std::unique_ptr<int, void (*)(int*)> closer(&file, [](int* open) { ::close(*open); });
  struct stat status{};
  if (::fstat(file, &status) != 0) throw_read_error(path);
  is_regular_file_ = path != "-" && S_ISREG(status.st_mode) && status.st_size > 0;
  if (is_regular_file_) {
    size_ = status.st_size;
    void* mapped = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
    if (mapped == MAP_FAILED) throw_read_error(path);
    bytes_.reset(static_cast<const char*>(mapped),
                 [mapped, size = size_](const char*) { ::munmap(mapped, size); });
  } else {
    const auto owner = std::make_shared<const std::string>(read_stream(file, path));
    size_ = owner->size();
    bytes_ = std::shared_ptr<const char>(owner, owner->data());
  }
}

std::string get_display_name(const std::string& path) {
  // A name goes into JSON results, which must be valid UTF-8.
  return path == "-" ? "standard input" : decode_text(path, "UTF-8", "a file name");
}

}  // namespace latdim
