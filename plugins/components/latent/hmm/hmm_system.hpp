#pragma once

#include "components/observation/observation_family.hpp"
#include "components/transition/markov.hpp"

namespace latdim::components {

/// The parameters of a hidden Markov model. A state's weights are [d, D, A], on 1, the inputs and
/// the `lag_count` previous observations, latest first. Student observations with a full R are
/// multivariate t, and all entries of a state's shape are then equal.
struct HmmSystem {
  static HmmSystem read_json(const Json& params);
  [[nodiscard]] Json write_json() const;

  [[nodiscard]] Index get_state_count() const { return std::ssize(states); }
  [[nodiscard]] Index get_channel_count() const { return states.front().weights.rows(); }
  [[nodiscard]] Index get_input_count() const {
    return states.front().weights.cols() - 1 - lag_count * get_channel_count();
  }
  [[nodiscard]] bool has_full_noise() const { return states.front().noise.is_full(); }
  /// Throws InvalidParameter unless D has `input_count` columns.
  void require_input_count(Index input_count) const;
  /// `indices` may have repeats.
  [[nodiscard]] HmmSystem select_states(const std::vector<Index>& indices) const;

  const ObservationFamily* family = nullptr;
  Index lag_count = 0;
  MarkovChain chain;
  std::vector<ObservationParameters> states;
};

inline constexpr Index kMaxHmmLags = 50;

/// An observation as a regressor of later observations and transitions: log(1 + y) for counts.
inline double convert_to_position(const ObservationFamily& family, double value) {
  return family.is_discrete() ? std::log1p(value) : value;
}

/// The mean of an entry with this predictor.
double apply_inverse_link(const ObservationFamily& family, double predictor);

}  // namespace latdim::components
