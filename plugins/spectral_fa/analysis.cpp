#include "spectral_fa/analysis.hpp"

#include <algorithm>
#include <numeric>

#include "spectral_fa/derived_signals.hpp"

namespace latdim::spectral_fa {
namespace {

// The cosine of the largest angle by which the likelihood may turn the selected signals' subspace.
constexpr double kMinSubspaceCosine = 0.95;

BandModel select_signals(BandModel model, const std::vector<Index>& indices) {
  model.loadings = Matrix(model.loadings(Eigen::all, indices));
  for (Matrix& covariance : model.latent_covariances)
    covariance = Matrix(covariance(indices, indices));
  return model;
}

std::vector<Index> list_indices(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// The variance of the removed signals becomes private.
BandModel remove_last_signals(const BandModel& model, Index count) {
  BandModel reduced = select_signals(model, list_indices(model.get_dim() - count));
  const auto removed = model.loadings.rightCols(count);
  for (Index b = 0; b < model.private_variances.cols(); ++b) {
    reduced.private_variances.col(b) +=
        multiply(removed, model.latent_covariances[b].bottomRightCorner(count, count))
            .cwiseProduct(removed)
            .rowwise()
            .sum();
  }
  return reduced;
}

bool spans_similar_subspace(const Matrix& a, const Matrix& b) {
  const Matrix cosines = multiply_transposed_left(orthonormalize(a), orthonormalize(b));
  return (decompose_symmetric(compute_gram(cosines)).values.array() >
          kMinSubspaceCosine * kMinSubspaceCosine)
      .all();
}

}  // namespace

Analysis::Analysis(const Recording& all_channels, bool is_time_series)
    : is_time_series(is_time_series),
      screening(screen_channels(all_channels, is_time_series)),
      recording(all_channels.select_channels(screening.fitted_channels)),
      detection(screening.exact_rank
                    ? detect_exact_signals(recording, *screening.exact_rank)
                    : detect_signals(recording, is_time_series, screening.is_average_referenced)),
      data(recording, is_time_series ? choose_band_edges(recording) : std::vector{0.0, 1.0}),
      detected_model(fit_variances(recording, data, detection.loadings)) {
  if (!screening.exact_rank && detection.get_dim() > 1) move_derived_signals_last();
  const Index dim = detection.get_dim() - derived_count;
  variance_shares = select_signals(detected_model, list_indices(dim))
                        .diagonalize(compute_band_weights(data.bands),
                                     Vector::Ones(recording.get_channel_count()));
  variance_shares /= variance_shares.sum();
  Vector significances(dim);
  for (Index k = 0; k < dim; ++k)
    significances(k) = detection.test_gains[k] / detection.test_thresholds[k];
  const double next_gain = derived_count > 0 && dim < std::ssize(detection.test_gains)
                               ? detection.test_gains[dim]
                               : detection.last_uncorrected_gain;
  const double next_significance =
      detection.test_thresholds.empty() ? 0 : next_gain / detection.test_thresholds.back();
  count = screening.exact_rank ? SignalCount{dim}
                               : count_signals(significances, next_significance,
                                               detection.has_untested_dims(), variance_shares);
}

void Analysis::move_derived_signals_last() {
  const Vector weights = compute_band_weights(data.bands);
  Vector posterior_variances = Vector::Zero(detection.get_dim());
  for (Index b = 0; b < weights.size(); ++b)
    posterior_variances += weights(b) * BandPosterior(detected_model, b).covariance.diagonal();
  const std::vector<bool> is_derived =
      find_derived_signals(smooth_latents(data, detected_model), posterior_variances,
                           detection.signal_to_noise, is_time_series);
  std::vector<Index> order = list_indices(detection.get_dim());
  derived_count =
      std::ssize(std::ranges::stable_partition(order, [&](Index k) { return !is_derived[k]; }));
  detected_model = select_signals(std::move(detected_model), order);
  detection.loadings = detected_model.loadings;

  detection.signal_to_noise = Vector(detection.signal_to_noise(order));
}

BandModel Analysis::fit_model(Index dim) const {
  const Index extra_count = dim - detection.get_dim();
  const BandModel start = extra_count <= 0 ? remove_last_signals(detected_model, -extra_count)
                                           : append_signals(data, detected_model, extra_count);
  BandModel model = fit_loadings(recording, data, start);
  // The likelihood is not robust. Where it trades a selected signal for an outlier or a drift, the
  // detected loadings are kept. Without a gap, the weakest signals are interchangeable anyway.
  if (dim == count.dim && count.rule != SignalCount::Rule::kSharedVariance &&
      !spans_similar_subspace(start.loadings, model.loadings))
    model = fit_variances(recording, data, start.loadings);
  model.diagonalize(compute_band_weights(data.bands), Vector::Ones(recording.get_channel_count()));
  return model;
}

}  // namespace latdim::spectral_fa
