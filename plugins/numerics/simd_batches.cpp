#include "numerics/simd_batches.hpp"

#include <algorithm>

namespace latdim::numerics {
namespace {

// Balances the cache footprint of a batch against the cost of joining chunks.
constexpr Index kMaxChunkLength = 512;
constexpr Index kMinTargetLength = 32;
constexpr Index kMaxGroups = 12;
constexpr Index kMinWorkPerGroup = 400'000;

Index divide_rounding_up(Index a, Index b) { return (a + b - 1) / b; }

}  // namespace

BatchLayout::BatchLayout(std::span<const Index> trial_lengths)
    : trial_lengths_(trial_lengths.begin(), trial_lengths.end()) {
  for (const Index length : trial_lengths) steps_ += length;
  const Index full_batches = divide_rounding_up(steps_, kLanes * kMaxChunkLength);
  const Index target =
      std::max(kMinTargetLength,
               get_trial_count() >= kLanes && full_batches > 1
                   ? kMaxChunkLength
                   : divide_rounding_up(steps_, kLanes * std::max<Index>(full_batches, 1)));
  Index step = 0;
  for (Index trial = 0; trial < get_trial_count(); ++trial) {
    first_chunk_.push_back(static_cast<Index>(chunks_.size()));
    const Index length = trial_lengths[trial];
    const Index count = divide_rounding_up(length, target);
    for (Index k = 0; k < count; ++k) {
      const Index chunk_length = length * (k + 1) / count - length * k / count;
      chunks_.push_back(
          {static_cast<Index>(chunks_.size()), trial, step, chunk_length, k == 0, k + 1 == count});
      step += chunk_length;
    }
  }
  first_chunk_.push_back(static_cast<Index>(chunks_.size()));

  std::vector<TrialChunk> by_length = chunks_;
  std::ranges::stable_sort(by_length, std::greater{}, &TrialChunk::length);
  for (std::size_t i = 0; i < by_length.size(); ++i) {
    if (i % kLanes == 0) batches_.push_back({{}, batches_.empty() ? 0 : get_padded_step_count()});
    chunks_[by_length[i].id].slot = static_cast<Index>(i);
    batches_.back().lanes[i % kLanes] = chunks_[by_length[i].id];
  }
}

std::span<const TrialChunk> BatchLayout::get_trial_chunks(Index trial) const {
  return std::span(chunks_).subspan(first_chunk_[trial],
                                    first_chunk_[trial + 1] - first_chunk_[trial]);
}

std::size_t BatchLayout::choose_group_count(Index work) const {
  const Index max_groups = std::min(kMaxGroups, static_cast<Index>(batches_.size()));
  return std::clamp<Index>(steps_ * work / kMinWorkPerGroup, 1, max_groups);
}

void BatchLayout::for_each_batch(
    const kit::Host& host, std::size_t groups,
    const std::function<void(std::size_t, const SimdBatch&)>& visit) const {
  host.parallel_for(groups, [&](std::size_t group) {
    for (std::size_t i = group; i < batches_.size(); i += groups) visit(group, batches_[i]);
  });
}

}  // namespace latdim::numerics
