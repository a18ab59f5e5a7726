#pragma once

#include <optional>

#include "core/data_view.hpp"

namespace latdim::host {

/// Whether channel `b` is channel `a` in other units, wherever both are present.
bool is_copy(const Columns& values, std::size_t a, std::size_t b);

struct Dependence {
  /// Channels that the others determine. Without them the rest are independent.
  std::vector<std::size_t> redundant;
  bool average_reference = false;  ///< The one relation is that all channels sum to a constant.
  /// All channels are generic combinations of fewer sources, and none is merely a sum of others.
  bool is_exact_mixture = false;
};

/// Finds nothing unless the complete steps far outnumber the channels.
Dependence find_dependence(const DataView& view);

}  // namespace latdim::host
