#include "components/latent/switching/position_segmentation.hpp"

#include <limits>

#include "numerics/k_means.hpp"

namespace latdim::components {
namespace {

constexpr Index kMinRegionCount = 32;
constexpr Index kMinStepsPerRegressor = 12;

/// Twice the negative log-likelihood of one regression on the steps that gave `moments`, without
/// constants. The pooled noise counts as one more step, so that the cost is finite.
double compute_region_cost(const Matrix& moments, const RegressionSpec& relation,
                           const Matrix& pooled_noise) {
  const Index targets = relation.targets;
  const Index regressors = relation.regressors;
  const double count = moments(targets + relation.one, targets + relation.one);
  const Matrix scatter =
      moments.topLeftCorner(targets, targets) + pooled_noise -
      apply_congruence(moments.topRightCorner(targets, regressors),
                       invert_moments(moments.bottomRightCorner(regressors, regressors)));
  const auto lower = compute_cholesky(scatter / (count + 1));
  return lower ? count * compute_cholesky_log_det(*lower) : 0;
}

}  // namespace

RowMatrix segment_by_position(const HmmFit& single, const RowMatrix& positions, Index states) {
  const RegressionSpec& relation = single.model.regimes.relations.front();
  const Matrix pooled_noise = single.model.regimes.states.front().front().noise.to_dense();
  const Index step_count = positions.rows();
  const Index region_count =
      std::max(std::min(std::max(kMinRegionCount, 2 * states),
                        step_count / (kMinStepsPerRegressor * relation.regressors)),
               states);
  RandomStream random(0);
  std::vector<Index> labels = cluster_points(positions, region_count, random);
  std::vector<Matrix> moments(region_count, Matrix::Zero(relation.size(), relation.size()));
  for (Index t = 0; t < step_count; ++t) {
    const double* const values = &single.get_data().values(t, 0);
    const Eigen::Map<const Vector> row(values, relation.size());
    for (Index j = 0; j < relation.size(); ++j) moments[labels[t]].col(j) += values[j] * row;
  }

  const auto compute_cost = [&](const Matrix& sums) {
    return compute_region_cost(sums, relation, pooled_noise);
  };
  // Entry (i, j) is the cost of merging regions i and j, and is infinite once either is gone.
  Matrix losses(region_count, region_count);
  losses.setConstant(std::numeric_limits<double>::infinity());
  const auto update_loss = [&](Index i, Index j) {
    losses(i, j) = losses(j, i) =
        compute_cost(moments[i] + moments[j]) - compute_cost(moments[i]) - compute_cost(moments[j]);
  };
  for (Index i = 0; i < region_count; ++i) {
    for (Index j = 0; j < i; ++j) update_loss(i, j);
  }
  std::vector<Index> regions = pad_state_indices(region_count, region_count);
  while (std::ssize(regions) > states) {
    Index kept = 0;
    Index removed = 0;
    losses.minCoeff(&kept, &removed);
    moments[kept] += moments[removed];
    std::ranges::replace(labels, removed, kept);
    std::erase(regions, removed);
    losses.row(removed).setConstant(std::numeric_limits<double>::infinity());
    losses.col(removed).setConstant(std::numeric_limits<double>::infinity());
    for (const Index other : regions) {
      if (other != kept) update_loss(kept, other);
    }
  }
  RowMatrix marginals = make_padded_matrix(step_count, states);
  for (Index t = 0; t < step_count; ++t)
    marginals(t, std::ranges::find(regions, labels[t]) - regions.begin()) = 1;
  return marginals;
}

}  // namespace latdim::components
