#include "components/latent/hmm/hmm_recording.hpp"

#include <format>

#include "components/base/parameter_json.hpp"
#include "components/latent/linear/linear_system.hpp"

namespace latdim::components {
namespace {

constexpr double kMinRelativeVariance = 1e-10;
constexpr Index kMaxResolutionSteps = 4000;

/// The square of half the least difference between two values of a channel.
double compute_rounding_floor(const ObservationData& data, Index channel) {
  std::vector<double> values;
  for (Index t = 0; t < data.get_step_count();
       t += 1 + data.get_step_count() / kMaxResolutionSteps) {
    if (data.is_observed(t, channel)) values.push_back(data.values(t, channel));
  }
  std::ranges::sort(values);
  double resolution = 1;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i] > values[i - 1]) resolution = std::min(resolution, values[i] - values[i - 1]);
  }
  return std::max(resolution * resolution / 4, kMinRelativeVariance);
}

RowMatrix carry_positions_forward(const ObservationData& data, const ObservationFamily& family) {
  RowMatrix positions(data.get_step_count(), data.channel_count);
  for (std::size_t trial = 0; trial + 1 < data.trials.size(); ++trial) {
    for (Index t = data.trials[trial]; t < data.trials[trial + 1]; ++t) {
      for (Index c = 0; c < data.channel_count; ++c) {
        if (data.is_observed(t, c)) {
          positions(t, c) = convert_to_position(family, data.values(t, c));
        } else {
          positions(t, c) = t > data.trials[trial] ? positions(t - 1, c) : 0;
        }
      }
    }
  }
  return positions;
}

/// Appends the lags to the inputs, and masks each step whose lags are not all observed.
void append_lags(ObservationData& data, const RowMatrix& positions, Index lag_count) {
  const Index p = data.channel_count;
  const Index input_count = data.inputs.cols();
  data.inputs.conservativeResize(Eigen::NoChange, input_count + lag_count * p);
  data.inputs.rightCols(lag_count * p).setZero();
  if (!data.has_gaps()) data.mask.setOnes(data.values.rows(), data.values.cols());
  for (std::size_t trial = 0; trial + 1 < data.trials.size(); ++trial) {
    Index complete_count = 0;
    for (Index t = data.trials[trial]; t < data.trials[trial + 1]; ++t) {
      const bool has_lags = complete_count >= lag_count;
      complete_count = data.mask.row(t).head(p).minCoeff() > 0 ? complete_count + 1 : 0;
      for (Index lag = 0; has_lags && lag < lag_count; ++lag)
        data.inputs.row(t).segment(input_count + lag * p, p) = positions.row(t - 1 - lag);
      if (has_lags) continue;
      data.mask.row(t).setZero();
      data.values.row(t).setZero();
      data.log_factorials(t) = 0;
    }
  }
}

Vector append_copies(const Vector& first, const Vector& repeated, Index count) {
  Vector joined(first.size() + count * repeated.size());
  joined.head(first.size()) = first;
  joined.tail(count * repeated.size()) = repeated.replicate(count, 1);
  return joined;
}

}  // namespace

HmmRecording::HmmRecording(const kit::Host& host, const kit::View& view,
                           const ObservationFamily& family, Index lag_count)
    : lag_count(lag_count),
      units(view, family.is_discrete() ? OutputScaling::kNone : OutputScaling::kEachChannel, true),
      data(host, view, units, family.max_count),
      positions(carry_positions_forward(data, family)),
      noise_floor(data.channel_count) {
  for (Index c = 0; c < data.channel_count; ++c) noise_floor(c) = compute_rounding_floor(data, c);
  if (lag_count == 0) return;
  append_lags(data, positions, lag_count);
  units.observed = data.mask.leftCols(data.channel_count).colwise().sum();
  units.obs_inputs = {append_copies(units.obs_inputs.centre, units.outputs.centre, lag_count),
                      append_copies(units.obs_inputs.scale, units.outputs.scale, lag_count)};
}

HmmSystem HmmRecording::standardize_system(HmmSystem system) const {
  const Index p = data.channel_count;
  if (system.get_channel_count() != p) {
    throw_parameter_error(
        "d", InvalidParameter::Cause::kShape,
        std::format("has {} channels, but the data has {}", system.get_channel_count(), p));
  }
  system.require_input_count(data.inputs.cols() - lag_count * p);
  for (ObservationParameters& state : system.states) {
    state.weights = standardize_weights(state.weights, units.obs_inputs, &units.outputs);
    state.noise = state.noise.scale_coordinates(units.outputs.scale.cwiseInverse());
  }
  if (Matrix& recurrence = system.chain.recurrence; system.chain.is_recurrent()) {
    recurrence.col(p) += multiply_matrices(recurrence.leftCols(p), units.outputs.centre);
    recurrence.leftCols(p) *= units.outputs.scale.asDiagonal();
  }
  return system;
}

HmmSystem HmmRecording::unstandardize_system(HmmSystem system) const {
  const Index p = data.channel_count;
  for (ObservationParameters& state : system.states) {
    state.weights = unstandardize_weights(state.weights, units.obs_inputs, &units.outputs);
    state.noise = state.noise.scale_coordinates(units.outputs.scale);
  }
  if (Matrix& recurrence = system.chain.recurrence; system.chain.is_recurrent()) {
    recurrence.leftCols(p) *= units.outputs.scale.cwiseInverse().asDiagonal();
    recurrence.col(p) -= multiply_matrices(recurrence.leftCols(p), units.outputs.centre);
  }
  return system;
}

}  // namespace latdim::components
