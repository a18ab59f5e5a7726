#include <zip.h>

#include <memory>

#include "io/arrays/matrix_files.hpp"
#include "latdim/errors.hpp"
#include "latdim/write.hpp"

namespace latdim::io {

std::string encode_npz(std::span<const latdim::Array> arrays) {
  const auto require_success = [](bool succeeded) {
    if (!succeeded) throw Error("libzip could not assemble the .npz archive");
  };
  std::vector<std::string> members;
  members.reserve(arrays.size());
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  require_success(buffer != nullptr);
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  require_success(archive != nullptr);
  zip_source_keep(buffer.get());
  for (const latdim::Array& array : arrays) {
    const std::string& bytes = members.emplace_back(to_npy(array.values, array.shape));
    const zip_int64_t index =
        zip_file_add(archive.get(), (array.name + ".npy").c_str(),
                     zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0), 0);
    require_success(index >= 0);
    // A constant date, in 2000, makes the file reproducible.
    zip_file_set_dostime(archive.get(), index, 0, (20U << 9U) | (1U << 5U) | 1U, 0);
  }
  require_success(zip_close(archive.get()) == 0);
  std::ignore = archive.release();

  zip_stat_t status;
  require_success(zip_source_stat(buffer.get(), &status) == 0 &&
                  zip_source_open(buffer.get()) == 0);
  std::string bytes(status.size, '\0');
  require_success(zip_source_read(buffer.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  return bytes;
}

}  // namespace latdim::io
