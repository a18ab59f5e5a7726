#include "latdim/report.hpp"

#include <gmock/gmock.h>

#include "example_selection.hpp"
#include "latdim/page.hpp"

namespace latdim {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

TEST(Reports, TwoAxesAreShownAsAGrid) {
  Selection selection =
      create_selection({"dim", "states"}, {{2, 2, 100}, {1, 1, 150}, {2, 1, 120}, {3, 2, 104.5}});
  selection.selected.at_limit = selection.picks[0].at_limit = true;
  const std::string text = format_selection(selection.to_json(), Detail::kFull);
  EXPECT_THAT(text, StartsWith("Latent dimension: 2, with at least 2 states  (by bic)"));
  EXPECT_THAT(text, HasSubstr("  dim \\ states     1     2\n"
                              "             1  50.0\n"
                              "             2  20.0     0*\n"
                              "             3         4.5\n"));
  EXPECT_THAT(text, HasSubstr("bic         2 x 2+"));
  EXPECT_THAT(text, HasSubstr("Gain: 0.1000 bits per event"));

  const std::string page = render_selection_page(selection.to_json(), {}, "latdim select");
  EXPECT_THAT(page, HasSubstr(">Number of states</text>"));
  EXPECT_THAT(page, HasSubstr(">25</text>")) << "half of 50, in nats";
  EXPECT_THAT(page, HasSubstr(">0.067</text>")) << "the held-out measure";
}

TEST(Reports, AModelWithOnlyStatesNeverMentionsADimension) {
  const Json document =
      create_selection({"states"}, {{0, 3, 10}, {0, 2, 20}, {0, 4, 12}}).to_json();
  const std::string text = format_selection(document, Detail::kFull);
  EXPECT_THAT(text, StartsWith("Number of states: 3  (by bic)"));
  EXPECT_THAT(text, ::testing::ContainsRegex("states +log-lik +params +gain +bic"));
  EXPECT_THAT(text + render_selection_page(document, {}, ""), Not(HasSubstr("imension")));
}

TEST(Reports, TheSecondLineNamesTheQuantityAndTheReasonForTheModel) {
  Selection selection = create_selection();
  selection.quantity = "state-order";
  selection.model_reason = "the data has inputs";
  selection.alternative = {"other", "shared-signals", 5, true};
  EXPECT_THAT(format_selection(selection.to_json()),
              StartsWith("Latent dimension: 2  (by bic)\n"
                         "The dimension is the state order, the fewest linear state variables "
                         "that predict the recording. The\nmodel custom was chosen because the "
                         "data has inputs.\n"
                         "The model other gives at least 5 for the number of signals that the "
                         "channels share.\n"));
}

TEST(Reports, APartialResultIsMarkedUnderTheFirstLine) {
  Selection selection = create_selection();
  EXPECT_THAT(render_selection_page(selection.to_json(), {}, ""), Not(HasSubstr("Partial")));
  selection.quantity = "shared-signals";
  selection.partial = "timeout";
  const std::string warning = "Partial result: the run was stopped by the timeout.";
  EXPECT_THAT(format_selection(selection.to_json()),
              StartsWith("Latent dimension: 2  (by bic)\n" + warning));
  EXPECT_THAT(render_selection_page(selection.to_json(), {}, ""),
              HasSubstr("</h1>\n<p class=\"note\"><strong>" + warning));
}

TEST(Reports, AModelSuppliesItsOwnLinesAndCaptions) {
  Selection selection = create_selection();
  selection.summary.facts["lines"] = {"Fit: adequate"};
  const Json display{{"band", 0.1}, {"caption", "Chance is <0.1."}, {"value_label", "Coherence"}};
  selection.summary.arrays = {{"residuals", {2}, display, {0.3, -0.05}}};
  EXPECT_THAT(format_selection(selection.to_json()), HasSubstr("\nFit: adequate\n"));
  const std::string page = render_selection_page(selection.to_json(), {}, "");
  for (const char* expected :
       {"<p>Fit: adequate</p>", "Chance is &lt;0.1.", ">Coherence</text>", "fill-opacity"})
    EXPECT_THAT(page, HasSubstr(expected));
}

TEST(Reports, TablesFollowTheirProminenceAndUseTheirTitlesAndLabels) {
  Selection selection = create_selection();
  const Json display = Json::parse(R"x({"title": "Modes", "columns": ["f", "kind"],
      "column_titles": ["Frequency (Hz)", "Kind"], "column_labels": {"kind": ["mode", "hum"]}})x");
  Array& modes = selection.summary.arrays.emplace_back(Array{"modes", {100, 2}, display, {}});
  for (int row = 0; row < 100; ++row) modes.values.insert(modes.values.end(), {row + 0.5, 1});
  EXPECT_THAT(format_selection(selection.to_json()), Not(HasSubstr("Modes")));
  EXPECT_THAT(format_selection(selection.to_json(), Detail::kFull), HasSubstr("99.5   hum\n"));

  modes.about["prominence"] = "primary";
  const std::string text = format_selection(selection.to_json());
  EXPECT_THAT(text, HasSubstr("Modes\n  Frequency (Hz)  Kind\n             0.5   hum\n"));
  EXPECT_THAT(text, HasSubstr("more rows"));
  EXPECT_EQ(std::ranges::count(text, '\n'), 28);

  modes.about["prominence"] = "hidden";
  EXPECT_THAT(format_selection(selection.to_json(), Detail::kFull), Not(HasSubstr("Modes")));
}

TEST(Reports, ACallIsCloseWithinThreeUnitsOrTwoStandardErrors) {
  Selection selection = create_selection();
  const auto format_with_margin = [&](double margin) {
    selection.runners_up = {{{3}, margin}};
    return format_selection(selection.to_json());
  };
  EXPECT_THAT(format_with_margin(2.9), HasSubstr("\nA close call: the next best, 3, is 2.9 "));
  EXPECT_THAT(format_with_margin(3.1), HasSubstr("\nNot a close call"));
  selection.candidates[1].standard_errors["bic"] = 10;
  EXPECT_THAT(format_with_margin(8), HasSubstr("within two standard errors"));
}

TEST(Reports, ARankingShowsAMissingStandardErrorAsADashOrNull) {
  const Ranking ranking{
      create_selection().data, "b.json", {{"a.json", -2, {}}, {"b.json", -1, 0.5}}};
  EXPECT_EQ(format_ranking(ranking),
            "Highest expected marginal likelihood: b.json\n"
            "Data: 1 trial, 500 steps, 4 channels\n\n"
            "  log-likelihood per step  standard error  model\n"
            "                  -2.0000               -  a.json\n"
            "                  -1.0000          0.5000  b.json\n");
  EXPECT_EQ(ranking.to_json()["models"][0].dump(),
            R"({"source":"a.json","score":-2.0,"standard_error":null})");
}

TEST(Reports, AComparisonHasAQuantityColumnOnlyIfItsRowsDiffer) {
  Comparison comparison;
  const auto add_entry = [&](const char* name, const char* quantity) {
    ComparisonEntry& entry = comparison.results.emplace_back();
    entry.dataset = name;
    entry.model_name = "custom";
    entry.selection.emplace(create_selection()).quantity = quantity;
    return format_comparison(comparison.to_json()) + format_comparison_csv(comparison.to_json());
  };
  const std::string same = add_entry("a", "shared-signals");
  EXPECT_THAT(same, HasSubstr("\nThe dimension is the number of signals"));
  EXPECT_THAT(same, Not(HasSubstr("quantity")));
  const std::string mixed = add_entry("b", "state-order");
  EXPECT_THAT(mixed, ::testing::ContainsRegex("b +custom +state-order +2"));
  EXPECT_THAT(mixed, HasSubstr("b,custom,1,500,4,bic,2,false,state-order,"));
}

}  // namespace
}  // namespace latdim
