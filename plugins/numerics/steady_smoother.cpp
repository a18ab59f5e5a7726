#include "numerics/steady_smoother.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "numerics/lyapunov.hpp"

namespace latdim::numerics {
namespace {

// Maximum ratio of the terms that cancel in the covariance sums to one step's contribution.
constexpr double kMaxCancellation = 1e10;
constexpr double kShortcutRounding = 2e-17;

/// The filter in the steady basis.
struct Gains {
  Vector variance_ratio;         ///< Filtered variance over predicted variance.
  Vector variance_reduction;     ///< 1 - variance_ratio.
  Matrix observation_gain;       ///< Maps a step's columns to its weighted observation.
  Matrix prediction_matrix;      ///< [A, drive].
  Matrix closed_loop;            ///< A diag(variance_ratio).
  Matrix closed_loop_transpose;  ///< The transition of the backward recursion.
};

/// The response of a segment of a given length to a perturbation of its initial prediction.
struct SegmentResponse {
  Matrix transition;   ///< Maps the perturbation to the end of the segment.
  Matrix information;  ///< The observations' information about the perturbation.
};

/// The correction from the steady covariance to P0, for all trials of one length.
struct InitialCorrection {
  double trials = 0;
  Matrix shift_covariance;
  double log_det = 0;
};

/// The mean recursions over one batch.
class BatchPass {
 public:
  BatchPass(const ChainData& data, const Gains& gains, const SimdBatch& batch)
      : data_(data), gains_(gains), batch_(batch), d_(gains.variance_ratio.size()) {
    thread_local LaneBuffer buffer;
    means_ = buffer.reserve(3 * d_ * batch.get_length() + 3 * d_ + gains.prediction_matrix.cols());
    weighted_observations_ = means_ + 2 * d_ * batch.get_length();
    prediction_ = weighted_observations_ + d_ * batch.get_length();
    score_ = prediction_ + d_;
    propagated_score_ = score_ + d_;
    stacked_ = propagated_score_ + d_;
  }

  /// Filters steps [begin, end) from `starts`, or from 0 if that is null. Stores in `ends` the
  /// prediction that follows each chunk. Both have one column per chunk.
  void run_forward(Index begin, Index end, const Matrix* starts, Matrix* ends) {
    const Index d = d_;
    const Index width = data_.columns.get_width();
    const Index inputs = gains_.prediction_matrix.cols() - d;
    const Lanes* columns = data_.columns.get_step(batch_, begin);
    Lanes* step = means_ + 2 * d * begin;
    weight_observations(begin, end);
    const Lanes* weighted_observation = weighted_observations_ + d * begin;
    Lanes* const prediction = prediction_;
    Lanes* const stacked = stacked_;
    const double* const variance_reduction = gains_.variance_reduction.data();
    std::fill_n(prediction, d, Lanes{});
    for (int lane = 0; starts != nullptr && lane < kLanes; ++lane) {
      const TrialChunk& chunk = batch_.lanes[lane];
      if (chunk.length > 0) set_lane(prediction, lane, starts->col(chunk.id));
    }
    const Index min_length = batch_.lanes.back().length;
    for (Index t = begin; t < end;
         ++t, step += 2 * d, weighted_observation += d, columns += width) {
      const Lanes present = columns[data_.drive_column];
      for (Index i = 0; i < d; ++i) {
        const Lanes predicted = prediction[i] * present;
        const Lanes update = weighted_observation[i] - variance_reduction[i] * predicted;
        step[d + i] = update;
        stacked[i] = step[i] = predicted + update;
      }
      stacked[d] = present;
      for (Index i = 1; i < inputs; ++i) stacked[d + i] = columns[data_.drive_column + i];
      multiply_lanes(gains_.prediction_matrix, stacked, prediction);
      if (ends != nullptr && t + 1 >= min_length) {
        for_each_chunk_end(
            t, [&](int lane, Index id) { ends->col(id) = get_lane(prediction, lane, d); });
      }
    }
  }

  /// Smooths steps [0, end). `later`, if not null, has each chunk's score from later chunks.
  void run_backward(Index end, const Matrix* later) {
    const Index d = d_;
    Lanes* const score = score_;
    Lanes* const propagated_score = propagated_score_;
    const Index min_length = batch_.lanes.back().length;
    std::fill_n(score, d, Lanes{});
    for (Index t = end - 1; t >= 0; --t) {
      if (later != nullptr && t + 1 >= min_length) {
        for_each_chunk_end(t, [&](int lane, Index id) { set_lane(score, lane, later->col(id)); });
      }
      multiply_lanes(gains_.closed_loop_transpose, score, propagated_score);
      Lanes* const step = means_ + 2 * d * t;
      for (Index i = 0; i < d; ++i) {
        const Lanes update = step[d + i];
        step[i] += propagated_score[i];
        step[d + i] = score[i];
        score[i] = update + propagated_score[i];
      }
    }
  }

  /// Filters each chunk alone from a zero mean. Stores its initial score in `scores` and its final
  /// prediction in `ends`. Each depends only on the nearest `horizon` steps.
  void summarise_chunks(Index horizon, Matrix& scores, Matrix& ends) {
    Index min_split_length = batch_.get_length() + horizon;
    for (const TrialChunk& chunk : batch_.lanes) {
      if (!chunk.ends_trial) min_split_length = chunk.length;
    }
    const Index head = std::min(horizon, batch_.get_length());
    const bool overlap = min_split_length - horizon < head;
    run_forward(0, overlap ? batch_.get_length() : head, nullptr, &ends);
    run_backward(head, nullptr);
    for (int lane = 0; lane < kLanes; ++lane) {
      const TrialChunk& chunk = batch_.lanes[lane];
      if (chunk.length > 0) scores.col(chunk.id) = get_lane(score_, lane, d_);
    }
    if (!overlap && min_split_length <= batch_.get_length()) {
      run_forward(min_split_length - horizon, batch_.get_length(), nullptr, &ends);
    }
  }

  [[nodiscard]] const Lanes* get_means() const { return means_; }

 private:
  /// This dominates a pass with many channels, so the results for the leading steps are cached.
  void weight_observations(Index begin, Index end) {
    if (begin <= cached_step_count_)
      begin = std::exchange(cached_step_count_, std::max(end, cached_step_count_));
    if (begin >= end) return;
    for_each_dot(
        get_rows(gains_.observation_gain),
        get_rows(data_.columns.get_step(batch_, begin), end - begin, data_.columns.get_width()),
        gains_.observation_gain.cols(),
        [out = weighted_observations_ + d_ * begin, d = d_](Index i, Index t,
                                                            Lanes weighted_observation) {
          out[d * t + i] = weighted_observation;
        });
  }

  template <class Visit>
  void for_each_chunk_end(Index t, const Visit& visit) const {
    for (int lane = 0; lane < kLanes; ++lane) {
      const TrialChunk& chunk = batch_.lanes[lane];
      if (chunk.length == t + 1 && !chunk.ends_trial) visit(lane, chunk.id);
    }
  }

  const ChainData& data_;
  const Gains& gains_;
  const SimdBatch& batch_;
  Index d_;
  Lanes* means_;  ///< Filtered mean and update after `run_forward`; MeanSink's layout after
                  ///< `run_backward`.
  Lanes* weighted_observations_;
  Index cached_step_count_ = 0;
  Lanes* prediction_;
  Lanes* score_;
  Lanes* propagated_score_;
  Lanes* stacked_;
};

/// The quantities that depend on the trial and chunk lengths but not on the data.
class Covariances {
 public:
  Covariances(const Gains& gains, const MatrixPowers& powers, const Matrix& P0,
              const BatchLayout& layout)
      : gains_(gains), forward_(powers), backward_(powers.make_transposed()) {
    const Index d = P0.rows();
    horizon_ = powers.compute_horizon();
    const Matrix one_step = gains.variance_reduction.asDiagonal();
    steady_information_ = backward_.solve_lyapunov(one_step);
    const auto add_response = [&](Index length) {
      if (responses_.contains(clamp_length(length))) return;
      responses_[clamp_length(length)] =
          length >= horizon_ ? SegmentResponse{Matrix::Zero(d, d), steady_information_}
                             : SegmentResponse{powers.compute_power(length),
                                               backward_.sum_lyapunov_terms(one_step, length)};
    };
    for (const TrialChunk& chunk : layout.get_chunks()) add_response(chunk.length);
    const Matrix excess = P0 - make_identity(d);
    for (const Index length : layout.get_trial_lengths()) {
      InitialCorrection& correction = corrections_[clamp_length(length)];
      if (correction.trials++ > 0) continue;
      add_response(length);
      auto [shift, log_det] = solve_lu(
          make_identity(d) + multiply_matrices(excess, get_response(length).information), excess);
      correction.shift_covariance = symmetrise_matrix(shift);
      correction.log_det = log_det;
    }
  }

  [[nodiscard]] Index get_horizon() const { return horizon_; }
  [[nodiscard]] const SegmentResponse& get_response(Index length) const {
    return responses_.at(clamp_length(length));
  }
  [[nodiscard]] const InitialCorrection& get_correction(Index length) const {
    return corrections_.at(clamp_length(length));
  }

  /// `drive_column` is the first of the `width` columns that drive the state.
  [[nodiscard]] FilterPair make_filter_pair(const GaussianChain& chain, Index width,
                                            Index drive_column) const {
    Matrix weighting = Matrix::Zero(chain.get_dim(), width);
    weighting.leftCols(gains_.observation_gain.cols()) = gains_.observation_gain;
    Matrix forward_gain = multiply_matrices(chain.A, weighting);
    forward_gain.middleCols(drive_column, chain.drive.cols()) += chain.drive;
    weighting -= multiply_transposed_left(gains_.closed_loop,
                                          multiply_matrices(steady_information_, forward_gain));
    return {gains_.closed_loop,  forward_, backward_, std::move(forward_gain), std::move(weighting),
            steady_information_, horizon_};
  }

  [[nodiscard]] bool is_accurate() const {
    return std::ranges::all_of(corrections_, [&](const auto& entry) {
      const double size = 1 + compute_max_abs(entry.second.shift_covariance);
      return size * static_cast<double>(horizon_) < kMaxCancellation;
    });
  }

  /// In the notation of docs/fitting.md, Z propagates a shift of the initial state, and U = N L Z -
  /// Y is its effect on the score.
  [[nodiscard]] ChainPosterior compute_sums(Index steps) const {
    const Index d = gains_.variance_ratio.size();
    const Matrix& L = gains_.closed_loop;
    const auto variance_ratio = gains_.variance_ratio.asDiagonal();
    const Matrix zero = Matrix::Zero(d, d);
    ChainPosterior sums{zero, zero, zero, zero, {}, zero, 0};
    Matrix zz_source = zero;
    Matrix yy_source = zero;
    Matrix yz = zero;
    Matrix first_information = zero;
    double trials = 0;
    for (const auto& [length, correction] : corrections_) {
      const SegmentResponse& trial_response = get_response(length);
      const Matrix shift = correction.trials * correction.shift_covariance;
      trials += correction.trials;
      sums.log_det += correction.trials * correction.log_det;
      first_information += correction.trials * trial_response.information;
      sums.first_information -= apply_congruence(trial_response.information, shift);
      zz_source += shift;
      if (length > horizon_) continue;
      const Matrix end_score = multiply_matrices(steady_information_, trial_response.transition);
      const Matrix end_shift = apply_congruence(end_score, shift);
      zz_source -= apply_congruence(trial_response.transition, shift);
      yy_source += end_shift - apply_transposed_congruence(trial_response.transition, end_shift);
      yz += backward_.compute_convolution(multiply_matrices(end_score, shift), length);
      sums.last_covariance += variance_ratio *
                              apply_congruence(forward_.compute_power(length - 1), shift) *
                              variance_ratio;
    }
    const Matrix NL = multiply_matrices(steady_information_, L);
    const Matrix zz = forward_.solve_lyapunov(zz_source);
    const Matrix uz = multiply_matrices(NL, zz) - yz;
    const Matrix yz_NL = multiply_transposed_right(yz, NL);
    Matrix uu = apply_congruence(NL, zz) - yz_NL - yz_NL.transpose();
    if (compute_max_abs(yy_source) > 0) uu += backward_.solve_lyapunov(yy_source);

    const auto n = static_cast<double>(steps);
    const Matrix uz_scaled = uz * variance_ratio;
    const Matrix cross = multiply_transposed_left(L, uz_scaled);
    sums.noise_information =
        n * steady_information_ - backward_.solve_lyapunov(first_information) - uu;
    sums.noise_state = -multiply_matrices(sums.noise_information, L) - uz_scaled;
    sums.covariance = variance_ratio * zz * variance_ratio - cross - cross.transpose() -
                      apply_transposed_congruence(L, sums.noise_information);
    sums.covariance.diagonal() += n * gains_.variance_ratio;
    sums.last_covariance.diagonal() += trials * gains_.variance_ratio;
    sums.first_information += first_information;
    sums.log_det -= n * gains_.variance_ratio.array().log().sum();
    return sums;
  }

 private:
  /// All lengths beyond the horizon are equivalent.
  [[nodiscard]] Index clamp_length(Index length) const { return std::min(length, horizon_ + 1); }

  const Gains& gains_;
  const MatrixPowers& forward_;
  MatrixPowers backward_;
  Index horizon_;
  Matrix steady_information_;  ///< The information over an infinite horizon.
  std::map<Index, SegmentResponse> responses_;
  std::map<Index, InitialCorrection> corrections_;
};

/// The boundary values of the mean recursions, with one column per chunk.
struct BoundaryValues {
  Matrix local_scores;
  Matrix local_ends;
  Matrix starts;
  Matrix later_scores;

  /// Propagates `prediction` through the `chunks` of one trial. Returns the score at its first
  /// step.
  Vector join_chunks(std::span<const TrialChunk> chunks, const Covariances& covariances,
                     Vector prediction) {
    for (const TrialChunk& chunk : chunks) {
      starts.col(chunk.id) = prediction;
      if (chunk.ends_trial) break;
      prediction = local_ends.col(chunk.id) +
                   multiply_matrices(covariances.get_response(chunk.length).transition, prediction);
    }
    Vector score = Vector::Zero(prediction.size());
    for (auto chunk = chunks.rbegin(); chunk != chunks.rend(); ++chunk) {
      const SegmentResponse& response = covariances.get_response(chunk->length);
      later_scores.col(chunk->id) = score;
      if (!chunk->ends_trial) score = multiply_transposed_left(response.transition, score);
      score += local_scores.col(chunk->id) -
               multiply_matrices(response.information, starts.col(chunk->id));
    }
    return score;
  }
};

bool has_only_unsplit_trials(const SimdBatch& batch) {
  return std::ranges::all_of(
      batch.lanes, [](const TrialChunk& chunk) { return chunk.starts_trial && chunk.ends_trial; });
}

Gains compute_gains(const GaussianChain& chain, const Vector& information,
                    const Matrix& observation_map) {
  Gains gains;
  gains.variance_ratio = (1 + information.array()).inverse();
  gains.variance_reduction = information.cwiseProduct(gains.variance_ratio);
  gains.observation_gain = gains.variance_ratio.asDiagonal() * observation_map;
  gains.prediction_matrix.resize(chain.get_dim(), chain.get_dim() + chain.drive.cols());
  gains.prediction_matrix << chain.A, chain.drive;
  gains.closed_loop = chain.A * gains.variance_ratio.asDiagonal();
  gains.closed_loop_transpose = gains.closed_loop.transpose();
  return gains;
}

/// Returns the scores at the trials' first steps, or nullopt if the shortcut was not taken.
std::optional<Matrix> take_shortcut(const LaggedShortcut& shortcut, const ChainData& data,
                                    const GaussianChain& chain, const Covariances& covariances) {
  const Index d = chain.get_dim();
  const Index width = data.columns.get_width();
  const Index horizon = covariances.get_horizon();
  if (!prefers_lagged_moments(shortcut.moments, d, horizon, data.layout.get_step_count()))
    return {};
  const FilterPair filters = covariances.make_filter_pair(chain, width, data.drive_column);
  const Matrix& N = filters.information;
  FilterSums sums = sum_filter_products(shortcut.moments, filters, [&](const Matrix& scores) {
    const Matrix& shift = covariances.get_correction(horizon + 1).shift_covariance;
    const Vector prior_score = multiply_matrices(N, chain.x0);
    return Matrix(multiply_matrices(shift, scores.colwise() - prior_score).colwise() + chain.x0);
  });
  // The predictions can be far larger than the scores, which are their differences.
  const double magnitude = sums.gram.diagonal().head(2 * d).sum() * static_cast<double>(horizon);
  if (!(magnitude * kShortcutRounding < shortcut.max_error)) return {};
  Matrix mean_map(2 * d, 2 * d + width);
  mean_map << make_identity(d) - N, filters.closed_loop.transpose(), filters.backward_gain,
      -multiply_matrices(N, filters.closed_loop), make_identity(d),
      -multiply_matrices(N, filters.forward_gain);
  shortcut.consume_sums(sums, mean_map);
  return std::move(sums.first);
}

}  // namespace

std::optional<ChainPosterior> run_steady_state_smoother(
    const kit::Host& host, const ChainData& data, const GaussianChain& chain,
    const Vector& information, const Matrix& observation_map, std::size_t groups,
    const MeanSink& sink, const LaggedShortcut* shortcut) {
  const BatchLayout& layout = data.layout;
  const Gains gains = compute_gains(chain, information, observation_map);
  const auto powers = MatrixPowers::try_compute(gains.closed_loop);
  if (!powers) return {};
  const Covariances covariances(gains, *powers, chain.P0, layout);
  if (!covariances.is_accurate()) return {};
  ChainPosterior posterior = covariances.compute_sums(layout.get_step_count());
  if (shortcut != nullptr) {
    if (auto first_scores = take_shortcut(*shortcut, data, chain, covariances)) {
      posterior.first_scores = std::move(*first_scores);
      return posterior;
    }
  }

  const Matrix zero = Matrix::Zero(chain.get_dim(), static_cast<Index>(layout.get_chunks().size()));
  BoundaryValues boundaries{zero, zero, zero, zero};
  posterior.first_scores.resize(chain.get_dim(), layout.get_trial_count());
  const auto summarise_batch = [&](BatchPass& pass) {
    pass.summarise_chunks(covariances.get_horizon(), boundaries.local_scores,
                          boundaries.local_ends);
  };
  const auto join_trials_starting_in = [&](const SimdBatch& batch) {
    for (const TrialChunk& chunk : batch.lanes) {
      if (chunk.length == 0 || !chunk.starts_trial) continue;
      const auto chunks = layout.get_trial_chunks(chunk.trial);
      const Matrix& shift =
          covariances.get_correction(layout.get_trial_lengths()[chunk.trial]).shift_covariance;
      const Vector steady_score = boundaries.join_chunks(chunks, covariances, chain.x0);
      posterior.first_scores.col(chunk.trial) = boundaries.join_chunks(
          chunks, covariances, chain.x0 + multiply_matrices(shift, steady_score));
    }
  };

  layout.for_each_batch(host, groups, [&](std::size_t, const SimdBatch& batch) {
    if (has_only_unsplit_trials(batch)) return;
    BatchPass pass(data, gains, batch);
    summarise_batch(pass);
  });
  for (const SimdBatch& batch : layout.get_batches()) {
    if (!has_only_unsplit_trials(batch)) join_trials_starting_in(batch);
  }
  layout.for_each_batch(host, groups, [&](std::size_t group, const SimdBatch& batch) {
    BatchPass pass(data, gains, batch);
    // Unsplit trials depend on no other batch, so their data is read from memory only once.
    if (has_only_unsplit_trials(batch)) {
      summarise_batch(pass);
      join_trials_starting_in(batch);
    }
    pass.run_forward(0, batch.get_length(), &boundaries.starts, nullptr);
    pass.run_backward(batch.get_length(), &boundaries.later_scores);
    sink(group, batch, pass.get_means());
  });
  return posterior;
}

}  // namespace latdim::numerics
