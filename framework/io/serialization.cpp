// The JSON form of Preparation and DataDescription.

#include <concepts>

#include "core/json_file.hpp"
#include "io/recording.hpp"

namespace latdim {
namespace {

constexpr const char* kPreparationSchema = R"({
  "columns": [""], "ignore_columns": [""], "all_columns": true, "state_inputs": [""],
  "obs_inputs": [""], "inputs_from_elsewhere": true, "inputs_variable": "", "input_delay": 1,
  "trial_column": "", "label_column": "", "split_at_gaps": true, "variable": "", "axes": "",
  "transposed": true, "stored_width": 1, "missing": [""], "sample_rate": 0.5, "bin": "",
  "units": [""], "min_confidence": 0.5, "front": [""], "back": [""], "parts": [""],
  "heading_unit": "", "rows": "", "where": [""], "conditions": "", "keep_order": true,
  "keep_artefacts": true, "time_courses": [{"label!": "", "steps!": 1, "knots!": 1}],
  "transform": [{"name!": "", "means": [0.5], "scales": [0.5], "codes": [1]}],
  "channel_column": "", "repeated_times": "", "skip_checks": [""], "excluded_channels": [1],
  "checked_channel_count": 1, "part_distances": [0.5]})";

/// Whether a member that has its default value is written.
enum class Presence : bool { kOptional, kAlways };
using enum Presence;

template <typename Record, typename Type>
concept MaybeConst = std::same_as<std::remove_const_t<Record>, Type>;

// Each overload calls `visit(key, member, presence)` for every member, in the order of output.

void visit_members(MaybeConst<TransformStep> auto& step, auto visit) {
  visit("name", step.name, kAlways);
  visit("means", step.means);
  visit("scales", step.scales);
  visit("codes", step.codes);
}

void visit_members(MaybeConst<TimeCourse> auto& course, auto visit) {
  visit("label", course.label, kAlways);
  visit("steps", course.steps, kAlways);
  visit("knots", course.knots, kAlways);
}

void visit_members(MaybeConst<SetAside> auto& column, auto visit) {
  visit("name", column.name, kAlways);
  visit("reason", column.reason, kAlways);
}

void visit_members(MaybeConst<Preparation> auto& preparation, auto visit) {
  const auto visit_inputs = [&] {
    visit("state_inputs", preparation.state_inputs);
    visit("obs_inputs", preparation.obs_inputs);
  };
  visit("columns", preparation.columns);
  visit("ignore_columns", preparation.ignore_columns);
  visit("all_columns", preparation.all_columns);
  if (!preparation.inputs_from_elsewhere) visit_inputs();
  visit("trial_column", preparation.trial_column);
  visit("label_column", preparation.label_column);
  visit("variable", preparation.variable);
  visit("axes", preparation.axes);
  visit("missing", preparation.missing);
  visit("bin", preparation.bin);
  visit("units", preparation.units);
  visit("rows", preparation.rows);
  visit("where", preparation.where);
  visit("sample_rate", preparation.sample_rate);
  visit("min_confidence", preparation.min_confidence);
  visit("split_at_gaps", preparation.split_at_gaps);
  visit("keep_order", preparation.keep_order);
  visit("transposed", preparation.transposed);
  visit("stored_width", preparation.stored_width);
  if (preparation.inputs_from_elsewhere) visit_inputs();
  visit("inputs_from_elsewhere", preparation.inputs_from_elsewhere);
  visit("inputs_variable", preparation.inputs_variable);
  visit("input_delay", preparation.input_delay);
  visit("keep_artefacts", preparation.keep_artefacts);
  visit("heading_unit", preparation.heading_unit);
  visit("front", preparation.front);
  visit("back", preparation.back);
  visit("transform", preparation.transform);
  visit("conditions", preparation.conditions);
  visit("time_courses", preparation.time_courses);
  visit("parts", preparation.parts);
  visit("part_distances", preparation.part_distances);
  visit("channel_column", preparation.channel_column);
  visit("repeated_times", preparation.repeated_times);
  visit("skip_checks", preparation.skip_checks);
  visit("excluded_channels", preparation.excluded_channels);
  visit("checked_channel_count", preparation.checked_channel_count);
}

void visit_members(MaybeConst<DataDescription> auto& description, auto visit) {
  visit("trials", description.trials, kAlways);
  visit("steps", description.steps, kAlways);
  visit("channels", description.channels, kAlways);
  visit("missing", description.missing, kAlways);
  visit("kind", description.kind, kAlways);
  visit("state_inputs", description.state_inputs, kAlways);
  visit("obs_inputs", description.obs_inputs, kAlways);
  visit("time_gaps", description.time_gaps, kAlways);
  visit("time_step", description.time_step);
  visit("channel_names", description.channel_names);
  visit("labels", description.labels);
  visit("set_aside", description.set_aside, kAlways);
  visit("notes", description.notes, kAlways);
  visit("preparation", description.preparation, kAlways);
  visit("spikes", description.spikes);
}

template <typename Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;

template <typename Value>
concept RecordList = std::is_aggregate_v<typename Value::value_type>;

Json write_record(const auto& record) {
  Json json = Json::object();
  visit_members(record, [&]<typename Value>(const char* key, const Value& member,
                                            Presence presence = kOptional) {
    if (presence == kOptional && member == Value{}) return;
    if constexpr (Optional<Value>) {
      json[key] = member ? Json(*member) : Json();
    } else if constexpr (RecordList<Value>) {
      json[key] = Json::array();
      for (const auto& item : member) json[key].push_back(write_record(item));
    } else {
      json[key] = member;
    }
  });
  return json;
}

/// A key that is absent or null leaves its member at the default.
template <typename Record>
Record read_record(const Json& json) {
  Record record;
  visit_members(record, [&]<typename Value>(const char* key, Value& member, Presence = kOptional) {
    const auto found = json.find(key);
    if (found == json.end() || found->is_null()) return;
    if constexpr (Optional<Value>) {
      found->get_to(member.emplace());
    } else if constexpr (RecordList<Value>) {
      for (const Json& item : *found) {
        member.push_back(read_record<typename Value::value_type>(item));
      }
    } else {
      found->get_to(member);
    }
  });
  return record;
}

}  // namespace

void to_json(Json& json, const Preparation& preparation) { json = write_record(preparation); }

void from_json(const Json& json, Preparation& preparation) {
  static const Json schema = Json::parse(kPreparationSchema);
  if (!json.is_null()) check_json_schema(json, schema, "preparation");
  preparation = read_record<Preparation>(json);
  io::check_transform_steps(preparation.transform);
}

void to_json(Json& json, const DataDescription& description) { json = write_record(description); }

void from_json(const Json& json, DataDescription& description) {
  description = read_record<DataDescription>(json);
}

}  // namespace latdim
