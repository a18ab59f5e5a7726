#include "numerics/whiteness.hpp"

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>

#include "numerics/random.hpp"

namespace latdim::numerics {
namespace {

// The number of cross-correlations is quadratic in the series count and reduces the test's power.
// Unmodelled dynamics add variance, so only the leading principal components are tested.
constexpr Index kMaxSeries = 16;
constexpr Index kMaxExactPcaColumns = 200;
constexpr int kPowerIterations = 4;
constexpr Index kBlockSteps = 4096;

struct LagSums {
  Matrix products;
  Matrix variances;
};

/// Adds the lagged products whose earlier step is among the first kBlockSteps columns of `series`.
void add_block(const Matrix& series, std::vector<LagSums>& by_lag) {
  const Matrix squares = series.cwiseAbs2();
  for (Index lag = 1; lag <= std::min(std::ssize(by_lag), series.cols() - 1); ++lag) {
    const Index pairs = std::min(kBlockSteps, series.cols() - lag);
    LagSums& sums = by_lag[lag - 1];
    sums.products +=
        multiply_transposed_right(series.middleCols(lag, pairs), series.leftCols(pairs));
    sums.variances +=
        multiply_transposed_right(squares.middleCols(lag, pairs), squares.leftCols(pairs));
  }
}

}  // namespace

Matrix compute_leading_directions(const RowMatrix& rows, Index count) {
  const auto series = rows.transpose();
  if (rows.cols() <= kMaxExactPcaColumns) {
    return decompose_symmetric(compute_gram_matrix(series)).vectors.leftCols(count);
  }
  Matrix probes = RandomStream(0).draw_normal(rows.rows(), count + 8);
  Matrix directions;
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    directions = multiply_matrices(series, probes);
    directions = multiply_matrices(
        directions,
        compute_whitening_matrix(multiply_transposed_left(directions, directions), 1e-14));
    probes = multiply_transposed_left(series, directions);
    const Eigendecomposition decomposition =
        decompose_symmetric(multiply_transposed_left(probes, probes));
    directions = multiply_matrices(directions, decomposition.vectors);
    probes = multiply_matrices(probes, decomposition.vectors).colwise().normalized();
  }
  return directions.leftCols(std::min(count, directions.cols()));
}

WhitenessTest test_whiteness(const RowMatrix& residuals, std::span<const Index> trial_lengths,
                             std::span<const std::complex<double>> poles) {
  const Index dim = std::ssize(poles) / 2;
  const Index n = residuals.rows();
  const Index max_series = std::clamp<Index>(n / 20, 1, kMaxSeries);
  const auto columns = residuals.transpose();
  Matrix projection;
  if (residuals.cols() > max_series) {
    projection = compute_leading_directions(residuals, max_series);
    projection = multiply_matrices(
        projection, compute_whitening_matrix(
                        compute_gram_matrix(multiply_transposed_left(projection, columns)), 1e-14));
  } else {
    projection = compute_whitening_matrix(compute_gram_matrix(columns), 1e-14);
  }
  const Index q = projection.cols();
  WhitenessTest result;
  result.series = q;
  if (q == 0) return result;
  const Index target_lags = std::max(q > 4 ? Index{5} : Index{10}, 3 * dim / q);
  result.lags = std::min(target_lags, std::ranges::max(trial_lengths) / 2);
  result.autocorrelation.resize(result.lags);
  result.lag_statistics.resize(result.lags);
  if (result.lags == 0) return result;

  std::vector<LagSums> by_lag(result.lags, {Matrix::Zero(q, q), Matrix::Zero(q, q)});
  Index start = 0;
  for (const Index length : trial_lengths) {
    for (Index first = 0; first < length; first += kBlockSteps) {
      const Index steps = std::min(kBlockSteps + result.lags, length - first);
      add_block(multiply_transposed_left(projection, columns.middleCols(start + first, steps)),
                by_lag);
    }
    start += length;
  }
  for (Index lag = 0; lag < result.lags; ++lag) {
    const auto& [products, variances] = by_lag[lag];
    result.lag_statistics(lag) = (products.array().square() / variances.array().max(1e-300)).sum();
    result.statistic += result.lag_statistics(lag);
    result.degrees_of_freedom += static_cast<double>((variances.array() > 0).count());
    result.autocorrelation(lag) = products.trace() / static_cast<double>(q);
  }
  // The parameters of each pole remove degrees of freedom from the lags that its response spans.
  // For a slow pole, most of those lags are not tested.
  double fitted_count = 0;
  for (const std::complex<double> pole : poles) {
    const double untested =
        std::pow(std::min(std::norm(pole), 1.0), static_cast<double>(result.lags));
    fitted_count += static_cast<double>(std::min(dim, 2 * q)) / 2 * (1 - untested);
  }
  result.degrees_of_freedom = std::max(1.0, result.degrees_of_freedom - fitted_count);
  result.p_value = boost::math::gamma_q(result.degrees_of_freedom / 2, result.statistic / 2);
  return result;
}

double compute_chi_square_limit(double degrees_of_freedom, double probability) {
  // Bisection on the function that gives the p-value, so that the two always agree.
  double lower = 0;
  double upper = 10 * degrees_of_freedom + 100;
  for (int i = 0; i < 50; ++i) {
    const double middle = (lower + upper) / 2;
    (boost::math::gamma_q(degrees_of_freedom / 2, middle / 2) > probability ? lower : upper) =
        middle;
  }
  return upper;
}

}  // namespace latdim::numerics
