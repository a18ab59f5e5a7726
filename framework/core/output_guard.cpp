// An output may replace only an earlier output of the same kind.
//
// A CSV or .npy output looks like a recording, so each output gets a provenance record: its kind
// and a checksum. The record is an extended attribute, or a hidden sidecar file where the file
// system has no such attributes. A file with no record is identified by its content.

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <format>
#include <fstream>
#include <utility>

#include "core/file_output.hpp"
#include "core/files.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "latdim/join.hpp"
#include "latdim/write.hpp"

namespace latdim {
namespace {

namespace fs = std::filesystem;

struct OutputFormat {
  std::string_view name;  ///< Stored in provenance records, so it must not change.
  std::string_view extensions;
  /// How the content starts, if that identifies it. For JSON, from the first key.
  std::string_view signature = {};
};

/// In the order of OutputKind.
constexpr auto kOutputFormats = std::to_array<OutputFormat>({
    {"result of select", ".json", R"("format": "latdim-selection/)"},
    {"result of fit", ".json", R"("format": "latdim-fit/)"},
    {"result of compare", ".json", R"("format": "latdim-comparison/)"},
    {"result of infer", ".json", R"("format": "latdim-inference/)"},
    {"result of simulate", ".json", R"("format": "latdim-simulation/)"},
    {"result of rank", ".json", R"("format": "latdim-ranking/)"},
    {"result of inspect", ".json", "\"data\": {\n    \"trials\": "},
    {"result of plugins list", ".json", "\"models\": [\n    {\n      \"name\": "},
    {"result of plugins new", ".json"},
    {"result of plugins check", ".json", R"("format": "latdim-check/)"},
    {"saved model", ".json", R"("format": "latdim-model/)"},
    {"saved plant", ".json .mat .npz"},
    {"report", ".html .htm", R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">)"},
    {"figure", ".svg"},
    {"table of picks", ".csv .txt"},
    {"file of inferred arrays", ".csv .npy .npz"},
    {"file of simulated arrays", ".csv .npy .npz"},
});
static_assert(kOutputFormats.size() == std::to_underlying(OutputKind::kSimulationArrays) + 1);

/// Any other extension, such as the random one from mktemp, implies no format.
constexpr std::string_view kFormatExtensions =
    ".arrow .bdf .bin .bz2 .csv .dat .doc .docx .edf .feather .gz .h5 .hdf .hdf5 .htm .html .ipynb "
    ".joblib .jpeg .jpg .json .m .mat .md .nc .npy .npz .nwb .onnx .parquet .pdf .pickle .pkl .png "
    ".pt .pth .py .rda .rdata .rds .slp .so .svg .tar .tex .tif .tiff .toml .tsv .txt .wav .xls "
    ".xlsx .xml .xz .yaml .yml .zarr .zip .zst";

constexpr const char* kProvenanceAttribute = "user.latdim.output";

const OutputFormat& get_output_format(OutputKind kind) {
  return kOutputFormats.at(std::to_underlying(kind));
}

bool contains_extension(std::string_view extensions, const std::string& extension) {
  return std::ranges::contains(split_string(extensions, ' '), extension);
}

fs::path get_sidecar_path(const fs::path& target) {
  return target.parent_path() / std::format(".{}.latdim", target.filename().string());
}

std::string format_provenance(std::string_view content, OutputKind kind) {
  return std::format("{}: {} bytes, checksum {:016x}", get_output_format(kind).name, content.size(),
                     std::hash<std::string_view>{}(content));
}

/// Returns an empty string if `target` has no record.
std::string read_provenance(const fs::path& target) {
  std::array<char, 256> buffer{};
  if (::getxattr(target.c_str(), kProvenanceAttribute, buffer.data(), buffer.size() - 1) <= 0)
    std::ifstream(get_sidecar_path(target)).getline(buffer.data(), buffer.size());
  return buffer.data();
}

/// Whether a CSV header has only `trial` and columns of the `arrays`, one of which starts with one
/// of `required_prefixes`.
bool is_array_header(std::string_view header, std::initializer_list<std::string_view> arrays,
                     std::initializer_list<std::string_view> required_prefixes) {
  const auto starts_with_any = [](const std::string& column, const auto& prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return column.starts_with(prefix); });
  };
  std::vector<std::string> columns = split_string(header, ',');
  std::erase(columns, "trial");
  return std::ranges::all_of(columns, [&](auto& name) { return starts_with_any(name, arrays); }) &&
         std::ranges::any_of(columns,
                             [&](auto& name) { return starts_with_any(name, required_prefixes); });
}

bool has_output_content(std::string_view content, OutputKind kind) {
  const std::string_view header = content.substr(0, content.substr(0, 1 << 20).find('\n'));
  switch (kind) {
    case OutputKind::kComparisonTable:
      return header.starts_with("dataset,") &&
             (header.ends_with(",data_hash,error") || header.ends_with("dataset,error") ||
              header.ends_with("dataset,model,error"));
    case OutputKind::kInferenceArrays:
      return is_array_header(
          header, {"smoothed_", "filtered_", "lag_one_", "imputed_", "forecast_", "state_"},
          {"smoothed_means_1", "filtered_means_1", "smoothed_covariances_1",
           "filtered_covariances_1", "lag_one_covariances_1", "imputed_lower_", "forecast_lower_",
           "state_path"});
    case OutputKind::kSimulationArrays:
      return is_array_header(header, {"observations_", "states_", "state_path"},
                             {"observations_1"});
    case OutputKind::kModel:
      // A hand-written model has the same format, but no record of its training channels.
      if (!content.contains("\n    \"offered\": ")) return false;
      break;
    default:
      break;
  }
  constexpr std::string_view kJsonPrefix = "{\n  ";
  const OutputFormat& format = get_output_format(kind);
  if (format.extensions == ".json") {
    if (!content.starts_with(kJsonPrefix)) return false;
    content.remove_prefix(kJsonPrefix.size());
  }
  return !format.signature.empty() && content.starts_with(format.signature);
}

bool is_nonempty_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && !fs::is_empty(path, ignored);
}

void write_provenance(const fs::path& target, std::string_view content, OutputKind kind) {
  using enum OutputKind;
  const std::string record = format_provenance(content, kind);
  // Users edit models and arrays, so those need their checksum even where it takes a sidecar file.
  const bool is_editable = kind == kModel || kind == kInferenceArrays || kind == kSimulationArrays;
  if (::setxattr(target.c_str(), kProvenanceAttribute, record.data(), record.size(), 0) == 0 ||
      (!is_editable && has_output_content(content, kind))) {
    std::error_code ignored;
    fs::remove(get_sidecar_path(target), ignored);
  } else {
    // If this fails, the output is still complete, and a rerun is rejected.
    std::ofstream(get_sidecar_path(target)) << record << '\n';
  }
}

std::string describe_existing_file(const std::string& path, const OutputFormat& expected) {
  const std::string record = read_provenance(resolve_output_path(path));
  const std::string recorded_name = record.substr(0, record.find(':'));
  if (record.empty()) return std::format("a file that latdim did not write as a {}", expected.name);
  if (recorded_name == expected.name) return "a file that was modified after latdim wrote it";
  return std::format("a {} with a {}", sanitize_text(recorded_name), expected.name);
}

}  // namespace

bool is_output_file(const std::string& path, OutputKind kind) {
  if (!is_nonempty_file(path) || ::access(path.c_str(), R_OK) != 0) return false;
  const std::string record = read_provenance(resolve_output_path(path));
  if (record.empty()) return has_output_content(FileBytes(path).view(), kind);
  return record.starts_with(get_output_format(kind).name) &&
         record == format_provenance(FileBytes(path).view(), kind);
}

void check_replaceable(const std::string& path, OutputKind kind) {
  if (path == "-" || is_stream(path)) return;
  const OutputFormat& format = get_output_format(kind);
  if (is_nonempty_file(path) && !is_output_file(path, kind)) {
    throw_input_error(
        "cannot write {}: that would overwrite {}; give another name for the output, or "
        "delete the file",
        path, describe_existing_file(path, format));
  }
  const std::string extension = to_lower(fs::path(path).extension().string());
  if (contains_extension(kFormatExtensions, extension) &&
      !contains_extension(format.extensions, extension)) {
    throw_input_error("cannot write {}: the name of a {} must end in {}, not {}", path, format.name,
                      join_strings(split_string(format.extensions, ' '), " or "), extension);
  }
}

void write_output(const std::string& path, std::string_view content, OutputKind kind) {
  check_replaceable(path, kind);
  write_file_atomically(path, content);
  if (!is_stream(path)) write_provenance(resolve_output_path(path), content, kind);
}

}  // namespace latdim
