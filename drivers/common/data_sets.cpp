#include "data_sets.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <filesystem>
#include <format>
#include <functional>
#include <set>

#include "latdim/formats.hpp"
#include "latdim/join.hpp"
#include "latdim/json_file.hpp"
#include "latdim/names.hpp"
#include "latdim/write.hpp"
#include "option_schema.hpp"

namespace latdim::drivers {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxTrueSize = 10'000;

std::string get_lowercase_extension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

/// False for a recording's directory, which is one data set.
bool is_plain_directory(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) && !is_recording_directory(path);
}

/// Whether `path` is an output of this or an earlier comparison, and so is not a data set.
bool is_comparison_output(const fs::path& path, const Request& request) {
  std::error_code ignored;
  const auto is_same_file = [&](const std::string& other) {
    return fs::equivalent(path, other, ignored);
  };
  return is_output_file(path, OutputKind::kComparisonTable) ||
         (is_same_file(request.csv_path) && fs::is_empty(path, ignored)) ||
         (is_same_file(request.json_path) && is_output_file(path, OutputKind::kComparison)) ||
         (is_same_file(request.report_path) && is_output_file(path, OutputKind::kReport));
}

DataSetEntry make_file_entry(const std::string& path, Request request) {
  request.data.paths = {path};
  return {path, std::move(request)};
}

std::vector<DataSetEntry> list_directory(const fs::path& directory, const Request& shared) {
  std::set<fs::path> data_paths;
  std::set<std::string> skipped_names;
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(directory, ignored)) {
    if (path.filename().string().starts_with('.') || is_comparison_output(path, shared)) continue;
    if (fs::is_directory(path, ignored) ? !is_plain_directory(path) : has_data_extension(path)) {
      data_paths.insert(path);
    } else if (!fs::equivalent(path, shared.context.resume, ignored)) {
      skipped_names.insert(path.filename());
    }
  }
  if (!skipped_names.empty() && shared.context.log) {
    shared.context.log(
        std::format("Skipped in {}: {}", directory.string(), join_strings(skipped_names, ", ")));
  }
  // The reader then reports, as this entry's error, that the directory has no data.
  if (data_paths.empty()) data_paths.insert(directory);
  std::vector<DataSetEntry> entries;
  entries.reserve(data_paths.size());
  for (const fs::path& path : data_paths) entries.push_back(make_file_entry(path, shared));
  return entries;
}

void check_keys(const Json& object, const std::vector<std::string>& valid_keys) {
  for (const auto& item : object.items()) {
    if (std::ranges::contains(valid_keys, item.key())) continue;
    throw InputError(std::format("there is no key '{}'.{}", item.key(),
                                 format_suggestion(item.key(), valid_keys)));
  }
}

std::optional<int> parse_true_size(const Json& entry, const char* key) {
  const Json value = entry.value(key, Json());
  if (value.is_null()) return {};
  if (!value.is_number() || value < 0 || value > kMaxTrueSize || value != value.get<int>()) {
    throw InputError(std::format("`{}` must be a whole number from 0 to {}, not {:.60}", key,
                                 kMaxTrueSize, value.dump()));
  }
  return value.get<int>();
}

/// Parses an entry with its `data`, whose paths are relative to `directory`.
DataSetEntry resolve_manifest_entry(Json json, const fs::path& directory, const Request& shared) {
  if (json.is_string()) json = {{"data", json}};
  if (!json.is_object()) throw InputError("it must be a path, or an object with `data`");
  DataSetEntry entry = parse_manifest_entry(json, shared);
  Json paths = json.value("data", Json::array());
  if (!paths.is_array()) paths = Json::array({paths});
  if (paths.empty() || !std::all_of(paths.begin(), paths.end(), std::mem_fn(&Json::is_string)))
    throw InputError("`data` must be a path, or a list of paths that are trials");
  if (entry.name.empty()) entry.name = paths.front();

  Request& request = entry.request;
  for (const Json& path : paths) request.data.paths.push_back(directory / path.get<std::string>());
  if (entry.options.erase("inputs_file") + entry.options.erase("inputs-file") > 0) {
    for (std::string& path : request.read.inputs_files) path = directory / path;
    entry.options["inputs_file"] = request.read.inputs_files;
  }
  return entry;
}

std::vector<DataSetEntry> read_manifest(const std::string& path, const Request& shared) {
  const Json manifest = read_json(path, "manifest");
  std::vector<DataSetEntry> entries;
  std::string location = path;
  try {
    if (manifest.is_object()) check_keys(manifest, {"datasets"});
    const Json items = manifest.is_object() ? manifest.value("datasets", Json()) : manifest;
    if (!items.is_array() || items.empty())
      throw InputError(R"(a manifest lists data sets, as in {"datasets": [{"data": "a.csv"}]})");
    for (const Json& item : items) {
      location = std::format("{}, data set {}", path, entries.size() + 1);
      entries.push_back(resolve_manifest_entry(item, fs::path(path).parent_path(), shared));
      entries.back().location = location;
    }
  } catch (const InputError& error) {
    throw InputError(std::format("{}: {}", location, error.what()));
  }
  return entries;
}

}  // namespace

std::string DataInput::get_name() const { return join_strings(paths, ", "); }

Dataset DataInput::load_dataset(ReadOptions options) const {
  options.held = held;
  Dataset dataset = read_dataset(paths, options);
  // If the readers left an array unchanged, their copy is released and the caller's is shared.
  if (paths.size() == 1 && held.contains(paths.front())) {
    const HeldData& array = *held.at(paths.front());
    const std::span<const double> values = dataset.observations.values();
    if (array.values &&
        std::ranges::fold_left(array.shape, 1UZ, std::multiplies()) == values.size() &&
        std::memcmp(array.values.get(), values.data(), values.size_bytes()) == 0) {
      dataset.observations = Columns(array.values, dataset.steps(), dataset.observations.names());
    }
  }
  if (!trial_labels.empty()) dataset.trial_labels = trial_labels;
  return dataset;
}

DataSetEntry parse_manifest_entry(const Json& json, Request shared) {
  check_keys(json, {"name", "data", "true_dim", "true_states", "options"});
  const Json name = json.value("name", Json(""));
  if (!name.is_string()) throw InputError("`name` must be text");
  const Json options = json.value("options", Json::object());
  apply_options(shared, kManifestEntry, options);
  return {name, std::move(shared), parse_true_size(json, "true_dim"),
          parse_true_size(json, "true_states"), options};
}

std::vector<DataSetEntry> list_data_sets(const Request& request) {
  Request shared = request;
  shared.data = {};
  std::vector<DataSetEntry> entries;
  for (const std::string& path : request.data.paths) {
    if (is_plain_directory(path)) {
      entries.append_range(list_directory(path, shared));
    } else if (is_comparison_output(path, shared)) {
      if (shared.context.log) shared.context.log("Skipped " + path + ", an output of compare");
    } else if (get_lowercase_extension(path) == ".json") {
      entries.append_range(read_manifest(path, shared));
    } else {
      entries.push_back(make_file_entry(path, shared));
    }
  }
  return entries;
}

Source make_source(const DataSetEntry& entry) {
  const Request& request = entry.request;
  return {entry.name,
          [data = request.data, read = request.read] { return data.load_dataset(read); },
          request.select,
          request.command == kCompare ? request.model_names : std::vector<std::string>{},
          request.read.conditions == "each",
          entry.true_dim,
          entry.true_states,
          entry.location};
}

}  // namespace latdim::drivers
