#include "spectral_fa/band_model.hpp"

#include <cmath>
#include <limits>
#include <numbers>

namespace latdim::spectral_fa {
namespace {

// Relative to the median channel's private share. It keeps a factor from collapsing on one channel.
constexpr double kMinRelativePrivateShare = 0.005;
// In standardised units. It keeps a band in which a channel has no power finite.
constexpr double kMinPrivateVariance = 1e-24;
constexpr double kMinParallelOperations = 5e5;

struct BandStatistics {
  Matrix cross_moments;   ///< E[y x'].
  Matrix latent_moments;  ///< E[x x'].
  Vector private_variances;
  double log_likelihood = 0;
};

Vector apply_variance_floor(const Vector& private_variances, const Vector& variances) {
  const Eigen::ArrayXd totals = variances.array().max(kMinPrivateVariance);
  const double median_share = compute_quantile(private_variances.array() / totals, 0.5);
  const double min_share = std::max(kMinPrivateShare, kMinRelativePrivateShare * median_share);
  return private_variances.array().min(totals).max(min_share * totals).max(kMinPrivateVariance);
}

BandStatistics compute_statistics(const Band& band, const BandModel& model, Index index) {
  const BandPosterior posterior(model, index);
  const Eigen::ArrayXd psi = model.private_variances.col(index);
  const Eigen::ArrayXXd loadings = model.loadings;
  BandStatistics statistics;
  statistics.cross_moments = band.apply_moments(posterior.gain);
  const Matrix mean_moments = multiply_transposed_left(posterior.gain, statistics.cross_moments);
  statistics.latent_moments = (mean_moments + mean_moments.transpose()) / 2 + posterior.covariance;

  const Eigen::ArrayXd explained = (loadings * statistics.cross_moments.array()).rowwise().sum();
  const Eigen::ArrayXd unexplained = band.get_variances().array() - explained;
  statistics.log_likelihood =
      -band.get_row_count() / 2 *
      (posterior.log_determinant + ((2 * std::numbers::pi * psi).log() + unexplained / psi).sum());

  // The mean squared residual over one minus the leverage has the fixed points of the EM update,
  // and reaches them in far fewer iterations.
  const Eigen::ArrayXd residuals =
      unexplained - explained +
      (multiply(model.loadings, mean_moments).array() * loadings).rowwise().sum();
  const Eigen::ArrayXd leverages = (posterior.gain.array() * loadings).rowwise().sum();
  statistics.private_variances =
      apply_variance_floor(residuals / (1 - leverages).max(1e-9), band.get_variances());
  return statistics;
}

/// Each channel's loadings solve a regression in which band b has the weight rows / psi[b].
Matrix update_loadings(const std::vector<Band>& bands,
                       const std::vector<BandStatistics>& statistics, const BandModel& model) {
  const Index dim = model.get_dim();
  if (bands.size() == 1) {
    return solve_cholesky(factor_semidefinite(statistics[0].latent_moments),
                          statistics[0].cross_moments.transpose())
        .transpose();
  }
  Matrix moments(dim * dim, std::ssize(bands));
  Matrix weights(std::ssize(bands), model.loadings.rows());
  Matrix targets = Matrix::Zero(model.loadings.rows(), dim);
  for (Index b = 0; b < std::ssize(bands); ++b) {
    moments.col(b) = statistics[b].latent_moments.reshaped();
    weights.row(b) = bands[b].get_row_count() * model.private_variances.col(b).cwiseInverse();
    targets += weights.row(b).asDiagonal() * statistics[b].cross_moments;
  }
  Matrix loadings = targets.transpose();
  for (Index c = 0; c < loadings.cols(); ++c) {
    const Matrix normal_matrix = multiply(moments, weights.col(c));
    loadings.col(c) = solve_cholesky(
        factor_semidefinite(Eigen::Map<const Matrix>(normal_matrix.data(), dim, dim)),
        loadings.col(c));
  }
  return loadings.transpose();
}

}  // namespace

void BandModel::append_signal(const Vector& signal_loadings, const Vector& variances) {
  const Index last = get_dim();
  loadings.conservativeResize(Eigen::NoChange, last + 1);
  loadings.col(last) = signal_loadings;
  for (Index b = 0; b < variances.size(); ++b) {
    latent_covariances[b].conservativeResizeLike(Matrix::Zero(last + 1, last + 1));
    latent_covariances[b](last, last) = variances(b);
  }
}

Matrix BandModel::average_latent_covariance(const Vector& weights) const {
  Matrix average = Matrix::Zero(get_dim(), get_dim());
  for (Index b = 0; b < weights.size(); ++b) average += weights(b) * latent_covariances[b];
  return average;
}

Vector BandModel::diagonalize(const Vector& band_weights, const Vector& channel_weights) {
  if (get_dim() == 0) return {};
  const Matrix factor = factor_semidefinite(average_latent_covariance(band_weights));
  loadings = multiply(loadings, factor);
  const Matrix weighted = channel_weights.cwiseSqrt().asDiagonal() * loadings;
  Eigenpairs pairs = decompose_symmetric(compute_gram(weighted));
  // The sign makes each signal's largest weighted loading positive.
  const Matrix rotated = multiply(weighted, pairs.vectors);
  for (Index k = 0; k < get_dim(); ++k) {
    if (rotated.col(k).maxCoeff() < -rotated.col(k).minCoeff()) pairs.vectors.col(k) *= -1;
  }
  loadings = multiply(loadings, pairs.vectors);
  for (Matrix& covariance : latent_covariances) {
    covariance = compute_gram(multiply_transposed_left(
        solve_triangular(factor, factor_semidefinite(covariance)), pairs.vectors));
  }
  return pairs.values.cwiseMax(0);
}

BandPosterior::BandPosterior(const BandModel& model, Index band)
    : prior_factor(factor_semidefinite(model.latent_covariances[band])) {
  const Vector scales = model.private_variances.col(band).cwiseSqrt().cwiseInverse();
  const Matrix whitened = scales.asDiagonal() * multiply(model.loadings, prior_factor);
  whitened_precision = compute_gram(whitened);
  whitened_precision.diagonal().array() += 1;
  const Matrix factor = factor_semidefinite(whitened_precision);
  log_determinant = compute_log_determinant(factor);
  const Matrix solved = solve_cholesky(factor, prior_factor.transpose());
  covariance = multiply(prior_factor, solved);
  gain = scales.asDiagonal() * multiply(whitened, solved);
}

Vector compute_band_weights(const std::vector<Band>& bands) {
  Vector weights(std::ssize(bands));
  for (Index b = 0; b < weights.size(); ++b) weights(b) = bands[b].get_row_count();
  return weights / weights.sum();
}

BandModel initialize_model(const std::vector<Band>& bands, Matrix loadings) {
  BandModel model{std::move(loadings), {}, {}};
  model.private_variances.resize(model.loadings.rows(), std::ssize(bands));
  for (Index b = 0; b < std::ssize(bands); ++b) {
    const Vector psi = apply_variance_floor(
        (model.get_dim() == 0 ? 1 : 0.5) * bands[b].get_variances(), bands[b].get_variances());
    model.private_variances.col(b) = psi;
    // F starts at the covariance of the weighted least-squares estimates of the latents.
    const Matrix weighted = psi.cwiseInverse().asDiagonal() * model.loadings;
    const Matrix estimator =
        solve_cholesky(factor_semidefinite(multiply_transposed_left(weighted, model.loadings)),
                       weighted.transpose());
    model.latent_covariances.push_back(
        multiply(estimator, bands[b].apply_moments(estimator.transpose())) +
        1e-6 * multiply_transposed_right(estimator * psi.asDiagonal(), estimator));
  }
  return model;
}

double compute_log_likelihood(const Band& band, const BandModel& model, Index index) {
  return compute_statistics(band, model, index).log_likelihood;
}

void run_em(const kit::Host& host, const std::vector<Band>& bands, const EmOptions& options,
            BandModel& model) {
  std::vector<BandStatistics> statistics(bands.size());
  const double operation_count =
      count_moment_operations(bands) * static_cast<double>(model.get_dim());
  double previous = -std::numeric_limits<double>::infinity();
  for (int iteration = 0; iteration < options.max_iterations; ++iteration) {
    host.throw_if_cancelled();
    for_each_band(host, std::ssize(bands), operation_count,
                  [&](Index b) { statistics[b] = compute_statistics(bands[b], model, b); });
    double log_likelihood = 0;
    for (const BandStatistics& band : statistics) log_likelihood += band.log_likelihood;
    if (std::abs(log_likelihood - previous) < options.tolerance) return;
    previous = log_likelihood;
    if (options.updates_loadings && model.get_dim() > 0)
      model.loadings = update_loadings(bands, statistics, model);
    for (Index b = 0; b < std::ssize(bands); ++b) {
      model.latent_covariances[b] = std::move(statistics[b].latent_moments);
      model.private_variances.col(b) = statistics[b].private_variances;
    }
  }
}

void for_each_band(const kit::Host& host, Index band_count, double operation_count,
                   const std::function<void(Index)>& visit) {
  // The upper bands are the largest, so they start first.
  (operation_count < kMinParallelOperations ? kit::Host() : host)
      .parallel_for(band_count,
                    [&](std::size_t i) { visit(band_count - 1 - static_cast<Index>(i)); });
}

double count_moment_operations(const std::vector<Band>& bands) {
  Index count = 0;
  for (const Band& band : bands)
    count += band.stores_moments() ? band.rows.cols() * band.rows.cols() : 2 * band.rows.size();
  return static_cast<double>(count);
}

}  // namespace latdim::spectral_fa
