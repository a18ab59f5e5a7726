#include "spectral_fa/state_order_advice.hpp"

#include <cmath>
#include <format>

namespace latdim::spectral_fa {
namespace {

constexpr Index kMinUnorderedChannels = 3;
constexpr Index kMinTimeSeriesChannels = 4;
// Up to this many channels identify only two signals, and need this many steps to find them.
constexpr Index kMaxFewChannels = 5;
constexpr Index kMinFewChannelSteps = 300;
// With fewer channels the count is often too low, so a state order of any size may replace it.
constexpr Index kMinChannelsForCount = 10;
// Beyond these sizes, a linear dynamical system adds little power and takes long.
constexpr Index kMaxChannels = 64;
constexpr Index kMaxEntryCount = 100'000;
constexpr Index kMaxStateOrder = 40;
constexpr Index kMinTriedOrder = 8;
// The limits of what still passes for white Gaussian noise.
constexpr double kMaxColoration = 0.2;
// In units of 1 / steps: signals too weak to detect in few channels colour the private noise.
constexpr double kUndetectedColoration = 60;
constexpr double kMaxSpikeShare = 0.001;
constexpr double kMaxVolatility = 0.03;
constexpr double kMaxJarqueBera = 6;
// A last signal with this multiple of its threshold is clearly not part of the noise.
constexpr double kClearSignificance = 6;
// In units of 1 / steps, which is the share of variance that a dimension explains by chance.
constexpr double kMinVisibleShare = 2.5;

/// Whether the detected dimensions use up most of what the channels can identify. A full noise
/// covariance then describes the data as well as they do.
bool resembles_full_covariance(const Analysis& analysis) {
  const Index dim = analysis.detection.get_dim();
  const Index channel_count = analysis.recording.get_channel_count();
  return dim >= 4 && 5 * dim >= 2 * channel_count && channel_count <= kMaxChannels;
}

/// The median over channels of the variance of the log private spectrum, less its sampling
/// variance.
double measure_noise_coloration(const Analysis& analysis) {
  const Vector weights = compute_band_weights(analysis.data.bands);
  Matrix deviations = analysis.detected_model.private_variances.array().log();
  deviations.colwise() -= Vector(multiply(deviations, weights));
  return compute_quantile(multiply(deviations.cwiseAbs2(), weights), 0.5) -
         2 * static_cast<double>(weights.size() - 1) /
             static_cast<double>(analysis.recording.get_step_count());
}

/// Whether unordered rows are Gaussian, and their correlations have no low-dimensional structure.
bool resembles_correlated_noise(const Analysis& analysis) {
  const Detection& detection = analysis.detection;
  if (!resembles_full_covariance(analysis) ||
      2 * detection.get_dim() < analysis.recording.get_channel_count())
    return false;
  const Index last = detection.get_dim() - 1;
  if (!detection.is_saturated &&
      detection.test_gains[last] > kClearSignificance * detection.test_thresholds[last])
    return false;
  const auto values = analysis.data.bands.front().rows.array();
  const double statistic = static_cast<double>(values.rows()) *
                           (values.cube().colwise().mean().square() / 6 +
                            (values.square().square().colwise().mean() - 3).square() / 24)
                               .mean();
  return statistic < kMaxJarqueBera;
}

/// Why a time series does not suit a linear dynamical system with white noise, or an empty string.
std::string explain_implausibility(const Analysis& analysis, bool holds_integers) {
  const Detection& detection = analysis.detection;
  if (analysis.screening.is_average_referenced)
    return "the channels share a reference, which a state order would count too";
  const bool has_few_channels = analysis.recording.get_channel_count() < kMinChannelsForCount;
  const double allowance =
      has_few_channels
          ? kUndetectedColoration / static_cast<double>(analysis.recording.get_step_count())
          : 0;
  if (measure_noise_coloration(analysis) > kMaxColoration + allowance)
    return "the channels have memory of their own, which a state order would count too";
  // A state-space model of counts is slow, and is needed only where the channels are few.
  if (analysis.recording.takes_square_root() && has_few_channels) return {};
  // With few dimensions left to the noise, the residuals are too correlated to show a common scale.
  const bool has_spare_channels = !has_few_channels && !resembles_full_covariance(analysis);
  if (holds_integers || detection.spike_share > kMaxSpikeShare ||
      (has_spare_channels && (detection.volatility > kMaxVolatility || analysis.derived_count > 0)))
    return "the data is not linear with Gaussian noise, and a state order would count the "
           "departures too";
  return {};
}

}  // namespace

StateOrderAdvice advise_state_order(const Analysis& analysis, double explained_share,
                                    bool holds_integers) {
  if (analysis.screening.exact_rank) return {"the channels are a noise-free mixture"};
  if (!analysis.is_time_series) {
    StateOrderAdvice advice{"the rows show no order in time"};
    if (resembles_correlated_noise(analysis))
      advice.trial = {.dims = {0, 1}, .replacing_dims = {0, 0}};
    return advice;
  }
  const Index dim = analysis.count.dim;
  const Index channel_count = analysis.recording.get_channel_count();
  if (std::string reason = explain_implausibility(analysis, holds_integers); !reason.empty()) {
    StateOrderAdvice advice{std::move(reason)};
    // In few channels a missed signal, such as a trend or a transient, looks like private memory,
    // and so does correlated noise.
    // An order of at most half the channels is too small to be one state for each channel's own.
    const Index max_order = std::min(dim + 2, channel_count / 2);
    if (channel_count < kMinChannelsForCount && !holds_integers &&
        measure_noise_coloration(analysis) > kMaxColoration) {
      advice.trial = {.dims = {0, max_order + 2},
                      .replacing_dims = {std::max<Index>(dim - 1, 1), max_order},
                      .min_total_share = explained_share / 2};
    }
    return advice;
  }

  StateOrderAdvice advice{"the count rests on fewer assumptions than a state order"};
  const Index step_count = analysis.recording.get_step_count();
  if (resembles_full_covariance(analysis)) {
    // Order 0 would say that signals with little memory are no signals.
    advice.trial = {.dims = {0, kMinTriedOrder},
                    .replacing_dims = {1, kMaxStateOrder},
                    .min_total_share = explained_share / 8};
  } else if (channel_count < kMinChannelsForCount) {
    advice.trial = {.dims = {0, kMinTriedOrder},
                    .replacing_dims = {dim, kMaxStateOrder},
                    .min_total_share = explained_share / 2};
  } else if (channel_count <= kMaxChannels && channel_count * step_count <= kMaxEntryCount) {
    const Index detected_dim = analysis.detection.get_dim();
    advice.trial = {.dims = {0, detected_dim + 2},
                    .replacing_dims = {dim + 1, detected_dim + 1},
                    .min_dim_share = kMinVisibleShare / static_cast<double>(step_count),
                    .min_total_share = explained_share / 2};
  }
  return advice;
}

std::optional<std::string> explain_unsuitability(const Analysis& analysis) {
  const Index channel_count = analysis.recording.get_channel_count();
  const bool is_unsuitable = analysis.is_time_series
                                 ? channel_count < kMinTimeSeriesChannels ||
                                       (channel_count <= kMaxFewChannels &&
                                        (analysis.detection.is_saturated ||
                                         analysis.recording.get_step_count() < kMinFewChannelSteps))
                                 : channel_count < kMinUnorderedChannels;
  if (!is_unsuitable || analysis.screening.exact_rank) return {};
  return std::format(
      "{} too few to count shared signals",
      channel_count == 1 ? "1 channel is" : std::format("{} channels are", channel_count));
}

}  // namespace latdim::spectral_fa
