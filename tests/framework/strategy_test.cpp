#include <gmock/gmock.h>

#include <atomic>

#include "execution/serialization.hpp"
#include "framework/fake_model.hpp"
#include "selection/refinement.hpp"
#include "selection/search.hpp"

namespace latdim::host {
namespace {

using ::testing::ElementsAre;

struct SearchFixture {
  explicit SearchFixture(const FakeModel& model, Context given = {})
      : context(std::move(given)), problem({Runtime(context)}, model, {}, DataView(data)) {}

  GridIndex run_strategy(const SearchStrategy& strategy, const SearchBounds& bounds = {}) {
    search.run_rounds(strategy.propose_jobs(search.get_state(), bounds));
    return get_scores().find_best_candidate();
  }
  [[nodiscard]] const CriterionScores& get_scores() const {
    return search.get_state().get_scores().front();
  }
  [[nodiscard]] const FitTable& get_fits() const { return search.get_state().fits; }
  [[nodiscard]] std::vector<int> list_fitted_dims() const {
    std::vector<int> dims;
    for (const GridIndex& index : get_fits().list_successes()) dims.push_back(index.dim);
    return dims;
  }

  Context context;
  Dataset data = Dataset::from_rows(std::vector<double>(200), 2);
  FakeCriterion criterion;
  Problem problem;
  Search search{problem, {{{&criterion, Json::object()}}, {}}};
};

TEST(Strategies, FindEveryTrueDimension) {
  for (const auto* strategy : {&get_sweep_strategy(), &get_annihilation_strategy()}) {
    for (int dim = 0; dim < 37; ++dim) {
      const FakeModel model(dim, 1);
      SearchFixture fixture(model);
      EXPECT_EQ(fixture.run_strategy(*strategy).dim, dim);
      EXPECT_FALSE(fixture.get_scores().is_at_limit(model.info)) << dim;
    }
  }
}

TEST(Strategies, FindBothSizesWithoutFittingTheGrid) {
  for (const auto* strategy : {&get_sweep_strategy(), &get_annihilation_strategy()}) {
    const FakeModel model(7, 5);
    SearchFixture fixture(model);
    EXPECT_EQ(fixture.run_strategy(*strategy), (GridIndex{0, 5, 7}));
    EXPECT_LT(fixture.get_fits().get_results().size(), 80U);
  }
}

TEST(CoordinateSearch, FindsADistinctNumberOfStatesExactlyAndAShallowOneRoughly) {
  for (int states = 10; states <= 26; ++states) {
    FakeModel model(7, states);
    model.space.min_expensive_dim = 0;
    SearchFixture distinct(model);
    EXPECT_EQ(distinct.run_strategy(get_sweep_strategy()), (GridIndex{0, states, 7}));

    // A state gains 15 nats up to `states`, and 5 beyond, for a penalty of 10.
    model.compute_value = [states](const Candidate& size, int /*start_index*/) {
      return 100.0 * std::min(size.dim, 7) + 10 * std::min(size.states, states) + 5 * size.states;
    };
    SearchFixture shallow(model);
    const GridIndex best = shallow.run_strategy(get_sweep_strategy());
    EXPECT_EQ(best.dim, 7);
    EXPECT_NEAR(best.states, states, states / 5.0);
    EXPECT_LE(shallow.get_fits().get_results().size(), distinct.get_fits().get_results().size());
  }
}

TEST(Strategies, ProposingHasNoSideEffects) {
  const FakeModel model(3, 1);
  const SearchFixture fixture(model);
  const auto serialize_first_round = [&] {
    Rounds rounds = get_sweep_strategy().propose_jobs(fixture.search.get_state(), {});
    const Round first = *rounds.begin();
    std::string bytes;
    for (const ProposedJob& proposal : first.jobs) bytes += serialize_value(proposal.job);
    return bytes;
  };
  const std::string first = serialize_first_round();
  EXPECT_FALSE(first.empty());
  EXPECT_EQ(serialize_first_round(), first);
  EXPECT_TRUE(fixture.get_fits().get_results().empty());
}

TEST(Sweep, StopsThreeSizesAboveThePick) {
  const FakeModel model(3, 1);
  SearchFixture fixture(model);
  fixture.run_strategy(get_sweep_strategy());
  EXPECT_THAT(fixture.list_fitted_dims(), ElementsAre(0, 1, 2, 3, 4, 5, 6));
}

TEST(Sweep, FitsExactlyTheGivenRange) {
  const FakeModel model(9, 1);
  SearchFixture fixture(model);
  fixture.run_strategy(get_sweep_strategy(), {Range{2, 4}});
  EXPECT_THAT(fixture.list_fitted_dims(), ElementsAre(2, 3, 4));
  EXPECT_TRUE(fixture.get_scores().is_at_limit(model.info));
}

TEST(Sweep, AStrideToTheCapHidesNoSize) {
  for (int dim = 8; dim < 20; ++dim) {
    FakeModel model(dim, 1);
    model.space.min_expensive_dim = 8;
    model.space.max_automatic_dim = 16;
    SearchFixture fixture(model);
    EXPECT_EQ(fixture.run_strategy(get_sweep_strategy()).dim, std::min(dim, 16));
    EXPECT_EQ(fixture.get_scores().is_at_limit(model.info), dim >= 16);
  }
}

TEST(Sweep, AStrideShrinksAsTheGainNearsThePenalty) {
  const auto find_largest_fit = [](double gain) {
    FakeModel model(0, 1);
    model.space.min_expensive_dim = 8;
    model.compute_value = [gain](const Candidate& size, int /*start_index*/) {
      return gain * std::min(size.dim, 17);
    };
    SearchFixture fixture(model);
    EXPECT_EQ(fixture.run_strategy(get_sweep_strategy()).dim, 17);
    return fixture.list_fitted_dims().back();
  };
  EXPECT_LE(find_largest_fit(11), 20);
  EXPECT_GT(find_largest_fit(1000), 20);
}

TEST(Sweep, ABoundHoldsForSkippedDimensions) {
  // The stride from 12 to 18 passes over a jump at 14, after which the gain only covers the cost.
  FakeModel model(0, 1);
  model.space.min_expensive_dim = 8;
  model.space.max_automatic_dim = 27;
  model.compute_value = [](const Candidate& size, int /*start_index*/) {
    return 100.0 * std::min(size.dim, 14) + (size.dim >= 23 ? 11.0 * (size.dim - 22) + 50 : 0);
  };
  SearchFixture fixture(model);
  EXPECT_EQ(fixture.run_strategy(get_sweep_strategy()).dim, 14);
}

TEST(Sweep, AFailureBesideThePickDoesNotMakeItABound) {
  const FakeModel model(3, 1);
  CriterionScores scores;
  scores.scores = {{{0, 1, 3}, 5}, {{0, 1, 4}, 6}, {{1, 1, 3}, 1}};
  EXPECT_FALSE(scores.is_at_limit(model.info));
  scores.scores.erase({0, 1, 4});
  EXPECT_TRUE(scores.is_at_limit(model.info));
}

TEST(Sweep, ContinuesPastALiftedCap) {
  const FakeModel model(9, 1);
  SearchFixture fixture(model);
  EXPECT_EQ(fixture.run_strategy(get_sweep_strategy(), {.max_automatic_dim = 4}).dim, 4);
  EXPECT_EQ(fixture.run_strategy(get_sweep_strategy()).dim, 9);
}

TEST(Annihilation, DescendsUntilThreeSizesScoreWorse) {
  const FakeModel model(6, 1);
  SearchFixture fixture(model);
  fixture.run_strategy(get_annihilation_strategy(), {Range{0, 8}});
  std::vector<int> path;
  for (const GridIndex& index : fixture.search.get_path()) path.push_back(index.dim);
  EXPECT_THAT(path, ElementsAre(8, 7, 6, 5, 4, 3));
  EXPECT_THAT(fixture.list_fitted_dims(), ElementsAre(0, 3, 4, 5, 6, 7, 8));
}

TEST(Refinement, RestartsACompetitiveFitOutOfALocalOptimum) {
  FakeModel model(3, 1);
  model.space.start_count = 2;
  model.compute_value = [](const Candidate& size, int start_index) {
    return 100.0 * std::min(size.dim, start_index == 1 ? 3 : 2);
  };
  SearchFixture fixture(model);
  EXPECT_EQ(fixture.run_strategy(get_sweep_strategy()).dim, 3);
  EXPECT_EQ(fixture.get_fits().get_restarts({0, 1, 3}).start_count, 2);
  EXPECT_EQ(fixture.get_fits().get_restarts({0, 1, 6}).start_count, 1);
}

TEST(Refinement, NoLargerNestedFitHasALowerLikelihood) {
  FakeModel model(2, 1);
  model.space.nested = true;
  model.compute_value = [](const Candidate& size, int /*start_index*/) {
    return size.dim == 4 ? 0.0 : 100.0 * std::min(size.dim, 2);
  };
  SearchFixture fixture(model);
  fixture.run_strategy(get_sweep_strategy());
  EXPECT_EQ(fixture.get_fits().get_results().at({0, 1, 4}).likelihood.log_likelihood, 200);
}

TEST(Search, AFailedCandidateAffectsNoOther) {
  FakeModel model(2, 1);
  model.compute_value = [valid = model.compute_value](const Candidate& size, int start_index) {
    return size.dim == 1 ? throw Error("singular") : valid(size, start_index);
  };
  SearchFixture fixture(model);
  EXPECT_EQ(fixture.run_strategy(get_sweep_strategy()).dim, 2);
  EXPECT_EQ(fixture.get_fits().get_results().at({0, 1, 1}).error, "singular");
}

TEST(Search, ACancelledFirstRoundIsCompletedForAPartialResult) {
  const FakeModel model(2, 1);
  std::atomic<int> poll_count = 0;
  Context context;
  context.cancelled = [&] { return ++poll_count > 15; };
  SearchFixture fixture(model, context);
  EXPECT_THROW(fixture.run_strategy(get_sweep_strategy()), Interrupted);
  EXPECT_LT(fixture.list_fitted_dims().size(), 6U);
  fixture.search.complete_partial_result();
  EXPECT_THAT(fixture.list_fitted_dims(), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_EQ(fixture.get_scores().find_best_candidate().dim, 2);
}

TEST(Serialization, PreservesInfinitiesOptionalsAndArbitraryBytes) {
  const Job job{{1, 2, 3},
                Job::Start::kResume,
                4,
                std::make_shared<const std::string>("\xff{"),
                Job::kAlwaysStopEarly,
                7};
  const auto copy = deserialize_value<Job>(serialize_value(job));
  EXPECT_EQ(copy.index, job.index);
  EXPECT_EQ(copy.start, job.start);
  EXPECT_EQ(*copy.params, *job.params);
  EXPECT_EQ(copy.objective_threshold, job.objective_threshold);
  EXPECT_EQ(copy.max_iterations, 7);
  EXPECT_EQ(deserialize_value<Job>(serialize_value(Job{})).params, nullptr);
}

}  // namespace
}  // namespace latdim::host
