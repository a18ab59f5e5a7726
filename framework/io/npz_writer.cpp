// NumPy's archive format.

#include <zip.h>

#include <memory>

#include "latdim/errors.hpp"
#include "latdim/write.hpp"

namespace latdim {

std::string to_npz(const std::vector<std::pair<std::string, std::string>>& arrays) {
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      buffer ? zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr) : nullptr, zip_discard);
  if (!archive) throw std::bad_alloc();
  // The archive took over the only reference to the buffer, which is read after it closes.
  zip_source_keep(buffer.get());
  const auto throw_archive_error = [&] {
    throw Error(std::string("cannot create a .npz archive: ") + zip_strerror(archive.get()));
  };
  for (const auto& [name, bytes] : arrays) {
    zip_source_t* const source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    const zip_int64_t index = zip_file_add(archive.get(), (name + ".npy").c_str(), source,
                                           ZIP_FL_ENC_UTF_8 | ZIP_FL_OVERWRITE);
    if (index < 0) {
      zip_source_free(source);
      throw_archive_error();
    }
    zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0);
    // A fixed date, 2 January 1980, makes the bytes reproducible.
    zip_file_set_mtime(archive.get(), index, 315'619'200, 0);
  }
  if (zip_close(archive.get()) != 0) throw_archive_error();
  std::ignore = archive.release();
  zip_stat_t status;
  if (zip_source_stat(buffer.get(), &status) != 0 || zip_source_open(buffer.get()) != 0)
    throw Error("cannot read back a .npz archive");
  std::string content(status.size, '\0');
  zip_source_read(buffer.get(), content.data(), content.size());
  zip_source_close(buffer.get());
  return content;
}

}  // namespace latdim
