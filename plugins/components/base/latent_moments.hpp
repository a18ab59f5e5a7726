#pragma once

// The moments of a Gaussian posterior over the latent states, a row for each step.

#include "components/base/common.hpp"
#include "latdim/array.hpp"
#include "numerics/padded_matrix.hpp"
#include "numerics/step_blocks.hpp"

namespace latdim::components {

/// Moments and potentials both have a column for each pair of [x; 1]: x with x, then x, then 1.
/// Moments hold the covariance, the mean and 1. Potentials hold the coefficients of those pairs in
/// the log-density of a step's observation.
constexpr Index get_moment_width(Index dim) { return count_pairs(dim + 1); }

/// The expectation of that log-density.
inline double compute_expected_potential(const double* potential, const double* moments,
                                         Index dim) {
  const double* const mean = moments + count_pairs(dim);
  double sum = potential[get_moment_width(dim) - 1];
  for (Index i = 0, k = 0; i < dim; ++i) {
    sum += potential[count_pairs(dim) + i] * mean[i];
    for (Index j = 0; j <= i; ++j, ++k) sum += potential[k] * (moments[k] + mean[i] * mean[j]);
  }
  return sum;
}

struct LatentMoments {
  LatentMoments(Index steps, Index dim);

  [[nodiscard]] auto get_means() const { return moments.middleCols(count_pairs(dim), dim); }
  [[nodiscard]] Matrix get_covariance(Index step) const {
    return unpack_symmetric(&moments(step, 0), dim);
  }
  /// Cov(x(step + 1), x(step)).
  [[nodiscard]] Matrix get_lagged_covariance(Index step) const {
    return lagged.row(step).reshaped<Eigen::RowMajor>(dim, dim);
  }

  /// Makes a smoother fill `lagged`.
  void allocate_lagged() { lagged.setZero(moments.rows(), dim * dim); }
  /// The moments of the first `count` coordinates.
  [[nodiscard]] LatentMoments extract_leading(Index count) const;
  /// The same means, with no covariance.
  [[nodiscard]] LatentMoments extract_means() const;
  /// Becomes the moments of a mixture in which `other` has the weight `share`. Both need `lagged`.
  void mix_moments(const LatentMoments& other, double share, const TrialOffsets& trials);

  Index dim;
  RowMatrix moments;
  RowMatrix lagged;  ///< Filled only if it has rows.
};

/// The sum over steps of E [x; 1; v] [x; 1; v]'.
Matrix sum_regressor_moments(const LatentMoments& path, const RowMatrix& inputs);

/// Adds `smoothed_means` and, if the path has its lagged covariances, both kinds of covariance.
void add_latent_arrays(Answer& answer, const LatentMoments& path);

}  // namespace latdim::components
