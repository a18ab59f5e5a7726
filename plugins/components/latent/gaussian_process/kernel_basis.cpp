#include "components/latent/gaussian_process/kernel_basis.hpp"

#include <cmath>
#include <numbers>

namespace latdim::components {
namespace {

// Both are in time scales. The spacing leaves a ripple of 2 exp(-pi^2 / (2 spacing^2)) in the
// kernel, and the radius truncates it by exp(-radius^2).
constexpr double kGaussianSpacing = 0.6;
constexpr double kGaussianRadius = 3.7;
constexpr double kKernelTolerance = 1e-6;
// Keeps products of basis functions far from the subnormal range.
constexpr double kMinExponent = -40;
constexpr Index kMinBlockLength = 8;
constexpr Index kMaxBlockLength = 64;
// The number of functions of each latent that a block should eliminate.
constexpr double kEndingCount = 6;

struct KernelFactor {
  std::vector<Vector> columns;
  std::vector<Vector> derivatives;
};

/// The pivoted Cholesky factor of the kernel on `length` steps, and its forward-mode derivative.
KernelFactor factor_kernel(double time_scale, Index length) {
  const Vector squared_lags =
      (Vector::LinSpaced(length, 0, static_cast<double>(length - 1)) / time_scale).cwiseAbs2();
  const Vector kernel = (1 - kWhiteVariance) * (-squared_lags / 2).array().max(kMinExponent).exp();
  KernelFactor factor;
  Vector residuals = Vector::Constant(length, kernel(0));
  for (Index pivot = 0; residuals(pivot) > kKernelTolerance; residuals.maxCoeff(&pivot)) {
    Vector column(length);
    Vector derivative(length);
    for (Index t = 0; t < length; ++t) {
      column(t) = kernel(std::abs(t - pivot));
      derivative(t) = column(t) * squared_lags(std::abs(t - pivot));
    }
    for (std::size_t k = 0; k < factor.columns.size(); ++k) {
      column -= factor.columns[k](pivot) * factor.columns[k];
      derivative -= factor.derivatives[k](pivot) * factor.columns[k] +
                    factor.columns[k](pivot) * factor.derivatives[k];
    }
    const double root = std::sqrt(column(pivot));
    column /= root;
    derivative = (derivative - (derivative(pivot) / (2 * root)) * column) / root;
    residuals -= column.cwiseAbs2();
    factor.columns.push_back(std::move(column));
    factor.derivatives.push_back(std::move(derivative));
  }
  return factor;
}

void transpose_functions(BasisBlock& block) {
  block.by_step.resize(block.ending_counts.size());
  for (Index i = 0; i < std::ssize(block.by_step); ++i) {
    const Index count = block.count_functions(i);
    block.by_step[i].setZero(block.length, get_padded_width(count));
    block.by_step[i].leftCols(count) =
        block.values.block(block.offsets[i], 0, count, block.length).transpose();
  }
}

}  // namespace

// Where Gaussian functions would be less than a step apart, the exact spectral factor is used. With
// q = exp(-1 / (2 time_scale^2)), Jacobi's triple product gives its taps as q^(k^2) divided by the
// product of 1 - q^(2 m) over m = 1 ... k.
KernelBasis::ShiftedKernel::ShiftedKernel(double time_scale) : time_scale(time_scale) {
  if (kGaussianSpacing * time_scale > 1) {
    spacing = kGaussianSpacing * time_scale;
    radius = kGaussianRadius * time_scale;
    return;
  }
  const double rate = 1 / (time_scale * time_scale);
  std::vector<double> values{1};
  std::vector<double> log_derivatives{0};
  for (double k = 1; values.back() > kKernelTolerance || values.size() % 2 == 0; k += 1) {
    const double decay = std::exp(std::max(-k * rate, kMinExponent));
    values.push_back(values.back() * std::exp(std::max((0.5 - k) * rate, kMinExponent)) /
                     (1 - decay));
    log_derivatives.push_back(log_derivatives.back() +
                              rate * (2 * k - 1 + 2 * k * decay / (1 - decay)));
  }
  taps = Eigen::Map<Vector>(values.data(), std::ssize(values)).normalized();
  const Eigen::Map<Vector> slopes(log_derivatives.data(), taps.size());
  const double mean_slope = slopes.dot(taps.cwiseAbs2());
  taps *= std::sqrt(1 - kWhiteVariance);
  tap_derivatives = taps.array() * (slopes.array() - mean_slope);
  radius = static_cast<double>(taps.size() - 1) / 2;
}

Index KernelBasis::ShiftedKernel::find_first_copy(Index step) const {
  return static_cast<Index>(std::ceil((static_cast<double>(step) - radius) / spacing));
}

Index KernelBasis::ShiftedKernel::find_last_copy(Index step) const {
  return static_cast<Index>(std::floor((static_cast<double>(step) + radius) / spacing));
}

void KernelBasis::ShiftedKernel::write_copies(Index first_copy, Index first_step, PaddedView values,
                                              PaddedView derivatives) const {
  if (taps.size() > 0) {
    for (Index k = 0; k < values.rows; ++k) {
      for (Index t = 0; t < values.width; ++t) {
        const Index tap = first_step + t - first_copy - k + taps.size() / 2;
        const bool is_inside = tap >= 0 && tap < taps.size();
        values[k][t] = is_inside ? taps(tap) : 0;
        derivatives[k][t] = is_inside ? tap_derivatives(tap) : 0;
      }
    }
    return;
  }
  const double log_scale =
      std::log((1 - kWhiteVariance) * kGaussianSpacing / std::sqrt(std::numbers::pi / 2)) / 2;
  for (Index k = 0; k < values.rows; ++k) {
    const double start =
        static_cast<double>(first_step) - static_cast<double>(first_copy + k) * spacing;
    Lanes distance = (Lanes{0, 1, 2, 3} + start) / time_scale;
    for (Index t = 0; t < values.width / kLanes; ++t, distance += kLanes / time_scale) {
      cast_to_lanes(values[k])[t] = log_scale - distance * distance;
      cast_to_lanes(derivatives[k])[t] = 2 * distance * distance - 0.5;
    }
  }
  exponentiate_entries(values, kMinExponent, 0);
#pragma omp simd
  for (Index k = 0; k < values.rows * values.width; ++k) derivatives.data[k] *= values.data[k];
}

KernelBasis::KernelBasis(const Vector& time_scales, Index length)
    : kernels_(time_scales.begin(), time_scales.end()), length_(length), block_length_(length) {
  const auto steps = static_cast<double>(length);
  double rate = 0;  // Functions that end at each step.
  double overlap = 0;
  double rank = 0;
  for (const ShiftedKernel& kernel : kernels_) {
    rate += 1 / kernel.spacing;
    overlap += 2 * kernel.radius / kernel.spacing;
    rank += std::min(steps, steps / kernel.spacing + 3);
  }
  const double preferred = kEndingCount * static_cast<double>(get_dim() + 1) / std::max(rate, 1e-9);
  const Index block_length =
      std::clamp(get_padded_width(std::lround(preferred)), kMinBlockLength, kMaxBlockLength);
  // Each side is proportional to the number of multiplications in a pass.
  const double front = overlap + rate * static_cast<double>(block_length);
  if (rank * rank * (steps + rank / 3) < front * front * steps * (1 + rate)) {
    factor_whole_trial();
  } else {
    block_length_ = block_length;
  }
}

void KernelBasis::factor_whole_trial() {
  BasisBlock& block = whole_trial_.emplace();
  block.length = length_;
  block.offsets = {0};
  std::vector<KernelFactor> factors;
  factors.reserve(kernels_.size());
  for (const ShiftedKernel& kernel : kernels_) {
    factors.push_back(factor_kernel(kernel.time_scale, length_));
    block.ending_counts.push_back(std::ssize(factors.back().columns));
    block.offsets.push_back(block.offsets.back() + block.ending_counts.back());
  }
  block.values = block.derivatives = make_padded_matrix(block.offsets.back(), length_);
  for (Index i = 0; i < get_dim(); ++i) {
    for (Index k = 0; k < block.count_functions(i); ++k) {
      block.values.row(block.offsets[i] + k).head(length_) = factors[i].columns[k];
      block.derivatives.row(block.offsets[i] + k).head(length_) = factors[i].derivatives[k];
    }
  }
  transpose_functions(block);
}

const BasisBlock& KernelBasis::get_block(Index index, BasisBlock& storage) const {
  if (whole_trial_) return *whole_trial_;
  const Index first = index * block_length_;
  const Index end = std::min(first + block_length_, length_);
  storage.first_step = first;
  storage.length = end - first;
  storage.offsets.assign(1, 0);
  storage.ending_counts.clear();
  for (const ShiftedKernel& kernel : kernels_) {
    const Index first_copy = kernel.find_first_copy(first);
    const Index count = kernel.find_last_copy(end - 1) + 1 - first_copy;
    storage.offsets.push_back(storage.offsets.back() + count);
    storage.ending_counts.push_back(end == length_ ? count
                                                   : kernel.find_first_copy(end) - first_copy);
  }
  storage.values.resize(storage.offsets.back(), get_padded_width(storage.length));
  storage.derivatives.resizeLike(storage.values);
  for (Index i = 0; i < get_dim(); ++i) {
    const Index count = storage.count_functions(i);
    kernels_[i].write_copies(kernels_[i].find_first_copy(first), first,
                             view_rows(storage.values, storage.offsets[i], count),
                             view_rows(storage.derivatives, storage.offsets[i], count));
  }
  transpose_functions(storage);
  return storage;
}

}  // namespace latdim::components
