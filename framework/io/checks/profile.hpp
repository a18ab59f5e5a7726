#pragma once

#include <cstddef>
#include <vector>

#include "io/recording.hpp"

namespace latdim::io {

/// The smallest or largest value of a channel.
struct Extreme {
  double value = 0;
  double next_value = 0;  ///< The nearest other value, or an infinity if the channel is constant.
  std::size_t count = 0;
};

/// Statistics of one channel, from which a check decides whether to examine its values.
struct ChannelProfile {
  Extreme minimum;
  Extreme maximum;
  std::size_t observed_count = 0;
  std::size_t zero_count = 0;
  /// Values equal to the one before, apart from the zeros of a non-negative channel.
  std::size_t repeat_count = 0;
  std::size_t max_consecutive_repeats = 0;
  /// Values close to the line through the two before, relative to its slope or to recent values.
  std::size_t collinear_count = 0;
  std::size_t max_consecutive_collinear = 0;
  bool is_integer = true;

  [[nodiscard]] double get_range() const { return maximum.value - minimum.value; }
  [[nodiscard]] bool is_varying() const { return maximum.value > minimum.value; }
  [[nodiscard]] bool is_extreme(double value) const {
    return value == minimum.value || value == maximum.value;
  }
  /// How often `value` occurs if it is an extreme, and otherwise 0.
  [[nodiscard]] std::size_t count_extreme(double value) const {
    return value == minimum.value ? minimum.count : value == maximum.value ? maximum.count : 0;
  }
  /// Whether the channel has so few possible values that equal ones are unremarkable.
  [[nodiscard]] bool is_discrete() const {
    return !(minimum.next_value < maximum.next_value) || (is_integer && get_range() < 16);
  }
};

/// Profiles every column of `block` in one pass.
std::vector<ChannelProfile> compute_profiles(const Block& block);

/// Whether most varying channels of non-negative integers stay far from 0, as a converter's codes
/// do, apart from exact zeros.
bool are_sensor_codes(const Block& block);

}  // namespace latdim::io
