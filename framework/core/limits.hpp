#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "core/messages.hpp"

namespace latdim {

inline constexpr std::size_t kMaxValues = 1'000'000'000;
inline constexpr std::size_t kMaxColumns = 1'000'000;
inline constexpr std::size_t kMaxTextBytes = 2'000'000'000;

/// The number of values in an array of `shape`. Throws InputError above kMaxValues, so call it
/// before allocating.
inline std::size_t count_values_within_limit(const std::vector<std::size_t>& shape,
                                             std::string_view source) {
  // Empty axes count as 1 here, so that no single axis of an accepted shape is huge.
  double count = 1;
  for (const std::size_t size : shape) count *= static_cast<double>(std::max<std::size_t>(size, 1));
  if (count > static_cast<double>(kMaxValues)) {
    throw_input_error("{}: {} is more than the limit of {} values", source, format_shape(shape),
                      kMaxValues);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : static_cast<std::size_t>(count);
}

inline void check_column_count(std::size_t columns, std::string_view source) {
  if (columns > kMaxColumns) {
    throw_input_error("{}: {} columns are more than the limit of {}", source, columns, kMaxColumns);
  }
}

}  // namespace latdim
