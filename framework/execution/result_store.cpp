#include "execution/result_store.hpp"

#include <boost/dll/runtime_symbol_info.hpp>
#include <format>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/messages.hpp"
#include "latdim/write.hpp"

namespace latdim::host {

ResultStore::ResultStore(const std::string& directory, Runtime runtime)
    : directory_(directory),
      runtime_(std::move(runtime)),
      library_hash_(hash_file(boost::dll::this_line_location())) {
  std::error_code error;
  std::filesystem::create_directory(directory_, error);
  if (error) throw_input_error("--resume: cannot keep work in {}: {}", directory, error.message());
  check_writable(directory_ / "finished-work", {});
}

std::filesystem::path ResultStore::get_entry_path(const std::string& key) const {
  return directory_ / (hash_bytes(library_hash_ + key) + ".done");
}

std::optional<std::string> ResultStore::load_entry(const std::string& key,
                                                   const std::string& noun) {
  const std::filesystem::path path = get_entry_path(key);
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return {};
  const FileBytes bytes(path);
  const std::size_t checksum_length = library_hash_.size();
  if (bytes.view().size() <= checksum_length) return {};
  const std::string_view value = bytes.view().substr(checksum_length);
  if (!bytes.view().starts_with(hash_bytes(value))) return {};
  const std::scoped_lock lock(mutex_);
  ++hit_counts_[noun];
  return std::string(value);
}

void ResultStore::save_entry(const std::string& key, const std::string& value) {
  const std::string error =
      capture_error([&] { write_file_atomically(get_entry_path(key), hash_bytes(value) + value); });
  if (error.empty()) return;
  std::call_once(write_error_logged_,
                 [&] { runtime_.log_message("Some work will not be resumable: " + error); });
}

void ResultStore::log_hit_counts() const {
  for (const auto& [noun, count] : hit_counts_) {
    runtime_.log_message(std::format("Took {} from {}", format_count(count, "finished " + noun),
                                     directory_.string()));
  }
}

}  // namespace latdim::host
