// suite2p's traces, which are regions x frames, with the regions that `iscell` accepts.

#include <algorithm>
#include <format>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/arrays/npy.hpp"
#include "io/arrays/variables.hpp"
#include "io/lab/curation.hpp"
#include "io/lab/directories.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

bool is_trace_name(std::string_view name) {
  return is_one_of(name, {"F", "Fneu", "spks", "F_chan2", "Fneu_chan2"});
}

bool is_plane_directory(const std::filesystem::path& directory) {
  return is_existing_file(directory / "F.npy") && is_existing_file(directory / "iscell.npy");
}

/// `directory` itself, its `combined` directory, or its directories plane0, plane1 and so on.
std::vector<std::filesystem::path> list_planes(const std::filesystem::path& directory) {
  if (is_plane_directory(directory)) return {directory};
  if (is_plane_directory(directory / "combined")) return {directory / "combined"};
  std::vector<std::filesystem::path> planes;
  std::error_code ignored;
  for (const std::filesystem::path& path :
       std::filesystem::directory_iterator(directory, ignored)) {
    if (path.filename().string().starts_with("plane") && is_plane_directory(path))
      planes.push_back(path);
  }
  std::ranges::sort(planes, {}, [](const std::filesystem::path& path) {
    return std::pair(path.native().size(), path);
  });
  return planes;
}

void check_trace_shape(const Array& traces, const std::string& source) {
  if (traces.shape.size() == 2) return;
  throw_input_error("{}: the traces are {}; expected regions x frames", source,
                    format_shape(traces.shape));
}

Table convert_traces(Array traces, const std::vector<double>& is_cell, const ReadOptions& options,
                     const std::string& source) {
  check_trace_shape(traces, source);
  Table table = convert_stated_array(std::move(traces), {.time = 1}, options, source);
  filter_regions(table, is_cell, options);
  return table;
}

/// Joins the regions of all `planes`. The last scan may have stopped before the later planes.
Array join_planes(std::vector<Array> planes, const std::string& source) {
  if (planes.size() == 1) return std::move(planes.front());
  const auto get_frame_count = [](const Array& plane) { return plane.shape[1]; };
  const std::size_t frame_count = std::ranges::min_element(planes, {}, get_frame_count)->shape[1];
  Array joined{{0, frame_count}, {}};
  for (const Array& plane : planes) {
    if (plane.shape[1] > frame_count + 1) {
      throw_input_error("{}: one plane has {} frames and another {}. Give one plane's directory",
                        source, plane.shape[1], frame_count);
    }
    joined.shape[0] += plane.shape[0];
    count_values_within_limit(joined.shape, source);
    for (std::size_t region = 0; region < plane.shape[0]; ++region) {
      const double* const trace = plane.values.data() + region * plane.shape[1];
      joined.values.insert(joined.values.end(), trace, trace + frame_count);
    }
  }
  return joined;
}

}  // namespace

bool is_suite2p_directory(const std::filesystem::path& directory) {
  const std::size_t plane_count = list_planes(directory).size();
  if (plane_count == 0) return false;
  // A plane may also be one of many data sets in a directory.
  std::error_code ignored;
  return is_plane_directory(directory) || is_plane_directory(directory / "combined") ||
         (directory / "").parent_path().filename() == "suite2p" ||
         std::cmp_equal(
             std::ranges::distance(std::filesystem::directory_iterator(directory, ignored)),
             plane_count);
}

std::optional<Table> read_suite2p_directory(const Input& input, const ReadOptions& options) {
  const std::vector<std::filesystem::path> directories = list_planes(input.path);
  if (directories.empty()) return std::nullopt;
  if (is_variable_requested(options))
    check_choice("--var", options.variable, {"F", "Fneu", "spks", "F_chan2", "Fneu_chan2"});
  const std::string name = is_trace_name(options.variable) ? options.variable : "F";
  std::vector<Array> planes;
  std::vector<double> is_cell;
  for (const std::filesystem::path& directory : directories) {
    planes.push_back(read_npy_file(directory / (name + ".npy")));
    check_trace_shape(planes.back(), input.source);
    is_cell.append_range(get_cell_flags(read_npy_file(directory / "iscell.npy")));
  }
  Table table =
      convert_traces(join_planes(std::move(planes), input.source), is_cell, options, input.source);
  table.variable = name;
  if (options.variable.empty())
    table.notes.emplace_back("read the fluorescence F; --var spks reads the deconvolved traces");
  if (directories.size() > 1)
    table.notes.push_back(std::format("joined the regions of {} planes", directories.size()));
  return table;
}

std::optional<Table> read_suite2p_traces(const Input& input, const ReadOptions& options) {
  const std::filesystem::path iscell = input.path.parent_path() / "iscell.npy";
  if (!input.bytes.starts_with(kNpyMagic) || !is_trace_name(input.path.stem().native()) ||
      options.transpose == false || !is_existing_file(iscell)) {
    return std::nullopt;
  }
  return convert_traces(parse_npy(input.bytes, input.source), get_cell_flags(read_npy_file(iscell)),
                        options, input.source);
}

std::optional<Table> read_suite2p_matlab(const Input& input, const ReadOptions& options) {
  Container& container = *input.container;
  const std::string name = options.variable.empty() ? "F" : options.variable;
  if (!is_trace_name(name) || container.find(name) == nullptr ||
      container.find("iscell") == nullptr || options.transpose == false) {
    return std::nullopt;
  }
  Table table =
      convert_traces(read_required_array(container, name, input.source),
                     get_cell_flags(read_required_array(container, "iscell", input.source)),
                     options, format_variable_source(input.source, name));
  table.variable = name;
  if (const std::vector<double> rate = read_optional_numbers(container, "ops.fs"); !rate.empty())
    set_sample_rate(table, rate.front(), options);
  add_label_fields(container, *container.find(name), {}, options, table);
  if (options.variable.empty()) table.notes.emplace_back("read F; --var chooses other traces");
  return table;
}

}  // namespace latdim::io
