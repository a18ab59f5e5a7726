#include "tasks/simulate.hpp"

#include <algorithm>
#include <cmath>

#include "core/json_text.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/conversions.hpp"
#include "latdim/tasks.hpp"
#include "tasks/saved_model.hpp"
#include "tasks/session.hpp"

namespace latdim {
namespace host {
namespace {

/// A data set with the trials and inputs of the simulation, and no channels.
Dataset create_frame(const SavedModel& model, const SimulateOptions& options) {
  constexpr std::size_t kMaxSteps = 100'000'000;
  Dataset frame;
  frame.name = "the simulation";
  frame.side = options.side;
  frame.time_step = model.time_step;
  frame.trial_offsets = {0};
  for (const std::size_t length : options.trial_lengths) {
    if (length == 0 || length > kMaxSteps - frame.trial_offsets.back())
      throw_input_error("each trial needs a step, and all together at most {}", kMaxSteps);
    frame.trial_offsets.push_back(frame.trial_offsets.back() + length);
  }
  if (options.trial_lengths.empty()) throw InputError("there are no trials to simulate");
  for (const auto& [name, columns] : options.side) {
    if (columns.rows() != frame.trial_offsets.back()) {
      throw_input_error("the inputs have {} rows, but the trials have {} steps in all",
                        columns.rows(), frame.trial_offsets.back());
    }
    if (!std::ranges::all_of(columns.values(), [](double v) { return std::isfinite(v); }))
      throw InputError("the inputs have a missing or infinite entry");
  }
  return frame;
}

/// A model that was fitted around the time courses of conditions also takes those as inputs.
Simulation simulate_conditions(const Model& model, const SavedModel& saved,
                               SimulateOptions options) {
  if (options.side.contains(kInputs) && !model.get_info().takes_inputs)
    throw InputError(saved.source + " takes no inputs");
  const Names labels = io::assign_conditions(saved.preparation, options.trial_lengths.size());
  if (!labels.empty()) {
    Columns inputs =
        io::create_condition_inputs(saved.preparation, create_frame(saved, options), labels);
    options.side[kConditionInputs] = std::move(inputs);
  }
  Simulation simulation = run_simulation(model, saved, options);
  simulation.conditions = labels;
  return simulation;
}

}  // namespace

SimulateOptions match_trials(const Dataset& data, std::uint64_t seed) {
  SimulateOptions options{{}, {}, seed};
  for (const auto& trial : DataView(data).segments) options.trial_lengths.push_back(trial.length);
  for (const char* name : {kStateInputs, kObsInputs}) {
    if (data.side.contains(name)) options.side[name] = data.side.at(name);
  }
  return options;
}

Simulation run_simulation(const Model& model, const SavedModel& saved,
                          const SimulateOptions& options) {
  const Dataset frame = create_frame(saved, options);
  Simulation simulation;
  prefix_model_errors(saved, [&] {
    Sample sample =
        model.simulate_data(serialize_json(saved.params), DataView(frame), options.seed);
    simulation.kind = sample.kind;
    simulation.facts = std::move(sample.facts);
    simulation.arrays = std::move(sample.arrays);
  });
  simulation.trial_offsets = frame.trial_offsets;
  simulation.channel_names = saved.channels.names;
  simulation.side = options.side;
  simulation.time_step = saved.time_step;
  return simulation;
}

}  // namespace host

const Array& TrialArrays::array(const std::string& name) const {
  std::vector<std::string> names;
  for (const Array& candidate : arrays) {
    if (candidate.name == name) return candidate;
    names.push_back(candidate.name);
  }
  throw_input_error("the model gave no array called '{}'.{}", name, format_suggestion(name, names));
}

Dataset Simulation::to_dataset() const {
  const Array& observations = array("observations");
  Dataset data = Dataset::from_rows(observations.values, observations.shape.at(1));
  if (channel_names.size() == data.channels()) {
    data.observations = Columns(observations.values, channel_names);
    data.named_channels = true;
  }
  data.name = "the simulation";
  data.kind = kind;
  data.trial_offsets = trial_offsets;
  data.trial_labels = conditions;
  data.side = side;
  // As when a file is read with --inputs, they are both state and observation inputs.
  if (const auto inputs = data.side.extract(kInputs)) {
    for (const char* name : {kStateInputs, kObsInputs}) data.side.emplace(name, inputs.mapped());
  }
  data.side.erase(kConditionInputs);
  data.time_step = time_step;
  return data;
}

Simulation simulate(const SavedModel& model, const SimulateOptions& options,
                    const Context& context) {
  const auto step_count =
      std::ranges::fold_left(options.trial_lengths, std::size_t{0}, std::plus{});
  Simulation simulation;
  const std::string task = std::format("simulating {} steps of {}", step_count, model.source);
  host::run_task(context, task, [&](host::Session& session) {
    host::attribute_model_errors(model, [&] {
      simulation =
          host::simulate_conditions(session.registry.get_model(model.model), model, options);
    });
  });
  return simulation;
}

}  // namespace latdim
