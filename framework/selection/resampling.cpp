#include "selection/resampling.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <numeric>
#include <random>

#include "latdim/errors.hpp"

namespace latdim::host {
namespace {

constexpr std::size_t kMinTrialsToResample = 8;
constexpr std::size_t kMinTrialsToSubset = 10;

std::mt19937_64 create_generator(std::uint64_t seed, std::uint64_t id) {
  std::seed_seq words{seed & 0xffffffffU, seed >> 32U, id};
  return std::mt19937_64(words);
}

double draw_uniform(std::mt19937_64& random) {
  return std::ldexp(static_cast<double>(random() >> 11U), -53);
}

/// A key that is invariant to the trial's position and to each channel's units, offset and order.
/// It hashes the length, and the number of channels with a local extremum at each step.
std::uint64_t hash_trial(const DataView& view, const latdim_segment& segment) {
  std::uint64_t hash = segment.length;
  const Columns& values = view.data->observations;
  const std::size_t last = segment.first_row + std::min<std::size_t>(segment.length, 256);
  for (std::size_t row = segment.first_row + 2; row < last; ++row) {
    const auto extremum_count = std::ranges::count_if(view.channels, [&](std::size_t c) {
      return (values(row, c) - values(row - 1, c)) * (values(row - 1, c) - values(row - 2, c)) < 0;
    });
    hash = hash * 0x100000001B3ULL + static_cast<std::uint64_t>(extremum_count);
  }
  return hash;
}

/// Shuffled within each label, so that round-robin assignment stratifies the folds.
std::vector<std::size_t> shuffle_stratified(const DataView& view, std::mt19937_64 random) {
  std::vector<std::uint64_t> keys;
  std::vector<std::string> labels;
  for (const auto& segment : view.segments) {
    keys.push_back(hash_trial(view, segment));
    labels.push_back(view.get_label(segment));
  }
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return keys[i]; });
  for (const std::size_t i : order) keys[i] = random();
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::tie(labels[i], keys[i]); });
  return order;
}

void append_rows(Segments& segments, const latdim_segment& full, std::size_t begin,
                 std::size_t end) {
  if (begin < end) segments.push_back({full.first_row + begin, end - begin});
}

}  // namespace

std::vector<Split> split_folds(const DataView& view, int count, std::size_t burn_in,
                               std::uint64_t seed) {
  std::vector<Split> splits(count);
  if (std::ssize(view.segments) >= count) {
    const std::vector<std::size_t> order = shuffle_stratified(view, create_generator(seed, 0));
    for (std::size_t position_index = 0; position_index < order.size(); ++position_index) {
      for (std::size_t fold = 0; fold < splits.size(); ++fold) {
        Split& split = splits[fold];
        (position_index % splits.size() == fold ? split.through : split.training)
            .push_back(view.segments[order[position_index]]);
      }
      const latdim_segment& trial = view.segments[order[position_index]];
      append_rows(splits[position_index % splits.size()].before, trial, 0,
                  std::min(burn_in, trial.length / 4));
    }
    return splits;
  }
  for (std::size_t fold = 0; fold < splits.size(); ++fold) {
    Split& split = splits[fold];
    for (const auto& trial : view.segments) {
      const std::size_t kept = burn_in > 0 ? 1 : 0;
      const std::size_t begin = trial.length * (fold + kept) / (splits.size() + kept);
      const std::size_t end = trial.length * (fold + kept + 1) / (splits.size() + kept);
      append_rows(split.training, trial, 0, begin);
      append_rows(split.training, trial, end, trial.length);
      if (begin == end) continue;
      append_rows(split.through, trial, 0, end);
      append_rows(split.before, trial, 0, begin);
    }
    if (split.through.empty() || split.training.empty()) {
      throw InputError(std::format("{} steps are too few for {} folds", view.count_steps(), count));
    }
  }
  return splits;
}

Segments draw_resample(const DataView& view, std::uint64_t seed, int draw) {
  std::mt19937_64 random = create_generator(seed, 1 + draw);
  Segments kept;
  if (view.segments.size() >= kMinTrialsToResample) {
    std::size_t position_index = random() % 4;
    for (const std::size_t i : shuffle_stratified(view, random)) {
      if (position_index++ % 4 != 0) kept.push_back(view.segments[i]);
    }
    return kept;
  }
  // One quarter is removed from each trial, cyclically, so that every step is removed equally
  // often.
  const double position = draw_uniform(random);
  for (const auto& trial : view.segments) {
    const auto begin = static_cast<std::size_t>(position * static_cast<double>(trial.length));
    const std::size_t end = begin + trial.length / 4;
    append_rows(kept, trial, end > trial.length ? end - trial.length : 0, begin);
    append_rows(kept, trial, end, trial.length);
  }
  return kept;
}

Segments draw_subset(const DataView& view, double fraction, std::uint64_t seed) {
  std::mt19937_64 random = create_generator(seed, 0xffffffffU);
  const auto scale_count = [&](std::size_t full) {
    return static_cast<std::size_t>(
        std::max(std::round(fraction * static_cast<double>(full)), 1.0));
  };
  Segments kept;
  if (view.segments.size() < kMinTrialsToSubset) {
    const double position = draw_uniform(random);
    for (const auto& trial : view.segments) {
      const std::size_t length = scale_count(trial.length);
      const auto begin =
          static_cast<std::size_t>(position * static_cast<double>(trial.length - length + 1));
      append_rows(kept, trial, begin, begin + length);
    }
    return kept;
  }
  std::map<std::string, std::vector<std::size_t>> by_label;
  for (const std::size_t i : shuffle_stratified(view, random))
    by_label[view.get_label(view.segments[i])].push_back(i);
  // Each label's trials are spread evenly from 0 to 1, so every prefix is stratified.
  std::vector<std::pair<double, std::size_t>> quantiles;
  for (const auto& [label, trials] : by_label) {
    double rank = draw_uniform(random);
    for (const std::size_t i : trials)
      quantiles.emplace_back(rank++ / static_cast<double>(trials.size()), i);
  }
  std::ranges::sort(quantiles);
  quantiles.resize(scale_count(quantiles.size()));
  for (const auto& [position_index, i] : quantiles) kept.push_back(view.segments[i]);
  std::ranges::sort(kept, {}, &latdim_segment::first_row);
  return kept;
}

std::vector<std::size_t> count_training_steps(const DataView& view) {
  std::vector<std::size_t> steps;
  for (const auto& trial : view.segments) steps.push_back(trial.length - trial.length / 3);
  return steps;
}

}  // namespace latdim::host
