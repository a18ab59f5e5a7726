#include "spectral_fa/derived_signals.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace latdim::spectral_fa {
namespace {

constexpr Index kMaxSources = 6;
constexpr Index kMaxTestedDim = 24;
constexpr Index kMaxRows = 4000;
constexpr Index kMinRowsPerFeature = 6;
constexpr Index kBlockCount = 16;
constexpr Index kGainHarmonics = 4;
constexpr double kMaxStandardScore = 4;
// The share of a dimension's variance that the sources must predict.
constexpr double kMinExplainedShare = 0.45;
// The signal-to-noise ratio of a derived dimension is at most these shares of that of the strongest
// signal, and of the weakest signal before it.
constexpr double kMaxShareOfStrongest = 0.3;
constexpr double kMaxShareOfWeakest = 0.55;

// Any two slow series predict each other, so a smoother target is prewhitened, with its features.
constexpr double kMinRoughness = 0.05;

using Features = std::vector<Vector>;

Features make_products(const Matrix& sources, bool includes_cubes) {
  Features features;
  for (Index i = 0; i < sources.cols(); ++i) {
    for (Index j = i; j < sources.cols(); ++j) {
      const Vector product = sources.col(i).cwiseProduct(sources.col(j));
      features.push_back(product);
      for (Index k = j; k < sources.cols() && includes_cubes; ++k)
        features.emplace_back(product.cwiseProduct(sources.col(k)));
    }
  }
  return features;
}

Features make_slow_modulations(const Matrix& sources) {
  Features features;
  for (Index harmonic = 1; harmonic <= kGainHarmonics; ++harmonic) {
    const Vector wave = Eigen::ArrayXd::LinSpaced(sources.rows(), 0,
                                                  std::numbers::pi * static_cast<double>(harmonic))
                            .cos();
    for (const auto& source : sources.colwise()) features.emplace_back(wave.cwiseProduct(source));
  }
  return features;
}

/// The mean squared error of a regression of each target on a constant, the sources and the
/// features. In a time series it is cross-validated on alternating blocks of time, and otherwise
/// corrected for the degrees of freedom, which does not depend on the order of the rows.
Vector compute_prediction_errors(const Matrix& targets, const Matrix& sources,
                                 const Features& features, bool is_time_series) {
  const Index feature_count = 1 + sources.cols() + std::ssize(features);
  const Index stride = is_time_series ? (targets.rows() + kMaxRows - 1) / kMaxRows : 1;
  const Index row_count = targets.rows() / stride;
  if (row_count < kMinRowsPerFeature * feature_count)
    return Vector::Constant(targets.cols(), HUGE_VAL);

  std::vector<std::vector<Index>> folds(is_time_series ? 2 : 1);
  for (Index row = 0; row < row_count; ++row)
    folds[row * kBlockCount / row_count % folds.size()].push_back(row * stride);
  std::vector<Matrix> designs;
  for (const std::vector<Index>& rows : folds) {
    Matrix& design = designs.emplace_back(Matrix::Ones(std::ssize(rows), feature_count));
    design.middleCols(1, sources.cols()) = sources(rows, Eigen::all);
    for (Index f = 0; f < std::ssize(features); ++f)
      design.col(1 + sources.cols() + f) = features[f](rows);
  }
  Vector errors = Vector::Zero(targets.cols());
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    const std::size_t other = folds.size() - 1 - fold;
    const Matrix coefficients =
        solve_cholesky(factor_semidefinite(compute_gram(designs[fold])),
                       multiply_transposed_left(designs[fold], targets(folds[fold], Eigen::all)));
    errors += (targets(folds[other], Eigen::all) - multiply(designs[other], coefficients))
                  .colwise()
                  .squaredNorm();
  }
  return errors / static_cast<double>(is_time_series ? row_count : row_count - feature_count);
}

/// The mean squared first difference over the mean square.
Vector compute_roughness(const Matrix& series) {
  const Index count = series.rows() - 1;
  return (series.bottomRows(count) - series.topRows(count)).colwise().squaredNorm().array() /
         series.colwise().squaredNorm().array().max(1e-300);
}

/// The share of each target's variance that functions of the sources explain beyond the linear one.
Vector compute_predicted_shares(const Matrix& targets, const Vector& posterior_variances,
                                const Matrix& sources, bool is_time_series) {
  const Vector roughness = compute_roughness(targets);
  const double pole =
      is_time_series && roughness.minCoeff() < kMinRoughness ? 1 - roughness.minCoeff() / 2 : 0;
  const auto prewhiten = [&](const Matrix& series) -> Matrix {
    if (pole == 0) return series;
    return series.bottomRows(series.rows() - 1) - pole * series.topRows(series.rows() - 1);
  };
  const auto compute_errors = [&](Features features) {
    for (Vector& feature : features) feature = prewhiten(feature);
    return compute_prediction_errors(prewhiten(targets), prewhiten(sources), features,
                                     is_time_series);
  };
  const Eigen::ArrayXd linear =
      compute_errors({}).cwiseMin(Vector(prewhiten(targets).cwiseAbs2().colwise().mean()));
  Vector best = compute_errors(make_products(sources, false))
                    .cwiseMin(compute_errors(make_products(sources, true)));
  if (is_time_series) best = best.cwiseMin(compute_errors(make_slow_modulations(sources)));
  // The estimation noise in a posterior mean is unpredictable. Its share is one minus the
  // reliability.
  const Eigen::ArrayXd reliabilities = (1 + posterior_variances.array()).inverse();
  return (1 - best.array() / linear) / reliabilities.max(0.2);
}

}  // namespace

std::vector<bool> find_derived_signals(const Matrix& means, const Vector& posterior_variances,
                                       const Vector& signal_to_noise, bool is_time_series) {
  std::vector<bool> is_derived(means.cols());
  const Index dim = std::min(means.cols(), kMaxTestedDim);
  const Eigen::ArrayXd scales =
      (means.leftCols(dim).colwise().squaredNorm() / static_cast<double>(means.rows()))
          .cwiseSqrt()
          .cwiseMax(1e-100);
  const Matrix latents = (means.leftCols(dim) * scales.inverse().matrix().asDiagonal())
                             .cwiseMin(kMaxStandardScore)
                             .cwiseMax(-kMaxStandardScore);
  const Vector variances = posterior_variances.head(dim).array() / scales.square();
  std::vector<Index> sources{0};
  Vector shares;  // Of the last dimensions, given the current sources.
  for (Index k = 1; k < dim; ++k) {
    if (signal_to_noise(k) < std::min(kMaxShareOfStrongest * signal_to_noise(0),
                                      kMaxShareOfWeakest * signal_to_noise(sources.back()))) {
      if (shares.size() == 0) {
        shares = compute_predicted_shares(latents.rightCols(dim - k), variances.tail(dim - k),
                                          latents(Eigen::all, sources), is_time_series);
      }
      is_derived[k] = shares(shares.size() - (dim - k)) > kMinExplainedShare;
    }
    if (is_derived[k] || std::ssize(sources) == kMaxSources) continue;
    sources.push_back(k);
    shares.resize(0);
  }
  // A nonlinearity also leaves terms of higher order, which the features cannot predict.
  const auto first = std::ranges::find(is_derived, true);
  if (std::count(first, is_derived.end(), false) <= 2 * std::count(first, is_derived.end(), true))
    std::fill(first, is_derived.end(), true);
  return is_derived;
}

}  // namespace latdim::spectral_fa
