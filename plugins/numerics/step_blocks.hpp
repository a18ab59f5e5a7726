#pragma once

// Parallel loops over blocks of steps that fit in cache. The grouping depends only on the amount of
// work, so sums do not depend on the thread count.

#include <algorithm>
#include <vector>

#include "latdim/kit/host.hpp"
#include "numerics/matrix.hpp"

namespace latdim::numerics {

inline constexpr Index kStepsPerBlock = 48;

/// Calls `visit(accumulator, first, count)` for each block. Returns the accumulators: copies of
/// `initial`, each used by one thread at a time. One step costs about `work` multiplications.
template <class Accumulator, class Visit>
std::vector<Accumulator> for_each_step_block(const kit::Host& host, Index steps, Index work,
                                             const Accumulator& initial, const Visit& visit) {
  const Index block_count = (steps + kStepsPerBlock - 1) / kStepsPerBlock;
  const Index groups =
      std::max<Index>(std::min({steps * work / 400'000, block_count, Index{8}}), 1);
  std::vector<Accumulator> accumulators(groups, initial);
  host.parallel_for(accumulators.size(), [&](std::size_t group) {
    const auto group_index = static_cast<Index>(group);
    for (Index s = block_count * group_index / groups; s < block_count * (group_index + 1) / groups;
         ++s) {
      visit(accumulators[group], s * kStepsPerBlock,
            std::min(kStepsPerBlock, steps - s * kStepsPerBlock));
    }
  });
  return accumulators;
}

/// The index of each trial's first step, followed by the total step count.
using TrialOffsets = std::vector<Index>;

inline TrialOffsets compute_trial_offsets(const std::vector<Index>& trial_lengths) {
  TrialOffsets offsets{0};
  for (const Index length : trial_lengths) offsets.push_back(offsets.back() + length);
  return offsets;
}

/// Returns the sum over trials of `value(trial, first step, length)`, computed in parallel.
template <class Value>
double sum_over_trials(const kit::Host& host, const TrialOffsets& trials, const Value& value) {
  Vector values(trials.size() - 1);
  host.parallel_for(values.size(), [&](std::size_t trial) {
    values(trial) =
        value(static_cast<Index>(trial), trials[trial], trials[trial + 1] - trials[trial]);
  });
  return values.sum();
}

}  // namespace latdim::numerics
