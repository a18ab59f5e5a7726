#include "io/formats.hpp"

#include <algorithm>
#include <filesystem>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/arrays/npy.hpp"
#include "io/arrays/variables.hpp"
#include "io/arrays/zip.hpp"
#include "io/lab/curation.hpp"
#include "io/modules.hpp"
#include "io/text/text_table.hpp"
#include "latdim/formats.hpp"

namespace latdim::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

bool is_matlab(std::string_view bytes) {
  return bytes.starts_with("MATLAB 5.0") || bytes.starts_with("MATLAB 7.") ||
         (bytes.size() >= 128 && is_one_of(bytes.substr(124, 4), {"\0\1IM"sv, "\1\0MI"sv}));
}

bool is_hdf5(std::string_view bytes) {
  // The signature may follow a user block, whose size is a power of two.
  for (std::size_t at = 0; at < bytes.size() && at <= 65536;
       at = std::max<std::size_t>(512, 2 * at)) {
    if (bytes.substr(at).starts_with("\x89HDF\r\n")) return true;
  }
  return false;
}

bool is_classic_netcdf(std::string_view bytes) {
  return is_one_of(bytes.substr(0, 4), {"CDF\1", "CDF\2", "CDF\5"});
}

bool is_netcdf4(const Container& container) {
  return !container.read_attribute("", "_NCProperties").empty() ||
         !container.read_attribute("", "_nc3_strict").empty() ||
         std::ranges::any_of(container.get_variables(), [&](const Variable& variable) {
           return !container.read_attribute(variable.name, "_Netcdf4Dimid").empty();
         });
}

/// The result of the first of `readers` that recognises `input`.
std::optional<Table> try_readers(std::initializer_list<Reader> readers, const Input& input,
                                 const ReadOptions& options) {
  for (const Reader reader : readers) {
    if (auto table = reader(input, options)) return table;
  }
  return std::nullopt;
}

/// A container that follows none of the conventions in `readers` is read as plain arrays.
Table interpret_container(Container& container, std::initializer_list<Reader> readers, Input input,
                          const ReadOptions& options, bool is_matlab_file = false) {
  input.container = &container;
  if (auto table = try_readers(readers, input, options)) return std::move(*table);
  return read_container(container, options, {input.source, is_matlab_file});
}

const std::filesystem::path& get_required_path(const Input& input) {
  if (!input.path.empty()) return input.path;
  throw_input_error("{}: a MATLAB or HDF5 file cannot be piped or compressed. Give the plain file",
                    input.source);
}

std::optional<Table> read_matlab(const Input& input, const ReadOptions& options) {
  if (!is_matlab(input.bytes)) return std::nullopt;
  const auto container =
      load_module<ContainersModule>().open_matlab(get_required_path(input), input.source);
  return interpret_container(*container, {read_eeglab, read_fieldtrip, read_suite2p_matlab}, input,
                             options, true);
}

Table read_netcdf(const Input& input, const ReadOptions& options) {
  const auto container = load_module<NetcdfModule>().open(input.path, input.bytes, input.source);
  return interpret_container(*container, {read_cf}, input, options);
}

std::optional<Table> read_classic_netcdf(const Input& input, const ReadOptions& options) {
  if (!is_classic_netcdf(input.bytes)) return std::nullopt;
  return read_netcdf(input, options);
}

std::optional<Table> read_hdf5(const Input& input, const ReadOptions& options) {
  if (!is_hdf5(input.bytes)) return std::nullopt;
  auto container =
      load_module<ContainersModule>().open_hdf5(get_required_path(input), input.source);
  if (!is_netcdf4(*container)) {
    return interpret_container(*container, {read_sleap_analysis, read_nwb, read_deeplabcut_hdf5},
                               input, options);
  }
  container.reset();  // HDF5 does not open a file twice with different settings.
  return read_netcdf(input, options);
}

std::optional<Table> read_npz(const Input& input, const ReadOptions& options) {
  if (!is_zip_archive(input.bytes)) return std::nullopt;
  return interpret_container(*open_npz(input.bytes, input.source), {read_sparse_npz}, input,
                             options);
}

std::optional<Table> read_npy(const Input& input, const ReadOptions& options) {
  if (!input.bytes.starts_with(kNpyMagic)) return std::nullopt;
  const std::string name = fs::path(input.source).filename();
  if ((name == "spike_times.npy" || name.contains("spikes.times.")) && options.columns.empty()) {
    throw_input_error(
        "{}: these are the times of all units together. Give the directory that contains the file",
        input.source);
  }
  ArrayOrigin origin{input.source};
  origin.suite2p = is_one_of(name, {"F.npy", "Fneu.npy", "spks.npy"});
  return convert_array_to_table(parse_npy(input.bytes, input.source), options, origin);
}

/// Converts `table` to keypoints if a pose estimator wrote it.
Table interpret_table(Table table, const ReadOptions& options) {
  const Input input{.source = table.source, .table = &table};
  if (auto pose = try_readers({read_sleap_table, read_anipose}, input, options))
    return std::move(*pose);
  return table;
}

Table read_directory(const fs::path& directory, const ReadOptions& options) {
  const Input input{get_display_name(directory), directory};
  if (auto table = try_readers({read_phy, read_alf, read_suite2p_directory}, input, options))
    return std::move(*table);
  throw_input_error(
      "{}: this is a directory with no spike_times.npy from Kilosort or Phy, spikes.times.npy from "
      "IBL or F.npy and iscell.npy from suite2p. Name the files to read",
      input.source);
}

Table read_in_memory_data(const HeldData& held, ReadOptions options, const std::string& source) {
  if (!held.csv.empty()) {
    options.text.header = true;
    options.text.separator = "comma";
    options.text.decimal = "point";
    return read_delimited_text(held.csv, options, source);
  }
  const double* const values = held.values.get();
  Array array{held.shape, {values, values + count_values_within_limit(held.shape, source)}};
  if (held.names.empty()) return convert_array_to_table(std::move(array), options, {source});
  return interpret_table(convert_named_matrix(std::move(array), held.names, options, source),
                         options);
}

Table read_by_format(const std::string& path, const ReadOptions& options) {
  if (options.held.contains(path))
    return read_in_memory_data(*options.held.at(path), options, path);
  std::error_code ignored;
  if (path != "-" && fs::is_directory(path, ignored)) return read_directory(path, options);
  const FileBytes bytes(path);
  return read_input({get_display_name(path), bytes.is_regular_file() ? path : "", bytes.view()},
                    options);
}

/// Rejects options that have no effect on `table`, which usually indicates a wrong file or flag.
void reject_unused_options(const Table& table, const ReadOptions& options) {
  const auto check_option = [&](bool is_set, bool applies, const char* key, const char* flag,
                                const char* use) {
    if (is_set && !applies && !options.inherited.contains(key))
      throw_input_error("{}: {} is for {}", table.source, flag, use);
  };
  check_option(!options.variable.empty(), !table.variable.empty(), "variable", "--var",
               "MATLAB, HDF5, NetCDF, .npz and .xlsx files");
  check_option(!options.axes.empty(),
               table.lines.empty() && (!table.named || !table.variable.empty()), "axes", "--axes",
               "3-D arrays");
  check_option(!options.units.empty(), table.spikes || has_region_channels(table), "units",
               "--units", "sorted spikes and suite2p's regions");
  check_option(options.min_confidence.has_value(), table.kind == "keypoints", "min_confidence",
               "--min-confidence", "DeepLabCut, SLEAP and Anipose files");
}

}  // namespace

Table read_input(const Input& input, const ReadOptions& options) {
  if (auto table = try_readers(
          {read_matlab, read_classic_netcdf, read_hdf5, read_edf, read_xlsx, read_compressed,
           read_npz, read_suite2p_traces, read_npy, reject_unsupported_format},
          input, options)) {
    return std::move(*table);
  }
  return read_delimited_text(input.bytes, options, input.source);
}

Table read_delimited_text(std::string_view text, const ReadOptions& options,
                          const std::string& source) {
  return interpret_table(read_text_table(text, options, source), options);
}

Table read_file(const std::string& path, const ReadOptions& options) {
  Table table =
      translate_bad_alloc(get_display_name(path), [&] { return read_by_format(path, options); });
  reject_unused_options(table, options);
  return table;
}

}  // namespace latdim::io

bool latdim::is_recording_directory(const std::string& path) {
  return io::is_phy_directory(path) || io::is_alf_directory(path) || io::is_suite2p_directory(path);
}

bool latdim::has_data_extension(const std::string& path) {
  std::filesystem::path name = to_lower(path);
  while (
      is_one_of(name.extension().string(), {".gz", ".bz2", ".xz", ".zst", ".lz4", ".tar", ".zip"}))
    name.replace_extension();
  return is_one_of(name.extension().string(),
                   {".csv", ".tsv", ".txt", ".dat", ".npy", ".npz", ".mat", ".h5", ".hdf5", ".nwb",
                    ".nc", ".nc4", ".cdf", ".edf", ".bdf", ".set", ".xlsx", ".xlsm"});
}
