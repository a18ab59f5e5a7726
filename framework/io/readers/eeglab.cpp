// EEGLAB's data set: a structure whose `data` is channels x samples x epochs, or names a .fdt file.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <format>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/arrays/variables.hpp"
#include "io/lab/directories.hpp"
#include "io/lab/sampling.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

/// Channels, samples and epochs, as the fields under `prefix` state them.
std::vector<std::size_t> read_eeglab_shape(const Input& input, const std::string& prefix) {
  std::vector<std::size_t> shape;
  for (const char* field : {"nbchan", "pnts", "trials"}) {
    const std::vector<double> size = read_optional_numbers(*input.container, prefix + field);
    if (!size.empty() && !(size.front() >= 1 && size.front() <= kMaxValues)) {
      throw_input_error("{}: {} is {}; expected a size from 1 to {}", input.source, field,
                        format_double(size.front()), kMaxValues);
    }
    shape.push_back(size.empty() ? 1 : static_cast<std::size_t>(size.front()));
  }
  return shape;
}

/// A .fdt file holds little-endian single-precision values in column-major order.
Array read_fdt_file(const Input& input, const std::string& stored_name,
                    const std::vector<std::size_t>& shape) {
  // The stored name may have a directory from another computer, or predate a renaming.
  const std::string name = stored_name.substr(stored_name.find_last_of("/\\") + 1);
  if (!to_lower(name).ends_with(".fdt")) {
    throw_input_error(
        "{}: the samples are in {}, which is not a .fdt file. Save the data set again",
        input.source, quote_text(name));
  }
  std::filesystem::path path = std::filesystem::path(input.path).replace_extension(".fdt");
  if (!is_existing_file(path)) path.replace_filename(name);
  if (!is_existing_file(path)) {
    throw_input_error("{}: the samples are in {}, which is not in the same directory", input.source,
                      quote_text(name));
  }
  const FileBytes file(path);
  const std::size_t count = count_values_within_limit(shape, input.source);
  if (file.view().size() != count * sizeof(float)) {
    throw_input_error("{}: it has {} bytes, but the {} values that {} declares take {}",
                      get_display_name(path), file.view().size(), format_shape(shape), input.source,
                      count * sizeof(float));
  }
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    float value = 0;
    std::memcpy(&value, file.view().data() + i * sizeof(value), sizeof(value));
    values[i] = value;
  }
  return convert_column_major(shape, std::move(values));
}

Array read_eeglab_samples(const Input& input, const Variable& data) {
  const std::vector<std::size_t> shape = read_eeglab_shape(input, get_parent_prefix(data.name));
  if (data.kind == Variable::Kind::kTexts)
    return read_fdt_file(input, input.container->read_texts(data).at(0), shape);
  Array array = read_required_array(*input.container, data.name, input.source);
  if (shape[2] == 1 && array.shape == std::vector{shape[0], shape[1]}) array.shape = shape;
  if (array.shape == std::vector{shape[0], shape[1] * shape[2]}) {
    array.shape = {shape[0], shape[2], shape[1]};  // Epochs that are concatenated in time.
    array = permute_axes(std::move(array), {0, 2, 1});
  }
  if (array.shape != shape) {
    throw_input_error("{}: {} is {}, but nbchan, pnts and trials give {}", input.source,
                      quote_text(data.name), format_shape(array.shape), format_shape(shape));
  }
  return array;
}

/// A boundary event marks where samples were cut out. Its latency counts from 1, and lies between
/// two samples.
void split_at_boundaries(Container& container, const std::string& prefix, Table& table) {
  const std::vector<std::string> types = read_optional_labels(container, prefix + "event.type");
  const std::vector<double> latencies = read_optional_numbers(container, prefix + "event.latency");
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; types.size() == latencies.size() && i < types.size(); ++i) {
    const double row = std::ceil(latencies[i]) - 1;
    if (is_one_of(types[i], {"boundary", "-99"}) && row >= 1 &&
        row < static_cast<double>(table.rows))
      starts.push_back(static_cast<std::size_t>(row));
  }
  if (starts.empty()) return;
  table.notes.push_back(std::format("a trial starts at {}; --trial-column none joins them",
                                    format_count(starts.size(), "boundary event")));
  split_trials(table, std::move(starts));
}

}  // namespace

std::optional<Table> read_eeglab(const Input& input, const ReadOptions& options) {
  Container& container = *input.container;
  std::vector<const Variable*> candidates;
  for (const Variable& variable : container.get_variables()) {
    if (get_base_name(variable.name) != "data" || variable.struct_field) continue;
    const auto has_field = [&](const char* field) {
      return container.find(get_parent_prefix(variable.name) + field) != nullptr;
    };
    if (has_field("nbchan") && has_field("pnts")) candidates.push_back(&variable);
  }
  const Variable* const data = select_recording(container, candidates, options, input.source);
  if (data == nullptr) return std::nullopt;
  const std::string prefix = get_parent_prefix(data->name);
  ReadOptions layout_options = options;
  layout_options.transpose.reset();  // The structure leaves no other orientation.
  Table table =
      convert_stated_array(read_eeglab_samples(input, *data), {.time = 1, .trial = 2},
                           layout_options, format_variable_source(input.source, data->name));
  table.variable = data->name;
  name_channels(table, read_optional_labels(container, prefix + "chanlocs.labels"));
  if (const auto rate = read_optional_numbers(container, prefix + "srate"); !rate.empty())
    set_sample_rate(table, rate.front(), options);
  add_label_fields(container, *data, {}, options, table);
  if (table.count_trials() == 1 && options.trial_column != "none")
    split_at_boundaries(container, prefix, table);
  return table;
}

}  // namespace latdim::io
