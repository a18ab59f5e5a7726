#include "components/composed/exact_factors.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::components {
namespace {

// Full rank in a sample of this size implies full rank, or a rank beyond any model's dimension.
constexpr Index kMaxSampledChannels = 132;
constexpr Index kSpareSampledSteps = 10;
// An eigenvalue of the correlation matrix is rounding error if it is below the first constant, and
// the one before it is larger by the second.
constexpr double kMaxNullEigenvalue = 1e-8;
constexpr double kMinNullGap = 1e4;

/// Tests `channel_count` evenly spaced channels, in `step_count` evenly spaced entries of `rows`.
std::optional<ExactFactors> factor_sample(const kit::View& view,
                                          const std::vector<std::size_t>& rows, Index channel_count,
                                          Index step_count) {
  Matrix values(channel_count, step_count);
  for (Index t = 0; t < step_count; ++t) {
    for (Index c = 0; c < channel_count; ++c) {
      values(c, t) = view(rows[t * std::ssize(rows) / step_count],
                          c * static_cast<Index>(view.channels()) / channel_count);
    }
  }
  const Vector mean = values.rowwise().mean();
  values.colwise() -= mean;
  const Vector norms = values.rowwise().stableNorm();
  if (norms.minCoeff() == 0) return {};
  values = norms.cwiseInverse().asDiagonal() * values;
  const bool is_wide = channel_count > step_count;
  const Matrix gram = compute_gram_matrix(is_wide ? Matrix(values.transpose()) : values);
  const Vector eigenvalues = compute_symmetric_eigenvalues(gram);
  const Index rank = (eigenvalues.array() >= kMaxNullEigenvalue).count();
  if (rank + 2 > channel_count || 2 * rank + kSpareSampledSteps > step_count ||
      eigenvalues(rank - 1) < kMinNullGap * eigenvalues(rank)) {
    return {};
  }
  const Matrix vectors = decompose_symmetric(gram).vectors.leftCols(rank);
  const Matrix loadings = is_wide
                              ? multiply_matrices(values, vectors)
                              : Matrix(vectors * eigenvalues.head(rank).cwiseSqrt().asDiagonal());
  return ExactFactors{mean,
                      (norms / std::sqrt(static_cast<double>(step_count))).asDiagonal() * loadings};
}

}  // namespace

std::optional<ExactFactors> find_exact_factors(const kit::View& view) {
  std::vector<std::size_t> rows = list_rows(view);
  std::erase_if(rows, [&](std::size_t row) {
    for (std::size_t c = 0; c < view.channels(); ++c) {
      if (std::isnan(view(row, c))) return true;
    }
    return false;
  });
  if (std::ssize(rows) <= kSpareSampledSteps) return {};
  const auto channel_count = static_cast<Index>(view.channels());
  const Index sampled_count = std::min(channel_count, kMaxSampledChannels);
  if (!factor_sample(view, rows, sampled_count,
                     std::min(std::ssize(rows), 2 * sampled_count + kSpareSampledSteps))) {
    return {};
  }
  return factor_sample(view, rows, channel_count, std::ssize(rows));
}

}  // namespace latdim::components
