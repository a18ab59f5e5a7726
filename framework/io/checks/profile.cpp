#include "io/checks/profile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/table.hpp"

namespace latdim::io {
namespace {

/// Adjacent channels are profiled together, one in each SIMD lane.
constexpr std::size_t kLaneCount = 2;
using Lanes = double __attribute__((vector_size(kLaneCount * sizeof(double))));
/// Rows are processed in chunks that stay in the cache while each group of channels is visited.
constexpr std::size_t kChunkRowCount = 64;

/// All ones in each lane where a comparison holds.
using LaneMask = decltype(Lanes{} < Lanes{});

/// `x` where `mask` is set, and 0 elsewhere. On SSE2, `mask ? x : 0` would leave the vector unit.
Lanes keep_where(LaneMask mask, Lanes x) {
  return std::bit_cast<Lanes>(mask & std::bit_cast<LaneMask>(x));
}

/// The running minimum. The maximum is the minimum of the negated values.
struct MinimumLanes {
  Lanes value = Lanes{} + HUGE_VAL;
  Lanes next_value = Lanes{} + HUGE_VAL;
  LaneMask count{};

  void add_values(Lanes x) {
    // A value equal to the minimum must not become the next one, so it is made infinite.
    const Lanes larger = (x < value ? value : x) + keep_where(x == value, Lanes{} + HUGE_VAL);
    next_value = larger < next_value ? larger : next_value;
    count = (count & ~(x < value)) - (x <= value);
    value = x < value ? x : value;
  }

  [[nodiscard]] Extreme get_extreme(std::size_t lane, double sign) const {
    return {sign * value[lane], sign * next_value[lane], static_cast<std::size_t>(count[lane])};
  }
};

/// Counts the rows that meet a condition, in all and consecutively.
struct RunLanes {
  LaneMask count{};
  Lanes length{};
  Lanes max_length{};

  void add_conditions(LaneMask is_met) {
    count -= is_met;
    length = keep_where(is_met, length + 1);
    max_length = length > max_length ? length : max_length;
  }
};

struct ProfileLanes {
  MinimumLanes minimum;
  MinimumLanes negated_maximum;
  RunLanes repeats;
  RunLanes collinear;
  Lanes previous = Lanes{} + kMissing;
  Lanes previous_slope = Lanes{} + kMissing;
  Lanes mean_square_curvature{};  ///< A moving average, kept above the slow subnormal range.
  LaneMask observed_count{};
  LaneMask zero_count{};
  Lanes max_square_fraction{};

  void add_values(Lanes x) {
    minimum.add_values(x);
    negated_maximum.add_values(-x);
    observed_count -= x >= -HUGE_VAL;
    zero_count -= x == 0;
    // Adding 1.5 * 2^52 rounds to an integer.
    const Lanes fraction = x - ((x + 0x1.8p52) - 0x1.8p52);
    const Lanes square_fraction = fraction * fraction;
    max_square_fraction =
        square_fraction > max_square_fraction ? square_fraction : max_square_fraction;
    const Lanes slope = x - previous;
    const Lanes curvature = slope - previous_slope;
    const Lanes square = curvature * curvature;
    // `size` is 0 only for the zeros of a non-negative channel.
    const Lanes size = x * x + keep_where(minimum.value < 0, Lanes{} + 1);
    repeats.add_conditions(keep_where(slope == 0, size) > 0);
    const Lanes slope_limit = slope * slope * 4e-4;
    const Lanes curvature_limit = keep_where(x != 0, mean_square_curvature * 1e-3);
    collinear.add_conditions(square <
                             (slope_limit > curvature_limit ? slope_limit : curvature_limit));
    mean_square_curvature =
        0.98 * mean_square_curvature + (0.02 * keep_where(square >= 0, square) + 1e-200);
    previous = x;
    previous_slope = slope;
  }

  [[nodiscard]] ChannelProfile get_profile(std::size_t lane) const {
    const auto get_count = [&](const auto& lanes) { return static_cast<std::size_t>(lanes[lane]); };
    return {minimum.get_extreme(lane, 1),  negated_maximum.get_extreme(lane, -1),
            get_count(observed_count),     get_count(zero_count),
            get_count(repeats.count),      get_count(repeats.max_length),
            get_count(collinear.count),    get_count(collinear.max_length),
            max_square_fraction[lane] == 0};
  }
};

}  // namespace

std::vector<ChannelProfile> compute_profiles(const Block& block) {
  const std::size_t width = block.get_width();
  const std::size_t row_count = block.values.size() / width;
  std::vector<ProfileLanes> groups((width + kLaneCount - 1) / kLaneCount);
  for (std::size_t first_row = 0; first_row < row_count; first_row += kChunkRowCount) {
    const std::size_t end_row = std::min(first_row + kChunkRowCount, row_count);
    for (std::size_t group = 0; group < groups.size(); ++group) {
      // With an odd width, the last channel fills both lanes.
      const std::size_t first = group * kLaneCount;
      const std::size_t second = std::min(first + 1, width - 1);
      ProfileLanes lanes = groups[group];
      for (std::size_t row = first_row; row < end_row; ++row) {
        const double* x = &block.values[row * width];
        lanes.add_values(Lanes{x[first], x[second]});
      }
      groups[group] = lanes;
    }
  }
  std::vector<ChannelProfile> profiles(width);
  for (std::size_t channel = 0; channel < width; ++channel) {
    profiles[channel] = groups[channel / kLaneCount].get_profile(channel % kLaneCount);
  }
  return profiles;
}

bool are_sensor_codes(const Block& block) {
  constexpr std::size_t kMaxSampleRowCount = 2048;
  const std::size_t width = block.get_width();
  const std::size_t stride = width * (block.values.size() / width / kMaxSampleRowCount + 1);
  Block sample{{}, block.names};
  for (std::size_t first = 0; first < block.values.size(); first += stride) {
    sample.values.append_range(std::span(block.values).subspan(first, width));
  }
  const std::vector<ChannelProfile> profiles = compute_profiles(sample);
  const auto has_codes = [](const ChannelProfile& profile) {
    const Extreme& minimum = profile.minimum;
    const double min_positive = minimum.value > 0 ? minimum.value : minimum.next_value;
    const bool is_rarely_zero = 50 * profile.zero_count < profile.observed_count;
    return profile.is_varying() &&
           (min_positive >= 10 || (is_rarely_zero && profile.maximum.value > 50));
  };
  return 2 * std::ranges::count_if(profiles, has_codes) >
         std::ranges::count_if(profiles, &ChannelProfile::is_varying);
}

}  // namespace latdim::io
