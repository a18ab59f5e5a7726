#include "latdim/tasks.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>

#include "framework/support.hpp"

namespace latdim {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

TEST(Tasks, SelectsScoresAndInfersThroughTheLibrary) {
  const Dataset data = simulate_oscillations();
  const Selection selection = select(data);
  EXPECT_EQ(selection.dim(), 2);
  EXPECT_FALSE(selection.selected.at_limit);
  ASSERT_TRUE(selection.model);
  const SavedModel model = selection.model.value_or(SavedModel{});
  const Inference inference = infer(model, data);
  EXPECT_NEAR(inference.log_likelihood, selection.candidates[2].log_likelihood.value_or(0), 1e-6);
  EXPECT_NEAR(score(model, data), inference.log_likelihood, 1e-6);
  EXPECT_GT(inference.log_likelihood, score(create_oscillator(), data));
  EXPECT_THAT(inference.array("smoothed_means").shape, ::testing::ElementsAre(500, 2));
}

TEST(Tasks, CancellationBeforeTheWorkThrows) {
  Context context;
  context.cancelled = [] { return true; };
  EXPECT_THROW(select(simulate_oscillations(), {}, context), Interrupted);
}

TEST(Tasks, ATimeoutGivesAPartialResult) {
  SelectOptions options;
  options.model = "gaussian-lds";
  options.timeout = 1e-9;
  options.by = "cv";
  options.bootstrap = 10;
  const Selection selection = select(simulate_oscillations(), options);
  EXPECT_EQ(selection.partial, "timeout");
  EXPECT_EQ(selection.dim(), 2);
  EXPECT_TRUE(selection.not_applicable.contains("cv"));
  EXPECT_FALSE(selection.bootstrap);
  EXPECT_TRUE(selection.model);
}

TEST(Tasks, CancellationGivesAPartialResult) {
  std::atomic<int> poll_count = 0;
  Context context;
  context.cancelled = [&] { return ++poll_count > 50; };
  SelectOptions options;
  options.model = "gaussian-lds";
  const Selection selection = select(simulate_oscillations(), options, context);
  EXPECT_EQ(selection.partial, "interrupted");
  EXPECT_EQ(selection.dim(), 2);
  EXPECT_LT(poll_count, 100);
}

TEST(Tasks, ProgressEndsComplete) {
  Progress last;
  Context context;
  context.progress = [&](const Progress& progress) { last = progress; };
  select(simulate_oscillations(), {}, context);
  EXPECT_GT(last.total, 0U);
  EXPECT_EQ(last.done, last.total);
}

TEST(Tasks, ValidationNamesTheParameterAndTheCause) {
  using Cause = InvalidParameter::Cause;
  const std::vector<std::tuple<std::string, const char*, Cause, const char*>> cases{
      {"A", "[[1, 0], [0]]", Cause::kShape, "row 2"},
      {"d", "[1, 2]", Cause::kShape, "expected 4"},
      {"Q", "[[1, 0.5], [0, 1]]", Cause::kNotSymmetric, "row 2, column 1"},
      {"P0", "[[1, 2], [2, 1]]", Cause::kNotPositiveDefinite, "eigenvalue is -1"},
      {"R", "[1, 1, 0, 1]", Cause::kNotPositiveDefinite, "eigenvalue is 0"},
      {"x0", "[1, null]", Cause::kNumericallyUnusable, "entry 2"},
      {"C", "[[1, 0], [0, 1e200], [1, 1], [1, 1]]", Cause::kNumericallyUnusable,
       "row 2, column 2"}};
  EXPECT_EQ(validate_model(create_oscillator()).dim, 2);
  for (const auto& [name, value, cause, expected_text] : cases) {
    SavedModel model = create_oscillator();
    model.params[name] = Json::parse(value);
    try {
      validate_model(model);
      ADD_FAILURE() << name << " was accepted";
    } catch (const InvalidParameter& error) {
      EXPECT_EQ(error.parameter(), name);
      EXPECT_EQ(error.cause(), cause) << name;
      EXPECT_THAT(error.what(), HasSubstr(expected_text));
    }
  }
}

TEST(Plugins, BadFilesAreReportedAndStopNothing) {
  const PluginList plugins = list_plugins(create_test_context());
  const std::vector<std::string>& problems = plugins.problems;
  EXPECT_THAT(problems, Contains(HasSubstr("wrong_abi.so was built for plugin ABI version 2")));
  EXPECT_THAT(problems, Contains(HasSubstr("no_entry.so is not a plugin")));
  EXPECT_EQ(plugins.models.back().name, "toy");
  EXPECT_EQ(select(simulate_oscillations(), {}, create_test_context()).dim(), 2);
}

TEST(Plugins, AFailedCandidateAffectsNoOther) {
  SelectOptions options;
  options.model = "toy";
  options.by = "bic";
  options.set = {{"throws_at", 1}, {"nan_at", 3}};
  const Selection selection = select(simulate_oscillations(), options, create_test_context());
  EXPECT_EQ(selection.dim(), 2);
  EXPECT_EQ(selection.candidates[1].error, "the toy broke");
  EXPECT_THAT(selection.candidates[3].error, HasSubstr("not finite"));
  EXPECT_FALSE(selection.candidates[3].log_likelihood);
  EXPECT_EQ(selection.not_applicable.at("mdl"), "toy does not give output_log_det");
}

TEST(EmLoop, ExtrapolationReachesTheSameOptimumSooner) {
  FitOptions options;
  options.model = "toy";
  options.dim = 2;
  const FitResult fast = fit(simulate_oscillations(), options, create_test_context());
  options.em.plain_em = true;
  const FitResult slow = fit(simulate_oscillations(), options, create_test_context());
  EXPECT_TRUE(fast.converged && slow.converged);
  EXPECT_NEAR(fast.log_likelihood.value_or(1), slow.log_likelihood.value_or(0), 0.05);
  EXPECT_LT(5 * fast.iterations, slow.iterations);
  EXPECT_TRUE(std::ranges::is_sorted(fast.trace, [](double a, double b) { return a < b - 1e-9; }));

  options.em.max_iterations = 7;
  const FitResult cut = fit(simulate_oscillations(), options, create_test_context());
  EXPECT_EQ(cut.stopped, "iteration limit");
  EXPECT_EQ(cut.iterations, 7);
  EXPECT_FALSE(cut.converged);
}

}  // namespace
}  // namespace latdim
