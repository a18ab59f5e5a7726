#include "spectral_fa/cosine_transform.hpp"

#include <complex>
#include <map>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace latdim::spectral_fa {
namespace {

using Complex = std::complex<double>;

// Up to this length, a product with the basis matrix is faster than an FFT.
constexpr Index kMaxDenseLength = 128;

/// The factors s(k) exp(-i pi k / 2n), where s(k) makes the transform orthonormal.
std::vector<Complex> compute_twiddles(Index length) {
  const auto n = static_cast<double>(length);
  std::vector<Complex> twiddles(length);
  for (Index k = 0; k < length; ++k) {
    twiddles[k] = std::polar(std::sqrt((k == 0 ? 1 : 2) / n),
                             -std::numbers::pi * static_cast<double>(k) / (2 * n));
  }
  return twiddles;
}

Matrix compute_basis(Index length) {
  const auto n = static_cast<double>(length);
  Vector cosines(4 * length);
  for (Index j = 0; j < cosines.size(); ++j)
    cosines(j) = std::sqrt(2 / n) * std::cos(std::numbers::pi * static_cast<double>(j) / (2 * n));
  Matrix basis(length, length);
  for (Index t = 0; t < length; ++t) {
    for (Index k = 0; k < length; ++k) basis(k, t) = cosines(k * (2 * t + 1) % (4 * length));
  }
  basis.row(0) /= std::numbers::sqrt2;
  return basis;
}

/// Makhoul's permutation: the even samples ascending, then the odd ones descending.
Index permute_sample(Index t, Index length) { return t % 2 == 0 ? t / 2 : length - 1 - t / 2; }

template <class Value>
const Value& get_cached(std::map<Index, Value>& cache, Index length, Value (*compute)(Index)) {
  const auto found = cache.find(length);
  return found != cache.end() ? found->second
                              : cache.emplace(length, compute(length)).first->second;
}

}  // namespace

struct CosineTransform::Plans {
  Eigen::FFT<double> fft;
  std::map<Index, Matrix> bases;
  std::map<Index, std::vector<Complex>> twiddles;
};

CosineTransform::CosineTransform() : plans_(std::make_unique<Plans>()) {}
CosineTransform::~CosineTransform() = default;

// Two columns share one complex FFT, as its real and imaginary parts.
void CosineTransform::apply_forward(Eigen::Ref<Matrix> columns) {
  const Index n = columns.rows();
  if (n <= kMaxDenseLength) {
    columns = multiply(get_cached(plans_->bases, n, compute_basis), columns);
    return;
  }
  const std::vector<Complex>& twiddles = get_cached(plans_->twiddles, n, compute_twiddles);
  std::vector<Complex> samples(n);
  std::vector<Complex> spectrum(n);
  for (Index first = 0; first < columns.cols(); first += 2) {
    const Index second = std::min(first + 1, columns.cols() - 1);
    for (Index t = 0; t < n; ++t)
      samples[permute_sample(t, n)] = {columns(t, first), columns(t, second)};
    plans_->fft.fwd(spectrum.data(), samples.data(), n);
    for (Index k = 0; k < n; ++k) {
      const Complex mirrored = std::conj(spectrum[k == 0 ? 0 : n - k]);
      columns(k, second) = (twiddles[k] * (spectrum[k] - mirrored)).imag() / 2;
      columns(k, first) = (twiddles[k] * (spectrum[k] + mirrored)).real() / 2;
    }
  }
}

void CosineTransform::apply_inverse(Eigen::Ref<Matrix> columns) {
  const Index n = columns.rows();
  if (n <= kMaxDenseLength) {
    columns = multiply_transposed_left(get_cached(plans_->bases, n, compute_basis), columns);
    return;
  }
  const std::vector<Complex>& twiddles = get_cached(plans_->twiddles, n, compute_twiddles);
  std::vector<Complex> samples(n);
  std::vector<Complex> spectrum(n);
  for (Index first = 0; first < columns.cols(); first += 2) {
    const Index second = std::min(first + 1, columns.cols() - 1);
    // The transpose of each step of apply_forward, in reverse order.
    spectrum[0] = twiddles[0] * Complex(columns(0, first), columns(0, second));
    for (Index k = 1; k < n; ++k) {
      spectrum[k] = 0.5 * (twiddles[k] * Complex(columns(k, first), columns(k, second)) +
                           std::conj(twiddles[n - k]) *
                               Complex(columns(n - k, first), columns(n - k, second)));
    }
    plans_->fft.fwd(samples.data(), spectrum.data(), n);
    for (Index t = 0; t < n; ++t) {
      columns(t, second) = samples[permute_sample(t, n)].imag();
      columns(t, first) = samples[permute_sample(t, n)].real();
    }
  }
}

bool is_fast_length(Index length) {
  if (length <= kMaxDenseLength) return true;
  for (const Index prime : {2, 3, 5}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

std::vector<Index> split_into_fast_lengths(Index length) {
  std::vector<Index> lengths;
  while (length > 0) {
    Index part = length;
    while (!is_fast_length(part)) --part;
    lengths.push_back(part);
    length -= part;
  }
  return lengths;
}

}  // namespace latdim::spectral_fa
