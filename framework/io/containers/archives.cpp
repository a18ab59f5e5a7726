// The module that unpacks compressed files and tar archives.

#define ZLIB_CONST
#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "core/messages.hpp"
#include "io/arrays/zip.hpp"
#include "io/modules.hpp"

namespace latdim::io {
namespace {

using Buffer = std::array<char, 1 << 16>;

[[noreturn]] void throw_corrupt_archive(const std::string& source, const char* cause) {
  throw_input_error("{}: the compressed file is truncated or corrupt ({})", source,
                    cause == nullptr ? "it ends too early" : cause);
}

/// libarchive 3.6 does not verify the checksum of a gzip file, and zlib does.
void unpack_gzip(std::string_view bytes, const ByteSink& sink, const std::string& source) {
  constexpr int kGzipWindowBits = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  Buffer buffer{};
  while (true) {
    const auto offered = static_cast<uInt>(std::min<std::size_t>(bytes.size(), 1 << 30));
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) throw_corrupt_archive(source, stream.msg);
    bytes.remove_prefix(offered - stream.avail_in);
    sink({buffer.data(), buffer.size() - stream.avail_out});
    if (status != Z_STREAM_END) continue;
    // A member may be followed by another, or by padding.
    if (bytes.find_first_not_of('\0') == std::string_view::npos) return;
    inflateReset(&stream);
  }
}

void unpack(std::string_view bytes, const ByteSink& sink, const std::string& source) {
  if (bytes.starts_with("\x1F\x8B")) return unpack_gzip(bytes, sink, source);
  const std::unique_ptr<archive, decltype(&archive_read_free)> owner(archive_read_new(),
                                                                     archive_read_free);
  archive* const reader = owner.get();
  if (reader == nullptr) throw std::bad_alloc();
  for (const auto enable : {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                            archive_read_support_filter_zstd, archive_read_support_filter_lz4,
                            archive_read_support_format_tar, archive_read_support_format_raw}) {
    enable(reader);
  }
  if (archive_read_open_memory(reader, bytes.data(), bytes.size()) != ARCHIVE_OK)
    throw_corrupt_archive(source, archive_error_string(reader));
  bool has_file = false;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF;) {
    if (status < ARCHIVE_WARN) throw_corrupt_archive(source, archive_error_string(reader));
    const char* const name = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) != AE_IFREG || (name != nullptr && is_archive_metadata(name)))
      continue;
    if (std::exchange(has_file, true))
      throw_input_error("{}: the archive holds several files. Unpack it first", source);
    Buffer buffer{};
    while (const la_ssize_t size = archive_read_data(reader, buffer.data(), buffer.size())) {
      if (size < 0) throw_corrupt_archive(source, archive_error_string(reader));
      sink({buffer.data(), static_cast<std::size_t>(size)});
    }
  }
}

}  // namespace
}  // namespace latdim::io

extern "C" [[gnu::visibility("default")]] const latdim::io::ArchivesModule latdim_module = {
    latdim::io::unpack};
