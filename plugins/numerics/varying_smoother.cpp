#include "numerics/varying_smoother.hpp"

#include <algorithm>

#include "latdim/errors.hpp"
#include "numerics/chunk_boundaries.hpp"
#include "numerics/fixed_size.hpp"
#include "numerics/lane_filter.hpp"

namespace latdim::numerics {
namespace {

struct CovarianceSums {
  explicit CovarianceSums(Index d) : all(Matrix::Zero(d, d)), first(all), last(all), lagged(all) {}

  Matrix all;
  Matrix first;
  Matrix last;
  Matrix lagged;
  double log_det = 0;
};

Matrix invert_covariance(const Matrix& covariance, const std::string& name) {
  const auto lower = compute_cholesky(covariance);
  if (!lower) throw Error(name + " is too nearly singular to invert");
  return compute_cholesky_inverse(*lower);
}

/// The Rauch-Tung-Striebel smoother for one batch. The forward pass stores each state's conditional
/// given the next: mean + gain (next - predicted), with `conditional_covariance`.
class BatchSmoother {
 public:
  BatchSmoother(const ChainData& data, const GaussianChain& chain, const SimdBatch& batch,
                const std::vector<ChunkBoundary>& boundaries, StepObserver& observer)
      : data_(data),
        chain_(chain),
        batch_(batch),
        boundaries_(boundaries),
        observer_(observer),
        d_(chain.get_dim()) {
    thread_local LaneBuffer buffer;
    const Index square = d_ * d_;
    means_ = buffer.reserve(batch.get_length() * 2 * (d_ + square) + 4 * square + 2 * d_);
    conditionals_ = means_ + batch.get_length() * 2 * d_;
    scratch_ = conditionals_ + batch.get_length() * 2 * square;
  }

  void run_forward(CovarianceSums& sums) {
    LaneFilter filter(data_, chain_, batch_, observer_);
    for (int lane = 0; lane < kLanes; ++lane) {
      const ChunkBoundary& boundary = boundaries_[batch_.lanes[lane].id];
      filter.set_prediction(lane, boundary.predicted_mean, boundary.predicted_covariance);
    }
    filter.invert_prediction();
    const Lanes* const filtered = filter.covariance.data();
    for (Index t = 0; t < batch_.get_length(); ++t) {
      filter.update_state(t);
      observer_.on_filtered(batch_, t, filter.predicted_mean.data(), filter.mean.data(), filtered);
      filter.predict_state(t);
      dispatch_size(d_, [&](auto d) { store_conditional(filter, t, d); });
    }
    sums.log_det += filter.get_log_det();
  }

  void run_backward(const Matrix& noise_precision, CovarianceSums& sums, Matrix& first_means) {
    const Index d = d_;
    Lanes* const covariance = scratch_;
    Lanes* const lagged = covariance + d * d;
    Lanes* const covariance_sum = lagged + d * d;
    Lanes* const lagged_sum = covariance_sum + d * d;
    Lanes* const mean = lagged_sum + d * d;
    std::fill_n(scratch_, 4 * d * d + 2 * d, Lanes{});
    for (Index t = batch_.get_length() - 1; t >= 0; --t) {
      for_each_chunk_end(t, false, [&](int lane, const ChunkBoundary& boundary) {
        set_lane(mean, lane, boundary.next_mean);
        set_lane(covariance, lane, boundary.next_covariance);
      });
      dispatch_size(d, [&](auto size) { smooth_step(noise_precision, t, size); });
      observer_.on_smoothed(batch_, t, mean, covariance, lagged);
      for_each_chunk_end(t, true, [&](int lane, const ChunkBoundary&) {
        sums.last += get_lane(covariance, lane, d, d);
      });
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      const TrialChunk& chunk = batch_.lanes[lane];
      if (chunk.length == 0) continue;
      sums.all += Matrix(get_lane(covariance_sum, lane, d, d).selfadjointView<Eigen::Lower>());
      sums.lagged += get_lane(lagged_sum, lane, d, d);
      if (!chunk.starts_trial) continue;
      sums.first += get_lane(covariance, lane, d, d);
      first_means.col(chunk.trial) = get_lane(mean, lane, d);
    }
  }

  [[nodiscard]] const Lanes* get_means() const { return means_; }

 private:
  void store_conditional(const LaneFilter& filter, Index t, auto d) {
    Lanes* const step = means_ + 2 * d * t;
    for (Index i = 0; i < d; ++i) {
      step[i] = filter.mean[i];
      step[d + i] = filter.predicted_mean[i];
    }
    Lanes* const gain = conditionals_ + 2 * d * d * t;
    Lanes* const conditional_covariance = gain + d * d;
    const Lanes* const filtered = filter.covariance.data();
    const Lanes has_successor = get_successor_mask(t);
    const StridedRows<Lanes> cross_covariance = get_columns(filter.cross_covariance.data(), d, d);
    for_each_dot(cross_covariance, get_columns(filter.predicted_precision.data(), d, d), d,
                 [=](Index i, Index j, Lanes value) { gain[i * d + j] = value * has_successor; });
    for_each_lower_dot(get_rows(gain, d, d), cross_covariance, d,
                       [=](Index i, Index j, Lanes value) {
                         conditional_covariance[i * (i + 1) / 2 + j] = filtered[i * d + j] - value;
                       });
  }

  void smooth_step(const Matrix& noise_precision, Index t, auto d) {
    Lanes* const covariance = scratch_;
    Lanes* const lagged = covariance + d * d;
    Lanes* const covariance_sum = lagged + d * d;
    Lanes* const lagged_sum = covariance_sum + d * d;
    Lanes* const mean = lagged_sum + d * d;
    Lanes* const correction = mean + d;
    const Lanes* const gain = conditionals_ + 2 * d * d * t;
    const Lanes* const conditional_covariance = gain + d * d;
    const Lanes present = data_.columns.get_step(batch_, t)[data_.drive_column];
    const Lanes has_successor = get_successor_mask(t);
    for_each_dot(get_rows(covariance, d, d), get_rows(gain, d, d), d,
                 [=](Index i, Index j, Lanes value) {
                   lagged[i * d + j] = value;
                   lagged_sum[i * d + j] += value;
                 });
    for_each_lower_dot(get_rows(gain, d, d), get_columns(lagged, d, d), d,
                       [=](Index i, Index j, Lanes value) {
                         value += conditional_covariance[i * (i + 1) / 2 + j];
                         covariance[j * d + i] = covariance[i * d + j] = value;
                         covariance_sum[i * d + j] += value * present;
                       });

    // E w(t) is the smoothing correction of x(t+1) minus A times that of x(t).
    Lanes* const step = means_ + 2 * d * t;
    for (Index i = 0; i < d; ++i) correction[i] = (mean[i] - step[d + i]) * has_successor;
    for_each_dot(get_rows(gain, d, d), correction, d, [=](Index i, Lanes v) { mean[i] = v; });
    for_each_dot(get_rows(chain_.A, d), mean, d, [=](Index i, Lanes v) { correction[i] -= v; });
    for_each_dot(get_rows(noise_precision, d), correction, d,
                 [=](Index i, Lanes value) { step[d + i] = value; });
    for (Index i = 0; i < d; ++i) mean[i] = step[i] = (step[i] + mean[i]) * present;
  }

  /// 1 in the lanes where step t has a successor in its trial.
  [[nodiscard]] Lanes get_successor_mask(Index t) const {
    if (t + 1 < batch_.lanes.back().length) return broadcast_scalar(1);
    Lanes mask{};
    for (int lane = 0; lane < kLanes; ++lane) {
      const TrialChunk& chunk = batch_.lanes[lane];
      mask[lane] = t < chunk.length - (chunk.ends_trial ? 1 : 0) ? 1 : 0;
    }
    return mask;
  }

  template <class Visit>
  void for_each_chunk_end(Index t, bool ends_trial, const Visit& visit) const {
    if (t + 1 < batch_.lanes.back().length) return;
    for (int lane = 0; lane < kLanes; ++lane) {
      const TrialChunk& chunk = batch_.lanes[lane];
      if (chunk.length == t + 1 && chunk.ends_trial == ends_trial)
        visit(lane, boundaries_[chunk.id]);
    }
  }

  const ChainData& data_;
  const GaussianChain& chain_;
  const SimdBatch& batch_;
  const std::vector<ChunkBoundary>& boundaries_;
  StepObserver& observer_;
  Index d_;
  Lanes* means_;  ///< Filtered and next predicted mean after `run_forward`; then MeanSink's layout.
  Lanes* conditionals_;
  Lanes* scratch_;
};

}  // namespace

ChainPosterior run_time_varying_smoother(const kit::Host& host, const ChainData& data,
                                         const GaussianChain& chain,
                                         std::span<StepObserver* const> observers,
                                         const MeanSink& sink) {
  const BatchLayout& layout = data.layout;
  const Index d = chain.get_dim();
  Index noisy_count = d;
  while (noisy_count > 0 && chain.Q(noisy_count - 1, noisy_count - 1) == 0) --noisy_count;
  Matrix noise_precision = Matrix::Zero(d, d);
  noise_precision.topLeftCorner(noisy_count, noisy_count) =
      invert_covariance(chain.Q.topLeftCorner(noisy_count, noisy_count), "Q");
  const Matrix first_precision = invert_covariance(chain.P0, "P0");
  const std::vector<ChunkBoundary> boundaries =
      compute_chunk_boundaries(host, data, chain, observers);

  std::vector<CovarianceSums> partial_sums(observers.size(), CovarianceSums(d));
  Matrix first_means(d, layout.get_trial_count());
  layout.for_each_batch(host, observers.size(), [&](std::size_t group, const SimdBatch& batch) {
    BatchSmoother smoother(data, chain, batch, boundaries, *observers[group]);
    smoother.run_forward(partial_sums[group]);
    smoother.run_backward(noise_precision, partial_sums[group], first_means);
    sink(group, batch, smoother.get_means());
  });
  CovarianceSums sums(d);
  for (const CovarianceSums& partial_sum : partial_sums) {
    sums.all += partial_sum.all;
    sums.first += partial_sum.first;
    sums.last += partial_sum.last;
    sums.lagged += partial_sum.lagged;
    sums.log_det += partial_sum.log_det;
  }

  const auto trials = static_cast<double>(layout.get_trial_count());
  const double transitions = static_cast<double>(layout.get_step_count()) - trials;
  const Matrix noise_state = sums.lagged - multiply_matrices(chain.A, sums.all - sums.last);
  const Matrix noise_covariance = sums.all - sums.first -
                                  multiply_transposed_right(chain.A, sums.lagged) -
                                  multiply_transposed_right(noise_state, chain.A);
  return {sums.all,
          sums.last,
          multiply_matrices(noise_precision, noise_state),
          apply_congruence(noise_precision, transitions * chain.Q - noise_covariance),
          multiply_matrices(first_precision, first_means.colwise() - chain.x0),
          apply_congruence(first_precision, trials * chain.P0 - sums.first),
          sums.log_det};
}

}  // namespace latdim::numerics
