#include "spectral_fa/channel_screening.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace latdim::spectral_fa {
namespace {

using Cause = ExcludedChannel::Cause;

constexpr double kMaxMissingShare = 0.8;
// With more channels, only the exact rank is tested, on an evenly spaced sample of this size.
constexpr Index kMaxScreenedChannels = 400;
// An eigenvalue of the correlation matrix is rounding error if it is below the first constant, and
// the one before it is larger by the second.
constexpr double kMaxRoundingEigenvalue = 1e-8;
constexpr double kMinRoundingGap = 1e4;
constexpr double kNearCopyCorrelation = 0.9;
constexpr Index kMinChannelsForNearCopies = 8;

struct Correlations {
  Matrix matrix;
  Index row_count = 0;
};

/// Over the rows without gaps.
Correlations compute_correlations(const Recording& recording, bool is_time_series) {
  Matrix values = recording.read_channels(0, recording.get_channel_count());
  std::vector<bool> is_usable(values.rows(), true);
  if (is_time_series) {
    for (auto column : values.colwise())
      std::adjacent_difference(column.begin(), column.end(), column.begin());
    for (const RowRange& trial : recording.get_trials()) is_usable[trial.first] = false;
  }
  const Vector row_sums = multiply(values, Vector::Ones(values.cols()));
  Vector weights = Vector::Ones(values.rows());
  for (Index row = 0; row < values.rows(); ++row) {
    if (is_usable[row] && !std::isnan(row_sums(row))) continue;
    values.row(row).setZero();
    weights(row) = 0;
  }
  for (auto column : values.colwise()) {
    if (!is_time_series) column -= column.sum() / std::max(weights.sum(), 1.0) * weights;
    column.normalize();
  }
  Correlations correlations{compute_gram(values), static_cast<Index>(weights.sum())};
  correlations.matrix.diagonal().setOnes();
  return correlations;
}

/// The number of eigenvalues above rounding error, among those that the row count allows.
Index compute_numerical_rank(const Vector& eigenvalues, Index row_count) {
  for (Index rank = 1; rank < std::min(eigenvalues.size(), row_count - 1); ++rank) {
    if (eigenvalues(rank) < kMaxRoundingEigenvalue &&
        eigenvalues(rank - 1) > kMinRoundingGap * std::max(eigenvalues(rank), 1e-15))
      return rank;
  }
  return eigenvalues.size();
}

bool sums_to_constant(const Recording& recording) {
  Vector sums = Vector::Zero(recording.get_step_count());
  constexpr Index kBlockSize = 64;
  for (Index first = 0; first < recording.get_channel_count(); first += kBlockSize) {
    const Index count = std::min(kBlockSize, recording.get_channel_count() - first);
    sums += multiply(recording.read_channels(first, count),
                     recording.get_scales().segment(first, count));
  }
  Eigen::ArrayXd complete(sums.size());
  const Index count = std::remove_copy_if(sums.begin(), sums.end(), complete.begin(),
                                          [](double sum) { return std::isnan(sum); }) -
                      complete.begin();
  return count > 2 && (complete.head(count) - complete.head(count).mean()).square().mean() <
                          1e-6 * recording.get_scales().squaredNorm();
}

/// Removes channels from a correlation matrix, and records why.
class DependencyFilter {
 public:
  DependencyFilter(Correlations correlations, ChannelScreening& screening)
      : correlations_(std::move(correlations.matrix)),
        row_count_(correlations.row_count),
        screening_(screening) {}

  void remove_exact_copies() {
    for (Index c = get_size() - 1; c > 0; --c) {
      Index original = 0;
      if (correlations_.col(c).head(c).cwiseAbs().maxCoeff(&original) > 1 - kMaxRoundingEigenvalue)
        remove(c, Cause::kCopy, original);
    }
  }

  /// The rank, if at least two channels are generic combinations of all the others. Where they are
  /// sums, the channels' coordinates in the null space are parallel or orthogonal in many pairs.
  [[nodiscard]] std::optional<Index> find_mixture_rank() const {
    const Matrix null_space = compute_null_space();
    if (null_space.cols() < 2) return {};
    const Matrix directions = null_space.rowwise().normalized();
    const Eigen::ArrayXXd cosines = multiply_transposed_right(directions, directions).cwiseAbs();
    const Index degenerate_count = (cosines < 1e-6 || cosines > 1 - 1e-9).count() - get_size();
    if (10 * degenerate_count > cosines.size() || null_space.rowwise().norm().minCoeff() < 1e-6)
      return {};
    return get_size() - null_space.cols();
  }

  void remove_combinations() {
    for (Matrix null_space; (null_space = compute_null_space()).cols() > 0;) {
      Index channel = 0;
      null_space.rowwise().squaredNorm().maxCoeff(&channel);
      remove(channel, Cause::kCombination, channel);
    }
  }

  /// Near-copies stay correlated when all other channels are regressed out.
  void remove_near_copies() {
    while (get_size() >= kMinChannelsForNearCopies && row_count_ > 2 * get_size()) {
      const Matrix precision = solve_cholesky(factor_semidefinite(correlations_),
                                              Matrix::Identity(get_size(), get_size()));
      const Vector scales = precision.diagonal().cwiseSqrt().cwiseInverse();
      Matrix similarity = (scales.asDiagonal() * precision * scales.asDiagonal())
                              .cwiseAbs()
                              .cwiseMin(correlations_.cwiseAbs());
      similarity.diagonal().setZero();
      Index row = 0;
      Index column = 0;
      if (similarity.maxCoeff(&row, &column) < kNearCopyCorrelation) return;
      remove(std::max(row, column), Cause::kCopy, std::min(row, column));
    }
  }

 private:
  [[nodiscard]] Index get_size() const { return correlations_.rows(); }

  [[nodiscard]] Matrix compute_null_space() const {
    const Eigenpairs pairs = decompose_symmetric(correlations_);
    return pairs.vectors.rightCols(get_size() - compute_numerical_rank(pairs.values, row_count_));
  }

  void remove(Index index, Cause cause, Index original) {
    std::vector<Index>& channels = screening_.fitted_channels;
    screening_.excluded_channels.push_back({channels[index], cause, channels[original]});
    channels.erase(channels.begin() + index);
    std::vector<Index> kept(get_size());
    std::iota(kept.begin(), kept.end(), 0);
    kept.erase(kept.begin() + index);
    correlations_ = Matrix(correlations_(kept, kept));
  }

  Matrix correlations_;
  Index row_count_;
  ChannelScreening& screening_;
};

ChannelScreening exclude_sparse_channels(const Recording& recording) {
  ChannelScreening screening;
  const double typical_share = 1 - compute_quantile(recording.get_missing_fractions(), 0.5);
  for (Index c = 0; c < recording.get_channel_count(); ++c) {
    if (1 - recording.get_missing_fractions()(c) < (1 - kMaxMissingShare) * typical_share) {
      screening.excluded_channels.push_back({c, Cause::kMostlyMissing, c});
    } else {
      screening.fitted_channels.push_back(c);
    }
  }
  return screening;
}

std::optional<Index> find_sampled_rank(const Recording& recording, bool is_time_series) {
  const Index size = std::min(kMaxScreenedChannels, recording.get_channel_count());
  std::vector<Index> sample(size);
  for (Index c = 0; c < size; ++c) sample[c] = c * recording.get_channel_count() / size;
  const auto [matrix, row_count] =
      compute_correlations(recording.select_channels(sample), is_time_series);
  const Index rank = compute_numerical_rank(decompose_symmetric(matrix).values, row_count);
  return 2 * rank < std::min(size, row_count) ? std::optional(rank) : std::nullopt;
}

}  // namespace

ChannelScreening screen_channels(const Recording& recording, bool is_time_series) {
  ChannelScreening screening = exclude_sparse_channels(recording);
  const Recording dense = recording.select_channels(screening.fitted_channels);
  const Index channel_count = dense.get_channel_count();
  screening.is_average_referenced = channel_count > 3 && sums_to_constant(dense);
  if (channel_count > kMaxScreenedChannels || channel_count + 2 > dense.get_step_count()) {
    screening.exact_rank = find_sampled_rank(dense, is_time_series);
    return screening;
  }
  Correlations correlations = compute_correlations(dense, is_time_series);
  if (correlations.row_count < channel_count + 2) return screening;

  ChannelScreening filtered = screening;
  DependencyFilter filter(std::move(correlations), filtered);
  filter.remove_exact_copies();
  const Index distinct_count = std::ssize(filtered.fitted_channels);
  screening.exact_rank = filter.find_mixture_rank();
  if (!screening.exact_rank && 3 * distinct_count <= channel_count)
    screening.exact_rank = distinct_count;
  if (screening.exact_rank || screening.is_average_referenced) return screening;
  filter.remove_combinations();
  filter.remove_near_copies();
  return filtered;
}

}  // namespace latdim::spectral_fa
