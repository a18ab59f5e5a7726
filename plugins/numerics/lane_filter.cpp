#include "numerics/lane_filter.hpp"

#include <cmath>

#include "latdim/errors.hpp"
#include "numerics/fixed_size.hpp"

namespace latdim::numerics {
namespace {

// Applies the sweep operator with pivot `k` to the lower triangle of `m`. It needs no square root
// and only one division, whose latency dominates a small inverse.
[[gnu::always_inline]] inline void sweep_pivot(Lanes* __restrict m, Lanes* __restrict column,
                                               Index d, Index k) {
  const Lanes reciprocal = 1 / m[k * d + k];
#pragma GCC unroll 10
  for (Index i = 0; i < d; ++i) column[i] = i < k ? m[k * d + i] : m[i * d + k];
  m[k * d + k] = -reciprocal;
#pragma GCC unroll 10
  for (Index i = 0; i < d; ++i) {
    if (i == k) continue;
    const Lanes scaled = column[i] * reciprocal;
#pragma GCC unroll 10
    for (Index j = 0; j <= i; ++j) {
      if (j != k) m[i * d + j] -= scaled * column[j];
    }
    (i < k ? m[k * d + i] : m[i * d + k]) = scaled;
  }
}

template <class Size>
[[gnu::noinline]] Lanes invert_symmetric(Lanes* __restrict m, Lanes* __restrict column, Size size) {
  const Index d = size;
  Lanes det = broadcast_scalar(1);
  Lanes min_pivot = det;
  const auto eliminate_pivot = [&](Index k) __attribute__((always_inline)) {
    const Lanes pivot = m[k * d + k];
    Lanes factor = pivot;
    for (int lane = 0; lane < kLanes && get_determinant_root(d) > 1; ++lane)
      factor[lane] = std::pow(pivot[lane], 1 / get_determinant_root(d));
    det *= factor;
    min_pivot = pivot > min_pivot ? min_pivot : pivot;
    sweep_pivot(m, column, d, k);
  };
  if constexpr (std::is_integral_v<Size>) {
    for (Index k = 0; k < d; ++k) eliminate_pivot(k);
  } else {
    [&]<Index... K>(std::integer_sequence<Index, K...>) {
      (eliminate_pivot(K), ...);
    }(std::make_integer_sequence<Index, Size::value>{});
  }
#pragma GCC unroll 10
  for (Index i = 0; i < d; ++i) {
#pragma GCC unroll 10
    for (Index j = 0; j <= i; ++j) m[j * d + i] = m[i * d + j] = -m[i * d + j];
  }
  const auto is_valid = (min_pivot > 0) & (det > 1e-300) & (det < 1e300);
  if ((is_valid[0] & is_valid[1] & is_valid[2] & is_valid[3]) == 0) {
    throw Error(
        "the state's covariance lost all precision: the dynamics grow too fast over a gap, or the "
        "noise covariances are too nearly singular");
  }
  return det;
}

}  // namespace

Lanes invert_lanes(Lanes* m, Lanes* scratch, Index size) {
  Lanes det;
  dispatch_size(size, [&](auto d) { det = invert_symmetric(m, scratch, d); });
  return det;
}

LaneFilter::LaneFilter(const ChainData& data, const GaussianChain& chain, const SimdBatch& batch,
                       StepObserver& observer)
    : predicted_mean(chain.get_dim()),
      predicted_covariance(chain.A.size()),
      predicted_precision(chain.A.size()),
      mean(chain.get_dim()),
      covariance(chain.A.size()),
      cross_covariance(chain.A.size()),
      data_(data),
      chain_(chain),
      batch_(batch),
      observer_(observer),
      d_(chain.get_dim()),
      information_vector_(d_),
      pivot_column_(d_) {}

void LaneFilter::set_prediction(int lane, const MatrixIn& new_mean,
                                const MatrixIn& new_covariance) {
  set_lane(predicted_mean.data(), lane, new_mean);
  set_lane(predicted_covariance.data(), lane, new_covariance);
  set_lane(predicted_precision.data(), lane, new_covariance);
}

void LaneFilter::invert_prediction() {
  prediction_det_ = invert_lanes(predicted_precision.data(), pivot_column_.data(), d_);
}

void LaneFilter::update_state(Index t) {
  Lanes* const m = covariance.data();
  Lanes* const information_vector = information_vector_.data();
  Lanes* const filtered = mean.data();
  const Lanes* const predicted = predicted_mean.data();
  const Lanes* const precision = predicted_precision.data();
  observer_.write_potentials(batch_, t, m, information_vector);
  Lanes ratio = prediction_det_;
  dispatch_size(d_, [=, this, &ratio](auto d) {
    for (Index i = 0; i < d; ++i) {
      Lanes residual = information_vector[i] - m[i * d + i] * predicted[i];
      for (Index j = 0; j < i; ++j) {
        const Lanes information = m[i * d + j];
        residual -= information * predicted[j];
        information_vector[j] -= information * predicted[i];
        m[i * d + j] = information + precision[i * d + j];
      }
      information_vector[i] = residual;
      m[i * d + i] += precision[i * d + i];
    }
    ratio *= invert_symmetric(m, pivot_column_.data(), d);
    for_each_dot(get_rows(m, d, d), information_vector, d,
                 [=](Index i, Lanes update) { filtered[i] = predicted[i] + update; });
  });

  // Determinants are accumulated as a product, since one logarithm per step is too slow.
  const Lanes present = data_.columns.get_step(batch_, t)[data_.drive_column];
  if (sum_lanes(det_product_) * sum_lanes(ratio) > 1e200) {
    log_det_ = get_log_det();
    det_product_ = broadcast_scalar(1);
  }
  det_product_ *= present * ratio + (1 - present);
}

void LaneFilter::predict_state(Index t) {
  Lanes* const next_mean = predicted_mean.data();
  Lanes* const next = predicted_covariance.data();
  Lanes* const to_invert = predicted_precision.data();
  Lanes* const product = cross_covariance.data();
  const double* const Q = chain_.Q.data();
  for_each_dot(get_rows(chain_.drive), data_.columns.get_step(batch_, t) + data_.drive_column,
               chain_.drive.cols(), [=](Index i, Lanes value) { next_mean[i] = value; });
  dispatch_size(d_, [=, this](auto d) {
    const StridedRows<double> A = get_rows(chain_.A, d);
    for_each_dot(A, mean.data(), d, [=](Index i, Lanes value) { next_mean[i] += value; });
    for_each_dot(A, get_columns(covariance.data(), d, d), d,
                 [=](Index i, Index j, Lanes value) { product[i * d + j] = value; });
    for_each_lower_dot(A, get_rows(product, d, d), d, [=](Index i, Index j, Lanes value) {
      to_invert[i * d + j] = next[i * d + j] = value + Q[i * d + j];
    });
  });
  // Resets lanes beyond the end of their chunk, which could overflow under unstable dynamics.
  for (int lane = kLanes - 1; lane >= 0 && t >= batch_.lanes[lane].length; --lane) {
    for (Index i = 0; i < d_; ++i) {
      next_mean[i][lane] = 0;
      for (Index j = 0; j <= i; ++j) to_invert[i * d_ + j][lane] = i == j ? 1 : 0;
    }
  }
  invert_prediction();
}

double LaneFilter::get_log_det() const {
  double sum = log_det_;
  for (int lane = 0; lane < kLanes; ++lane)
    sum += get_determinant_root(d_) * std::log(det_product_[lane]);
  return sum;
}

}  // namespace latdim::numerics
