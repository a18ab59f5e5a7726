#include "latdim/compare.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>

#include "framework/support.hpp"
#include "latdim/page.hpp"
#include "latdim/remote.hpp"
#include "latdim/report.hpp"

namespace latdim {
namespace {

using ::testing::HasSubstr;

Source create_source(const std::string& name,
                     const std::vector<std::string>& models = {"gaussian-lds"}) {
  Source source{name, simulate_oscillations, {}, models};
  source.options.dims = Range{0, 3};
  return source;
}

TEST(Compare, ASmallBudgetKeepsAtMostTwoDataSetsInMemory) {
  const Dataset original = simulate_oscillations();
  std::atomic<int> loaded_count = 0;
  int max_loaded_count = 0;
  const auto load_data = [&] {
    max_loaded_count = std::max(max_loaded_count, ++loaded_count);
    Dataset data = original;
    data.observations =
        Columns({original.observations.values().data(), [&](const double*) { --loaded_count; }},
                original.steps(), original.observations.names());
    return data;
  };
  std::vector<Source> sources;
  for (const char* name : {"a", "b", "c", "d", "e"})
    sources.emplace_back(create_source(name)).load = load_data;
  const Comparison comparison = compare(sources, {{}, 1});
  EXPECT_EQ(comparison.count_failures(), 0U);
  EXPECT_EQ(comparison.results.size(), 5U);
  EXPECT_LE(max_loaded_count, 2);
  EXPECT_EQ(loaded_count, 0);
}

TEST(Compare, AMassIsNeverRankedAgainstADensity) {
  Comparison comparison = compare({create_source("y", {"gaussian-lds", "ppca"})});
  EXPECT_FALSE(comparison.to_json()["rankings"].empty());
  ASSERT_EQ(comparison.count_failures(), 0U);
  if (auto& selection = comparison.results[1].selection) selection->likelihood.measure = "mass";
  const Json document = comparison.to_json();
  EXPECT_TRUE(document["rankings"].empty());
  EXPECT_THAT(format_comparison(document),
              HasSubstr("not ranked: one likelihood is a density and the other a mass"));
}

TEST(Compare, AnAllocationFailureIsTheErrorOfItsEntryOnly) {
  std::vector sources{create_source("large"), create_source("small")};
  sources[0].load = []() -> Dataset { throw std::bad_alloc(); };
  const Comparison comparison = compare(sources);
  EXPECT_THAT(comparison.results[0].error, HasSubstr("out of memory while comparing large"));
  EXPECT_EQ(comparison.count_failures(), 1U);
}

TEST(Compare, CancellationKeepsFinishedAndPartialSelectionsAndResumesToTheCompleteResult) {
  std::vector sources{create_source("finished"), create_source("partial"), create_source("queued")};
  for (Source& source : sources) source.true_dim = 2;
  // Another seed keeps the second source from reusing the stored fits of the first.
  sources[1].options.seed = 2;
  bool is_second_loaded = false;
  sources[1].load = [&] {
    is_second_loaded = true;
    return simulate_oscillations();
  };
  Context context;
  context.threads = 1;
  context.resume = std::filesystem::path(::testing::TempDir()) /
                   ("latdim-compare-test-" + std::to_string(::getpid()));
  Context cancelling = context;
  std::size_t fit_limit = 0;
  bool is_cancelled = false;
  cancelling.progress = [&](const Progress& progress) {
    if (!is_second_loaded) fit_limit = progress.done + 2;
    is_cancelled = progress.done >= fit_limit;
  };
  cancelling.cancelled = [&] { return is_cancelled; };

  const Json document = compare(sources, {}, cancelling).to_json();
  const Json& results = document["results"];
  EXPECT_EQ(results[0]["selected"]["dim"], 2);
  EXPECT_FALSE(results[0].contains("partial"));
  EXPECT_EQ(results[1]["partial"], "interrupted");
  EXPECT_EQ(results[2]["error"], "interrupted");
  EXPECT_EQ(document["hit_rates"][0]["known"], 1);
  EXPECT_THAT(format_comparison(document), HasSubstr("\nPartial result: 1 selection was interr"));
  EXPECT_THAT(format_comparison(document), HasSubstr("partial (interrupted)"));
  EXPECT_THAT(format_comparison_csv(document), HasSubstr(",at_limit,partial,"));
  EXPECT_THROW(compare(sources, {}, cancelling), Interrupted);

  EXPECT_EQ(compare(sources, {}, context).to_json()["results"],
            compare(sources).to_json()["results"]);
  std::filesystem::remove_all(context.resume);
}

TEST(Compare, AModelThatIsNamedAndChosenCountsOnce) {
  // Only the LDS has the option `stable`, so "auto" chooses it.
  Source source = create_source("y", {"auto", "gaussian-lds", "ppca"});
  source.options.set["stable"] = true;
  source.true_dim = 2;
  const Json document = compare({source}, {{50}}).to_json();
  ASSERT_EQ(document["results"].size(), 6U);
  for (const int index : {0, 1}) {
    EXPECT_EQ(document["results"][index]["requested_model"], "auto");
    EXPECT_EQ(document["results"][index]["model"], "gaussian-lds");
  }
  EXPECT_EQ(document["trends"].size(), 3U);
  EXPECT_EQ(document["hit_rates"][0]["known"], 1);
  EXPECT_EQ(document["rankings"][0]["models"].size(), 2U);
  EXPECT_THAT(format_comparison(document), HasSubstr("gaussian-lds (auto)"));
}

TEST(Compare, SerializationPreservesTheDocumentAndThePage) {
  std::vector sources{create_source("y", {"auto"}), create_source("absent")};
  sources[0].options.bootstrap = 2;
  sources[0].options.strategy = "annihilate";
  sources[1].load = []() -> Dataset { throw InputError("no such file"); };
  const Comparison original = compare(sources, {{50}, 0, true});
  const Comparison copy = deserialize_comparison(serialize_comparison(original));
  EXPECT_EQ(format_json(copy.to_json()), format_json(original.to_json()));
  EXPECT_EQ(render_comparison_page(copy, ""), render_comparison_page(original, ""));
  EXPECT_THAT(render_comparison_page(copy, ""), HasSubstr("Data and prediction"));
}

TEST(Remote, WorkersGiveTheLocalResultInAnyOrder) {
  SelectOptions options = create_source("y").options;
  options.model = "gaussian-lds";
  options.criteria = {"cv"};
  std::atomic<std::size_t> remote_fit_count = 0;
  Context context;
  context.run_elsewhere = [&](const FitBatch& batch) {
    const Worker worker(batch.data, batch.problem);
    for (std::size_t i = batch.fits.size(); i-- > 0; ++remote_fit_count)
      batch.deliver(i, worker.run(batch.fits[i]));
  };
  Json remote = select(simulate_oscillations(), options, context).to_json();
  const Json local = select(simulate_oscillations(), options).to_json();
  remote["run"] = local["run"];
  EXPECT_EQ(remote, local);
  EXPECT_GT(remote_fit_count, 40U);
}

}  // namespace
}  // namespace latdim
