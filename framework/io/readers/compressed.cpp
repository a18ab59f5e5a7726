// A file that is compressed, or is the only one in a tar or zip archive.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/arrays/zip.hpp"
#include "io/formats.hpp"
#include "io/modules.hpp"

namespace latdim::io {
namespace {

/// Beyond this size, the content is measured before it is stored.
constexpr std::size_t kMaxUnmeasuredBytes = 128'000'000;
/// Applies beyond that size. No gzip file reaches it, and real data is far below it.
constexpr std::size_t kMaxExpansion = 2000;

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"); }

bool is_tar(std::string_view bytes) {
  return bytes.size() >= 512 && bytes.substr(257, 5) == "ustar" && bytes[99] == '\0';
}

bool is_compressed(std::string_view bytes) {
  const bool is_bzip2 =
      bytes.starts_with("BZh") && bytes.size() > 10 && bytes.substr(4, 6) == "1AY&SY";
  return is_gzip(bytes) || is_bzip2 || bytes.starts_with("\xFD\x37zXZ") ||
         bytes.starts_with("\x28\xB5\x2F\xFD") || bytes.starts_with("\x04\x22\x4D\x18");
}

void check_unpacked_size(std::size_t size, const std::string& source) {
  if (size <= kMaxTextBytes) return;
  throw_input_error("{}: it expands to more than the limit of {} bytes. Save the data as .npy",
                    source, kMaxTextBytes);
}

std::string unpack_stream(std::string_view bytes, const std::string& source) {
  // A gzip file ends with the size of its last member, modulo 2^32.
  std::uint32_t declared_size = 0;
  if (is_gzip(bytes) && bytes.size() > 4) std::memcpy(&declared_size, &bytes[bytes.size() - 4], 4);
  const auto unpack = load_module<ArchivesModule>().unpack;
  std::string content;
  std::size_t size = 0;
  unpack(
      bytes,
      [&](std::string_view part) {
        size += part.size();
        if (size <= kMaxUnmeasuredBytes) return static_cast<void>(content.append(part));
        check_unpacked_size(std::max<std::size_t>(size, declared_size), source);
        if (size / kMaxExpansion <= bytes.size()) return;
        throw_input_error(
            "{}: it expands to more than the limit of {} times its size. Unpack it first", source,
            kMaxExpansion);
      },
      source);
  if (size == content.size()) return content;
  content.clear();
  content.reserve(size);
  unpack(bytes, [&](std::string_view part) { content += part; }, source);
  return content;
}

/// Returns nullopt for an archive with several files or with arrays, which is read as `.npz`.
std::optional<std::string> unpack_single_zip_entry(const Input& input) {
  ZipArchive archive(input.bytes, input.source);
  std::vector<ZipEntry> files = archive.get_entries();
  std::erase_if(files, [](const ZipEntry& entry) { return is_archive_metadata(entry.name); });
  if (files.size() != 1 || files.front().name.ends_with(".npy")) return std::nullopt;
  check_unpacked_size(files.front().size, input.source);
  return archive.read_entry(files.front());
}

}  // namespace

std::optional<Table> read_compressed(const Input& input, const ReadOptions& options) {
  std::optional<std::string> content;
  if (is_compressed(input.bytes) || is_tar(input.bytes)) {
    if (input.is_unpacked)
      throw_input_error("{}: it is compressed twice. Unpack it first", input.source);
    content = unpack_stream(input.bytes, input.source);
    if (is_tar(*content)) content = unpack_stream(*content, input.source);
  } else if (is_zip_archive(input.bytes) && !input.is_unpacked) {
    content = unpack_single_zip_entry(input);
  }
  if (!content) return std::nullopt;
  return read_input({.source = input.source, .bytes = *content, .is_unpacked = true}, options);
}

}  // namespace latdim::io
