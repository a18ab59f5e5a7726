#include "latdim/read.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <format>

#include "core/files.hpp"
#include "core/messages.hpp"
#include "io/assemble.hpp"
#include "io/formats.hpp"
#include "io/selectors.hpp"

namespace latdim {
namespace {

using io::Recording;
using io::Table;

/// One model cannot describe steps of two durations.
void check_same_time_step(const Table& first, const Table& other) {
  constexpr double kTolerance = 0.01;
  if (!first.time_step || !other.time_step ||
      std::abs(*other.time_step / *first.time_step - 1) <= kTolerance)
    return;
  throw_input_error("{} has a time step of {:.6g} s, but {} has {:.6g} s. Resample one of them",
                    other.source, *other.time_step, first.source, *first.time_step);
}

std::vector<Table> read_tables(const std::vector<std::string>& paths, const ReadOptions& options) {
  if (paths.empty()) throw_input_error("no data file was given");
  std::vector<Table> tables;
  std::map<std::string, std::string> seen;
  for (const std::string& path : paths) {
    std::error_code error;
    const std::string canonical_path = std::filesystem::canonical(path, error).string();
    const auto [earlier, inserted] = seen.emplace(error ? path : canonical_path, path);
    if (!inserted && path == "-") throw_input_error("standard input can be read only once");
    tables.push_back(io::read_file(path, options));
    check_same_time_step(tables.front(), tables.back());
    if (!inserted) {
      tables.back().notes.push_back(std::format("it is the same file as {}", earlier->second));
    }
  }
  return tables;
}

std::size_t count_rows(const std::vector<Table>& tables) {
  std::size_t rows = 0;
  for (const Table& table : tables) rows += table.rows;
  return rows;
}

/// The inputs must have `rows` rows, which determines their orientation.
std::vector<Table> read_input_tables(const std::vector<std::string>& paths, ReadOptions options,
                                     std::size_t rows) {
  options.transpose = false;
  std::vector<Table> tables = read_tables(paths, options);
  const std::size_t found = count_rows(tables);
  if (found == rows) return tables;
  std::size_t transposed = 0;
  for (const Table& table : tables) transposed += table.get_width() * table.count_trials();
  if (transposed != rows || paths.front() == "-") {
    throw_input_error(
        "{}: the inputs have {}, but the data has {}. They must match, before --rows and --where",
        tables.front().source, format_count(found, "row"), rows);
  }
  options.transpose = true;
  return read_tables(paths, options);
}

/// The first row of each trial in the concatenated `tables`.
std::vector<std::size_t> get_trial_starts(const std::vector<Table>& tables) {
  std::vector<std::size_t> starts;
  std::size_t base = 0;
  for (const Table& table : tables) {
    for (std::size_t trial = 0; trial < table.count_trials(); ++trial) {
      starts.push_back(base + table.trial_offsets[trial]);
    }
    base += table.rows;
  }
  return starts;
}

/// Reads --inputs-file or --inputs-var. The input flags select among the columns.
Recording read_inputs(const std::vector<std::string>& data_paths, const std::vector<Table>& data,
                      const ReadOptions& data_options) {
  ReadOptions options;
  options.held = data_options.held;
  options.keep_order = true;  // Rows are matched to the data by index.
  options.skip_checks = {"all"};
  options.variable = data_options.inputs_variable;
  if (data_options.trial_column == "none") options.trial_column = "none";
  options.text.decimal = data_options.text.decimal;
  options.text.encoding = data_options.text.encoding;
  if (data_options.inputs_files.empty()) options.axes = data_options.axes;
  std::vector<Table> tables =
      read_input_tables(data_options.inputs_files.empty() ? data_paths : data_options.inputs_files,
                        options, count_rows(data));
  const std::vector<std::size_t> starts = get_trial_starts(tables);
  const std::vector<std::size_t> data_starts = get_trial_starts(data);
  if (starts.size() > 1 && data_starts.size() > 1 && starts != data_starts) {
    throw_input_error("{}: the inputs' trials differ in length from the data's",
                      tables.front().source);
  }

  const bool selected = !data_options.inputs.empty() || !data_options.state_inputs.empty() ||
                        !data_options.obs_inputs.empty();
  const auto select_input_columns = [&](const ColumnList& side_columns) {
    options.columns = data_options.inputs;
    options.columns.insert(options.columns.end(), side_columns.begin(), side_columns.end());
    return !selected || !options.columns.empty();
  };
  Recording inputs;
  Preparation& saved = inputs.data.preparation;
  for (const auto& [side, side_columns, saved_columns] :
       {std::tuple(kStateInputs, &data_options.state_inputs, &saved.state_inputs),
        {kObsInputs, &data_options.obs_inputs, &saved.obs_inputs}}) {
    if (!select_input_columns(*side_columns)) continue;
    Recording part = io::assemble_tables(tables, options, {});
    inputs.side[side] = std::move(part.channels);
    *saved_columns = part.data.preparation.columns;
    inputs.data.notes.clear();
    for (const std::string& note : part.data.notes) inputs.data.notes.push_back("inputs: " + note);
    for (const auto& [name, reason] : part.data.set_aside) {
      if (!selected)
        inputs.data.notes.push_back(std::format("inputs: set aside {} ({})", name, reason));
    }
  }
  return inputs;
}

Dataset finalize_dataset(Recording recording) {
  Dataset data = std::move(recording.data);
  data.observations = std::move(recording.channels).to_columns();
  for (auto& [name, block] : recording.side) data.side[name] = std::move(block).to_columns();
  return data;
}

Dataset assemble_and_prepare(const std::vector<std::string>& paths, std::vector<Table> tables,
                             const ReadOptions& options) {
  Recording inputs;
  if (!options.inputs_files.empty() || !options.inputs_variable.empty()) {
    inputs = read_inputs(paths, tables, options);
  }
  Recording recording = io::assemble_tables(std::move(tables), options, inputs.side);
  if (!inputs.side.empty()) {
    Preparation& saved = recording.data.preparation;
    saved.state_inputs = inputs.data.preparation.state_inputs;
    saved.obs_inputs = inputs.data.preparation.obs_inputs;
    saved.inputs_from_elsewhere = true;
    if (options.inputs_files.empty()) saved.inputs_variable = options.inputs_variable;
  }
  std::ranges::move(inputs.data.notes, std::back_inserter(recording.data.notes));
  io::prepare_recording(recording, options);
  Dataset data = finalize_dataset(std::move(recording));
  data.validate();
  return data;
}

Dataset build_dataset(const std::vector<std::string>& paths, std::vector<Table> tables,
                      const ReadOptions& options) {
  return translate_bad_alloc(io::format_sources(tables), [&] {
    return assemble_and_prepare(paths, std::move(tables), options);
  });
}

bool is_unbinned(const Table& table) { return table.spikes && table.rows == 0; }

DataDescription describe_spike_times(const std::vector<Table>& tables, const ReadOptions& options) {
  DataDescription description{.kind = "counts"};
  std::size_t spikes = 0;
  for (const Table& table : tables) {
    if (!is_unbinned(table))
      throw_input_error("{} holds no spike times, as the other files do", table.source);
    description.trials += table.count_trials();
    spikes += table.spikes.value_or(0);
    description.notes.append_range(table.notes);
  }
  description.notes.emplace_back("these are spike times: a fit needs --bin, such as --bin 20ms");
  const Table& first = tables.front();
  description.channels = options.columns.empty()
                             ? first.get_width()
                             : io::select_columns(first, options.columns, "--columns").size();
  if (description.channels == first.get_width()) description.spikes = spikes;
  return description;
}

}  // namespace

Dataset read_dataset(const std::vector<std::string>& paths, const ReadOptions& options) {
  io::check_preparation_options(options);
  std::vector<Table> tables = read_tables(paths, options);
  if (const auto unbinned = std::ranges::find_if(tables, is_unbinned); unbinned != tables.end()) {
    throw_input_error("{} holds spike times. Give the width of a bin, such as --bin 20ms",
                      unbinned->source);
  }
  return build_dataset(paths, std::move(tables), options);
}

DataDescription inspect_files(const std::vector<std::string>& paths, const ReadOptions& options) {
  io::check_preparation_options(options);
  std::vector<Table> tables = read_tables(paths, options);
  if (std::ranges::any_of(tables, is_unbinned)) return describe_spike_times(tables, options);
  return describe_dataset(build_dataset(paths, std::move(tables), options));
}

Columns read_columns(const std::string& path) {
  ReadOptions options;
  options.transpose = false;
  options.skip_checks = {"all"};
  return read_dataset({path}, options).observations;
}

}  // namespace latdim
