#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/runtime.hpp"

namespace latdim::host {

/// A thread-safe cache of finished work, with one file for each entry. A key must contain
/// everything that its entry depends on, so no entry is ever stale and runs may share a directory.
class ResultStore {
 public:
  /// Creates `directory`. Throws InputError if it is not writable.
  ResultStore(const std::string& directory, Runtime runtime);

  /// Returns nothing if the entry is absent or corrupt. `noun` names it in `log_hit_counts`.
  std::optional<std::string> load_entry(const std::string& key, const std::string& noun);
  /// A write error, such as a full disk, is logged once and does not end the run.
  void save_entry(const std::string& key, const std::string& value);
  void log_hit_counts() const;

 private:
  [[nodiscard]] std::filesystem::path get_entry_path(const std::string& key) const;

  std::filesystem::path directory_;
  Runtime runtime_;
  std::string library_hash_;  ///< Another build of the host may give other results.
  std::once_flag write_error_logged_;
  std::mutex mutex_;
  std::map<std::string, std::size_t> hit_counts_;
};

}  // namespace latdim::host
