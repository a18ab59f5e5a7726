#include "spectral_fa/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "spectral_fa/analysis.hpp"

namespace latdim::spectral_fa {
namespace {

// The autoregression of the latents has about this many states, within the limits on its order.
constexpr Index kTargetStateCount = 16;
constexpr Index kMinOrder = 2;
constexpr Index kMaxOrder = 8;

/// The posterior expectations of the lagged products, as in one step of EM.
std::vector<Matrix> estimate_autocovariances(const Analysis& analysis, const BandModel& model,
                                             const Matrix& latents, const Parameters& parameters) {
  if (!analysis.is_time_series) return {model.latent_covariances.front()};
  const Index order =
      std::clamp(kTargetStateCount / std::max<Index>(model.get_dim(), 1), kMinOrder, kMaxOrder);
  std::vector<Matrix> autocovariances(order + 1, Matrix::Zero(model.get_dim(), model.get_dim()));
  for (Index lag = 0; lag <= order; ++lag) {
    for (const auto& [first, length] : analysis.recording.get_trials()) {
      if (length <= lag) continue;
      autocovariances[lag] += multiply_transposed_left(
          latents.middleRows(first + lag, length - lag), latents.middleRows(first, length - lag));
    }
    autocovariances[lag] /= static_cast<double>(latents.rows());
  }
  for (Index b = 0; b < std::ssize(model.latent_covariances); ++b) {
    const Matrix covariance = BandPosterior(model, b).covariance;
    for (Index lag = 0; lag <= order; ++lag)
      autocovariances[lag] += parameters.compute_lag_weights(lag)(b) * covariance;
  }
  return autocovariances;
}

void regress_channel(const Recording& all_channels, Index channel, const Matrix& latents,
                     Parameters& parameters) {
  const Vector series = all_channels.read_channels(channel, 1);
  std::vector<Index> rows;
  for (Index t = 0; t < series.size(); ++t) {
    if (!std::isnan(series(t))) rows.push_back(t);
  }
  const Index dim = latents.cols();
  Matrix design = Matrix::Ones(std::ssize(rows), dim + 1);
  design.leftCols(dim) = latents(rows, Eigen::all);
  const Vector targets = series(rows);
  // The latents have unit variance, so this is a prior of one row that the coefficients are 0.
  const Matrix normal_matrix = compute_gram(design) + Matrix::Identity(dim + 1, dim + 1);
  const Vector coefficients =
      solve_cholesky(factor_semidefinite(normal_matrix), multiply_transposed_left(design, targets));
  const double variance = ((targets - multiply(design, coefficients)).squaredNorm() + 1) /
                          static_cast<double>(std::max<Index>(targets.size() - dim, 1));
  const double scale = all_channels.get_scales()(channel);
  parameters.model.loadings.row(channel) = scale * coefficients.head(dim);
  parameters.means(channel) += scale * coefficients(dim);
  parameters.model.private_variances.row(channel).setConstant(scale * scale * variance);
}

}  // namespace

BandModel Parameters::select_fitted_channels() const {
  return {model.loadings(fitted_channels, Eigen::all), model.latent_covariances,
          model.private_variances(fitted_channels, Eigen::all)};
}

// The integral of cos(pi lag f) over each band.
Vector Parameters::compute_lag_weights(Index lag) const {
  Eigen::ArrayXd integrals = Eigen::Map<const Vector>(band_edges.data(), std::ssize(band_edges));
  if (lag > 0) {
    const double rate = std::numbers::pi * static_cast<double>(lag);
    integrals = (rate * integrals).sin() / rate;
  }
  return integrals.tail(integrals.size() - 1) - integrals.head(integrals.size() - 1);
}

factors::FactorSolution Parameters::standardize_factors() const {
  const Vector weights = compute_lag_weights(0);
  const Matrix covariance = model.average_latent_covariance(weights);
  const Vector variances =
      multiply(model.loadings, covariance).cwiseProduct(model.loadings).rowwise().sum() +
      multiply(model.private_variances, weights);
  const Vector deviations = covariance.diagonal().cwiseMax(1e-300).cwiseSqrt();
  return {
      variances.cwiseSqrt().cwiseInverse().asDiagonal() * model.loadings * deviations.asDiagonal(),
      covariance.cwiseQuotient(multiply_transposed_right(deviations, deviations))};
}

void Parameters::rotate_factors(const factors::Rotation& rotation) {
  model.loadings = multiply(model.loadings, rotation.from);
  for (Matrix& covariance : model.latent_covariances)
    covariance = numerics::apply_congruence(rotation.to, covariance);
  for (Matrix& covariance : autocovariances)
    covariance = multiply_transposed_right(multiply(rotation.to, covariance), rotation.to);
}

Matrix stack_autocovariances(const std::vector<Matrix>& autocovariances) {
  const Index dim = autocovariances.front().rows();
  const Index count = std::ssize(autocovariances);
  Matrix stacked(count * dim, count * dim);
  for (Index i = 0; i < count; ++i) {
    for (Index j = i; j < count; ++j) {
      stacked.block(j * dim, i * dim, dim, dim) = autocovariances[j - i].transpose();
      stacked.block(i * dim, j * dim, dim, dim) = autocovariances[j - i];
    }
  }
  return stacked;
}

Parameters export_parameters(const Recording& all_channels, const Analysis& analysis,
                             const BandModel& model) {
  const Index channel_count = all_channels.get_channel_count();
  Parameters parameters{all_channels.takes_square_root(),
                        all_channels.get_means(),
                        analysis.data.layout.get_edges(),
                        {Matrix(channel_count, model.get_dim()), model.latent_covariances,
                         Matrix(channel_count, model.private_variances.cols())},
                        {},
                        analysis.screening.fitted_channels};
  const Vector& scales = analysis.recording.get_scales();
  parameters.model.loadings(parameters.fitted_channels, Eigen::all) =
      scales.asDiagonal() * model.loadings;
  parameters.model.private_variances(parameters.fitted_channels, Eigen::all) =
      scales.cwiseAbs2().asDiagonal() * model.private_variances;
  const Matrix latents = smooth_latents(analysis.data, model);
  for (const ExcludedChannel& excluded : analysis.screening.excluded_channels)
    regress_channel(all_channels, excluded.channel, latents, parameters);
  parameters.autocovariances = estimate_autocovariances(analysis, model, latents, parameters);
  // The latents were whitened over the bands' rows, whose shares differ slightly from their widths.
  if (const Index dim = model.get_dim(); dim > 0) {
    const Matrix root = factor_semidefinite(
        parameters.model.average_latent_covariance(parameters.compute_lag_weights(0)));
    parameters.rotate_factors({"none", root, solve_triangular(root, Matrix::Identity(dim, dim))});
  }
  return parameters;
}

}  // namespace latdim::spectral_fa
