// Applies a saved model's preparation to the options for reading new data.

#include <algorithm>

#include "core/messages.hpp"
#include "io/recording.hpp"
#include "io/transformation_codes.hpp"

namespace latdim {
namespace {

template <typename Value>
bool is_set(const Value& value) {
  return value != Value{};
}

}  // namespace

ReadOptions with_preparation(ReadOptions options, const Preparation& preparation) {
  io::check_transform_steps(preparation.transform);
  options.trained = preparation;
  options.for_saved_model = true;
  options.inherited.clear();
  const auto inherit_option = [&](const char* key, auto& option, const auto& saved) {
    if (is_set(option) || !is_set(saved)) return;
    option = saved;
    options.inherited.insert(key);
  };
  inherit_option("columns", options.columns, preparation.columns);
  inherit_option("ignore_columns", options.ignore_columns, preparation.ignore_columns);

  // Input columns of the training data do not select columns of a separate inputs file.
  const bool external_inputs = is_set(options.inputs_files) || is_set(options.inputs_variable);
  if (!is_set(options.inputs) && !is_set(options.state_inputs) && !is_set(options.obs_inputs) &&
      (!external_inputs || preparation.inputs_from_elsewhere)) {
    if (!external_inputs) {
      inherit_option("inputs_variable", options.inputs_variable, preparation.inputs_variable);
      if (preparation.inputs_from_elsewhere && !is_set(options.inputs_variable)) {
        throw_input_error("the model took its inputs from a separate file. Give --inputs-file");
      }
    }
    inherit_option("state_inputs", options.state_inputs, preparation.state_inputs);
    inherit_option("obs_inputs", options.obs_inputs, preparation.obs_inputs);
  }
  inherit_option("input_delay", options.input_delay, preparation.input_delay);
  inherit_option("trial_column", options.trial_column, preparation.trial_column);
  inherit_option("label_column", options.label_column, preparation.label_column);
  inherit_option("channel_column", options.channel_column, preparation.channel_column);
  inherit_option("repeated_times", options.repeated_times, preparation.repeated_times);
  inherit_option("skip_checks", options.skip_checks, preparation.skip_checks);
  inherit_option("variable", options.variable, preparation.variable);
  if (!options.transpose) inherit_option("axes", options.axes, preparation.axes);
  inherit_option("missing", options.text.missing, preparation.missing);
  inherit_option("sample_rate", options.sample_rate, preparation.sample_rate);
  inherit_option("bin", options.bin, preparation.bin);
  inherit_option("units", options.units, preparation.units);
  inherit_option("min_confidence", options.min_confidence, preparation.min_confidence);
  inherit_option("front", options.front, preparation.front);
  inherit_option("back", options.back, preparation.back);
  inherit_option("heading_unit", options.heading_unit, preparation.heading_unit);
  inherit_option("conditions", options.conditions, preparation.conditions);
  inherit_option("rows", options.rows, preparation.rows);
  inherit_option("where", options.where, preparation.where);
  options.split_at_gaps |= preparation.split_at_gaps;
  options.keep_order |= preparation.keep_order;
  options.keep_artefacts |= preparation.keep_artefacts;
  if (options.transform.empty()) {
    for (const TransformStep& step : preparation.transform) options.transform.push_back(step.name);
  }
  return options;
}

void io::check_transform_steps(const std::vector<TransformStep>& steps) {
  for (const auto& [name, means, scales, codes] : steps) {
    if (name == "codes" && (codes.empty() || !std::ranges::all_of(codes, is_transformation_code))) {
      throw_input_error(
          "`preparation.transform`: `codes` needs a code from 1 to 7 for each channel");
    }
    if (name == "zscore" &&
        (scales.empty() || means.size() != scales.size() || std::ranges::min(scales) <= 0)) {
      throw_input_error(
          "`preparation.transform`: a z-score needs a mean and a positive scale for each channel");
    }
  }
}

}  // namespace latdim
