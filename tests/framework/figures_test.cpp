#include "latdim/figures.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <format>
#include <set>

#include "example_selection.hpp"
#include "latdim/page.hpp"
#include "latdim/report.hpp"

namespace latdim {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Json create_document(const Array& array) {
  Selection selection = create_selection();
  selection.data.channel_names = {"north", "south", "east", "<west>"};
  selection.summary.arrays = {array};
  return selection.to_json();
}

/// An array of the kind `plot` with the columns x, y and key, and one panel.
Array create_plot(const std::vector<double>& values, const char* panel) {
  return {"curve",
          {values.size() / 3, 3},
          {{"kind", "plot"},
           {"columns", {"x", "y", "key"}},
           {"plot", {{"panels", Json::array({Json::parse(panel)})}}}},
          values};
}

/// The values of `key` in all the marks of `panel` that have this `type`.
Json collect_mark_values(const Json& panel, const char* type, const char* key) {
  Json values = Json::array();
  for (const Json& mark : panel.at("marks")) {
    if (mark.at("type") != type) continue;
    for (const Json& value : mark.at(key)) values.push_back(value);
  }
  return values;
}

TEST(Figures, TheFirstShowsMarginsOnALinearScale) {
  const Json figures =
      describe_figures(create_selection({"dim"}, {{2, 1, 10}, {1, 1, 9000}, {3, 1, 12}}).to_json());
  EXPECT_EQ(figures.begin().key(), "evidence");
  const Json& margins = figures.at("evidence").at("panels").at(1);
  EXPECT_EQ(margins["y"]["scale"], "linear");
  EXPECT_LT(margins["y"]["limits"][1], 20) << "a distant candidate does not flatten the close one";
  EXPECT_EQ(collect_mark_values(margins, "labels", "texts"), Json::array({"4495", "1.0"}));
}

TEST(Figures, AnAxisThatAddsLittleLooksFlat) {
  const Selection selection =
      create_selection({"dim", "states"}, {{3, 1, 11}, {2, 1, 110}, {3, 2, 10}});
  const Json states = describe_figures(selection.to_json())["evidence"]["panels"][1];
  EXPECT_EQ(collect_mark_values(states, "line", "y"), Json::array({99, 100}));
}

TEST(Figures, MarginsThatFollowFromARuleAreNotShownAsEvidence) {
  Selection selection = create_selection();
  selection.picks[0].margins = "rule";
  selection.runners_up = {{{3}, 15}};
  selection.summary.facts = {{"has_gap", false}, {"shared_variance_interval", {1, 4}}};
  selection.summary.arrays = {{"shared_variance", {2}, {{"kind", "shares"}}, {0.75, 0.25}}};
  const Json document = selection.to_json();
  const Json panel = describe_figures(document)["evidence"]["panels"][1];
  EXPECT_EQ(collect_mark_values(panel, "band", "x"), Json::array({1, 4}));
  EXPECT_EQ(collect_mark_values(panel, "points", "y"), Json::array({0, 75, 100, 100}));
  EXPECT_THAT(format_selection(document), HasSubstr("do not measure certainty"));
  EXPECT_THAT(format_selection(document) + format_methods(document), Not(HasSubstr("next best")));
}

TEST(Figures, LoadingsHaveChannelNamesAndASymmetricScale) {
  const Json document = create_document(
      {"loadings",
       {4, 2},
       {{"kind", "loadings"}, {"dims", {"channel", "dim"}}, {"prominence", "primary"}},
       {0.9, 0, 0.8, -0.1, 0, 0.7, 0.1, 0.6}});
  const Json figure = describe_figures(document).at("loadings");
  EXPECT_EQ(figure["panels"][0]["y"]["tick_labels"], document["data"]["channel_names"]);
  EXPECT_EQ(figure["colorbar"]["axis"]["limits"], Json::array({-0.9, 0.9}));
  EXPECT_THAT(format_selection(document), ::testing::ContainsRegex("south +0.80 +-0.10\n"));
  EXPECT_THAT(render_selection_page(document, {}, ""), HasSubstr(">&lt;west&gt;</text>"));
}

TEST(Figures, ALayerIsSplitByItsConditionsGroupsAndPaths) {
  const std::vector<double> rows{1, 10, 0, 10, 20, 0, 100, 30, 1, 1000, 40, 1};
  const Json figure = describe_figures(create_document(create_plot(rows, R"({
      "x": {"label": "Frequency", "log": true}, "layers": [
        {"mark": "points", "x": "x", "y": "y", "group": "key", "group_labels": ["a", "b"]},
        {"mark": "bars", "x": "x", "y": "y", "where": {"key": 1}},
        {"mark": "line", "x": "x", "y": "y", "path": "key"}]})")))["curve"];
  const Json& panel = figure["panels"][0];
  EXPECT_EQ(panel["x"]["tick_labels"], Json::array({"1", "10", "100", "1000"}));
  EXPECT_EQ(panel["marks"][1]["y"], Json::array({30, 40}));
  EXPECT_EQ(figure["legend"][1]["label"], "b");
  EXPECT_EQ(figure["legend"][1]["color"], panel["marks"][1]["color"]);
  EXPECT_EQ(collect_mark_values(panel, "rectangles", "y2"), Json::array({30, 40}));
  EXPECT_EQ(collect_mark_values(panel, "line", "y").dump(), "[10.0,20.0,null,30.0,40.0]");
}

TEST(Figures, ColorsOfGroupsDoNotRepeat) {
  std::vector<double> rows;
  for (int state = 0; state < 200; ++state) rows.insert(rows.end(), {1.0 * state, 1, 1.0 * state});
  const Json figure = describe_figures(create_document(create_plot(
      rows, R"({"layers": [{"mark": "bars", "x": "x", "y": "y", "group": "key"}]})")))["curve"];
  std::set<std::string> colors;
  for (const Json& mark : figure["panels"][0]["marks"]) colors.insert(mark["color"]);
  EXPECT_EQ(colors.size(), 200);
}

TEST(Figures, AMalformedPlotCostsOnlyItself) {
  for (const char* panel : {R"({"layers": [{"mark": "line", "x": "absent"}]})",
                            R"({"layers": [{"mark": "pie"}]})", "7"}) {
    const Json document = create_document(create_plot({1, 2, 3}, panel));
    EXPECT_FALSE(describe_figures(document).contains("curve"));
    EXPECT_THAT(render_selection_page(document, {}, ""), HasSubstr("cannot be drawn"));
  }
}

TEST(Figures, DegenerateValuesGiveFiniteCoordinates) {
  for (const double value : {0.0, -1.0, 1e-300, 1e300, std::nan(""), HUGE_VAL}) {
    for (const bool is_log : {false, true}) {
      const std::string panel = std::format(
          R"({{"equal_aspect": {}, "y": {{"log": {}}},
               "layers": [{{"mark": "bars", "x": "x", "y": "y"}}]}})",
          !is_log, is_log);
      const std::vector rows(6, value);
      for (const FigureFile& file :
           render_figures(create_document(create_plot(rows, panel.c_str()))))
        EXPECT_THAT(file.svg, Not(::testing::ContainsRegex("nan|inf"))) << value;
    }
  }
}

TEST(Figures, NamesAreSafeAsFileNamesAndUnique) {
  Selection selection = create_selection();
  selection.summary.arrays = {{"../up", {1}, Json::object(), {1}},
                              {"evidence", {1}, Json::object(), {1}},
                              {"internal", {1}, {{"prominence", "hidden"}}, {1}}};
  std::vector<std::string> names;
  for (const FigureFile& file : render_figures(selection.to_json())) {
    names.insert(names.end(), file.name);
    EXPECT_THAT(file.svg, ::testing::ContainsRegex(R"x(^<svg [^>]* width="(85|175)mm")x"));
  }
  EXPECT_THAT(names, ElementsAre("evidence", "up", "evidence_2", "criteria", "likelihood"));
}

TEST(Figures, AComparisonLeadsWithEveryPick) {
  Comparison comparison;
  for (const int dim : {2, 5}) {
    ComparisonEntry& entry = comparison.results.emplace_back();
    entry.dataset = std::format("study/day{}.csv", dim);
    entry.model_name = "custom";
    Selection selection = create_selection({"dim"}, {{dim, 1, 10}});
    selection.picks[0].at_limit = dim == 5;
    entry.selection = selection;
  }
  const Json figures = describe_figures(comparison.to_json());
  EXPECT_EQ(figures.begin().key(), "picks");
  const Json& panel = figures.at("picks").at("panels").at(0);
  EXPECT_EQ(panel["y"]["tick_labels"], Json::array({"day2.csv", "day5.csv"}));
  EXPECT_EQ(collect_mark_values(panel, "labels", "texts"), Json::array({"2", "5+"}));
  EXPECT_THAT(render_figures(comparison),
              Contains(::testing::Field(&FigureFile::name, "02-day5_csv-evidence")));
}

}  // namespace
}  // namespace latdim
