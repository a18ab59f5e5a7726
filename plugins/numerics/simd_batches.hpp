#pragma once

// The assignment of trials to SIMD lanes. Long trials are split into chunks, and four chunks of
// similar length form a batch. The layout depends on the trial lengths, not on the thread count.

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "latdim/kit/host.hpp"
#include "numerics/lanes.hpp"

namespace latdim::numerics {

struct TrialChunk {
  Index id = 0;  ///< Index in recording order.
  Index trial = 0;
  Index first_step = 0;  ///< Counted over all trials.
  Index length = 0;      ///< 0 in a lane that is not used.
  bool starts_trial = true;
  bool ends_trial = true;
  Index slot = 0;  ///< kLanes times the index of its batch, plus its lane.
};

struct SimdBatch {
  std::array<TrialChunk, kLanes> lanes;  ///< Longest first.
  Index offset = 0;                      ///< Total length of all preceding batches.

  [[nodiscard]] Index get_length() const { return lanes.front().length; }
};

class BatchLayout {
 public:
  explicit BatchLayout(std::span<const Index> trial_lengths);

  [[nodiscard]] const std::vector<SimdBatch>& get_batches() const { return batches_; }
  [[nodiscard]] const std::vector<TrialChunk>& get_chunks() const { return chunks_; }
  [[nodiscard]] const std::vector<Index>& get_trial_lengths() const { return trial_lengths_; }
  [[nodiscard]] Index get_trial_count() const { return static_cast<Index>(trial_lengths_.size()); }
  [[nodiscard]] std::span<const TrialChunk> get_trial_chunks(Index trial) const;
  [[nodiscard]] Index get_step_count() const { return steps_; }
  [[nodiscard]] Index get_padded_step_count() const {
    return batches_.back().offset + batches_.back().get_length();
  }

  /// Returns the number of parallel groups, where one step costs about `work` multiplications.
  [[nodiscard]] std::size_t choose_group_count(Index work) const;

  /// Calls `visit(group, batch)` for every batch. Groups run in parallel; each visits its batches
  /// in order.
  void for_each_batch(const kit::Host& host, std::size_t groups,
                      const std::function<void(std::size_t, const SimdBatch&)>& visit) const;

 private:
  std::vector<Index> trial_lengths_;
  std::vector<Index> first_chunk_;
  std::vector<TrialChunk> chunks_;
  std::vector<SimdBatch> batches_;
  Index steps_ = 0;
};

/// Data columns in a BatchLayout, zero-padded beyond the end of each chunk.
class BatchColumns {
 public:
  BatchColumns(const BatchLayout& layout, Index width)
      : width_(width), values_(layout.get_padded_step_count() * width) {}

  [[nodiscard]] Index get_width() const { return width_; }
  [[nodiscard]] const Lanes* get_step(const SimdBatch& batch, Index t = 0) const {
    return values_.data() + (batch.offset + t) * width_;
  }
  Lanes* get_step(const SimdBatch& batch, Index t = 0) {
    return values_.data() + (batch.offset + t) * width_;
  }

 private:
  Index width_;
  std::vector<Lanes> values_;
};

}  // namespace latdim::numerics
