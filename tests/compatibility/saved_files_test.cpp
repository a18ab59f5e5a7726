// Files and plugins from release 0.1 still work.

#include <gmock/gmock.h>

#include <filesystem>

#include "framework/support.hpp"
#include "latdim/json_file.hpp"
#include "latdim/page.hpp"
#include "latdim/report.hpp"

namespace latdim {
namespace {

using ::testing::HasSubstr;

Json read_release_file(const std::string& name) {
  return read_json(std::filesystem::path(LATDIM_RELEASE_DIRECTORY) / (name + ".json"), "test file");
}

TEST(Release01, EveryModelLoadsWhole) {
  const Json expected = read_release_file("expected");
  for (const auto& item : expected.items()) {
    const Json document = read_release_file(item.key());
    // nlohmann::json ignores the order of keys.
    EXPECT_EQ(nlohmann::json(SavedModel::from_json(document).to_json()), nlohmann::json(document))
        << item.key();
  }
}

TEST(Release01, ASelectionFormats) {
  const Json selection = read_release_file("selection");
  const std::string text = format_selection(selection, Detail::kFull);
  EXPECT_THAT(text, HasSubstr("Latent dimension: 2  (by edge)"));
  EXPECT_THAT(text, HasSubstr("Picked on 2 resamples: 2 in 100%"));
  EXPECT_THAT(text, HasSubstr("71.6 +/- 32.9"));
  EXPECT_THAT(render_criteria_svg(selection), HasSubstr("<svg"));
}

TEST(Release01, AComparisonFormats) {
  const Json comparison = read_release_file("comparison");
  EXPECT_THAT(format_comparison(comparison, Detail::kFull), HasSubstr("ppca 62.6"));
  EXPECT_EQ(std::ranges::count(format_comparison_csv(comparison), '\n'), 9);
}

TEST(Release01, APluginBuiltAgainstItsAbiHeaderRuns) {
  Context context;
  context.plugin_paths = {LATDIM_RELEASE_PLUGINS};
  SelectOptions options;
  options.model = "toy";
  options.by = "bic";
  // Its size is the number of leading channels with a mean, and only the first two have one.
  const Dataset data = Dataset::from_rows({5, -4, 1, 6, -5, -1, 4, -6, 1, 5, -5, -1}, 3);
  EXPECT_EQ(select(data, options, context).dim(), 2);
}

}  // namespace
}  // namespace latdim
