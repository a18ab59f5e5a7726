#include "latdim/dataset.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/messages.hpp"

namespace latdim {
namespace {

std::size_t get_side_width(const Dataset& data, const char* name) {
  const auto found = data.side.find(name);
  return found == data.side.end() ? 0 : found->second.width();
}

void check_values(const Dataset& data, const std::string& name, const Columns& columns,
                  const char* noun, bool allow_missing) {
  const auto values = columns.values();
  const auto invalid = std::ranges::find_if(values, [&](double value) {
    return allow_missing ? std::isinf(value) : !std::isfinite(value);
  });
  if (invalid == values.end()) return;
  const auto index = static_cast<std::size_t>(invalid - values.begin());
  throw_input_error("{}: {} {} is {} at {}", name, noun,
                    quote_text(columns.names()[index % columns.width()]),
                    std::isnan(*invalid) ? "missing, which an input cannot be," : "infinite",
                    format_step(data.trial_offsets, index / columns.width()));
}

}  // namespace

Columns::Columns(std::vector<double> values, std::vector<std::string> names)
    : names_(std::move(names)) {
  if (names_.empty() ? !values.empty() : values.size() % names_.size() != 0) {
    throw_input_error("{} do not fill rows of {}", format_count(values.size(), "value"),
                      format_count(names_.size(), "column"));
  }
  rows_ = names_.empty() ? 0 : values.size() / names_.size();
  const auto owner = std::make_shared<const std::vector<double>>(std::move(values));
  values_ = std::shared_ptr<const double>(owner, owner->data());
}

Columns::Columns(std::shared_ptr<const double> values, std::size_t rows,
                 std::vector<std::string> names)
    : values_(std::move(values)), rows_(rows), names_(std::move(names)) {}

Dataset Dataset::from_rows(std::vector<double> values, std::size_t channels) {
  std::vector<std::string> names;
  for (std::size_t position = 1; position <= channels; ++position) {
    names.push_back(std::to_string(position));
  }
  Dataset data;
  data.observations = Columns(std::move(values), std::move(names));
  data.trial_offsets = {0, data.steps()};
  return data;
}

void Dataset::validate() const {
  const std::string display_name = name.empty() ? "the data" : name;
  if (steps() == 0 || channels() == 0) throw_input_error("{}: there are no values", display_name);
  if (trials() == 0 || trial_offsets.front() != 0 || trial_offsets.back() != steps() ||
      std::ranges::adjacent_find(trial_offsets, std::greater_equal()) != trial_offsets.end()) {
    throw_input_error("{}: trial offsets must increase from 0 to the number of steps, {}",
                      display_name, steps());
  }
  if (!trial_labels.empty() && trial_labels.size() != trials()) {
    throw_input_error("{}: {} for {}", display_name, format_count(trial_labels.size(), "label"),
                      format_count(trials(), "trial"));
  }
  if (!trial_ids.empty() && trial_ids.size() != trials()) {
    throw_input_error("{}: trial_ids has {} entries for {}", display_name, trial_ids.size(),
                      format_count(trials(), "trial"));
  }
  for (const std::size_t size :
       {row_index ? row_index->labels.size() : 0, row_index ? row_index->times.size() : 0,
        row_index ? row_index->source_rows.size() : 0}) {
    if (size != 0 && size != steps())
      throw_input_error("{}: row_index has {} entries for {}", display_name, size,
                        format_count(steps(), "step"));
  }
  if (time_step && !(std::isfinite(*time_step) && *time_step > 0)) {
    throw_input_error("{}: the time step must be positive, not {}", display_name,
                      format_double(*time_step));
  }
  check_values(*this, display_name, observations, "channel", true);
  for (const auto& [key, columns] : side) {
    if (columns.rows() != steps()) {
      throw_input_error("{}: {} has {}, but there are {}", display_name, key,
                        format_count(columns.rows(), "row"), format_count(steps(), "step"));
    }
    const bool input = key == kStateInputs || key == kObsInputs;
    check_values(*this, display_name, columns, input ? "input" : key.c_str(), !input);
  }
}

DataDescription describe_dataset(const Dataset& data) {
  DataDescription description{
      .trials = data.trials(),
      .steps = data.steps(),
      .channels = data.channels(),
      .missing = static_cast<std::size_t>(std::ranges::count_if(
          data.observations.values(), [](double value) { return std::isnan(value); })),
      .kind = data.kind,
      .state_inputs = get_side_width(data, kStateInputs),
      .obs_inputs = get_side_width(data, kObsInputs),
      .time_gaps = data.time_gaps,
      .time_step = data.time_step,
      .set_aside = data.set_aside,
      .notes = data.notes,
      .preparation = data.preparation};
  if (data.named_channels) description.channel_names = data.observations.names();
  for (const std::string& label : data.trial_labels) ++description.labels[label];
  return description;
}

DataDescription describe_dataset(const Dataset& data, std::span<const std::size_t> channels,
                                 const std::vector<SetAside>& excluded) {
  DataDescription description = describe_dataset(data);
  if (channels.size() == data.channels()) return description;
  description.channels = channels.size();
  description.missing = 0;
  for (std::size_t row = 0; row < data.steps(); ++row) {
    for (const std::size_t channel : channels) {
      description.missing += std::isnan(data.observations(row, channel)) ? 1 : 0;
    }
  }
  if (data.named_channels) {
    description.channel_names.clear();
    for (const std::size_t channel : channels) {
      description.channel_names.push_back(data.observations.names()[channel]);
    }
  }
  description.set_aside.append_range(excluded);
  return description;
}

std::string format_description(const DataDescription& description) {
  std::string line;
  const auto append_count = [&](std::size_t count, std::string_view noun) {
    if (count > 0) line += (line.empty() ? "" : ", ") + format_count(count, noun);
  };
  append_count(description.trials, "trial");
  append_count(description.steps.value_or(0), "step");
  append_count(description.channels, "channel");
  append_count(description.spikes.value_or(0), "spike");
  append_count(description.state_inputs, "state input");
  append_count(description.obs_inputs, "observation input");
  append_count(description.missing, "missing value");
  append_count(description.time_gaps, "time gap");

  std::vector<std::string> set_aside;
  set_aside.reserve(description.set_aside.size());
  for (const auto& [name, reason] : description.set_aside) {
    set_aside.push_back(std::format("{} ({})", name, reason));
  }
  if (!set_aside.empty()) line += "; set aside: " + format_list(set_aside, 4);
  return line;
}

}  // namespace latdim
