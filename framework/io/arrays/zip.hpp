#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace latdim::io {

struct ZipEntry {
  std::string name;
  std::size_t index = 0;
  std::size_t size = 0;  ///< The declared size after decompression.
};

inline bool is_zip_archive(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

/// Whether an archive's member `name` is a directory or the metadata that macOS adds.
inline bool is_archive_metadata(std::string_view name) {
  return name.ends_with('/') || name.substr(name.rfind('/') + 1).starts_with('.');
}

/// A zip archive in `bytes`, which must outlive it. The methods throw InputError if it is corrupt.
class ZipArchive {
 public:
  ZipArchive(std::string_view bytes, std::string source);

  [[nodiscard]] const std::vector<ZipEntry>& get_entries() const { return entries_; }
  [[nodiscard]] const ZipEntry* find(std::string_view name) const;
  /// Reads the whole entry, and verifies its size and checksum.
  std::string read_entry(const ZipEntry& entry);
  std::string read_prefix(const ZipEntry& entry, std::size_t max_bytes);

 private:
  std::string source_;
  std::shared_ptr<zip> zip_;
  std::vector<ZipEntry> entries_;
};

}  // namespace latdim::io
