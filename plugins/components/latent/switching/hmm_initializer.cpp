#include "components/latent/switching/hmm_initializer.hpp"

#include <cmath>

#include "numerics/whiteness.hpp"

namespace latdim::components {
namespace {

constexpr Index kWindowSteps = 8;
constexpr Index kFewStates = 6;
constexpr int kStepsAfterMove = 12;
constexpr double kGainPerStep = 5e-4;
constexpr Index kMaxSampled = 60'000;
constexpr Index kSampledSegmentLength = 2'000;
constexpr Index kRandomSegmentLength = 20;

double refine_fit(HmmFit& fit) {
  return fit.run_em(kStepsAfterMove,
                    kGainPerStep * static_cast<double>(fit.get_data().get_step_count()));
}

/// Bounds the norm, so that one outlier cannot determine a split.
void shrink_outlier(Vector& whitened) {
  whitened /=
      std::sqrt(1 + whitened.squaredNorm() / (4 * static_cast<double>(whitened.size()) + 8));
}

/// If a state merges two true ones, the gradient of its log-density keeps one sign along some
/// direction for many consecutive steps. That direction is the leading principal component of the
/// gradient's sums over short windows.
struct StateSplit {
  StateSplit(const HmmFit& fit, const RowMatrix& sums, Index candidate) : state(candidate) {
    const RowMatrix& marginals = fit.posterior.marginals;
    for (Index first = 0; first < marginals.rows(); first += kWindowSteps) {
      if (marginals.col(candidate).segment(first, get_window_length(marginals, first)).sum() > 1)
        windows.push_back(first);
    }
    if (windows.size() < 4) return;
    RowMatrix gradients = compute_window_scores(fit, sums);
    gradients.rowwise() -= Eigen::RowVectorXd(gradients.colwise().mean());
    const Matrix direction =
        gradients.cols() > 0 ? compute_leading_directions(gradients, 1) : Matrix();
    if (direction.cols() == 0) return;
    const Eigen::ArrayXd projections = gradients * direction;
    const double null_score =
        std::pow(std::sqrt(gradients.rows()) + std::sqrt(gradients.cols()), 2) *
        gradients.squaredNorm() / static_cast<double>(gradients.size());
    score = projections.square().sum() - null_score;
    double threshold = 0;
    for (int round = 0; round < 3; ++round) {
      const Eigen::ArrayXd above = (projections > threshold).cast<double>();
      threshold = ((above * projections).sum() / std::max(above.sum(), 1.0) +
                   ((1 - above) * projections).sum() / std::max((1 - above).sum(), 1.0)) /
                  2;
    }
    std::vector<Index> selected;
    for (Index row = 0; row < projections.size(); ++row) {
      if (projections(row) > threshold) selected.push_back(windows[row]);
    }
    windows = std::move(selected);
  }

  static Index get_window_length(const RowMatrix& marginals, Index first) {
    return std::min(kWindowSteps, marginals.rows() - first);
  }

  [[nodiscard]] RowMatrix compute_window_scores(const HmmFit& fit, const RowMatrix& sums) const {
    const SwitchingRegressions& regimes = fit.model.regimes;
    const RowMatrix& marginals = fit.posterior.marginals;
    RowMatrix gradients(windows.size(), 0);
    Index column = 0;
    for (std::size_t r = 0; r < regimes.relations.size(); column += regimes.relations[r++].size()) {
      const RegressionSpec& relation = regimes.relations[r];
      const Moments moments = regimes.compute_moments(sums, state, r);
      if (!(moments.count > 1) || relation.targets == 0) continue;
      const Regression& regression = regimes.states[state][r];
      Matrix to_residual = Matrix::Identity(relation.targets, relation.size());
      to_residual.rightCols(relation.regressors) = -regression.weights;
      to_residual = FactoredCovariance(regression.noise).whiten_columns(to_residual);
      const Matrix to_regressors =
          compute_whitening_matrix(moments.xx / moments.count, 1e-10).transpose();
      Matrix gradient(relation.targets, to_regressors.rows() + relation.targets);
      Vector residual(relation.targets);
      Vector regressors(to_regressors.rows());
      gradients.conservativeResize(Eigen::NoChange, gradients.cols() + gradient.size());
      for (Index w = 0; w < gradients.rows(); ++w) {
        gradient.setZero();
        for (Index t = windows[w]; t < windows[w] + get_window_length(marginals, windows[w]); ++t) {
          const auto z = fit.get_data().values.row(t).segment(column, relation.size()).transpose();
          const double share = marginals(t, state) * z(relation.targets + relation.one);
          if (share < 0.01) continue;
          shrink_outlier(residual = multiply_matrices(to_residual, z));
          shrink_outlier(regressors =
                             multiply_matrices(to_regressors, z.tail(relation.regressors)));
          gradient.leftCols(regressors.size()).noalias() +=
              share * residual * regressors.transpose();
          gradient.rightCols(residual.size()).noalias() +=
              share * std::sqrt(0.5) * residual * residual.transpose();
          gradient.rightCols(residual.size()).diagonal().array() -= share * std::sqrt(0.5);
        }
        gradients.row(w).tail(gradient.size()) = gradient.reshaped();
      }
    }
    return gradients;
  }

  Index state;
  double score = -std::numeric_limits<double>::infinity();
  std::vector<Index> windows;  ///< Those that go to the new state.
};

HmmFit apply_splits(const HmmFit& fit, std::span<const StateSplit> splits) {
  std::vector<Index> indices = pad_state_indices(fit.get_state_count(), fit.get_state_count());
  RowMatrix marginals = make_padded_matrix(fit.get_data().get_step_count(),
                                           fit.get_state_count() + std::ssize(splits));
  marginals.leftCols(fit.get_state_count()) =
      fit.posterior.marginals.leftCols(fit.get_state_count());
  for (const StateSplit& split : splits) {
    for (const Index first : split.windows) {
      auto rows = marginals.middleRows(first, StateSplit::get_window_length(marginals, first));
      rows.col(std::ssize(indices)).swap(rows.col(split.state));
    }
    indices.push_back(split.state);
  }
  return fit_to_marginals(fit.get_data(), fit.model.select_states(indices), fit.prior,
                          std::move(marginals));
}

/// Beyond kFewStates, the number of states grows by a quarter at a time.
Index compute_growth_step(Index states) { return states < kFewStates ? 1 : (states + 3) / 4; }

HmmFit split_states(const HmmFit& fit, Index added) {
  const RowMatrix sums = fit.compute_sums();
  std::vector<StateSplit> splits;
  splits.reserve(fit.get_state_count());
  for (Index k = 0; k < fit.get_state_count(); ++k) splits.emplace_back(fit, sums, k);
  std::ranges::stable_sort(splits, std::greater{}, &StateSplit::score);
  HmmFit best = apply_splits(fit, std::span(splits).first(added));
  const double objective = refine_fit(best);
  if (fit.get_state_count() == 1 || fit.get_state_count() >= kFewStates) return best;
  HmmFit other = apply_splits(fit, std::span(splits).subspan(1, 1));
  return refine_fit(other) > objective ? other : best;
}

/// Tries removing each of the least used states.
HmmFit remove_weakest_state(const HmmFit& fit) {
  const std::vector<Index> order =
      sort_by_occupancy(compute_occupancy(fit.posterior.marginals, fit.get_state_count()));
  std::optional<HmmFit> best;
  double best_likelihood = 0;
  for (Index removed = std::max<Index>(fit.get_state_count() - kFewStates, 0);
       removed < fit.get_state_count(); ++removed) {
    std::vector<Index> indices = order;
    indices.erase(indices.begin() + removed);
    HmmFit candidate(fit.get_data(), fit.model.select_states(indices), fit.prior);
    const double likelihood = candidate.run_e_step();
    if (best && likelihood <= best_likelihood) continue;
    best = std::move(candidate);
    best_likelihood = likelihood;
  }
  if (!best) return fit;
  refine_fit(*best);
  return std::move(*best);
}

}  // namespace

std::optional<StepSample> sample_steps(const TrialOffsets& trials) {
  if (trials.back() <= kMaxSampled) return {};
  // It is thinned to half the limit, so that a sample is never sampled again.
  const Index sampling_period = 2 * trials.back() / kMaxSampled + 1;
  StepSample sample;
  Index segment_index = 0;
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    for (Index first = trials[trial]; first < trials[trial + 1]; first += kSampledSegmentLength) {
      if (segment_index++ % sampling_period != 0) continue;
      for (Index t = first; t < std::min(first + kSampledSegmentLength, trials[trial + 1]); ++t)
        sample.steps.push_back(t);
      sample.trials.push_back(std::ssize(sample.steps));
    }
  }
  return sample;
}

HmmFit resize_hmm(HmmFit fit, Index states) {
  while (fit.get_state_count() > states) fit = remove_weakest_state(fit);
  while (fit.get_state_count() < states)
    fit = split_states(
        fit, std::min(compute_growth_step(fit.get_state_count()), states - fit.get_state_count()));
  return fit;
}

HmmInitializer::HmmInitializer(HmmData signals, const SwitchingRegressions& single,
                               MarkovPrior prior)
    : signals_(std::move(signals)), prior_(prior), single_(single), cached_sizes_(2 * kMaxStates) {
  if (const auto chosen = sample_steps(signals_.trials)) {
    sample_ = {signals_.host, chosen->trials, signals_.values(chosen->steps, Eigen::all)};
  }
  sample_prior_ = prior.scale_to_fraction(static_cast<double>(get_sample().get_step_count()) /
                                          static_cast<double>(signals_.get_step_count()));
  HmmFit pooled(get_sample(), replicate_state(1), prior_);
  pooled.run_em(1, 0);
  single_ = pooled.model.regimes;
}

HmmParameters HmmInitializer::replicate_state(Index states) const {
  return HmmParameters{single_, {Vector::Ones(1), Matrix::Ones(1, 1)}}.select_states(
      std::vector<Index>(states, 0));
}

const HmmParameters& HmmInitializer::get_grown_parameters(Index states) const {
  return cached_sizes_.at(states).get_or_create([&] {
    if (states == 1) return replicate_state(1);
    Index below = 1;
    while (below + compute_growth_step(below) < states) below += compute_growth_step(below);
    return split_states(fit_on_sample(below), states - below).model;
  });
}

HmmFit HmmInitializer::fit_on_sample(Index states) const {
  HmmFit fit(get_sample(), get_grown_parameters(states), sample_prior_);
  fit.run_e_step();
  return fit;
}

HmmFit HmmInitializer::create_start(Index states, std::size_t index, std::uint64_t seed) const {
  HmmParameters model;
  if (index == 0 || states == 1) {
    model = get_grown_parameters(states);
  } else if (index == 1) {
    model = resize_hmm(fit_on_sample(states + 2), states).model;
  } else {
    RandomStream random(seed, index);
    RowMatrix marginals = make_padded_matrix(get_sample().get_step_count(), states);
    for (Index first = 0; first < marginals.rows(); first += kRandomSegmentLength) {
      marginals.col(random.draw_categorical(Vector::Ones(states)))
          .segment(first, std::min(kRandomSegmentLength, marginals.rows() - first))
          .setOnes();
    }
    HmmFit fit = fit_to_marginals(get_sample(), replicate_state(states), sample_prior_,
                                  std::move(marginals));
    fit.run_em(4 * kStepsAfterMove, 0);
    model = fit.model;
  }
  HmmFit fit(signals_, std::move(model), prior_);
  fit.run_e_step();
  return fit;
}

HmmFit HmmInitializer::create_from_marginals(RowMatrix marginals, Index source_state_count,
                                             Index states) const {
  HmmFit fit =
      fit_to_marginals(signals_, replicate_state(source_state_count), prior_, std::move(marginals));
  return resize_hmm(std::move(fit), states);
}

}  // namespace latdim::components
