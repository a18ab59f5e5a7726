#include "numerics/chunk_boundaries.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/lane_filter.hpp"

namespace latdim::numerics {
namespace {

/// The result of filtering one chunk alone, from the trial's prior if it starts the trial and from
/// N(0, I) otherwise, with its sensitivity to a shift of the initial mean.
struct ChunkSummary {
  Vector end_mean;
  Matrix end_covariance;
  Matrix transition;  ///< Jacobian of `end_mean` with respect to the shift.
  Vector score;       ///< Gradient of the log-likelihood with respect to the shift.
  Matrix information;
};

class BatchSummariser {
 public:
  BatchSummariser(const ChainData& data, const GaussianChain& chain, const SimdBatch& batch,
                  StepObserver& observer, std::vector<ChunkSummary>& summaries)
      : chain_(chain),
        batch_(batch),
        summaries_(summaries),
        filter_(data, chain, batch, observer),
        d_(chain.get_dim()),
        shift_(d_ * d_),
        weighted_(d_ * d_),
        remaining_(d_ * d_),
        score_(d_),
        information_(d_ * d_) {
    for (const TrialChunk& chunk : batch.lanes) {
      if (is_partial_trial(chunk)) min_length_ = chunk.length;
    }
  }

  static bool is_partial_trial(const TrialChunk& chunk) {
    return !chunk.starts_trial || !chunk.ends_trial;
  }

  // Once the sensitivity to the initial mean has decayed, only the last steps affect the final
  // state.
  void compute_summaries() {
    const Index decay_length = run_filter(0, true, true);
    if (decay_length == batch_.get_length()) return;
    for_each_partial_trial(
        [&](int lane, ChunkSummary& summary) { store_initial_potentials(lane, summary); });
    run_filter(min_length_ - 2 * decay_length, false, false);
    bool has_decayed = true;
    for_each_partial_trial([&](int, ChunkSummary& summary) {
      has_decayed = has_decayed && compute_max_abs(summary.transition) < kNegligibleSensitivity;
    });
    if (!has_decayed) run_filter(0, true, false);
  }

 private:
  static constexpr double kNegligibleSensitivity = 1e-16;

  template <class Visit>
  void for_each_partial_trial(const Visit& visit) {
    for (int lane = 0; lane < kLanes; ++lane) {
      if (is_partial_trial(batch_.lanes[lane])) visit(lane, summaries_[batch_.lanes[lane].id]);
    }
  }

  void store_initial_potentials(int lane, ChunkSummary& summary) const {
    summary.score = get_lane(score_.data(), lane, d_);
    summary.information = symmetrise_matrix(get_lane(information_.data(), lane, d_, d_));
  }

  /// Filters from step `begin`. Returns the index after the last step processed.
  Index run_filter(Index begin, bool is_full_pass, bool may_stop) {
    for (int lane = 0; lane < kLanes; ++lane) {
      if (is_full_pass && batch_.lanes[lane].starts_trial) {
        filter_.set_prediction(lane, chain_.x0, chain_.P0);
      } else {
        filter_.set_prediction(lane, Vector::Zero(d_), make_identity(d_));
      }
      set_lane(shift_.data(), lane,
               make_identity(d_) * (is_partial_trial(batch_.lanes[lane]) ? 1.0 : 0.0));
    }
    filter_.invert_prediction();
    std::ranges::fill(score_, Lanes{});
    std::ranges::fill(information_, Lanes{});
    bool tracking = true;
    for (Index t = begin; t < batch_.get_length(); ++t) {
      filter_.update_state(t);
      if (tracking) tracking = propagate_sensitivity();
      filter_.predict_state(t);
      if (may_stop && !tracking && 3 * (t + 1) < min_length_) return t + 1;
      if (t + 1 < min_length_) continue;
      for_each_partial_trial([&](int lane, ChunkSummary& summary) {
        if (batch_.lanes[lane].length != t + 1) return;
        summary.end_mean = get_lane(filter_.predicted_mean.data(), lane, d_);
        summary.end_covariance = get_lane(filter_.predicted_covariance.data(), lane, d_, d_)
                                     .selfadjointView<Eigen::Lower>();
        summary.transition = get_lane(shift_.data(), lane, d_, d_).transpose();
        set_lane(shift_.data(), lane, Matrix::Zero(d_, d_));
        if (is_full_pass) store_initial_potentials(lane, summary);
      });
    }
    return batch_.get_length();
  }

  /// Propagates the sensitivity by one step. Returns false once it is negligible. Row i belongs to
  /// coordinate i of the shift.
  bool propagate_sensitivity() {
    const Index d = d_;
    multiply_rows(get_rows(filter_.predicted_precision.data(), d, d), shift_, weighted_);
    multiply_rows(get_rows(filter_.covariance.data(), d, d), weighted_, remaining_);
    for (Index i = 0; i < d * d; ++i) shift_[i] -= remaining_[i];
    for_each_dot(get_rows(weighted_.data(), d, d), get_rows(shift_.data(), d, d), d,
                 [&](Index i, Index j, Lanes value) { information_[i * d + j] += value; });
    for (Index i = 0; i < d; ++i) {
      for (Index k = 0; k < d; ++k) {
        score_[i] += weighted_[i * d + k] * (filter_.mean[k] - filter_.predicted_mean[k]);
      }
    }
    multiply_rows(get_rows(chain_.A), remaining_, shift_);
    Lanes squares{};
    for (const Lanes& entry : shift_) squares += entry * entry;
    return sum_lanes(squares) >= kNegligibleSensitivity * kNegligibleSensitivity;
  }

  template <class T>
  void multiply_rows(StridedRows<T> matrix, const std::vector<Lanes>& rows,
                     std::vector<Lanes>& out) const {
    const Index d = d_;
    for_each_dot(matrix, get_rows(rows.data(), d, d), d,
                 [d, target = out.data()](Index i, Index j, Lanes v) { target[j * d + i] = v; });
  }

  const GaussianChain& chain_;
  const SimdBatch& batch_;
  std::vector<ChunkSummary>& summaries_;
  LaneFilter filter_;
  Index d_;
  Index min_length_ = 0;
  std::vector<Lanes> shift_;
  std::vector<Lanes> weighted_;
  std::vector<Lanes> remaining_;
  std::vector<Lanes> score_;
  std::vector<Lanes> information_;
};

void join_trial_chunks(std::span<const TrialChunk> chunks, std::vector<ChunkSummary>& summaries,
                       std::vector<ChunkBoundary>& boundaries) {
  const Index d = boundaries.front().predicted_mean.size();
  // Forward pass: conditions each summary on the actual prediction at the start of its chunk.
  for (const TrialChunk& chunk : chunks) {
    ChunkSummary& summary = summaries[chunk.id];
    if (!chunk.starts_trial) {
      const ChunkBoundary& boundary = boundaries[chunk.id];
      const Matrix excess = boundary.predicted_covariance - make_identity(d);
      const Matrix damping =
          solve_lu(make_identity(d) + multiply_matrices(excess, summary.information),
                   make_identity(d))
              .solution;
      const Vector shift = multiply_matrices(
          damping, boundary.predicted_mean + multiply_matrices(excess, summary.score));
      summary.end_mean += multiply_matrices(summary.transition, shift);
      summary.end_covariance +=
          apply_congruence(summary.transition, multiply_matrices(damping, excess));
      summary.score -= multiply_matrices(summary.information, shift);
      summary.information = symmetrise_matrix(multiply_matrices(summary.information, damping));
      summary.transition = multiply_matrices(summary.transition, damping);
    }
    if (chunk.ends_trial) break;
    boundaries[chunk.id + 1].predicted_mean = summary.end_mean;
    boundaries[chunk.id + 1].predicted_covariance = summary.end_covariance;
  }
  // Backward pass: adds the score and information of later chunks to each summary.
  for (Index id = chunks.back().id; id > chunks.front().id; --id) {
    const ChunkSummary& later = summaries[id];
    const Matrix& predicted = boundaries[id].predicted_covariance;
    boundaries[id - 1].next_mean =
        boundaries[id].predicted_mean + multiply_matrices(predicted, later.score);
    boundaries[id - 1].next_covariance = predicted - apply_congruence(predicted, later.information);
    ChunkSummary& earlier = summaries[id - 1];
    earlier.score += multiply_transposed_left(earlier.transition, later.score);
    earlier.information += apply_transposed_congruence(earlier.transition, later.information);
  }
}

}  // namespace

std::vector<ChunkBoundary> compute_chunk_boundaries(const kit::Host& host, const ChainData& data,
                                                    const GaussianChain& chain,
                                                    std::span<StepObserver* const> observers) {
  const BatchLayout& layout = data.layout;
  std::vector<ChunkBoundary> boundaries(layout.get_chunks().size(), {chain.x0, chain.P0, {}, {}});
  if (std::ssize(boundaries) == layout.get_trial_count()) return boundaries;

  std::vector<ChunkSummary> summaries(boundaries.size());
  layout.for_each_batch(host, observers.size(), [&](std::size_t group, const SimdBatch& batch) {
    if (std::ranges::none_of(batch.lanes, BatchSummariser::is_partial_trial)) return;
    BatchSummariser(data, chain, batch, *observers[group], summaries).compute_summaries();
  });
  for (Index trial = 0; trial < layout.get_trial_count(); ++trial) {
    join_trial_chunks(layout.get_trial_chunks(trial), summaries, boundaries);
  }
  return boundaries;
}

}  // namespace latdim::numerics
