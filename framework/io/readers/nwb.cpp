// Neurodata Without Borders: a table of units or a time series, with the session's trials.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/arrays/variables.hpp"
#include "io/lab/curation.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

class NwbReader {
 public:
  NwbReader(const Input& input, const ReadOptions& options)
      : container_(*input.container), source_(input.source), options_(options) {}

  std::optional<Table> read_recording() {
    std::vector<const Variable*> units;
    std::vector<const Variable*> series;
    const bool is_nwb = !container_.read_attribute("", "nwb_version").empty();
    for (const Variable& variable : container_.get_variables()) {
      if (variable.kind != Variable::Kind::kNumbers) continue;
      if (variable.name == kRootUnits || (is_nwb && is_units_column(variable)))
        units.push_back(&variable);
      if (is_nwb && is_series_data(variable)) series.push_back(&variable);
    }
    if (options_.variable.empty() && container_.find(kRootUnits) != nullptr) {
      std::erase_if(units, [](const Variable* variable) { return variable->name != kRootUnits; });
    }
    if (const Variable* times = select_recording(container_, units, options_, source_)) {
      Table table = bin_spikes(read_units(*times), options_);
      if (!options_.variable.empty()) table.variable = times->name;
      if (options_.variable.empty() && !series.empty()) {
        table.notes.push_back(std::format("read the units; --var chooses among {} such as {}",
                                          format_count(series.size(), "time series array"),
                                          quote_text(series.front()->name)));
      }
      return table;
    }
    const auto is_stimulus = [](const Variable* data) {
      return data->name.starts_with("stimulus/");
    };
    if (options_.variable.empty() && !std::ranges::all_of(series, is_stimulus))
      std::erase_if(series, is_stimulus);
    if (const Variable* data = select_recording(container_, series, options_, source_))
      return read_series(*data);
    return std::nullopt;
  }

 private:
  static constexpr const char* kRootUnits = "units/spike_times";

  struct Trials {
    std::vector<Interval> intervals;
    std::map<std::string, std::vector<std::string>> fields;
  };

  [[nodiscard]] bool is_units_column(const Variable& variable) const {
    return variable.name.ends_with("/spike_times") &&
           container_.find(variable.name + "_index") != nullptr;
  }

  /// Excludes the series of events, whose rows are not samples.
  [[nodiscard]] bool is_series_data(const Variable& variable) const {
    if (!variable.name.ends_with("/data") || variable.shape.empty() ||
        std::ranges::contains(variable.shape, 0))
      return false;
    const std::string group = get_parent_prefix(variable.name);
    return (container_.find(group + "timestamps") != nullptr ||
            container_.find(group + "starting_time") != nullptr) &&
           !is_one_of(container_.read_attribute(group, "neurodata_type").text,
                      {"SpikeEventSeries", "IntervalSeries"});
  }

  /// The rows of a table of time intervals, or none if it is absent.
  std::vector<Interval> read_intervals(const std::string& table) {
    const std::vector<double> starts = read_optional_numbers(container_, table + "/start_time");
    const std::vector<double> stops = read_optional_numbers(container_, table + "/stop_time");
    if (starts.size() != stops.size())
      throw_input_error("{}: {} has unequal numbers of starts and stops", source_, table);
    std::vector<Interval> intervals(starts.size());
    for (std::size_t i = 0; i < starts.size(); ++i) intervals[i] = {starts[i], stops[i]};
    return intervals;
  }

  Trials read_trials(std::vector<std::string>& notes) {
    if (options_.trial_column == "none") return {};
    Trials trials{read_intervals("intervals/trials"), {}};
    if (trials.intervals.empty()) return trials;
    const std::string prefix = "intervals/trials/";
    for (const Variable& column : container_.get_variables()) {
      if (column.name.starts_with(prefix) && get_vector_length(column) == trials.intervals.size() &&
          container_.find(column.name + "_index") == nullptr) {
        trials.fields[column.name.substr(prefix.size())] = read_labels(container_, column);
      }
    }
    notes.emplace_back(
        "the trials come from the file's table; --trial-column none reads the whole session");
    const auto overlap = [](const Interval& a, const Interval& b) {
      return b.start < a.stop && b.stop > a.start;
    };
    if (std::ranges::adjacent_find(trials.intervals, overlap) != trials.intervals.end())
      notes.emplace_back("some trials overlap, so their data count more than once");
    return trials;
  }

  /// The parts of a ragged column, whose index holds the end of each unit's part.
  std::vector<std::vector<double>> read_ragged_column(const std::string& name, std::size_t width) {
    const Array all = read_required_array(container_, name, source_);
    const Array ends = read_required_array(container_, name + "_index", source_);
    std::vector<std::vector<double>> parts;
    const double* begin = all.values.data();
    for (const double index : ends.values) {
      const double end = index * static_cast<double>(width);
      if (!(end >= static_cast<double>(begin - all.values.data()) &&
            end <= static_cast<double>(all.values.size())))
        break;
      parts.emplace_back(begin, all.values.data() + static_cast<std::size_t>(end));
      begin += parts.back().size();
    }
    if (parts.size() != ends.values.size() || begin != all.values.data() + all.values.size()) {
      throw_input_error("{}: {}_index does not match the {} values of {}", source_, name,
                        all.values.size(), name);
    }
    return parts;
  }

  /// Reads the first of the `columns` under `prefix` that has a value of `kind` for each unit, and
  /// records its name unless an earlier call found one.
  UnitLabels read_unit_labels(const std::string& prefix, std::initializer_list<const char*> columns,
                              Variable::Kind kind, SpikeTimes& spikes) {
    UnitLabels labels;
    for (const char* name : columns) {
      const Variable* column = container_.find(prefix + name);
      if (column == nullptr || column->kind != kind ||
          get_vector_length(*column) != spikes.units.size())
        continue;
      const std::vector<std::string> values = read_labels(container_, *column);
      for (std::size_t i = 0; i < values.size(); ++i) labels[spikes.units[i].id] = values[i];
      if (spikes.group_column.empty()) spikes.group_column = name;
      break;
    }
    return labels;
  }

  /// IBL's score outranks a curator's label, which outranks the sorter's.
  void assign_groups(const std::string& prefix, SpikeTimes& spikes) {
    using enum Variable::Kind;
    UnitLabels scores =
        read_unit_labels(prefix, {"ibl_quality_score", "is_good"}, kNumbers, spikes);
    if (scores.empty() && container_.find(prefix + "ks2_label") != nullptr)
      scores = read_unit_labels(prefix, {"label"}, kNumbers, spikes);
    if (!scores.empty()) return assign_unit_groups(spikes, convert_ibl_scores(scores), {});
    const UnitLabels curated = read_unit_labels(prefix, {"quality"}, kTexts, spikes);
    const UnitLabels sorter = read_unit_labels(
        prefix, {"KSLabel", "ks_label", "ks2_label", "kilosort2_label", "kilosort_label"}, kTexts,
        spikes);
    spikes.has_free_text_groups = !curated.empty();
    assign_unit_groups(spikes, curated, sorter);
  }

  SpikeTimes read_units(const Variable& spike_times) {
    const std::string prefix = get_parent_prefix(spike_times.name);
    SpikeTimes spikes;
    spikes.source = source_;
    spikes.ticks_per_second = 1;
    std::vector<std::vector<double>> times = read_ragged_column(spike_times.name, 1);
    std::vector<std::vector<double>> observed(times.size());
    if (container_.find(prefix + "obs_intervals") != nullptr) {
      observed = read_ragged_column(prefix + "obs_intervals", 2);
      if (observed.size() != times.size())
        throw_input_error("{}: obs_intervals does not match the units", source_);
      spikes.notes.emplace_back("a unit is missing outside its obs_intervals");
    }
    for (std::size_t i = 0; i < times.size(); ++i) {
      Unit& unit = spikes.units.emplace_back();
      unit.id = std::to_string(i);
      unit.times.push_back(std::move(times[i]));
      for (std::size_t j = 0; j + 1 < observed[i].size(); j += 2)
        unit.observed.push_back({observed[i][j], observed[i][j + 1]});
    }
    assign_groups(prefix, spikes);
    // The labels are matched by row, so the identifiers replace the row numbers only now.
    const std::vector<std::string> ids = read_optional_labels(container_, prefix + "id");
    for (std::size_t i = 0; ids.size() == times.size() && i < ids.size(); ++i) {
      if (!ids[i].empty()) spikes.units[i].id = ids[i];
    }
    Trials trials = read_trials(spikes.notes);
    spikes.trials = std::move(trials.intervals);
    spikes.fields = std::move(trials.fields);
    spikes.invalid_times = read_intervals("intervals/invalid_times");
    return spikes;
  }

  /// value = stored x conversion x channel_conversion + offset.
  Array read_physical_values(const Variable& data, std::vector<std::string>& notes) {
    Array array = std::move(container_.read_arrays(data).front());
    const double conversion = container_.read_attribute(data.name, "conversion").get_number(1);
    const double offset = container_.read_attribute(data.name, "offset").get_number(0);
    std::vector<double> gains =
        read_optional_numbers(container_, get_parent_prefix(data.name) + "channel_conversion");
    const std::size_t channel_count = array.shape.size() > 1 ? array.shape[1] : 1;
    // Writers use NaN for a conversion that is not known.
    if (std::isnan(conversion) || (conversion == 1 && offset == 0 && gains.empty())) return array;
    if (gains.empty()) gains.assign(channel_count, 1);
    if (gains.size() != channel_count) {
      throw_input_error("{}: channel_conversion has {}, but {} has {}", source_,
                        format_count(gains.size(), "value"), quote_text(data.name),
                        format_count(channel_count, "channel"));
    }
    const std::size_t stride = array.values.size() / array.shape[0] / channel_count;
    for (std::size_t i = 0; i < array.values.size(); ++i)
      array.values[i] = array.values[i] * conversion * gains[i / stride % channel_count] + offset;
    const std::string unit = container_.read_attribute(data.name, "unit").text;
    notes.push_back("converted the stored values to " +
                    quote_text(decode_text(unit, "UTF-8", source_)));
    return array;
  }

  /// The `iscell` flag of each region of a series that suite2p wrote, or none.
  std::vector<double> read_cell_flags(const std::string& group) {
    const std::string name = container_.read_attribute(group + "rois", "table").text + "/iscell";
    if (container_.find(name) == nullptr) return {};
    const std::vector<double> all = get_cell_flags(read_required_array(container_, name, source_));
    std::vector<double> flags = read_optional_numbers(container_, group + "rois");
    for (double& row : flags) {
      if (!(row >= 0 && row < static_cast<double>(all.size())))
        throw_input_error("{}: {}rois does not match its table", source_, group);
      row = all[static_cast<std::size_t>(row)];
    }
    return flags;
  }

  /// Time is the first axis, unless only the second matches the timestamps or regions.
  [[nodiscard]] std::size_t find_time_axis(const Variable& data, const std::string& group) const {
    const auto has_length = [&](const char* name, std::size_t length) {
      const Variable* variable = container_.find(group + name);
      return variable != nullptr && get_vector_length(*variable) == length;
    };
    const std::vector<std::size_t>& shape = data.shape;
    const bool is_transposed = shape.size() == 2 && shape[0] != shape[1] &&
                               !has_length("timestamps", shape[0]) &&
                               (has_length("timestamps", shape[1]) ||
                                has_length("rois", shape[0]) || has_length("electrodes", shape[0]));
    return is_transposed ? 1 : 0;
  }

  Table read_series(const Variable& data) {
    const std::string group = get_parent_prefix(data.name);
    std::vector<std::string> notes;
    if (options_.variable.empty()) notes.push_back("read " + sanitize_text(data.name, 120));
    const std::size_t time_axis = find_time_axis(data, group);
    if (time_axis != 0) notes.emplace_back("the series is stored as channels x time");
    Table table = convert_stated_array(read_physical_values(data, notes), {time_axis}, options_,
                                       format_variable_source(source_, data.name));
    table.variable = data.name;
    table.notes.insert_range(table.notes.begin(), notes);
    if (const std::vector<double> flags = read_cell_flags(group); !flags.empty())
      filter_regions(table, flags, options_);
    if (options_.axes.empty()) table = apply_session_times(std::move(table), group);
    add_label_fields(container_, data, {}, options_, table);
    return table;
  }

  Table apply_session_times(Table table, const std::string& group) {
    std::vector<double> times = read_optional_numbers(container_, group + "timestamps");
    const double rate = container_.read_attribute(group + "starting_time", "rate").get_number(0);
    const bool has_rate = times.empty() && std::isnormal(rate) && rate > 0;
    if (has_rate) {
      const std::vector<double> start = read_optional_numbers(container_, group + "starting_time");
      times.resize(table.rows);
      for (std::size_t row = 0; row < table.rows; ++row)
        times[row] = (start.empty() ? 0 : start.front()) + static_cast<double>(row) / rate;
      set_sample_rate(table, rate, options_);
    }
    if (times.empty()) {
      table.notes.emplace_back("the series states no readable times");
      return table;
    }
    TimedTable timed(std::move(table), std::move(times), options_);
    timed.mask_intervals(read_intervals("intervals/invalid_times"), "invalid_times");
    if (Trials trials = read_trials(timed.get_table().notes); !trials.intervals.empty()) {
      timed.get_table().fields = std::move(trials.fields);
      timed.extract_trials(trials.intervals);
    }
    return std::move(timed).finalize(has_rate ? std::nullopt : std::optional(1.0));
  }

  Container& container_;
  const std::string& source_;
  const ReadOptions& options_;
};

}  // namespace

std::optional<Table> read_nwb(const Input& input, const ReadOptions& options) {
  return NwbReader(input, options).read_recording();
}

}  // namespace latdim::io
