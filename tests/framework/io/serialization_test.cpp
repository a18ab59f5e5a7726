#include "framework/io/support.hpp"
#include "io/conversions.hpp"

namespace latdim::testing {
namespace {

template <typename Record>
void expect_round_trip(const char* text) {
  const Json json = Json::parse(text);
  EXPECT_EQ(Json(json.get<Record>()).dump(), json.dump());
}

TEST(Serialization, PreparationKeepsEveryKeyInOrder) {
  expect_round_trip<Preparation>("{}");
  expect_round_trip<Preparation>(R"({
    "columns": ["a"], "ignore_columns": ["b"], "all_columns": true, "state_inputs": ["u"],
    "obs_inputs": ["v"], "trial_column": "trial", "label_column": "label", "variable": "y",
    "axes": "trials,time,channels", "missing": ["-99"], "bin": "20ms", "units": ["good"],
    "rows": "2:", "where": ["label=a"], "sample_rate": 1000.0, "min_confidence": 0.0,
    "split_at_gaps": true, "keep_order": true, "transposed": true, "stored_width": 3,
    "input_delay": 0, "keep_artefacts": true, "heading_unit": "degrees", "front": ["nose"],
    "back": ["tail"],
    "transform": [{"name": "log"}, {"name": "zscore", "means": [0.0], "scales": [2.0]}],
    "conditions": "residual", "time_courses": [{"label": "", "steps": 9, "knots": 2}],
    "parts": ["nose", "tail"]})");
  expect_round_trip<Preparation>(R"({"variable": "y", "state_inputs": ["u"], "obs_inputs": ["v"],
                                     "inputs_from_elsewhere": true, "inputs_variable": "x"})");
  expect_round_trip<Preparation>(R"({
    "transform": [{"name": "codes", "codes": [5, 1]}], "channel_column": "sensor",
    "repeated_times": "last", "skip_checks": ["zeros"], "excluded_channels": [3],
    "checked_channel_count": 3})");
  EXPECT_TRUE(Json().get<Preparation>().empty());
}

TEST(Serialization, DescriptionKeepsEveryKeyInOrder) {
  expect_round_trip<DataDescription>(R"({
    "trials": 2, "steps": 9, "channels": 1, "missing": 0, "kind": "real", "state_inputs": 0,
    "obs_inputs": 3, "time_gaps": 4, "time_step": 0.5, "channel_names": ["a"],
    "labels": {"left": 1, "right": 1}, "set_aside": [{"name": "t", "reason": "time"}],
    "notes": ["a note"], "preparation": {"rows": "2:"}})");
  expect_round_trip<DataDescription>(R"({
    "trials": 1, "steps": null, "channels": 2, "missing": 0, "kind": "counts", "state_inputs": 0,
    "obs_inputs": 0, "time_gaps": 0, "set_aside": [], "notes": [], "preparation": {},
    "spikes": 0})");
  EXPECT_EQ(Json::parse(R"({"trials": 3})").get<DataDescription>(), DataDescription{.trials = 3});
}

TEST(Description, CountsOnlySelectedChannels) {
  Dataset data = Dataset::from_rows({1, kNaN, kNaN, 4, kNaN, 6}, 3);
  data.named_channels = true;
  const DataDescription description =
      describe_dataset(data, std::vector<std::size_t>{0, 2}, {{"2", "empty"}});
  EXPECT_THAT(description.channel_names, ElementsAre("1", "3"));
  EXPECT_EQ(format_description(description),
            "1 trial, 2 steps, 2 channels, 1 missing value; set aside: 2 (empty)");
}

TEST(Conversions, TableBecomesPlacementOnlyIfItsKindIsNotAccepted) {
  const Dataset data = Dataset::from_rows({1, 2, 0.5, 3, 4, 0.25}, 3);
  EXPECT_EQ(io::convert_to_kind(data, {kPlacement}).kind, kPlacement);
  EXPECT_EQ(io::convert_to_kind(data, {kPlacement, "real"}).kind, "real");
  EXPECT_EQ(io::convert_to_kind(data, {"keypoints"}).kind, "real");
}

TEST(Conversions, KeypointsBecomeThePreferredAcceptedKind) {
  Dataset data;
  data.kind = "keypoints";
  data.observations = Columns({0, 1, 0, -1}, {"nose_x", "nose_y", "tail_x", "tail_y"});
  data.trial_offsets = {0, 1};
  data.preparation = {.front = {"nose"}, .back = {"tail"}};
  EXPECT_TRUE(io::convert_to_kind(data, {"real", "keypoints"}).side.contains(kPlacement));
  EXPECT_EQ(io::convert_to_kind(data, {"real", kPlacement}).kind, kPlacement);
  EXPECT_THAT(get_values(io::convert_to_kind(data, {})),
              ::testing::Pointwise(::testing::DoubleNear(1e-12), Numbers{1, 0, -1, 0}));
  EXPECT_EQ(io::convert_to_kind(data, {"counts"}).kind, "keypoints");
}

TEST(Conversions, ConditionInputsOmitTheFirstKnot) {
  const Preparation preparation{.time_courses = {{"a", 3, 2}, {"b", 1, 1}}};
  Dataset frame;
  frame.trial_offsets = {0, 3, 4, 5};
  const std::vector<std::string> labels = io::assign_conditions(preparation, frame.trials());
  EXPECT_THAT(labels, ElementsAre("a", "b", "a"));
  EXPECT_THAT(get_values(io::create_condition_inputs(preparation, frame, labels)),
              ValuesAre({0, 0, 0.5, 0, 1, 0, 0, 1, 0, 0}));
  EXPECT_EQ(io::create_condition_inputs({}, frame, io::assign_conditions({}, 3)).width(), 0);
}

}  // namespace
}  // namespace latdim::testing
