#include "io/transformation_codes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/messages.hpp"
#include "io/table.hpp"

namespace latdim::io {
namespace {

/// The operations of a code, in order.
struct CodeOperations {
  bool takes_logarithm;
  bool takes_growth_rate;
  std::size_t difference_count;
};

constexpr std::array<CodeOperations, kMaxTransformationCode> kCodeOperations = {{
    {false, false, 0},
    {false, false, 1},
    {false, false, 2},
    {true, false, 0},
    {true, false, 1},
    {true, false, 2},
    {false, true, 1},
}};

}  // namespace

std::size_t apply_transformation_codes(Recording& recording,
                                       const std::vector<std::size_t>& codes) {
  const Dataset& data = recording.data;
  Block& block = recording.channels;
  const std::size_t width = block.get_width();
  if (codes.empty()) {
    throw_input_error(
        "{}: --transform codes needs a row of codes, labelled Transform:, below the "
        "header",
        data.name);
  }
  if (codes.size() != width) {
    throw_input_error("{}: there are {}, but the model has transformation codes for {}", data.name,
                      format_count(width, "channel"), codes.size());
  }
  const std::size_t row_count = data.trial_offsets.back();
  std::size_t max_lost_count = 0;
  for (std::size_t channel = 0; channel < width; ++channel) {
    const auto get_value = [&](std::size_t row) -> double& {
      return block.values[row * width + channel];
    };
    const auto require_domain = [&](bool is_outside, std::size_t row) {
      if (!is_outside) return;
      throw_input_error(
          "{}: transformation code {} is undefined for {}, in channel {} at {}. Give --transform "
          "none if the values are already transformed",
          data.name, codes[channel], format_double(get_value(row)),
          quote_text(block.names[channel]), format_step(data.trial_offsets, row));
    };
    // Combines each value with the one before it in its trial.
    const auto combine_steps = [&](auto combine) {
      for (std::size_t row = row_count; row-- > 0;) {
        get_value(row) =
            std::ranges::binary_search(data.trial_offsets, row) ? kMissing : combine(row);
      }
    };
    const auto [takes_logarithm, takes_growth_rate, difference_count] =
        kCodeOperations.at(codes[channel] - 1);
    for (std::size_t row = 0; takes_logarithm && row < row_count; ++row) {
      require_domain(get_value(row) <= 0, row);
      get_value(row) = std::log(get_value(row));
    }
    if (takes_growth_rate) {
      combine_steps([&](std::size_t row) {
        require_domain(get_value(row - 1) == 0, row - 1);
        return get_value(row) / get_value(row - 1) - 1;
      });
    }
    for (std::size_t i = 0; i < difference_count; ++i) {
      combine_steps([&](std::size_t row) { return get_value(row) - get_value(row - 1); });
    }
    max_lost_count = std::max(max_lost_count, difference_count + (takes_growth_rate ? 1 : 0));
  }
  return max_lost_count;
}

}  // namespace latdim::io
