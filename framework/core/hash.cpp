#include "core/hash.hpp"

#include <xxhash.h>

#include <format>

#include "core/files.hpp"
#include "core/json_text.hpp"

namespace latdim::host {

std::string hash_bytes(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return std::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hash_file(const std::string& path) { return hash_bytes(FileBytes(path).view()); }

std::string hash_dataset(const Dataset& data) {
  const auto hash_columns = [](const Columns& columns) {
    const std::span<const double> values = columns.values();
    return Json::array({columns.names(), hash_bytes({reinterpret_cast<const char*>(values.data()),
                                                     values.size_bytes()})});
  };
  Json parts = Json::array({data.kind, hash_columns(data.observations), data.trial_offsets,
                            data.trial_labels, data.time_step.value_or(0)});
  for (const auto& [name, columns] : data.side) parts.push_back({{name, hash_columns(columns)}});
  return hash_bytes(serialize_json(parts));
}

}  // namespace latdim::host
