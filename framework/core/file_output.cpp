#include "core/file_output.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <format>
#include <system_error>

#include "core/messages.hpp"
#include "latdim/write.hpp"

namespace latdim {
namespace {

namespace fs = std::filesystem;

/// Returns 0 or an errno.
int write_and_close(int descriptor, std::string_view content, bool sync) {
  if (descriptor < 0) return errno;
  int error = 0;
  while (!content.empty() && error == 0) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written >= 0) {
      content.remove_prefix(written);
    } else if (errno != EINTR) {
      error = errno;
    }
  }
  if (error == 0 && sync && ::fsync(descriptor) != 0 && errno != EINVAL) error = errno;
  if (::close(descriptor) != 0 && error == 0) error = errno;
  return error;
}

/// A path in the directory of `target` that no other thread or process is using.
fs::path make_temporary_path(const fs::path& target) {
  static std::atomic<unsigned> count = 0;
  return target.parent_path() / std::format(".latdim-{}-{}.tmp", ::getpid(), count++);
}

int create_new_file(const fs::path& path) {
  return ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/// Returns 0 or an errno.
int replace_file(const fs::path& target, std::string_view content) {
  const fs::path temporary = make_temporary_path(target);
  const int descriptor = create_new_file(temporary);
  if (descriptor < 0) return errno;
  if (struct stat old{}; ::stat(target.c_str(), &old) == 0)
    ::fchmod(descriptor, old.st_mode & 0777);
  int error = write_and_close(descriptor, content, true);
  if (error == 0 && ::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) ::unlink(temporary.c_str());
  return error;
}

/// A write beyond the limit would raise SIGXFSZ, which terminates the process before any cleanup.
void check_file_size_limit(const std::string& path, std::size_t byte_count) {
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && byte_count > limit.rlim_cur) {
    throw Error(
        std::format("cannot write {}: its {} bytes exceed the file size limit of {} (ulimit -f)",
                    path, byte_count, limit.rlim_cur));
  }
}

void check_distinct_from_input(const std::string& path, const std::string& input) {
  // A spike sorter's directory stands for the files that are read from it.
  const std::string name = fs::path(path).filename();
  const bool is_sorter_file =
      name.starts_with("spike_") || name.starts_with("cluster_") || name == "params.py";
  std::error_code ignored;
  if (fs::equivalent(path, input == "-" ? "/dev/stdin" : input, ignored) ||
      (is_sorter_file && fs::equivalent(path, fs::path(input) / name, ignored))) {
    throw_input_error("cannot write {}: that would overwrite the input {}", path, input);
  }
}

}  // namespace

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

fs::path resolve_output_path(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : resolved;
}

void write_file_atomically(const std::string& path, std::string_view content) {
  int error = 0;
  if (is_stream(path)) {
    error = write_and_close(::open(path.c_str(), O_WRONLY | O_CLOEXEC), content, false);
  } else {
    check_file_size_limit(path, content.size());
    error = replace_file(resolve_output_path(path), content);
  }
  if (error != 0) {
    throw Error(std::format("cannot write {} ({} bytes): {}", path, content.size(),
                            std::generic_category().message(error)));
  }
}

void check_writable(const std::string& path, const std::vector<std::string>& input_paths) {
  if (path.empty()) throw_input_error("the name of the output file is empty");
  if (path == "-" || is_stream(path)) return;
  for (const std::string& input : input_paths) check_distinct_from_input(path, input);
  const fs::path target = resolve_output_path(path);
  std::error_code ignored;
  if (fs::is_directory(target, ignored) || !target.has_filename()) {
    throw_input_error("cannot write {}: it is a directory", path);
  }
  if (!fs::is_directory(target.parent_path(), ignored)) {
    throw_input_error("cannot write {}: there is no directory {}", path,
                      target.parent_path().string());
  }
  int error = ::access(target.c_str(), W_OK) == 0 || errno == ENOENT ? 0 : errno;
  if (error == 0) {
    // On network and read-only mounts the permissions can allow a write that then fails.
    const fs::path probe = make_temporary_path(target);
    error = write_and_close(create_new_file(probe), {}, false);
    if (error != EEXIST) ::unlink(probe.c_str());
  }
  if (error != 0)
    throw_input_error("cannot write {}: {}", path, std::generic_category().message(error));
}

}  // namespace latdim
