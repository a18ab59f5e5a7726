#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <numeric>

#include "numerics/hidden_markov.hpp"
#include "numerics/window_smoother.hpp"

namespace latdim::numerics {
namespace {

MarkovChain make_random_chain(Index states, RandomStream& random) {
  const Matrix weights = (2 * random.draw_normal(states + 1, states)).array().exp();
  const Matrix rows = weights.rowwise().sum().cwiseInverse().asDiagonal() * weights;
  return {rows.row(states), rows.topRows(states)};
}

/// The exact posterior of one trial, by enumeration of all state paths.
struct EnumeratedPosterior {
  EnumeratedPosterior(const MarkovChain& chain, const Matrix& evidence)
      : marginals(Matrix::Zero(evidence.rows(), chain.get_state_count())),
        transitions(Matrix::Zero(chain.get_state_count(), chain.get_state_count())) {
    std::vector<Index> path(evidence.rows(), 0);
    double max_weight = 0;
    for (bool more = true; more;) {
      double weight = chain.first(path[0]);
      for (Index t = 0; t < evidence.rows(); ++t) {
        weight *=
            std::exp(evidence(t, path[t])) * (t > 0 ? chain.transitions(path[t - 1], path[t]) : 1);
      }
      likelihood += weight;
      if (weight > std::exchange(max_weight, std::max(max_weight, weight))) best = path;
      for (Index t = 0; t < evidence.rows(); ++t) {
        marginals(t, path[t]) += weight;
        if (t > 0) transitions(path[t - 1], path[t]) += weight;
      }
      more = std::ranges::any_of(
          path, [&](Index& state) { return (state = (state + 1) % chain.get_state_count()) != 0; });
    }
    marginals /= likelihood;
    transitions /= likelihood;
  }

  double likelihood = 0;
  Matrix marginals;
  Matrix transitions;
  std::vector<Index> best;
};

void expect_matches_enumeration(const MarkovChain& chain, const TrialOffsets& trials,
                                RandomStream& random) {
  const Index states = chain.get_state_count();
  const Matrix evidence = 3 * random.draw_normal(trials.back(), states);
  MarkovPosterior posterior(trials.back(), states);
  posterior.log_potentials = pad_matrix(evidence);
  const std::vector<Index> path = compute_viterbi_path(trials, chain, posterior.log_potentials);
  double log_likelihood = posterior.run_forward_backward({}, trials, chain);
  Matrix transitions = posterior.counts.transitions;
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    const Index length = trials[trial + 1] - trials[trial];
    const EnumeratedPosterior all(chain, evidence.middleRows(trials[trial], length));
    log_likelihood -= std::log(all.likelihood);
    transitions -= all.transitions;
    EXPECT_LT(compute_max_abs(posterior.marginals.block(trials[trial], 0, length, states) -
                              all.marginals),
              1e-12);
    EXPECT_TRUE(std::ranges::equal(all.best, std::span(path).subspan(trials[trial], length)));
  }
  EXPECT_NEAR(log_likelihood, 0, 1e-11);
  EXPECT_LT(compute_max_abs(transitions), 1e-11);
}

TEST(HiddenMarkov, MatchesEnumeration) {
  RandomStream random(1);
  for (const Index states : {1, 2, 3, 5})
    expect_matches_enumeration(make_random_chain(states, random), {0, 1, 3, 6, 12, 17, 21}, random);
  expect_matches_enumeration(make_random_chain(29, random), {0, 3, 5}, random);
}

TEST(HiddenMarkov, KeepsForbiddenTransitionsForbidden) {
  RandomStream random(2);
  expect_matches_enumeration({Vector::Unit(3, 0), Matrix{{0.5, 0.5, 0}, {0, 0.5, 0.5}, {0, 0, 1}}},
                             {0, 7}, random);
}

TEST(HiddenMarkov, DrawsPathsAsOftenAsTheyAreProbable) {
  RandomStream random(3);
  const MarkovChain chain = make_random_chain(3, random);
  const Matrix evidence = random.draw_normal(4, 3);
  const int draws = 20'000;
  MarkovPosterior posterior(4, 3);
  Matrix transitions = Matrix::Zero(3, 3);
  for (int draw = 0; draw < draws; ++draw) {
    posterior.log_potentials = pad_matrix(evidence);
    const std::vector<Index> path = posterior.draw_posterior_path({}, {0, 4}, chain, {}, random);
    for (Index t = 1; t < 4; ++t) transitions(path[t - 1], path[t]) += 1.0 / draws;
  }
  EXPECT_LT(compute_max_abs(transitions - EnumeratedPosterior(chain, evidence).transitions), 0.03);
}

TEST(PaddedMatrix, ExponentialsHaveFullPrecision) {
  RowMatrix values = pad_matrix(Vector::LinSpaced(9001, -720, 70).transpose());
  const RowMatrix given = values;
  exponentiate_entries(view_matrix(values), -700, 60);
  for (Index i = 0; i < values.size(); ++i) {
    ASSERT_NEAR(values(i) / std::exp(std::clamp(given(i), -700.0, 60.0)), 1, 5e-16) << given(i);
  }
}

/// A banded Gaussian with a random term on each step and the `lags` steps before it.
struct BandedGaussian {
  BandedGaussian(Index dim, Index lags, Index length) : shape{dim, std::vector<Index>(lags * dim)} {
    std::iota(shape.next.begin(), shape.next.end(), 0);
    RandomStream random(dim + lags);
    for (Index t = 0; t < length; ++t) {
      terms.emplace_back(compute_gram_matrix(random.draw_normal(shape.size(), 3)) +
                         make_identity(shape.size()));
    }
  }

  double run_smoother(const TrialOffsets& trials, Index chunk_length = 1'000'000,
                      Index margin = 0) {
    const Index size = shape.size();
    const auto add_terms = [&](const WindowStep& step, Lanes* precision) {
      for (int lane = 0; lane < kLanes; ++lane) {
        for (Index k = 0; k < size * size; ++k) {
          if (k % size <= k / size) precision[k][lane] += terms[step.indices[lane]](k);
        }
      }
    };
    const auto store_moments = [&](const WindowStep& step, const Lanes* window) {
      for (int lane = 0; lane < kLanes; ++lane) {
        if (step.is_interior[lane] == 0) continue;
        moments[step.indices[lane]] =
            get_lane(window, lane, size, size).selfadjointView<Eigen::Lower>();
      }
    };
    double log_det = 0;
    for (const WindowBatch& batch : schedule_windows(trials, {trials.back(), chunk_length, margin}))
      log_det += smooth_windows(shape, batch, add_terms, store_moments);
    return log_det;
  }

  WindowShape shape;
  std::vector<Matrix> terms;
  std::map<Index, Matrix> moments;
};

TEST(WindowSmoother, MatchesTheDenseGaussian) {
  for (const auto& [dim, lags] : {std::pair<Index, Index>(1, 1), {2, 1}, {4, 1}, {5, 1}, {3, 3}}) {
    const Index length = 9;
    BandedGaussian banded(dim, lags, length);
    const double log_det = banded.run_smoother({0, length});
    const Index count = (length + lags) * dim;
    const auto get_indices = [&, dim = dim](Index t) {
      std::vector<Index> indices(banded.shape.size());
      std::iota(indices.begin(), indices.end(), t * dim);
      indices.back() = count;
      return indices;
    };
    Matrix precision = Matrix::Zero(count + 1, count + 1);
    for (Index t = 0; t < length; ++t) precision(get_indices(t), get_indices(t)) += banded.terms[t];
    const auto factor = compute_cholesky(precision.topLeftCorner(count, count));
    if (!factor) FAIL() << "the precision is not positive definite";
    const Matrix& lower = *factor;
    Vector mean = Vector::Ones(count + 1);
    mean.head(count) = -solve_cholesky(lower, precision.col(count).head(count));
    Matrix moments = compute_gram_matrix(mean);
    moments.topLeftCorner(count, count) += compute_cholesky_inverse(lower);
    EXPECT_NEAR(log_det, compute_cholesky_log_det(lower), 1e-10);
    for (Index t = 0; t < length; ++t)
      EXPECT_LT(compute_max_abs(banded.moments.at(t) - moments(get_indices(t), get_indices(t))),
                1e-12);
  }
}

TEST(WindowSmoother, TrialsOfDifferentLengthsAgreeWithEachAlone) {
  const TrialOffsets trials{0, 3, 4, 13, 15, 21};
  BandedGaussian banded(3, 2, 21);
  double log_det = 0;
  for (std::size_t i = 1; i < trials.size(); ++i)
    log_det += banded.run_smoother({trials[i - 1], trials[i]});
  const auto separate_moments = std::exchange(banded.moments, {});
  EXPECT_NEAR(banded.run_smoother(trials), log_det, 1e-10);
  for (const auto& [t, expected] : separate_moments)
    EXPECT_LT(compute_max_abs(banded.moments.at(t) - expected), 1e-12) << t;
}

TEST(WindowSmoother, ChunksWithMarginsAgreeWithATrialTooLongToStore) {
  const Index length = 900;
  const Index margin = 40;
  BandedGaussian banded(36, 1, length);
  const double log_det = banded.run_smoother({0, length});
  const auto whole_moments = std::exchange(banded.moments, {});
  EXPECT_NEAR(banded.run_smoother({0, length}, length / 5, margin), log_det, 1e-6);
  for (Index t = 0; t < length; ++t)
    ASSERT_LT(compute_max_abs(banded.moments.at(t) - whole_moments.at(t)), 1e-9) << t;
}

}  // namespace
}  // namespace latdim::numerics
