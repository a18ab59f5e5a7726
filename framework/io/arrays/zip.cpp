#include "io/arrays/zip.hpp"

#include <zip.h>

#include <algorithm>
#include <array>

#include "core/messages.hpp"

namespace latdim::io {

ZipArchive::ZipArchive(std::string_view bytes, std::string source) : source_(std::move(source)) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* buffer = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  zip_t* opened = buffer == nullptr ? nullptr : zip_open_from_source(buffer, ZIP_RDONLY, &error);
  zip_error_fini(&error);
  if (opened == nullptr) {
    zip_source_free(buffer);
    throw_input_error("{}: the archive is truncated or corrupt", source_);
  }
  zip_.reset(opened, zip_discard);
  for (zip_int64_t index = 0; index < zip_get_num_entries(opened, 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(opened, index, 0, &entry) == 0 && entry.name != nullptr)
      entries_.push_back({entry.name, entry.index, entry.size});
  }
}

const ZipEntry* ZipArchive::find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &ZipEntry::name);
  return found == entries_.end() ? nullptr : &*found;
}

std::string ZipArchive::read_entry(const ZipEntry& entry) {
  // libzip verifies the checksum only on reading past the end of the entry.
  std::string bytes = read_prefix(entry, entry.size + 1);
  if (bytes.size() != entry.size) {
    throw_input_error("{}: the archive is corrupt: {} does not have its declared {} bytes", source_,
                      quote_text(entry.name), entry.size);
  }
  return bytes;
}

std::string ZipArchive::read_prefix(const ZipEntry& entry, std::size_t max_bytes) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(zip_.get(), entry.index, 0), zip_fclose);
  if (!file) throw_input_error("{}: cannot decompress it: {}", source_, zip_strerror(zip_.get()));
  // The buffer grows incrementally, since the declared size is untrusted.
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (bytes.size() < max_bytes) {
    const zip_int64_t size =
        zip_fread(file.get(), chunk.data(), std::min(chunk.size(), max_bytes - bytes.size()));
    if (size < 0)
      throw_input_error("{}: the archive is corrupt: {}", source_, zip_file_strerror(file.get()));
    if (size == 0) break;
    bytes.append(chunk.data(), size);
  }
  return bytes;
}

}  // namespace latdim::io
