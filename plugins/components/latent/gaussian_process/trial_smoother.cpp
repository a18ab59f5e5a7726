#include "components/latent/gaussian_process/trial_smoother.hpp"

#include <map>

namespace latdim::components {
namespace {

// Larger groups would save no time, and could not be shared among threads.
constexpr std::size_t kMaxGroupSize = 256;

/// For each group, calls `load(index, batch)`, runs the smoother, and calls `store(index, batch)`.
KernelStatistics smooth_groups(const kit::Host& host, const TrialGroups& groups,
                               const Vector& time_scales,
                               const std::function<void(std::size_t, TrialBatch&)>& load,
                               const std::function<void(std::size_t, const TrialBatch&)>& store) {
  std::map<Index, KernelBasis> bases;
  for (const TrialGroup& group : groups) bases.try_emplace(group.length, time_scales, group.length);
  std::vector<KernelStatistics> results(groups.size());
  host.parallel_for(groups.size(), [&](std::size_t index) {
    const TrialGroup& group = groups[index];
    TrialBatch batch(time_scales.size(), group.length, std::ssize(group.first_steps));
    load(index, batch);
    results[index] = run_frontal_smoother(host, bases.at(group.length), batch);
    store(index, batch);
  });
  KernelStatistics total{0, Vector::Zero(time_scales.size())};
  for (const KernelStatistics& result : results) {
    total.log_normalizer += result.log_normalizer;
    total.gradient += result.gradient;
  }
  return total;
}

/// Calls `visit(entry of vectors, step, latent)` for each step of each trial of `group`.
template <class Vectors, class Visit>
void for_each_latent_value(const TrialGroup& group, Index dim, Vectors& vectors,
                           const Visit& visit) {
  for (Index trial = 0; trial < std::ssize(group.first_steps); ++trial) {
    for (Index t = 0; t < group.length; ++t) {
      for (Index i = 0; i < dim; ++i)
        visit(vectors(i * group.length + t, trial), group.first_steps[trial] + t, i);
    }
  }
}

}  // namespace

TrialGroups group_trials(const TrialOffsets& trials,
                         const std::function<bool(Index, Index)>& is_time_invariant) {
  TrialGroups groups;
  std::map<Index, std::size_t> open_groups;
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    const Index length = trials[trial + 1] - trials[trial];
    if (length == 0) continue;
    std::size_t index = groups.size();
    if (is_time_invariant(trials[trial], length))
      index = open_groups.try_emplace(length, index).first->second;
    if (index == groups.size()) groups.push_back({length, {}});
    groups[index].first_steps.push_back(trials[trial]);
    if (groups[index].first_steps.size() == kMaxGroupSize) open_groups.erase(length);
  }
  return groups;
}

KernelStatistics smooth_potentials(const kit::Host& host, const TrialGroups& groups,
                                   const Vector& time_scales, const RowMatrix& potentials,
                                   LatentMoments& path) {
  const Index d = time_scales.size();
  const Index pairs = count_pairs(d);
  const auto load = [&](std::size_t index, TrialBatch& batch) {
    const TrialGroup& group = groups[index];
    batch.matrices.leftCols(group.length) =
        -potentials.block(group.first_steps.front(), 0, group.length, pairs).transpose();
    for (Index i = 0; i < d; ++i) batch.matrices.row(get_pair_index(i, i)) *= 2;
    for_each_latent_value(group, d, batch.vectors, [&](double& value, Index step, Index i) {
      value = potentials(step, pairs + i);
    });
  };
  const auto store = [&](std::size_t index, const TrialBatch& batch) {
    const TrialGroup& group = groups[index];
    for (const Index first : group.first_steps) {
      path.moments.block(first, 0, group.length, pairs) =
          batch.matrices.leftCols(group.length).transpose();
    }
    for_each_latent_value(group, d, batch.vectors, [&](double value, Index step, Index i) {
      path.moments(step, pairs + i) = value;
    });
  };
  KernelStatistics statistics = smooth_groups(host, groups, time_scales, load, store);
  statistics.log_normalizer += potentials.col(pairs + d).sum();
  return statistics;
}

CollapsedKernelPosterior smooth_complete_data(const ObservationData& data, const Vector& squares,
                                              const TrialGroups& groups, const Vector& time_scales,
                                              const Regression& observation) {
  const Index d = time_scales.size();
  const Index p = data.channel_count;
  const Index step_count = data.get_step_count();
  const Matrix& weights = observation.weights;
  const Index width = weights.cols();
  const FactoredCovariance noise(observation.noise);
  const Matrix weighted_loadings = noise.get_precision().multiply_by(weights.leftCols(d));
  const Matrix projected_weights = multiply_transposed_left(weights, weighted_loadings);

  // Each row is [x, 1, v], where x is first the information vector and then the posterior mean.
  RowMatrix regressors = make_padded_matrix(step_count, width);
  const RowMatrix projection = pad_matrix(weighted_loadings);
  const RowMatrix input_projection = pad_matrix(-projected_weights.bottomRows(width - d - 1));
  for_each_step_block(data.host, step_count, p * d, 0, [&](int, Index first, Index count) {
    const PaddedView rows = view_rows(regressors, first, count);
    multiply_padded(view_rows(data.values, first, count), view_matrix(projection), rows);
    if (data.inputs.cols() > 0)
      add_product(view_rows(data.inputs, first, count), view_matrix(input_projection), rows);
    regressors.col(d).segment(first, count).setOnes();
    regressors.block(first, d + 1, count, data.inputs.cols()) =
        data.inputs.middleRows(first, count);
  });

  Matrix covariance_sums(count_pairs(d), groups.size());
  const auto load = [&](std::size_t index, TrialBatch& batch) {
    for (Index i = 0; i < d; ++i) {
      for (Index j = 0; j <= i; ++j) {
        batch.matrices.row(get_pair_index(i, j))
            .head(groups[index].length)
            .setConstant(projected_weights(i, j));
      }
    }
    for_each_latent_value(groups[index], d, batch.vectors, [&](double& value, Index step, Index i) {
      value = regressors(step, i) - projected_weights(d, i);
    });
  };
  const auto store = [&](std::size_t index, const TrialBatch& batch) {
    covariance_sums.col(static_cast<Index>(index)) =
        static_cast<double>(batch.trial_count) *
        batch.matrices.leftCols(groups[index].length).rowwise().sum();
    for_each_latent_value(groups[index], d, batch.vectors,
                          [&](double value, Index step, Index i) { regressors(step, i) = value; });
  };
  KernelStatistics kernel = smooth_groups(data.host, groups, time_scales, load, store);

  struct Sums {
    RowMatrix xx;
    RowMatrix xy;
  };
  const auto visit = [&](Sums& sums, Index first, Index count) {
    const PaddedView rows = view_rows(regressors, first, count);
    add_transposed_product(rows, rows, view_matrix(sums.xx));
    add_transposed_product(rows, view_rows(data.values, first, count), view_matrix(sums.xy));
  };
  Sums all{make_padded_matrix(width, width), make_padded_matrix(width, p)};
  for (const Sums& sums : for_each_step_block(data.host, step_count, p * width, all, visit)) {
    all.xx += sums.xx;
    all.xy += sums.xy;
  }
  const Moments raw{static_cast<double>(step_count), all.xx.leftCols(width),
                    all.xy.leftCols(p).transpose(), squares};
  // The constant of the potentials is the log-density at x = 0.
  Matrix offsets = weights;
  offsets.leftCols(d).setZero();
  kernel.log_normalizer +=
      compute_expected_log_density(shift_moments(raw, observation.noise, offsets), noise) -
      raw.count * static_cast<double>(p) * kLogTwoPi / 2;
  Moments moments = shift_moments(raw, observation.noise, weights);
  Matrix uncertainty = unpack_symmetric(Vector(covariance_sums.rowwise().sum()).data(), d);
  add_state_uncertainty(moments, weights, observation.noise, uncertainty, nullptr, nullptr);
  return {std::move(kernel), {noise, std::move(moments), std::move(uncertainty), {}}};
}

}  // namespace latdim::components
