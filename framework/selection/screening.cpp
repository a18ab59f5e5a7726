#include "selection/screening.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "latdim/errors.hpp"
#include "selection/dependence.hpp"

namespace latdim::host {
namespace {

// Beside channels with four times as many values, one with fewer than the first number has too few
// for a mean, a loading and a variance. With fewer than the second, it would leave too few complete
// rows for the search for exact combinations.
constexpr std::size_t kMinValueCount = 5;
constexpr std::size_t kMinDenseValueCount = 20;
// Squares of values outside this range overflow or underflow.
constexpr double kMaxMagnitude = 1e100;

struct ValueRange {
  double minimum = std::numeric_limits<double>::infinity();
  double maximum = -std::numeric_limits<double>::infinity();
  std::size_t count = 0;

  [[nodiscard]] double get_magnitude() const {
    return std::max(std::abs(minimum), std::abs(maximum));
  }
  /// Equal but for the last two bits.
  [[nodiscard]] bool is_constant() const { return maximum - minimum <= 1e-15 * get_magnitude(); }
};

std::vector<ValueRange> compute_value_ranges(const Columns& values, const Segments& segments,
                                             const std::string& source) {
  std::vector<ValueRange> all(values.width());
  for (const auto& [first, length] : segments) {
    for (std::size_t row = first; row < first + length; ++row) {
      for (std::size_t c = 0; c < all.size(); ++c) {
        const double value = values(row, c);
        if (std::isnan(value)) continue;
        all[c] = {std::min(all[c].minimum, value), std::max(all[c].maximum, value),
                  all[c].count + 1};
      }
    }
  }
  for (std::size_t c = 0; c < all.size(); ++c) {
    if (all[c].count == 0 || all[c].is_constant()) continue;
    if (all[c].get_magnitude() > kMaxMagnitude || all[c].get_magnitude() < 1 / kMaxMagnitude) {
      throw InputError(
          std::format("{}: column {} reaches {:g}, outside 1e-100 to 1e100; rescale it", source,
                      values.names()[c], all[c].get_magnitude()));
    }
  }
  return all;
}

/// Returns why a channel cannot be modelled, or an empty string.
std::string find_exclusion_reason(const ValueRange& channel, std::size_t max_count) {
  if (channel.count == 0) return "empty";
  if (channel.is_constant()) return "constant";
  if (channel.count < std::min(kMinValueCount, max_count / 4))
    return std::format("only {} values", channel.count);
  return {};
}

/// Of two copies, the one to keep has fewer gaps, or else the scale nearer to the other channels'.
std::vector<std::size_t> sort_by_preference(std::vector<std::size_t> channels,
                                            const std::vector<ValueRange>& ranges) {
  const auto get_log_scale = [&](std::size_t c) {
    return std::log(std::max(ranges[c].maximum - ranges[c].minimum, 1e-300));
  };
  std::ranges::stable_sort(channels, {}, get_log_scale);
  const double median_scale = get_log_scale(channels[channels.size() / 2]);
  std::ranges::stable_sort(channels, {}, [&](std::size_t c) {
    return std::pair(-static_cast<double>(ranges[c].count),
                     std::abs(get_log_scale(c) - median_scale));
  });
  return channels;
}

void check_inputs(const Dataset& data) {
  for (const char* name : {kStateInputs, kObsInputs}) {
    if (!data.side.contains(name)) continue;
    const Columns& inputs = data.side.at(name);
    const std::vector<ValueRange> ranges =
        compute_value_ranges(inputs, {{0, inputs.rows()}}, data.name);
    const auto constant = std::ranges::find_if(ranges, &ValueRange::is_constant);
    if (constant == ranges.end()) continue;
    throw InputError(
        std::format("{}: input {} never changes, so its effect cannot be told from the "
                    "offset that the model already has; leave it out",
                    data.name, inputs.names()[constant - ranges.begin()]));
  }
}

}  // namespace

ScreenedView screen_channels(const Dataset& data, const ModelInfo& model) {
  data.validate();
  if (data.steps() < 3) {
    throw InputError(
        std::format("{}: a model needs at least 3 steps, not {}", data.name, data.steps()));
  }
  check_inputs(data);
  const Columns& values = data.observations;
  const std::vector<ValueRange> ranges =
      compute_value_ranges(values, {{0, values.rows()}}, data.name);
  const std::size_t max_count = std::ranges::max(ranges, {}, &ValueRange::count).count;
  ScreenedView screened{DataView(data), {}};
  if (model.screening == Screening::kNone) return screened;
  std::vector<std::size_t>& kept = screened.view.channels;
  const auto exclude_channel = [&](std::size_t c, const std::string& reason) {
    screened.excluded.push_back({values.names()[c], reason});
  };

  for (const std::size_t c : sort_by_preference(std::exchange(kept, {}), ranges)) {
    if (const std::string reason = find_exclusion_reason(ranges[c], max_count); !reason.empty()) {
      exclude_channel(c, reason);
    } else if (const auto original = std::ranges::find_if(
                   kept,
                   [&](std::size_t other) {
                     return model.screening != Screening::kConstant && is_copy(values, other, c);
                   });
               original != kept.end()) {
      exclude_channel(c, "a copy of " + values.names()[*original]);
    } else {
      kept.push_back(c);
    }
  }
  if (kept.empty()) throw InputError(data.name + ": every channel is empty or constant");
  std::ranges::sort(kept);
  if (model.screening == Screening::kConstant) return screened;

  DataView dense = screened.view;
  std::erase_if(dense.channels, [&](std::size_t c) {
    return ranges[c].count < std::min(kMinDenseValueCount, max_count / 4);
  });
  const Dependence dependence = find_dependence(dense);
  if (dense.channels.size() == kept.size()) {
    screened.view.average_referenced =
        model.keeps_average_reference && dependence.average_reference;
    if (screened.view.average_referenced ||
        (model.keeps_exact_mixture && dependence.is_exact_mixture))
      return screened;
  }
  for (const std::size_t c : dependence.redundant) {
    std::erase(kept, c);
    exclude_channel(c, "an exact combination of other channels");
  }
  return screened;
}

DataView screen_segments(const DataView& view, Segments segments, const ModelInfo& model) {
  DataView part = view.with_segments(std::move(segments));
  if (model.screening == Screening::kNone) return part;
  const auto ranges = compute_value_ranges(part.data->observations, part.segments, part.data->name);
  const std::size_t max_count = std::ranges::max(ranges, {}, &ValueRange::count).count;
  std::erase_if(part.channels, [&](std::size_t c) {
    return !find_exclusion_reason(ranges[c], max_count).empty();
  });
  if (part.channels.empty()) throw Error("a resampled part of the data is empty or constant");
  return part;
}

}  // namespace latdim::host
