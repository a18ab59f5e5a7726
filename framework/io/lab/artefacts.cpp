#include "io/lab/artefacts.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "core/messages.hpp"
#include "io/recording.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kMaxArtefacts = 10;
constexpr std::size_t kValuesPerArtefact = 100;

// Bursts and log-normal rates have heavy tails, but no gap this large between consecutive values.
bool is_extreme_jump(double value, double next) { return value > 20 * (next + 5); }

/// The smallest artefact in `channel`, or infinity if it has none.
double find_artefact_threshold(const Columns& counts, std::size_t channel) {
  std::vector<double> values;
  for (std::size_t row = 0; row < counts.rows(); ++row) {
    if (!std::isnan(counts(row, channel))) values.push_back(counts(row, channel));
  }
  std::vector<double> top(std::min(kMaxArtefacts, values.size() / kValuesPerArtefact) + 1);
  std::ranges::partial_sort_copy(values, top, std::greater());
  for (std::size_t i = top.size() - 1; i > 0; --i) {
    if (is_extreme_jump(top[i - 1], top[i])) return top[i - 1];
  }
  return std::numeric_limits<double>::infinity();
}

}  // namespace

Dataset mask_artefacts(Dataset data) {
  const std::span<const double> counts = data.observations.values();
  if (data.preparation.keep_artefacts || !are_counts(counts) ||
      std::ranges::none_of(counts, [](double value) { return is_extreme_jump(value, 0); })) {
    return data;
  }
  const std::size_t width = data.channels();
  std::vector<std::size_t> found;
  for (std::size_t channel = 0; channel < width; ++channel) {
    const double threshold = find_artefact_threshold(data.observations, channel);
    for (std::size_t i = channel; i < counts.size() && std::isfinite(threshold); i += width) {
      if (counts[i] >= threshold) found.push_back(i);
    }
  }
  if (found.empty()) return data;

  const std::size_t largest = std::ranges::max(found, {}, [&](std::size_t i) { return counts[i]; });
  data.notes.push_back(
      std::format("took {} as missing, each over 20 times its channel's other counts, such as {} "
                  "in {} at {}; see --keep-artefacts",
                  format_count(found.size(), "artefact"), format_double(counts[largest]),
                  quote_text(data.observations.names()[largest % width]),
                  format_step(data.trial_offsets, largest / width)));
  std::vector<double> values(counts.begin(), counts.end());
  for (const std::size_t i : found) values[i] = std::numeric_limits<double>::quiet_NaN();
  data.observations = Columns(std::move(values), data.observations.names());
  return data;
}

}  // namespace latdim::io
