#include "spectral_fa/prediction.hpp"

#include <cmath>
#include <memory>

#include "spectral_fa/recording.hpp"

namespace latdim::spectral_fa {
namespace {

constexpr double kSteadyTolerance = 1e-9;

Matrix apply_congruence(const Matrix& a, const Matrix& symmetric) {
  const Matrix product = multiply_transposed_right(multiply(a, symmetric), a);
  return (product + product.transpose()) / 2;
}

}  // namespace

/// The part of a Kalman step that does not depend on the values. Steps share one in steady state.
struct Predictor::CovarianceUpdate {
  Vector weights;      ///< Of y(t) in the whitened observation.
  Vector lag_weights;  ///< Of y(t - 1).
  Matrix predicted;
  Matrix filtered;
  Matrix next_predicted;
};

struct Predictor::FilterStep {
  std::shared_ptr<const CovarianceUpdate> update;
  Vector filtered_mean;
};

Predictor::Predictor(const Parameters& parameters)
    : loadings_(parameters.model.loadings),
      noise_variances_(
          multiply(parameters.model.private_variances, parameters.compute_lag_weights(0))),
      noise_correlations_(
          multiply(parameters.model.private_variances, parameters.compute_lag_weights(1))
              .cwiseQuotient(noise_variances_)
              .cwiseMin(1 - 1e-9)) {
  const Index dim = loadings_.cols();
  std::vector<Matrix> autocovariances = parameters.autocovariances;
  // The differenced noise needs x(t - 1) in the state.
  if (autocovariances.size() < 3) autocovariances.resize(3, Matrix::Zero(dim, dim));
  const Matrix stacked = stack_autocovariances(autocovariances);
  const Index size = stacked.rows() - dim;
  stationary_covariance_ = stacked.topLeftCorner(size, size);
  // The Yule-Walker equations.
  const Matrix coefficients = solve_cholesky(factor_semidefinite(stationary_covariance_),
                                             stacked.bottomLeftCorner(size, dim))
                                  .transpose();
  transition_.setZero(size, size);
  transition_.topRows(dim) = coefficients;
  transition_.bottomLeftCorner(size - dim, size - dim).setIdentity();
  state_noise_.setZero(size, size);
  state_noise_.topLeftCorner(dim, dim) =
      autocovariances[0] - apply_congruence(coefficients, stationary_covariance_);
}

// Where y(t - 1) is observed, y(t) - phi y(t - 1) has white noise. After a gap the noise restarts
// from its stationary law, which keeps it out of the state.
std::vector<Predictor::FilterStep> Predictor::filter_trial(const Matrix& values) const {
  const Index dim = loadings_.cols();
  const Index size = transition_.rows();
  std::vector<FilterStep> steps(values.rows());
  std::shared_ptr<const CovarianceUpdate> update;
  Vector mean = Vector::Zero(size);
  Eigen::ArrayXd previous = Eigen::ArrayXd::Constant(values.cols(), std::nan(""));
  for (Index t = 0; t < values.rows(); ++t) {
    const Eigen::ArrayXd current = values.row(t);
    const Eigen::ArrayXd correlations = previous.isNaN().select(0, noise_correlations_.array());
    const Vector weights =
        current.isNaN().select(0, (noise_variances_.array() * (1 - correlations.square())).rsqrt());
    const Vector lag_weights = -correlations * weights.array();
    if (!update || weights != update->weights || lag_weights != update->lag_weights ||
        !update->next_predicted.isApprox(update->predicted, kSteadyTolerance)) {
      CovarianceUpdate next;
      next.weights = weights;
      next.lag_weights = lag_weights;
      next.predicted = update ? update->next_predicted : stationary_covariance_;
      Matrix observation(values.cols(), 2 * dim);
      observation << weights.asDiagonal() * loadings_, lag_weights.asDiagonal() * loadings_;
      Matrix precision = Matrix::Zero(size, size);
      precision.topLeftCorner(2 * dim, 2 * dim) = compute_gram(observation);
      const Matrix factor = factor_semidefinite(next.predicted);
      const Matrix inner =
          apply_congruence(factor.transpose(), precision) + Matrix::Identity(size, size);
      next.filtered =
          compute_gram(solve_triangular(factor_semidefinite(inner), factor.transpose()));
      next.next_predicted = apply_congruence(transition_, next.filtered) + state_noise_;
      update = std::make_shared<const CovarianceUpdate>(std::move(next));
    }
    const Vector errors = weights.cwiseProduct(replace_gaps_by_zero(current.matrix()) -
                                               multiply(loadings_, mean.head(dim))) +
                          lag_weights.cwiseProduct(replace_gaps_by_zero(previous.matrix()) -
                                                   multiply(loadings_, mean.segment(dim, dim)));
    Vector gradient(2 * dim);
    gradient << multiply_transposed_left(loadings_, weights.cwiseProduct(errors)),
        multiply_transposed_left(loadings_, lag_weights.cwiseProduct(errors));
    steps[t] = {update, mean + multiply(update->filtered.leftCols(2 * dim), gradient)};
    mean = multiply(transition_, steps[t].filtered_mean);
    previous = current;
  }
  return steps;
}

// The Rauch-Tung-Striebel recursion.
TrialPosterior Predictor::smooth_trial(const Matrix& values, bool keeps_covariances) const {
  const Index dim = loadings_.cols();
  const Index step_count = values.rows();
  const std::vector<FilterStep> steps = filter_trial(values);
  TrialPosterior posterior{Matrix(step_count, dim),
                           Matrix(step_count, keeps_covariances ? dim * dim : 0),
                           {},
                           Matrix::Zero(step_count, values.cols())};
  Vector mean = steps.back().filtered_mean;
  Matrix covariance = steps.back().update->filtered;
  const CovarianceUpdate* update = nullptr;
  Matrix gain;
  bool is_steady = false;
  for (Index t = step_count - 1; t >= 0; --t) {
    if (t < step_count - 1) {
      if (update != steps[t].update.get()) {
        update = steps[t].update.get();
        gain = solve_cholesky(factor_semidefinite(update->next_predicted),
                              multiply(transition_, update->filtered))
                   .transpose();
        is_steady = false;
      }
      mean = steps[t].filtered_mean +
             multiply(gain, mean - multiply(transition_, steps[t].filtered_mean));
      if (!is_steady) {
        Matrix next =
            update->filtered + apply_congruence(gain, covariance - update->next_predicted);
        is_steady = next.isApprox(covariance, kSteadyTolerance);
        covariance = std::move(next);
      }
    }
    const Matrix latent_covariance = covariance.topLeftCorner(dim, dim);
    posterior.latent_means.row(t) = mean.head(dim);
    if (keeps_covariances) posterior.latent_covariances.row(t) = latent_covariance.reshaped();
    if (values.row(t).hasNaN())
      posterior.channel_variances.row(t) =
          multiply(loadings_, latent_covariance).cwiseProduct(loadings_).rowwise().sum();
  }
  posterior.channel_means = multiply_transposed_right(posterior.latent_means, loadings_);
  for (Index c = 0; c < values.cols(); ++c) fill_channel(values, c, posterior);
  return posterior;
}

// Adds the private noise in each gap, given the residuals at its two ends.
void Predictor::fill_channel(const Matrix& values, Index channel, TrialPosterior& posterior) const {
  const Vector residuals = values.col(channel) - posterior.channel_means.col(channel);
  const double correlation = noise_correlations_(channel);
  for (Index first = 0; first < residuals.size(); ++first) {
    Index end = first;
    while (end < residuals.size() && std::isnan(residuals(end))) ++end;
    const bool has_left = first > 0;
    const bool has_right = end < residuals.size();
    for (Index t = first; t < end; ++t) {
      const double left = has_left ? std::pow(correlation, t - first + 1) : 0;
      const double right = has_right ? std::pow(correlation, end - t) : 0;
      const double denominator = 1 - left * left * right * right;
      posterior.channel_means(t, channel) +=
          ((has_left ? left * (1 - right * right) * residuals(first - 1) : 0) +
           (has_right ? right * (1 - left * left) * residuals(end) : 0)) /
          denominator;
      posterior.channel_variances(t, channel) +=
          noise_variances_(channel) * (1 - left * left) * (1 - right * right) / denominator;
    }
    if (has_right) {
      posterior.channel_means(end, channel) = values(end, channel);
      posterior.channel_variances(end, channel) = 0;
    }
    first = end;
  }
}

}  // namespace latdim::spectral_fa
