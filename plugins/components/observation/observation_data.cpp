#include "components/observation/observation_data.hpp"

#include <cmath>
#include <format>

#include "latdim/json.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

// Coincidences among a few events would be fitted by a dimension of their own. A channel with
// under kMinEventCount events is therefore sparse, provided that another has kAmpleEventCount.
constexpr double kMinEventCount = 10;
constexpr double kAmpleEventCount = 100;

void validate_counts(const kit::View& view, double max_count) {
  for (std::size_t trial = 0; trial < view.trials().size(); ++trial) {
    for (std::size_t t = 0; t < view.trials()[trial].length; ++t) {
      for (std::size_t c = 0; c < view.channels(); ++c) {
        const double value = view(view.trials()[trial].first_row + t, c);
        if (std::isnan(value) || (value >= 0 && value <= max_count && value == std::floor(value)))
          continue;
        throw InputError(std::format(
            "channel '{}' is {} at step {} of trial {}, but {}", get_channel_name(view, c), value,
            t + 1, trial + 1,
            max_count == 1 ? "observations=bernoulli takes only 0 and 1"
                           : std::format("a count is a whole number from 0 to {:g}. Values that "
                                         "are not counts need Gaussian observations",
                                         max_count)));
      }
    }
  }
}

}  // namespace

ObservationData::ObservationData(const kit::Host& host, const kit::View& view, const Units& units,
                                 double max_count)
    : host(host),
      trials(compute_trial_offsets(get_trial_lengths(view))),
      channel_count(units.outputs.size()),
      values(make_padded_matrix(trials.back(), channel_count)),
      inputs(gather_rows(view.side("obs_inputs"), list_rows(view), units.obs_inputs)),
      log_factorials(Vector::Zero(trials.back())) {
  if (max_count > 0) validate_counts(view, max_count);
  Index step = 0;
  view.for_each_row([&](std::size_t row) {
    for (Index c = 0; c < channel_count; ++c) {
      const double value = view(row, c);
      if (std::isnan(value)) {
        if (!has_gaps()) mask.setOnes(values.rows(), values.cols());
        mask(step, c) = 0;
        continue;
      }
      values(step, c) = units.outputs.standardize_value(c, value);
      if (max_count > 0 && value > 1) log_factorials(step) += compute_log_factorial(value);
    }
    ++step;
  });
  if (max_count == 0) return;

  mean_counts.resize(channel_count);
  Vector event_counts(channel_count);
  for (Index c = 0; c < channel_count; ++c) {
    const double sum = values.col(c).sum();
    const double observed = std::max(units.observed(c), 1.0);
    mean_counts(c) = std::clamp(sum, 0.5, observed * max_count - 0.5) / observed;
    event_counts(c) = std::min(sum, observed * max_count - sum);
  }
  for (Index c = 0; c < channel_count && compute_max_abs(event_counts) >= kAmpleEventCount; ++c) {
    if (event_counts(c) < kMinEventCount) sparse_channels.push_back(c);
  }
}

RowMatrix ObservationData::impute_missing(RowMatrix predictions) const {
  for (Index t = 0; t < predictions.rows(); ++t) {
    for (Index c = 0; c < channel_count; ++c) {
      if (is_observed(t, c)) predictions(t, c) = values(t, c);
    }
  }
  return predictions;
}

}  // namespace latdim::components
