#pragma once

// Finds the linear dependencies between channels that a model of independent private noise would
// otherwise count as signals.

#include <cstdint>
#include <optional>
#include <vector>

#include "spectral_fa/recording.hpp"

namespace latdim::spectral_fa {

struct ExcludedChannel {
  enum class Cause : std::uint8_t { kCopy, kCombination, kMostlyMissing };

  Index channel = 0;
  Cause cause = Cause::kCopy;
  Index original = 0;  ///< The channel that it copies.
};

struct ChannelScreening {
  std::vector<Index> fitted_channels;
  std::vector<ExcludedChannel> excluded_channels;
  /// The rank of data that are a noise-free mixture of fewer sources than channels.
  std::optional<Index> exact_rank;
  /// The fitted channels sum to a constant, as after subtracting their average.
  bool is_average_referenced = false;
};

/// If `is_time_series`, dependencies are sought between first differences, where trends cannot
/// imitate them.
ChannelScreening screen_channels(const Recording& recording, bool is_time_series);

}  // namespace latdim::spectral_fa
