#include "components/latent/linear/collapsed_potentials.hpp"

#include <algorithm>
#include <cmath>

#include "latdim/errors.hpp"

namespace latdim::components {
namespace {

constexpr Index kCachedStepCount = 24;
constexpr double kStrongInformation = 1e4;
constexpr Lanes kOneLane[kLanes]{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};

double compute_dot_product(const double* a, const double* b, Index size) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index k = 0; k < size; ++k) sum += a[k] * b[k];
  return sum;
}

}  // namespace

CollapsedObservation::CollapsedObservation(const LinearSystem& system,
                                           const FactoredCovariance& factored,
                                           const FilterBasis& filter)
    : noise(system.observation.noise),
      factored_noise(factored),
      basis(filter),
      weights(system.observation.weights) {
  const Index d = system.get_dim();
  const Index p = system.get_channel_count();
  const Index offsets = weights.cols() - d;
  weights.leftCols(d) = multiply_matrices(system.get_C(), basis.from);
  Matrix weighted = factored.get_precision().multiply_by(weights);
  // The basis makes the loadings orthogonal but for rounding, which a nearly noiseless channel
  // would magnify. Taking it out moves C by no more than that rounding.
  for (Index strong = 0; strong < d && basis.information(strong) > kStrongInformation; ++strong) {
    for (Index weak = strong + 1; weak < d; ++weak) {
      const double overlap =
          weights.col(strong).dot(weighted.col(weak)) / basis.information(strong);
      weights.col(weak) -= overlap * weights.col(strong);
      weighted.col(weak) -= overlap * weighted.col(strong);
    }
  }
  loadings = weights.leftCols(d);
  weighted_loadings = weighted.leftCols(d);
  weighted_offsets = weighted.rightCols(offsets);
  projection.resize(d, p + offsets);
  projection.leftCols(p) = weighted.leftCols(d).transpose();
  projection.rightCols(offsets) = -multiply_matrices(projection.leftCols(p), system.get_offsets());
}

GapSums::GapSums(Index channels, Index dim, Index offset_width, bool full)
    : with_state(RowMatrix::Zero(channels, dim)),
      squares(Matrix::Zero(channels, full ? channels : 1)),
      imputed(Matrix::Zero(channels + offset_width, full ? channels : 0)) {}

GapSums& GapSums::operator+=(const GapSums& other) {
  with_state += other.with_state;
  squares += other.squares;
  imputed += other.imputed;
  log_det += other.log_det;
  return *this;
}

CollapsedPotentials::CollapsedPotentials(const Recording& recording,
                                         const CollapsedObservation& observation, StepTrace* trace)
    : recording_(recording),
      observation_(observation),
      trace_(trace),
      d_(observation.projection.rows()),
      full_(observation.noise.is_full()),
      sums_(recording.get_channel_count(), d_, recording.get_offset_width(), full_),
      information_vectors_(kCachedStepCount * d_),
      scratch_(recording.get_channel_count() + d_ * (d_ + 2)) {}

void CollapsedPotentials::factor_missing_pattern(Channels missing) {
  if (std::ranges::equal(missing, pattern_)) return;
  pattern_.assign(missing.begin(), missing.end());
  const auto count = std::ssize(missing);
  const Matrix& precision = observation_.factored_noise.get_precision().values;
  gain_.resize(count * d_);
  gap_covariance_.resize(full_ ? count * count : count);
  if (!full_ || count == 1) {
    double product = 1;
    pattern_log_det_ = 0;
    for (Index a = 0; a < count; ++a) {
      const double diagonal = precision(missing[a], full_ ? missing[a] : 0);
      gap_covariance_[a] = 1 / diagonal;
      const double* weighted = observation_.weighted_loadings.data() + missing[a] * d_;
      for (Index k = 0; k < d_; ++k) gain_[a * d_ + k] = weighted[k] * gap_covariance_[a];
      product *= diagonal;
      if (a % 8 == 7 || a + 1 == count) pattern_log_det_ += std::log(std::exchange(product, 1));
    }
    return;
  }
  // Gauss-Jordan in place: most patterns have two or three channels.
  double* const m = gap_covariance_.data();
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b) m[a * count + b] = precision(missing[b], missing[a]);
  }
  pattern_log_det_ = 0;
  for (Index k = 0; k < count; ++k) {
    double* const pivot_row = m + k * count;
    const double pivot = std::exchange(pivot_row[k], 1);
    if (!(pivot > 0)) throw Error("R is too nearly singular to fill the gaps");
    pattern_log_det_ += std::log(pivot);
    const double reciprocal = 1 / pivot;
    for (Index b = 0; b < count; ++b) pivot_row[b] *= reciprocal;
    for (Index a = 0; a < count; ++a) {
      if (a == k) continue;
      const double factor = std::exchange(m[a * count + k], 0);
#pragma omp simd
      for (Index b = 0; b < count; ++b) m[a * count + b] -= factor * pivot_row[b];
    }
  }
  std::ranges::fill(gain_, 0);
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b) {
      const double* weighted = observation_.weighted_loadings.data() + missing[b] * d_;
#pragma omp simd
      for (Index k = 0; k < d_; ++k) gain_[a * d_ + k] += m[a * count + b] * weighted[k];
    }
  }
}

double* CollapsedPotentials::get_bases(const SimdBatch& batch, Channels missing) {
  const auto offset = static_cast<std::size_t>(missing.data() -
                                               recording_.get_missing_channels(batch, 0, 0).data());
  if (bases_.size() < offset + missing.size()) bases_.resize(2 * (offset + missing.size()));
  return bases_.data() + offset;
}

void CollapsedPotentials::condition_missing(Channels missing, const Lanes* step, int lane,
                                            double* base) {
  factor_missing_pattern(missing);
  const Index p = recording_.get_channel_count();
  const auto count = std::ssize(missing);
  const Matrix& precision = observation_.factored_noise.get_precision().values;
  for (Index a = 0; a < count; ++a) {
    Lanes sums[4] = {};  // A whole vector costs no more than one lane of it.
    if (full_) {
      const double* row = &precision(0, missing[a]);
      Index c = 0;
      for (; c + 4 <= p; c += 4) {
#pragma GCC unroll 4
        for (int k = 0; k < 4; ++k) sums[k] += row[c + k] * step[c + k];
      }
      for (; c < p; ++c) sums[0] += row[c] * step[c];
    }
    for (Index k = 0; k < recording_.get_offset_width(); ++k) {
      sums[1] -= observation_.weighted_offsets(missing[a], k) * step[p + k];
    }
    const Lanes sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    scratch_[a] = sum[lane];
  }
  for (Index a = 0; a < count; ++a) {
    base[a] = full_ ? compute_dot_product(&gap_covariance_[a * count], scratch_.data(), count)
                    : gap_covariance_[a] * scratch_[a];
  }
}

void CollapsedPotentials::write_potentials(const SimdBatch& batch, Index t, Lanes* information,
                                           Lanes* information_vector) {
  const Index d = d_;
  const BatchColumns& columns = recording_.get_batch_columns();
  if (&batch != cached_batch_ || t < cached_begin_ || t >= cached_begin_ + kCachedStepCount) {
    cached_batch_ = &batch;
    cached_begin_ = t;
    const Index steps = std::min(kCachedStepCount, batch.get_length() - t);
    for_each_dot(
        get_rows(observation_.projection),
        get_rows(columns.get_step(batch, t), steps, columns.get_width()),
        observation_.projection.cols(),
        [d, out = information_vectors_.data()](Index i, Index s, Lanes v) { out[s * d + i] = v; });
  }
  Lanes observed = broadcast_scalar(1);
  for (int lane = 0; lane < kLanes; ++lane) {
    if (std::ssize(recording_.get_missing_channels(batch, t, lane)) ==
        recording_.get_channel_count())
      observed[lane] = 0;
  }
  for (Index i = 0; i < d; ++i) {
    information_vector[i] = observed * information_vectors_[(t - cached_begin_) * d + i];
    for (Index j = 0; j < i; ++j) information[i * d + j] = Lanes{};
    information[i * d + i] = observed * observation_.basis.information(i);
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    const Channels missing = recording_.get_missing_channels(batch, t, lane);
    if (missing.empty()) continue;
    double* const base = get_bases(batch, missing);
    condition_missing(missing, columns.get_step(batch, t), lane, base);
    if (observed[lane] == 0) continue;
    const Lanes only = kOneLane[lane];
    for (Index a = 0; a < std::ssize(missing); ++a) {
      const double* weighted = observation_.weighted_loadings.data() + missing[a] * d;
      const double* gain = gain_.data() + a * d;
      for (Index i = 0; i < d; ++i) {
        const Lanes masked = only * weighted[i];
        information_vector[i] -= masked * base[a];
        for (Index j = 0; j <= i; ++j) information[i * d + j] -= masked * gain[j];
      }
    }
  }
}

void CollapsedPotentials::impute_missing(const SimdBatch& batch, Index t, int lane, Lanes* step,
                                         const Lanes* mean, const Lanes* covariance) {
  const Channels missing = recording_.get_missing_channels(batch, t, lane);
  if (missing.empty()) return;
  const Index d = d_;
  const auto count = std::ssize(missing);
  const Index row = batch.lanes[lane].first_step + t;
  const double* const base = get_bases(batch, missing);
  factor_missing_pattern(missing);
  sums_.log_det += pattern_log_det_;
  double* const state = scratch_.data() + recording_.get_channel_count();
  double* const with_state = state + d;
  double* const state_covariance = with_state + d;
  for (Index k = 0; k < d; ++k) state[k] = mean[k][lane];
  for (Index k = 0; k < d * d; ++k)
    state_covariance[k] = reinterpret_cast<const double*>(covariance + k)[lane];
  for (Index a = 0; a < count; ++a) {
    const Index channel = missing[a];
    const double* gain = gain_.data() + a * d;
    double* const sum = sums_.with_state.data() + channel * d;
    for (Index k = 0; k < d; ++k)
      sum[k] += with_state[k] = compute_dot_product(gain, state_covariance + k * d, d);
    const double variance =
        compute_dot_product(with_state, gain, d) + gap_covariance_[full_ ? a * count + a : a];
    sums_.squares(channel, full_ ? channel : 0) += variance;
    for (Index b = 0; full_ && b < a; ++b) {
      const double shared =
          compute_dot_product(with_state, gain_.data() + b * d, d) + gap_covariance_[a * count + b];
      sums_.squares(missing[b], channel) += shared;
      sums_.squares(channel, missing[b]) += shared;
    }
    scratch_[a] = compute_dot_product(gain, state, d) - base[a];
    if (trace_ != nullptr && trace_->imputed_variances.rows() > 0) {
      trace_->imputed_variances(row, channel) = variance;
    }
  }
  // Midpoint values make the product's change exact: (y + h)^2 - y^2 = 2 h (y + h / 2).
  for (Index a = 0; full_ && a < count; ++a) step[missing[a]][lane] = scratch_[a] / 2;
  for (Index a = 0; full_ && a < count; ++a) {
    double* const sum = &sums_.imputed(0, missing[a]);
    const double value = scratch_[a];
    const double* const entries = reinterpret_cast<const double*>(step) + lane;
    const Index width = sums_.imputed.rows();
    for (Index c = 0; c < width; ++c) sum[c] += value * entries[c * kLanes];
  }
  for (Index a = 0; a < count; ++a) step[missing[a]][lane] = scratch_[a];
}

void CollapsedPotentials::record_state(const SimdBatch& batch, Index t, const Lanes* mean,
                                       const Lanes* covariance, RowMatrix& means,
                                       RowMatrix& covariances) const {
  const Matrix& from = observation_.basis.from;
  for (int lane = 0; lane < kLanes && t < batch.lanes[lane].length; ++lane) {
    const Index row = batch.lanes[lane].first_step + t;
    if (means.rows() > 0)
      means.row(row) = multiply_matrices(from, get_lane(mean, lane, d_)).transpose();
    if (covariances.rows() == 0) continue;
    const Matrix block = multiply_transposed_right(
        multiply_matrices(from, get_lane(covariance, lane, d_, d_)), from);
    covariances.row(row) = block.reshaped<Eigen::RowMajor>().transpose();
  }
}

void CollapsedPotentials::on_filtered(const SimdBatch& batch, Index t, const Lanes* predicted_mean,
                                      const Lanes* mean, const Lanes* covariance) {
  if (trace_ == nullptr) return;
  record_state(batch, t, mean, covariance, trace_->filtered_means, trace_->filtered_covariances);
  if (trace_->innovations.rows() == 0) return;
  const Index p = recording_.get_channel_count();
  const Lanes* step = recording_.get_batch_columns().get_step(batch, t);
  for (Index c = 0; c < p; ++c) {
    Lanes error = step[c];
    for (Index k = 0; k < observation_.weights.cols(); ++k) {
      error -= observation_.weights(c, k) * (k < d_ ? predicted_mean[k] : step[p + k - d_]);
    }
    for (int lane = 0; lane < kLanes && t < batch.lanes[lane].length; ++lane) {
      trace_->innovations(batch.lanes[lane].first_step + t, c) = error[lane];
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    for (const Index c : recording_.get_missing_channels(batch, t, lane)) {
      trace_->innovations(batch.lanes[lane].first_step + t, c) = 0;
    }
  }
}

void CollapsedPotentials::on_smoothed(const SimdBatch& batch, Index t, const Lanes* mean,
                                      const Lanes* covariance, const Lanes* lagged) {
  const Index width = recording_.get_batch_columns().get_width();
  thread_local LaneBuffer buffer;
  if (t + 1 == batch.get_length()) imputed_ = buffer.reserve(batch.get_length() * width);
  Lanes* const step = imputed_ + t * width;
  std::copy_n(recording_.get_batch_columns().get_step(batch, t), width, step);
  for (int lane = 0; lane < kLanes; ++lane) impute_missing(batch, t, lane, step, mean, covariance);
  if (trace_ == nullptr) return;
  RowMatrix none;
  record_state(batch, t, mean, covariance, trace_->smoothed_means, trace_->smoothed_covariances);
  record_state(batch, t, mean, lagged, none, trace_->lagged_covariances);
  if (trace_->imputed_means.rows() == 0) return;
  for (int lane = 0; lane < kLanes && t < batch.lanes[lane].length; ++lane) {
    trace_->imputed_means.row(batch.lanes[lane].first_step + t) =
        get_lane(step, lane, recording_.get_channel_count()).transpose();
  }
}

}  // namespace latdim::components
