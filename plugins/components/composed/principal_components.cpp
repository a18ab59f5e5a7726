#include "components/composed/principal_components.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::components {
namespace {

constexpr Index kBlockSteps = 1024;
constexpr Index kMaxPartialSums = 4;
constexpr Index kTestedSeriesCount = 16;
constexpr double kRankCutoff = 1e-13;

}  // namespace

PrincipalComponents::PrincipalComponents(const kit::Host& host, const kit::View& view,
                                         const Units& units, Index dependencies)
    : view_(view),
      units_(units),
      rows_(list_rows(view)),
      free_channels_(units.outputs.size() - dependencies),
      wide_(view.channels() > view.steps()) {
  const auto steps = std::ssize(rows_);
  if (wide_) {
    scatter_ = compute_gram_matrix(load_block(0, steps).transpose());
  } else {
    const Index blocks = (steps + kBlockSteps - 1) / kBlockSteps;
    std::vector<Matrix> parts(std::min(blocks, kMaxPartialSums));
    host.parallel_for(parts.size(), [&](std::size_t part) {
      parts[part].setZero(units.outputs.size(), units.outputs.size());
      for (auto b = static_cast<Index>(part); b < blocks; b += std::ssize(parts)) {
        host.throw_if_cancelled();
        const Index first = b * kBlockSteps;
        parts[part] += compute_gram_matrix(load_block(first, std::min(kBlockSteps, steps - first)));
      }
    });
    scatter_ = std::move(parts.front());
    for (std::size_t part = 1; part < parts.size(); ++part) scatter_ += parts[part];
  }
  scatter_ /= static_cast<double>(steps);
  variances_ = compute_symmetric_eigenvalues(scatter_).head(std::min(free_channels_, steps));
  rank_ = (variances_.array() > kRankCutoff * compute_max_abs(variances_)).count();
  remaining_ = Vector::Zero(variances_.size() + 1);
  for (Index i = rank_ - 1; i >= 0; --i) remaining_(i) = remaining_(i + 1) + variances_(i);
}

Matrix PrincipalComponents::load_block(Index first, Index count) const {
  Matrix values(units_.outputs.size(), count);
  const Vector& centre = units_.outputs.centre;
  const Vector factors = units_.outputs.scale.cwiseInverse();
  for (Index t = 0; t < count; ++t) {
    for (Index c = 0; c < values.rows(); ++c) {
      const double value = view_(rows_[first + t], c);
      values(c, t) = std::isnan(value) ? 0 : (value - centre(c)) * factors(c);
    }
  }
  return values;
}

double PrincipalComponents::compute_noise_variance(Index dim) const {
  return remaining_(dim) / static_cast<double>(free_channels_ - dim);
}

double PrincipalComponents::compute_log_likelihood(Index dim) const {
  const auto channels = static_cast<double>(free_channels_);
  const double log_det =
      variances_.head(dim).array().log().sum() +
      (channels - static_cast<double>(dim)) * std::log(compute_noise_variance(dim));
  return -0.5 * static_cast<double>(rows_.size()) * (channels * (kLogTwoPi + 1) + log_det);
}

Matrix PrincipalComponents::compute_directions(const Matrix& vectors) const {
  if (!wide_) return vectors;
  return multiply_matrices(load_block(0, std::ssize(rows_)), vectors).colwise().normalized();
}

Matrix PrincipalComponents::compute_loadings(Index dim) const {
  const Matrix& vectors =
      vectors_.get_or_create([this] { return decompose_symmetric(scatter_).vectors; });
  const Vector sizes = (variances_.head(dim).array() - compute_noise_variance(dim)).max(0).sqrt();
  return compute_directions(vectors.leftCols(dim)) * sizes.asDiagonal();
}

WhitenessTest PrincipalComponents::test_independence() const {
  const Matrix leading =
      compute_directions(compute_leading_directions(scatter_, std::min(kTestedSeriesCount, rank_)));
  const auto steps = std::ssize(rows_);
  RowMatrix series(steps, leading.cols());
  for (Index first = 0; first < steps; first += kBlockSteps) {
    const Index length = std::min(kBlockSteps, steps - first);
    series.middleRows(first, length) =
        multiply_transposed_left(leading, load_block(first, length)).transpose();
  }
  return test_whiteness(series, get_trial_lengths(view_));
}

}  // namespace latdim::components
