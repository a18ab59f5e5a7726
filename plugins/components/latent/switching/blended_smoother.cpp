#include "components/latent/switching/blended_smoother.hpp"

#include <ranges>

#include "numerics/window_smoother.hpp"

namespace latdim::components {
namespace {

// Keeps a precision positive despite rounding, where unstable dynamics run through a gap.
constexpr double kRelativeRidge = 1e-13;
// A chunk starts from the first state's distribution, widened by the inverse of this.
constexpr double kChunkPriorWeight = 1e-3;
// In standard deviations, and as a fraction of the variance.
constexpr double kBoundaryTolerance = 1e-6;
constexpr Index kMarginGrowth = 2;
// The least and the usual length of a chunk, in margins.
constexpr Index kMinChunkMargins = 4;
constexpr Index kChunkMargins = 16;

std::vector<Index> append_indices(Index first, Index count, std::vector<Index> indices = {}) {
  for (Index i = 0; i < count; ++i) indices.push_back(first + i);
  return indices;
}

/// The window is [x(t-1), x(t), 1]. An input is a multiple of the constant 1.
std::vector<Index> list_transition_indices(Index d, Index input_count) {
  std::vector<Index> indices = append_indices(0, d, append_indices(d, d));
  indices.resize(2 * d + 1 + input_count, 2 * d);
  return indices;
}

/// What a chunk finds for the last step before it.
struct BoundaryMoments {
  Index step;
  Vector means;
  Vector variances;

  [[nodiscard]] bool agrees_with(const LatentMoments& path) const {
    const Eigen::ArrayXd expected = path.get_covariance(step).diagonal();
    const Eigen::ArrayXd errors = path.get_means().row(step).transpose() - means;
    return (errors.abs() < kBoundaryTolerance * expected.sqrt()).all() &&
           ((variances.array() - expected).abs() < kBoundaryTolerance * expected).all();
  }
};

class BlendedSmoother {
 public:
  BlendedSmoother(const BlendedDynamics& dynamics, const BlendedPosterior& posterior,
                  const WindowBatch& batch)
      : dynamics_(dynamics),
        posterior_(posterior),
        batch_(batch),
        d_(posterior.path.dim),
        shape_{d_, append_indices(0, d_)},
        current_(shape_, append_indices(2 * d_, 1, append_indices(d_, d_))),
        transition_(shape_, list_transition_indices(d_, dynamics.inputs.cols())),
        weights_(kLanes, dynamics.marginals.cols()),
        rows_(kLanes, posterior.pairs.cols()) {}

  /// Returns the log-determinant of the precision.
  double run_passes() {
    return smooth_windows(
        shape_, batch_,
        [this](const WindowStep& step, Lanes* precision) { add_terms(step, precision); },
        [this](const WindowStep& step, const Lanes* moments) { store_moments(step, moments); });
  }

  std::vector<BoundaryMoments> boundaries;

 private:
  void scale_by_inputs(Index step, double* pairs) const {
    const Index first = 2 * d_ + 1;
    for (Index i = 0; i < dynamics_.inputs.cols(); ++i) {
      Eigen::Map<Eigen::RowVectorXd> row(pairs + count_pairs(first + i), first + i + 1);
      row *= dynamics_.inputs(step - 1, i);
      row.tail(i + 1).array() *= dynamics_.inputs.row(step - 1).head(i + 1).array();
    }
  }

  /// Sets each lane's row to its factor times the states' `forms`, averaged over the marginals.
  std::array<const double*, kLanes> blend_forms(const WindowStep& step, const RowMatrix& forms,
                                                Lanes factors) {
    for (int lane = 0; lane < kLanes; ++lane)
      weights_.row(lane) = factors[lane] * dynamics_.marginals.row(step.indices[lane]);
    multiply_padded(view_matrix(weights_), view_matrix(forms), view_matrix(rows_));
    return {&rows_(0, 0), &rows_(1, 0), &rows_(2, 0), &rows_(3, 0)};
  }

  void add_terms(const WindowStep& step, Lanes* precision) {
    auto rows = blend_forms(step, dynamics_.transition_forms, 1 - step.is_first);
    for (int lane = 0; lane < kLanes; ++lane) {
      if (step.is_first[lane] == 0) scale_by_inputs(step.indices[lane], &rows_(lane, 0));
    }
    transition_.add_forms(rows, precision);
    for (Index i = d_; i < 2 * d_; ++i) precision[shape_.get_offset(i, i)] *= 1 + kRelativeRidge;
    if (step.has_first()) {
      Lanes factors = step.is_first;
      for (int lane = 0; lane < kLanes; ++lane) {
        if (!std::ranges::binary_search(dynamics_.trials, batch_[lane].first))
          factors[lane] *= kChunkPriorWeight;
      }
      current_.add_forms(blend_forms(step, dynamics_.first_forms, factors), precision);
      // The first step has no predecessor.
      for (Index i = 0; i < d_; ++i) precision[shape_.get_offset(i, i)] += step.is_first;
    }
    for (int lane = 0; lane < kLanes; ++lane)
      rows[lane] = &dynamics_.potentials(step.indices[lane], 0);
    current_.add_forms(rows, precision);
  }

  void store_moments(const WindowStep& step, const Lanes* moments) {
    const Index d = d_;
    const Index n = shape_.size();
    const Lanes* const means = moments + 2 * d * n;
    LatentMoments& path = posterior_.path;
    std::array<double*, kLanes> pairs{};
    std::array<double*, kLanes> first_pairs{};
    pairs.fill(rows_.data());
    first_pairs.fill(rows_.data());
    for (int lane = 0; lane < kLanes; ++lane) {
      if (step.is_interior[lane] == 0) continue;
      const Index t = step.indices[lane];
      const auto compute_covariance = [&](Index i, Index j) {
        return moments[i * n + j][lane] - means[i][lane] * means[j][lane];
      };
      double* const row = &path.moments(t, 0);
      for (Index i = 0, k = 0; i < d; ++i) {
        row[count_pairs(d) + i] = means[d + i][lane];
        for (Index j = 0; j <= i; ++j) row[k++] = compute_covariance(d + i, d + j);
      }
      if (step.is_first[lane] > 0) {
        const auto trial = std::ranges::lower_bound(dynamics_.trials, t) - dynamics_.trials.begin();
        first_pairs[lane] = &posterior_.first_pairs(trial, 0);
        continue;
      }
      if (t == batch_[lane].first + batch_[lane].margins[0]) {
        BoundaryMoments& boundary = boundaries.emplace_back(t - 1, Vector(d), Vector(d));
        for (Index i = 0; i < d; ++i) {
          boundary.means(i) = means[i][lane];
          boundary.variances(i) = compute_covariance(i, i);
        }
      }
      pairs[lane] = &posterior_.pairs(t, 0);
      for (Index k = 0; path.lagged.rows() > 0 && k < d * d; ++k)
        path.lagged(t - 1, k) = compute_covariance(d + k / d, k % d);
    }
    transition_.gather_moments(moments, pairs);
    if (step.has_first()) current_.gather_moments(moments, first_pairs);
    for (int lane = 0; lane < kLanes; ++lane) {
      if (pairs[lane] != rows_.data()) scale_by_inputs(step.indices[lane], pairs[lane]);
    }
  }

  const BlendedDynamics& dynamics_;
  const BlendedPosterior& posterior_;
  const WindowBatch& batch_;
  Index d_;
  WindowShape shape_;
  WindowPairs current_;
  WindowPairs transition_;
  RowMatrix weights_;
  RowMatrix rows_;  ///< Each lane's blended form, and later the moments that are not kept.
};

}  // namespace

double smooth_blended_dynamics(const BlendedDynamics& dynamics, const BlendedPosterior& posterior,
                               Index& margin) {
  const Index step_count = dynamics.trials.back();
  for (;; margin *= kMarginGrowth) {
    const std::vector<WindowBatch> batches = schedule_windows(
        dynamics.trials, {std::max<Index>(step_count / (kLanes * kChunkMargins * margin), 1),
                          kMinChunkMargins * margin, margin});
    Vector log_dets(batches.size());
    std::vector<std::vector<BoundaryMoments>> boundaries(batches.size());
    dynamics.host.parallel_for(batches.size(), [&](std::size_t i) {
      BlendedSmoother smoother(dynamics, posterior, batches[i]);
      log_dets(i) = smoother.run_passes();
      boundaries[i] = std::move(smoother.boundaries);
    });
    const auto agrees = [&](const BoundaryMoments& boundary) {
      return boundary.agrees_with(posterior.path);
    };
    if (!std::ranges::all_of(boundaries | std::views::join, agrees)) continue;
    return (static_cast<double>(step_count * posterior.path.dim) * (1 + kLogTwoPi) -
            log_dets.sum()) /
           2;
  }
}

}  // namespace latdim::components
