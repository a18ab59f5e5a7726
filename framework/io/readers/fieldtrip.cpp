// FieldTrip's structures: raw data, with a cell of channels x samples for each trial, and
// time-locked data, whose `dimord` names the axes.

#include <algorithm>
#include <format>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/arrays/variables.hpp"
#include "io/lab/sampling.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

bool is_fieldtrip_data(const Container& container, const Variable& variable) {
  const std::string name = get_base_name(variable.name);
  if (!is_one_of(name, {"trial", "avg"}) || variable.struct_field || variable.name.contains("cfg."))
    return false;
  const auto has_field = [&](const char* field) {
    return container.find(get_parent_prefix(variable.name) + field) != nullptr;
  };
  if (!has_field("label") || !(has_field("time") || has_field("fsample")) || has_field("trialtime"))
    return false;
  if (variable.kind == Variable::Kind::kTrials) return name == "trial";
  return variable.kind == Variable::Kind::kNumbers && has_field("dimord") &&
         (name == "trial" || !has_field("trial"));
}

Table read_fieldtrip_cells(Container& container, const Variable& data, const ReadOptions& options,
                           const std::string& source) {
  std::vector<Array> trials = container.read_arrays(data);
  const std::size_t channel_count =
      read_optional_labels(container, get_parent_prefix(data.name) + "label").size();
  std::vector<bool> kept;
  for (const Array& trial : trials) {
    kept.push_back(!trial.values.empty());
    if (!kept.back() || (trial.shape.size() == 2 && trial.shape[0] == channel_count)) continue;
    throw_input_error("{}: trial {} is {}, but FieldTrip has a row for each of the {}", source,
                      kept.size(), format_shape(trial.shape), format_count(channel_count, "label"));
  }
  std::erase_if(trials, [](const Array& trial) { return trial.values.empty(); });
  if (trials.empty()) throw_input_error("{}: every trial is empty", source);
  ReadOptions layout_options = options;
  layout_options.transpose = true;
  Table table = convert_trials_to_table(std::move(trials), layout_options, {source});
  // Each column of trialinfo labels the trials.
  if (const Variable* info = container.find(get_parent_prefix(data.name) + "trialinfo");
      info != nullptr && info->shape.size() == 2 && info->shape[0] == kept.size()) {
    const std::vector<double> values = read_optional_numbers(container, info->name);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t column = i % info->shape[1];
      table.fields[column == 0 ? "trialinfo" : std::format("trialinfo_{}", column + 1)].push_back(
          format_label(values[i]));
    }
  }
  omit_trial_labels(table, kept, "empty");
  return table;
}

Table read_fieldtrip_array(Container& container, const Variable& data, const ReadOptions& options,
                           const std::string& source) {
  const std::vector<std::string> dimord =
      read_optional_labels(container, get_parent_prefix(data.name) + "dimord");
  std::vector<std::string> names = split_identifier(dimord.empty() ? "" : dimord.front());
  // Older structures state the order of `avg` beside a `trial` with one more axis.
  if (names.size() + 1 == data.shape.size()) names.insert(names.begin(), "rpt");
  const auto time = std::ranges::find(names, "time");
  if (time == names.end() || names.size() != data.shape.size()) {
    throw_input_error("{}: the array is {}, and dimord gives it no time axis", source,
                      format_shape(data.shape));
  }
  StatedAxes axes{static_cast<std::size_t>(time - names.begin()), std::nullopt};
  if (is_one_of(names.front(), {"rpt", "subj"})) axes.trial = 0;
  return convert_stated_array(std::move(container.read_arrays(data).front()), axes, options,
                              source);
}

/// From `fsample`, or else from the first trial's times. Returns 0 if neither gives a rate.
double read_fieldtrip_rate(Container& container, const std::string& prefix) {
  if (const auto rate = read_optional_numbers(container, prefix + "fsample"); !rate.empty())
    return rate.front();
  const Variable* const time = container.find(prefix + "time");
  if (time == nullptr ||
      (time->kind != Variable::Kind::kTrials && time->kind != Variable::Kind::kNumbers))
    return 0;
  const std::vector<double> times = std::move(container.read_arrays(*time).front().values);
  if (times.size() < 2) return 0;
  return static_cast<double>(times.size() - 1) / (times.back() - times.front());
}

}  // namespace

std::optional<Table> read_fieldtrip(const Input& input, const ReadOptions& options) {
  Container& container = *input.container;
  std::vector<const Variable*> candidates;
  for (const Variable& variable : container.get_variables()) {
    if (is_fieldtrip_data(container, variable)) candidates.push_back(&variable);
  }
  const Variable* const data = select_recording(container, candidates, options, input.source);
  if (data == nullptr) return std::nullopt;
  const std::string prefix = get_parent_prefix(data->name);
  const auto read_samples =
      data->kind == Variable::Kind::kTrials ? read_fieldtrip_cells : read_fieldtrip_array;
  Table table =
      read_samples(container, *data, options, format_variable_source(input.source, data->name));
  table.variable = data->name;
  name_channels(table, read_optional_labels(container, prefix + "label"));
  set_sample_rate(table, read_fieldtrip_rate(container, prefix), options);
  add_label_fields(container, *data, {}, options, table);
  return table;
}

}  // namespace latdim::io
