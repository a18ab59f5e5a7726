#include "spectral_fa/serial_dependence.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::spectral_fa {
namespace {

// Of each of the three tests.
constexpr double kLevel = 1e-3 / 3;
constexpr Index kMaxLag = 8;
constexpr Index kComponentCount = 4;
constexpr Index kProbeChannelCount = 8;
// Blocks of rows explain at most this autocorrelation, in a table whose leading eigenvalue is this
// multiple of the largest that noise has. Without a strong factor it could be a weak slow signal.
constexpr double kMaxGroupAutocorrelation = 0.35;
constexpr double kMinFactorStrength = 1.5;
constexpr int kMaxGroupBoundaries = 4;
constexpr Index kMinGroupRows = 10;

/// The upper tail probability of a chi-square law with an even number of degrees of freedom.
double compute_chi_square_tail(double statistic, Index degrees_of_freedom) {
  double term = std::exp(-statistic / 2);
  double sum = 0;
  for (Index k = 1; k <= degrees_of_freedom / 2; ++k) {
    sum += term;
    term *= statistic / 2 / static_cast<double>(k);
  }
  return sum;
}

/// Centred, and clipped at three standard deviations.
Vector winsorize(const Vector& series) {
  const double limit = 3 * series.norm() / std::sqrt(static_cast<double>(series.size()));
  const Eigen::ArrayXd values = series.array().min(limit).max(-limit);
  return values - values.mean();
}

/// The squared sum of later(t + lag) earlier(t) over its variance, which is estimated from the
/// squared products so that gaps and heavy tails do not count as dependence.
double compute_lag_statistic(const Vector& later, const Vector& earlier, Index lag,
                             const std::vector<RowRange>& trials) {
  double sum = 0;
  double square_sum = 0;
  double pair_count = 0;
  for (const auto& [first, length] : trials) {
    if (length <= lag) continue;
    const auto products =
        later.segment(first + lag, length - lag).cwiseProduct(earlier.segment(first, length - lag));
    sum += products.sum();
    square_sum += products.squaredNorm();
    pair_count += static_cast<double>(length - lag);
  }
  // In a sparse series few products are large, and their sum of squares is too low.
  const double variance =
      std::max(square_sum, pair_count * later.cwiseAbs2().mean() * earlier.cwiseAbs2().mean());
  return variance > 0 ? sum * sum / variance : 0;
}

/// The p-value of a portmanteau test at 2 and at kMaxLag lags.
double test_autocorrelation(const Vector& series, const std::vector<RowRange>& trials) {
  const Vector values = winsorize(series);
  double statistic = 0;
  double p_value = 1;
  for (Index lag = 1; lag <= kMaxLag; ++lag) {
    statistic += compute_lag_statistic(values, values, lag, trials);
    if (lag == 2 || lag == kMaxLag)
      p_value = std::min(p_value, 2 * compute_chi_square_tail(statistic, lag));
  }
  return p_value;
}

/// The p-value of all correlations at lag 1 between an even number of series, which detects a
/// rotation that leaves each series with little autocorrelation.
double test_cross_correlation(Matrix series, const std::vector<RowRange>& trials) {
  for (auto column : series.colwise()) column = winsorize(column);
  series = orthonormalize(series);
  double statistic = 0;
  for (const auto& later : series.colwise()) {
    for (const auto& earlier : series.colwise())
      statistic += compute_lag_statistic(later, earlier, 1, trials);
  }
  return compute_chi_square_tail(statistic, series.cols() * series.cols());
}

bool is_any_dependent(const Matrix& columns, Index test_count,
                      const std::vector<RowRange>& trials) {
  const double level = kLevel / static_cast<double>(test_count);
  for (Index c = 0; c < columns.cols(); ++c) {
    if (test_autocorrelation(columns.col(c), trials) < level) return true;
  }
  return false;
}

Matrix compute_leading_components(const Matrix& values) {
  const auto apply_scatter = [&](const Matrix& basis) {
    return multiply_transposed_left(values, multiply(values, basis));
  };
  return multiply(values, find_leading_subspace(apply_scatter, values.cols(),
                                                std::min(kComponentCount, values.cols())));
}

bool test_serial_dependence(const Matrix& values, const std::vector<RowRange>& trials) {
  if (is_any_dependent(values, values.cols(), trials)) return true;
  const Matrix components = compute_leading_components(values);
  return is_any_dependent(components, kComponentCount, trials) ||
         (components.cols() == kComponentCount &&
          test_cross_correlation(components, trials) < kLevel);
}

bool has_strong_autocorrelation(const Matrix& columns) {
  const Index pair_count = columns.rows() - 1;
  return (columns.topRows(pair_count)
              .cwiseProduct(columns.bottomRows(pair_count))
              .colwise()
              .sum()
              .array()
              .abs() > kMaxGroupAutocorrelation * columns.colwise().squaredNorm().array())
      .any();
}

/// One step of binary segmentation: splits the block whose parts differ most in their means, and
/// centres both parts. Every block of `values` is centred already. Returns false if none can be
/// split.
bool split_best_block(Matrix& values, std::vector<RowRange>& blocks) {
  double best_gain = 0;
  std::size_t best_block = 0;
  Index best_length = 0;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const auto [first, length] = blocks[b];
    Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(values.cols());
    for (Index count = 1; count <= length - kMinGroupRows; ++count) {
      sum += values.row(first + count - 1);
      const double gain = sum.squaredNorm() * static_cast<double>(length) /
                          static_cast<double>(count * (length - count));
      if (count < kMinGroupRows || gain <= best_gain) continue;
      best_gain = gain;
      best_block = b;
      best_length = count;
    }
  }
  if (best_length == 0) return false;
  const RowRange whole = blocks[best_block];
  blocks[best_block].length = best_length;
  blocks.push_back({whole.first + best_length, whole.length - best_length});
  for (const auto& [first, length] : {blocks[best_block], blocks.back()}) {
    const Eigen::RowVectorXd mean = values.middleRows(first, length).colwise().mean();
    values.middleRows(first, length).rowwise() -= mean;
  }
  return true;
}

/// Whether `values`, which is one standardised trial, is a table of a few groups of rows.
bool is_sorted_by_group(Matrix values) {
  if (has_strong_autocorrelation(values)) return false;
  const Matrix components = compute_leading_components(values);
  const auto row_count = static_cast<double>(values.rows());
  const double noise_edge =
      std::pow(1 + std::sqrt(static_cast<double>(values.cols()) / row_count), 2);
  if (has_strong_autocorrelation(components) ||
      components.col(0).squaredNorm() < kMinFactorStrength * noise_edge * row_count) {
    return false;
  }
  const std::vector<RowRange> trials{{0, values.rows()}};
  std::vector<RowRange> blocks = trials;
  for (int i = 0; i < kMaxGroupBoundaries && split_best_block(values, blocks); ++i) {
    if (!test_serial_dependence(values, trials)) return true;
  }
  return false;
}

}  // namespace

bool has_serial_dependence(const Recording& recording, bool allows_groups) {
  const Index channel_count = recording.get_channel_count();
  const std::vector<RowRange>& trials = recording.get_trials();
  allows_groups = allows_groups && trials.size() == 1;
  const Matrix probe =
      replace_gaps_by_zero(recording.read_channels(0, std::min(kProbeChannelCount, channel_count)));
  if (is_any_dependent(probe, channel_count, trials) &&
      (!allows_groups || has_strong_autocorrelation(probe)))
    return true;
  Matrix values = replace_gaps_by_zero(recording.read_channels(0, channel_count));
  return test_serial_dependence(values, trials) &&
         !(allows_groups && is_sorted_by_group(std::move(values)));
}

}  // namespace latdim::spectral_fa
