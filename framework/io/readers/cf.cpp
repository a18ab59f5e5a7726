// A NetCDF file under the Climate and Forecast (CF) conventions.

#include <algorithm>
#include <cmath>
#include <format>
#include <set>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/arrays/encoding.hpp"
#include "io/arrays/variables.hpp"
#include "io/lab/sampling.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

/// The seconds in the unit of a time coordinate, whose `units` are such as "days since 2000-01-01".
std::optional<double> parse_time_unit(const std::string& units) {
  const std::vector<std::string> words = split_identifier(units);
  if (words.empty() || (words.size() > 1 && words[1] != "since")) return std::nullopt;
  std::string unit = words.front();
  if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
  if (is_one_of(unit, {"nanosecond", "ns"})) return 1e-9;
  if (is_one_of(unit, {"microsecond", "us"})) return 1e-6;
  if (is_one_of(unit, {"millisecond", "msec", "ms"})) return 1e-3;
  if (is_one_of(unit, {"second", "sec", "s"})) return 1;
  if (is_one_of(unit, {"minute", "min"})) return 60;
  if (is_one_of(unit, {"hour", "hr", "h"})) return 3600;
  if (is_one_of(unit, {"day", "d"})) return 86400;
  return std::nullopt;
}

bool is_calendar_name(const std::string& name) {
  return is_one_of(to_lower(get_base_name(name)),
                   {"time", "times", "t", "date", "datetime", "timestamp", "timestamps", "year",
                    "month", "day", "hour", "minute", "second", "doy", "frame", "timestep"});
}

class CfReader {
 public:
  CfReader(const Input& input, const ReadOptions& options)
      : container_(*input.container), source_(input.source), options_(options) {}

  std::optional<Table> read_recording() {
    std::vector<const Variable*> fields =
        filter_by_variable_option(container_, list_data_variables(), options_);
    const auto has_no_time = [&](const Variable* field) { return !find_time_axis(*field); };
    if (!std::ranges::all_of(fields, has_no_time)) std::erase_if(fields, has_no_time);
    if (fields.empty()) return std::nullopt;
    const Variable& first = *fields.front();
    const auto time_axis = find_time_axis(first);
    if (!time_axis) return read_plain_array(fields);

    const bool are_series =
        fields.size() > 1 && std::ranges::all_of(fields, [&](const Variable* v) {
          return v->dimensions == first.dimensions && get_vector_length(*v) == v->shape[*time_axis];
        });
    const Variable* const times = find_time_coordinate(first, *time_axis);
    std::optional<std::vector<double>> stations = read_station_indices(first, times, *time_axis);
    // Throws, since the fields are not the channels of one table.
    if (!are_series || stations) select_recording(container_, fields, options_, source_);
    std::vector<double> time_values;
    if (times != nullptr) time_values = read_decoded_array(container_, *times, notes_).values;
    Table table = are_series ? read_series(fields)
                  : stations ? read_station_samples(first, *stations, time_values)
                             : read_field(first, *time_axis);
    if (!are_series || !options_.variable.empty())
      table.variable = are_series ? options_.variable : first.name;
    if (!are_series && options_.variable.empty())
      notes_.insert(notes_.begin(), "read " + sanitize_text(first.name));
    table.notes.insert_range(table.notes.begin(), notes_);
    add_label_fields(container_, first, {}, options_, table);
    if (times == nullptr || time_values.size() * table.count_trials() != table.rows) return table;
    return apply_times(std::move(table), *times, time_values);
  }

 private:
  [[nodiscard]] std::string get_text(const Variable& variable, const char* attribute) const {
    return container_.read_attribute(variable.name, attribute).text;
  }

  /// The names in an attribute such as `coordinates`.
  [[nodiscard]] std::vector<std::string> list_references(const Variable& variable,
                                                         const char* attribute) const {
    std::vector<std::string> names = split_string(get_text(variable, attribute), ' ');
    for (std::string& name : names) {
      if (name.ends_with(':')) name.pop_back();
      name.erase(0, name.rfind('/') + 1);
    }
    return names;
  }

  [[nodiscard]] bool is_time_coordinate(const Variable& variable) const {
    return variable.kind == Variable::Kind::kNumbers &&
           (get_text(variable, "axis") == "T" || get_text(variable, "standard_name") == "time" ||
            to_lower(get_text(variable, "units")).contains(" since "));
  }

  /// The numeric variables, without those that describe others: coordinates, bounds and flags.
  [[nodiscard]] std::vector<const Variable*> list_data_variables() const {
    std::set<std::string> referenced;
    for (const Variable& variable : container_.get_variables()) {
      for (const char* attribute : {"coordinates", "bounds", "climatology", "grid_mapping",
                                    "ancillary_variables", "cell_measures", "formula_terms"})
        referenced.insert_range(list_references(variable, attribute));
    }
    std::vector<const Variable*> fields;
    for (const Variable& variable : container_.get_variables()) {
      if (variable.kind != Variable::Kind::kNumbers || variable.shape.empty()) continue;
      const auto has_attribute = [&](const char* name) {
        return !get_text(variable, name).empty();
      };
      const bool is_metadata =
          referenced.contains(variable.name.substr(variable.name.rfind('/') + 1)) ||
          std::ranges::contains(variable.dimensions, variable.name) ||
          is_time_coordinate(variable) ||
          (variable.shape.size() == 1 && is_calendar_name(variable.name)) ||
          std::ranges::any_of(
              std::array{"flag_meanings", "cf_role", "sample_dimension", "instance_dimension"},
              has_attribute);
      // A flag or an error estimate may be named, as an input for example.
      if (!is_metadata || variable.name == options_.variable) fields.push_back(&variable);
    }
    return fields;
  }

  /// The variable that gives the times along `axis` of `field`, or null.
  [[nodiscard]] const Variable* find_time_coordinate(const Variable& field,
                                                     std::size_t axis) const {
    const std::string& dimension = field.dimensions[axis];
    const Variable* const coordinate = container_.find(dimension);
    const bool has_coordinate = coordinate != nullptr && coordinate->shape.size() == 1 &&
                                coordinate->kind == Variable::Kind::kNumbers;
    if (has_coordinate && (is_time_coordinate(*coordinate) || is_calendar_name(dimension)))
      return coordinate;
    // An auxiliary coordinate, which may have other times for each station.
    const std::vector<std::string> references = list_references(field, "coordinates");
    for (const Variable& other : container_.get_variables()) {
      if (other.dimensions.empty() || other.dimensions.back() != dimension ||
          (other.dimensions.size() > 1 &&
           (other.dimensions.size() > 2 || other.dimensions != field.dimensions)))
        continue;
      const std::string name = get_base_name(other.name);
      if (other.kind == Variable::Kind::kNumbers &&
          (to_lower(name) == "time" ||
           (is_time_coordinate(other) && std::ranges::contains(references, name))))
        return &other;
    }
    return nullptr;
  }

  /// A coordinate with the attributes of time outranks a dimension that is only named like it.
  [[nodiscard]] std::optional<std::size_t> find_time_axis(const Variable& field) const {
    std::optional<std::size_t> best;
    int best_rank = 0;
    for (std::size_t axis = 0; axis < field.shape.size(); ++axis) {
      const std::string& dimension = field.dimensions[axis];
      const Variable* const coordinate = find_time_coordinate(field, axis);
      if (coordinate == nullptr && !is_calendar_name(dimension)) continue;
      const int rank = 1 + (field.shape[axis] > 1 ? 8 : 0) +
                       (coordinate != nullptr && is_time_coordinate(*coordinate) ? 4 : 0) +
                       (to_lower(get_base_name(dimension)) == "time" ? 2 : 0);
      if (rank == best_rank && options_.axes.empty()) {
        throw_input_error(
            "{}: {} has several time dimensions: {}. Save it with one, or give --axes for a 3-D "
            "array",
            source_, quote_text(field.name), format_list(field.dimensions));
      }
      if (rank <= best_rank) continue;
      best = axis;
      best_rank = rank;
    }
    return best;
  }

  [[nodiscard]] bool is_trial_dimension(const std::string& dimension) const {
    const Variable* const coordinate = container_.find(dimension);
    return is_one_of(to_lower(get_base_name(dimension)),
                     {"trial", "trials", "epoch", "epochs", "run", "realization", "member",
                      "member_id", "ensemble", "ensemble_member"}) ||
           (coordinate != nullptr && get_text(*coordinate, "standard_name") == "realization");
  }

  /// The strings that label `dimension`: its coordinate, its `cf_role`, or its only text.
  std::vector<std::string> read_dimension_labels(const std::string& dimension) {
    std::vector<const Variable*> texts;
    for (const Variable& variable : container_.get_variables()) {
      if (variable.dimensions != std::vector{dimension}) continue;
      const bool is_text = variable.kind == Variable::Kind::kTexts;
      if (is_text && (variable.name == dimension || !get_text(variable, "cf_role").empty()))
        return container_.read_texts(variable);
      if (is_text) texts.push_back(&variable);
    }
    return texts.size() == 1 ? container_.read_texts(*texts.front()) : std::vector<std::string>();
  }

  /// With no time dimension, the rules for other containers apply.
  std::optional<Table> read_plain_array(const std::vector<const Variable*>& fields) {
    if (fields.size() > 1) return std::nullopt;
    ReadOptions options = options_;
    options.variable = fields.front()->name;
    return read_container(container_, options, {source_});
  }

  Table read_field(const Variable& field, std::size_t time_axis) {
    StatedAxes axes{time_axis, std::nullopt};
    std::vector<std::string> channel_dimensions;
    for (std::size_t axis = 0; axis < field.shape.size(); ++axis) {
      if (axis == time_axis || field.shape[axis] == 1) continue;
      if (!axes.trial && is_trial_dimension(field.dimensions[axis])) {
        axes.trial = axis;
      } else {
        channel_dimensions.push_back(field.dimensions[axis]);
      }
    }
    Table table = convert_stated_array(read_decoded_array(container_, field, notes_), axes,
                                       options_, format_variable_source(source_, field.name));
    if (channel_dimensions.size() == 1)
      name_channels(table, read_dimension_labels(channel_dimensions.front()));
    return table;
  }

  /// Each of `fields` is one channel.
  Table read_series(const std::vector<const Variable*>& fields) {
    Array joined{{fields.size(), get_vector_length(*fields.front())}, {}};
    joined.values.reserve(count_values_within_limit(joined.shape, source_));
    std::vector<std::string> names;
    for (const Variable* field : fields) {
      joined.values.append_range(read_decoded_array(container_, *field, notes_).values);
      names.push_back(field->name);
    }
    Table table = convert_stated_array(std::move(joined), {.time = 1}, options_, source_);
    name_channels(table, names);
    return table;
  }

  /// The station of each value of `field`, if it is a ragged array or has times for each station.
  std::optional<std::vector<double>> read_station_indices(const Variable& field,
                                                          const Variable* times,
                                                          std::size_t time_axis) {
    if (times == nullptr) return std::nullopt;
    std::vector<double> counts;
    if (times->shape.size() == 2) {
      station_dimension_ = field.dimensions.front();
      count_values_within_limit(field.shape, source_);
      counts.assign(field.shape[0], static_cast<double>(field.shape[1]));
    }
    const std::string dimension = get_base_name(field.dimensions[time_axis]);
    for (const Variable& other : container_.get_variables()) {
      if (other.kind != Variable::Kind::kNumbers || other.shape.size() != 1 ||
          field.shape.size() != 1)
        continue;
      if (get_text(other, "sample_dimension") == dimension) {
        station_dimension_ = other.dimensions.front();
        counts = read_optional_numbers(container_, other.name);
      } else if (other.dimensions == field.dimensions &&
                 !get_text(other, "instance_dimension").empty()) {
        station_dimension_ = get_parent_prefix(other.name) + get_text(other, "instance_dimension");
        return read_decoded_array(container_, other, notes_).values;
      }
    }
    if (counts.empty()) return std::nullopt;
    std::vector<double> stations;
    const std::size_t sample_count = count_values_within_limit(field.shape, source_);
    for (std::size_t station = 0; station < counts.size(); ++station) {
      const double count = counts[station];
      if (!(count >= 0 && count <= static_cast<double>(sample_count - stations.size()))) {
        throw_input_error("{}: the stations' counts do not match the {} values of {}", source_,
                          sample_count, quote_text(field.name));
      }
      stations.insert(stations.end(), static_cast<std::size_t>(count),
                      static_cast<double>(station));
    }
    stations.resize(sample_count, kMissing);
    return stations;
  }

  /// Pivots the samples to a row for each distinct time, and replaces `times` by those.
  Table read_station_samples(const Variable& field, const std::vector<double>& stations,
                             std::vector<double>& times) {
    const std::vector<double> values = read_decoded_array(container_, field, notes_).values;
    std::vector<std::size_t> samples;
    std::vector<double> distinct_times;
    std::size_t station_count = 0;
    for (std::size_t i = 0; i < std::min(values.size(), times.size()); ++i) {
      if (std::isnan(times[i]) || std::isnan(stations[i])) continue;
      if (!(stations[i] >= 0 && stations[i] < kMaxColumns)) {
        throw_input_error("{}: {} is not the index of a station", source_,
                          format_double(stations[i]));
      }
      samples.push_back(i);
      distinct_times.push_back(times[i]);
      station_count = std::max(station_count, static_cast<std::size_t>(stations[i]) + 1);
    }
    std::ranges::sort(distinct_times);
    distinct_times.erase(std::ranges::unique(distinct_times).begin(), distinct_times.end());
    Array matrix{{distinct_times.size(), station_count}, {}};
    matrix.values.assign(count_values_within_limit(matrix.shape, source_), kMissing);
    for (const std::size_t i : samples) {
      const std::size_t row =
          std::ranges::lower_bound(distinct_times, times[i]) - distinct_times.begin();
      double& entry = matrix.values[row * station_count + static_cast<std::size_t>(stations[i])];
      if (!std::isnan(entry)) {
        throw_input_error("{}: station {} has two values of {} at the time {}", source_,
                          stations[i] + 1, quote_text(field.name), format_double(times[i]));
      }
      entry = values[i];
    }
    times = std::move(distinct_times);
    notes_.emplace_back("each station is a channel, and each distinct time is a step");
    Table table = convert_stated_array(std::move(matrix), {}, options_,
                                       format_variable_source(source_, field.name));
    name_channels(table, read_dimension_labels(station_dimension_));
    return table;
  }

  Table apply_times(Table table, const Variable& coordinate, const std::vector<double>& times) {
    std::vector<double> row_times;
    for (std::size_t trial = 0; trial < table.count_trials(); ++trial)
      row_times.append_range(times);
    TimedTable timed(std::move(table), std::move(row_times), options_);
    // A number such as 200112 has jumps that are not gaps, so only a stated unit is trusted.
    const std::string units = get_text(coordinate, "units");
    const std::optional<double> unit = parse_time_unit(units);
    const bool is_linear = unit || to_lower(units).contains(" since ");
    if (is_linear) timed.insert_absent_steps();
    return std::move(timed).finalize(unit);
  }

  Container& container_;
  const std::string& source_;
  const ReadOptions& options_;
  std::vector<std::string> notes_;
  std::string station_dimension_;
};

}  // namespace

std::optional<Table> read_cf(const Input& input, const ReadOptions& options) {
  return CfReader(input, options).read_recording();
}

}  // namespace latdim::io
