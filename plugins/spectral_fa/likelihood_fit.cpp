#include "spectral_fa/likelihood_fit.hpp"

#include <algorithm>
#include <cmath>

#include "spectral_fa/band_cleaning.hpp"

namespace latdim::spectral_fa {
namespace {

constexpr int kVarianceIterations = 10;
constexpr int kStartIterations = 3;
constexpr double kStartSignalToNoise = 0.3;
// The loadings get as many iterations as this many multiplications allow, within the two limits.
constexpr double kOperationBudget = 1e7;
constexpr double kMinLoadingIterations = 3;
constexpr double kMaxLoadingIterations = 60;

// In nats for each loading and iteration.
constexpr double kTolerancePerLoading = 0.002;

void maximize(const Recording& recording, const OrthonormalBands& data, EmOptions options,
              BandModel& model) {
  options.tolerance = kTolerancePerLoading * static_cast<double>(model.loadings.size() + 1);
  run_em(recording.get_host(), data.bands, options, model);
  if (!recording.has_gaps()) return;
  std::vector<Band> bands = data.bands;
  const int round_count =
      std::min(count_imputation_rounds(recording.get_missing_fractions().maxCoeff()),
               options.max_iterations / kIterationsPerImputation);
  options.max_iterations = kIterationsPerImputation;
  for (int round = 0; round < round_count; ++round) {
    for (Index b = 0; b < std::ssize(bands); ++b) impute_gaps(bands[b], model, b);
    run_em(recording.get_host(), bands, options, model);
  }
}

}  // namespace

BandModel fit_variances(const Recording& recording, const OrthonormalBands& data, Matrix loadings) {
  BandModel model = initialize_model(data.bands, std::move(loadings));
  maximize(recording, data, {.max_iterations = kVarianceIterations, .updates_loadings = false},
           model);
  return model;
}

BandModel fit_loadings(const Recording& recording, const OrthonormalBands& data, BandModel model) {
  const auto dim = static_cast<double>(model.get_dim());
  const double operation_count =
      dim * (count_moment_operations(data.bands) +
             8 * dim * static_cast<double>(model.private_variances.size()));
  const double iteration_count = std::clamp(kOperationBudget / (operation_count + 1),
                                            kMinLoadingIterations, kMaxLoadingIterations);
  maximize(recording, data, {.max_iterations = static_cast<int>(iteration_count)}, model);
  return model;
}

BandModel append_signals(const OrthonormalBands& data, const BandModel& model, Index count) {
  const Matrix log_variances = model.private_variances.array().log();
  const Vector weights = compute_band_weights(data.bands);
  const Vector scales = (-0.5 * multiply(log_variances, weights)).array().exp();
  const Matrix signal_basis = orthonormalize(scales.asDiagonal() * model.loadings);
  const auto project = [&](const Matrix& x) -> Matrix {
    return x - multiply(signal_basis, multiply_transposed_left(signal_basis, x));
  };
  const auto apply = [&](const Matrix& x) {
    const Matrix scaled = scales.asDiagonal() * project(x);
    Matrix sum = Matrix::Zero(x.rows(), x.cols());
    for (Index b = 0; b < weights.size(); ++b)
      sum +=
          weights(b) * std::exp(-log_variances.col(b).mean()) * data.bands[b].apply_moments(scaled);
    return project(scales.asDiagonal() * sum);
  };
  const Matrix directions =
      scales.cwiseInverse().asDiagonal() *
      project(find_leading_subspace(apply, scales.size(), count, kStartIterations));
  BandModel extended = model;
  for (const auto& direction : directions.colwise()) {
    const Vector information =
        multiply_transposed_left(model.private_variances.cwiseInverse(), direction.cwiseAbs2());
    extended.append_signal(direction,
                           kStartSignalToNoise * information.cwiseMax(1e-100).cwiseInverse());
  }
  return extended;
}

double score_recording(const Recording& recording, const OrthonormalBands& data,
                       const BandModel& model) {
  const Vector log_scales = recording.get_scales().array().log();
  double sum = 0;
  for (Index b = 0; b < std::ssize(data.bands); ++b) {
    const Band& band = data.bands[b];
    sum += band.gaps.empty() ? compute_log_likelihood(band, model, b)
                             : compute_observed_log_likelihood(band, model, b);
    sum -= band.get_row_count() * log_scales.sum();
    for (const auto& [channels, rows] : band.gaps)
      sum += static_cast<double>(rows.size()) * log_scales(channels).sum();
  }
  return sum;
}

Matrix smooth_latents(const OrthonormalBands& data, const BandModel& model) {
  std::vector<Matrix> means;
  means.reserve(data.bands.size());
  for (Index b = 0; b < std::ssize(data.bands); ++b)
    means.push_back(compute_latent_means(data.bands[b], model, b));
  return data.layout.reconstruct_steps(std::move(means));
}

}  // namespace latdim::spectral_fa
