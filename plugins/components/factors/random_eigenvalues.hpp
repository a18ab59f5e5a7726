#pragma once

// The thresholds of Horn's parallel analysis (Psychometrika, 1965), which the criterion `parallel`
// and the scree plot share.

#include <Eigen/Core>
#include <algorithm>
#include <boost/random/chi_squared_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <cmath>
#include <random>

namespace latdim::factors {

inline constexpr double kDefaultPercentile = 95;
inline constexpr int kDefaultDrawCount = 100;

/// Draws a matrix F for which F' F is the correlation matrix of independent Gaussian channels.
/// Bartlett's decomposition of the Wishart matrix makes the cost independent of a large
/// `step_count`.
inline Eigen::MatrixXd draw_correlation_factor(Eigen::Index step_count, Eigen::Index channel_count,
                                               std::mt19937_64& generator) {
  using Eigen::Index;
  const Index rank = std::clamp(step_count - 1, Index{1}, channel_count);
  Eigen::MatrixXd factor = Eigen::MatrixXd::Zero(rank, channel_count);
  boost::random::normal_distribution<> normal;
  for (Index c = 0; c < channel_count; ++c) {
    for (Index row = 0; row < std::min(c, rank); ++row) factor(row, c) = normal(generator);
    if (c < rank) {
      const auto degrees_of_freedom = static_cast<double>(std::max(step_count - 1 - c, Index{1}));
      factor(c, c) =
          std::sqrt(boost::random::chi_squared_distribution<>(degrees_of_freedom)(generator));
    }
    factor.col(c).normalize();
  }
  return factor;
}

/// The `percentile` of each eigenvalue of such correlation matrices, in descending order.
/// `compute_gram_eigenvalues(F)` returns the descending eigenvalues of F F'.
template <class ComputeEigenvalues>
Eigen::VectorXd simulate_eigenvalue_thresholds(Eigen::Index step_count, Eigen::Index channel_count,
                                               Eigen::Index draw_count, double percentile,
                                               const ComputeEigenvalues& compute_gram_eigenvalues) {
  std::mt19937_64 generator(static_cast<std::uint64_t>(channel_count));
  Eigen::MatrixXd draws = Eigen::MatrixXd::Zero(channel_count, draw_count);
  for (auto column : draws.colwise()) {
    const Eigen::MatrixXd factor = draw_correlation_factor(step_count, channel_count, generator);
    column.head(factor.rows()) = compute_gram_eigenvalues(factor);
  }
  for (auto row : draws.rowwise()) std::sort(row.begin(), row.end());
  return draws.col(std::lround(percentile / 100 * static_cast<double>(draw_count - 1)));
}

}  // namespace latdim::factors
