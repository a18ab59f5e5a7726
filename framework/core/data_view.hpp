#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "latdim/dataset.hpp"
#include "latdim/plugin_abi.h"

namespace latdim::host {

using Segments = std::vector<latdim_segment>;

/// The rows and channels of a data set that a fit may read. No values are copied.
struct DataView {
  /// Every trial and every channel.
  explicit DataView(const Dataset& source);

  [[nodiscard]] DataView with_segments(Segments replacement) const;
  /// The label of the trial that contains `segment`, or empty.
  [[nodiscard]] std::string get_label(const latdim_segment& segment) const;
  [[nodiscard]] std::size_t count_steps() const;
  /// Counts the steps at which at least one channel is present: the n of every criterion.
  [[nodiscard]] std::size_t count_observed_steps() const;

  const Dataset* data;
  Segments segments;
  std::vector<std::size_t> channels;
  bool average_referenced = false;
};

/// Copies the rows of `segments` into a data set with one trial for each segment.
Dataset copy_segments(const Dataset& data, const Segments& segments);

}  // namespace latdim::host
