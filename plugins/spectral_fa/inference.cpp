#include "spectral_fa/inference.hpp"

#include <boost/math/special_functions/erf.hpp>
#include <boost/random/normal_distribution.hpp>
#include <numbers>
#include <random>

#include "latdim/kit/eigen.hpp"
#include "spectral_fa/band_layout.hpp"
#include "spectral_fa/prediction.hpp"

namespace latdim::spectral_fa {
namespace {

/// Predicted channels in the data's units, with the ends of their central intervals.
struct Intervals {
  Intervals(Index row_count, Index channel_count)
      : centers(row_count, channel_count),
        lower(row_count, channel_count),
        upper(row_count, channel_count) {}

  void set_rows(Index first, const MatrixIn& means, const MatrixIn& variances,
                const Parameters& parameters, double quantile) {
    Eigen::ArrayXXd center = means.rowwise() + parameters.means.transpose();
    const Eigen::ArrayXXd half_width = quantile * variances.array().max(0).sqrt();
    Eigen::ArrayXXd low = center - half_width;
    Eigen::ArrayXXd high = center + half_width;
    if (parameters.takes_square_root) {
      const auto observed = variances.array() == 0;
      center = observed.select(center.square().round(), center.max(0).square() + variances.array());
      low = observed.select(center, low.max(0).square().min(center));
      high = observed.select(center, high.max(0).square().max(center));
    }
    centers.middleRows(first, means.rows()) = center;
    lower.middleRows(first, means.rows()) = low;
    upper.middleRows(first, means.rows()) = high;
  }

  [[nodiscard]] std::vector<Array> make_arrays(const std::string& name) const {
    return {kit::series(name, "channel", centers), kit::series(name + "_lower", "channel", lower),
            kit::series(name + "_upper", "channel", upper)};
  }

  Matrix centers;
  Matrix lower;
  Matrix upper;
};

Matrix draw_normal(Index row_count, Index column_count, std::mt19937_64& generator) {
  Matrix values(row_count, column_count);
  boost::random::normal_distribution<> normal;
  for (double& value : values.reshaped()) value = normal(generator);
  return values;
}

}  // namespace

std::vector<Array> infer_arrays(const Recording& recording, const Parameters& parameters,
                                const Json& request) {
  const Index horizon = request.value("forecast", 0);
  const bool keeps_covariances = request.value("covariances", true);
  const double quantile = std::numbers::sqrt2 * boost::math::erf_inv(request.value("level", 0.95));
  const Index dim = parameters.model.get_dim();
  const Index channel_count = recording.get_channel_count();
  const std::vector<RowRange>& trials = recording.get_trials();

  const Predictor predictor(parameters);
  const Matrix values = recording.read_channels(0, channel_count);
  Matrix means(values.rows(), dim);
  Matrix covariances(values.rows(), keeps_covariances ? dim * dim : 0);
  Intervals imputed(values.rows(), channel_count);
  Intervals forecast(std::ssize(trials) * horizon, channel_count);
  recording.get_host().parallel_for(trials.size(), [&](std::size_t trial) {
    recording.get_host().throw_if_cancelled();
    const auto [first, length] = trials[trial];
    Matrix extended = Matrix::Constant(length + horizon, channel_count, std::nan(""));
    extended.topRows(length) = values.middleRows(first, length);
    const TrialPosterior posterior = predictor.smooth_trial(extended, keeps_covariances);
    means.middleRows(first, length) = posterior.latent_means.topRows(length);
    covariances.middleRows(first, length) = posterior.latent_covariances.topRows(length);
    imputed.set_rows(first, posterior.channel_means.topRows(length),
                     posterior.channel_variances.topRows(length), parameters, quantile);
    forecast.set_rows(static_cast<Index>(trial) * horizon,
                      posterior.channel_means.bottomRows(horizon),
                      posterior.channel_variances.bottomRows(horizon), parameters, quantile);
  });

  std::vector<Array> arrays{kit::series("smoothed_means", "dim", means)};
  if (keeps_covariances) {
    Array& array = arrays.emplace_back(kit::series("smoothed_covariances", "dim", covariances));
    array.shape = {array.shape[0], static_cast<std::size_t>(dim), static_cast<std::size_t>(dim)};
    array.about = {{"dims", {"step", "dim", "dim"}}, {"kind", "table"}};
  }
  for (Array& array : imputed.make_arrays("imputed")) arrays.push_back(std::move(array));
  if (horizon == 0) return arrays;
  for (Array& array : forecast.make_arrays("forecast")) {
    array.shape = {trials.size(), static_cast<std::size_t>(horizon), array.shape[1]};
    array.about["dims"] = {"trial", "ahead", "channel"};
    arrays.push_back(std::move(array));
  }
  return arrays;
}

Answer simulate_trials(const Parameters& parameters, const kit::View& view, std::uint64_t seed) {
  const BandModel& model = parameters.model;
  const Index channel_count = model.loadings.rows();
  // The latents are followed by the private noise.
  Matrix draws(view.steps(), model.get_dim() + channel_count);
  std::mt19937_64 generator(seed);
  Index first = 0;
  for (const auto& trial : view.trials()) {
    const auto length = static_cast<Index>(trial.length);
    // One segment covers the trial, so that it has no discontinuity.
    Index padded_length = length;
    while (!is_fast_length(padded_length)) ++padded_length;
    const BandLayout layout({{0, padded_length}}, parameters.band_edges, false);
    std::vector<Matrix> bands;
    for (Index b = 0; b < layout.get_band_count(); ++b) {
      Matrix& rows =
          bands.emplace_back(draw_normal(layout.get_row_count(b), draws.cols(), generator));
      rows.leftCols(model.get_dim()) = multiply_transposed_right(
          rows.leftCols(model.get_dim()), factor_semidefinite(model.latent_covariances[b]));
      rows.rightCols(channel_count) *= model.private_variances.col(b).cwiseSqrt().asDiagonal();
    }
    draws.middleRows(first, length) = layout.reconstruct_steps(std::move(bands)).topRows(length);
    first += length;
  }
  const Matrix latents = draws.leftCols(model.get_dim());
  Matrix observations =
      multiply_transposed_right(latents, model.loadings) + draws.rightCols(channel_count);
  observations.rowwise() += parameters.means.transpose();
  if (parameters.takes_square_root) observations = observations.array().max(0).square().round();
  return {Json::object(),
          {kit::series("observations", "channel", observations),
           kit::series("states", "dim", latents)}};
}

}  // namespace latdim::spectral_fa
