#include "components/latent/linear/equalizer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "components/latent/linear/front_end.hpp"
#include "components/latent/linear/initialization_sample.hpp"
#include "numerics/whiteness.hpp"

namespace latdim::components {
namespace {

constexpr Index kSpectrumWindow = 128;
constexpr Index kSpectrumBins = kSpectrumWindow / 2 + 1;
constexpr Index kMaxSpectrumSeries = 4;
constexpr Index kMinSpectrumWindows = 12;
constexpr Index kWindowsForDetection = 48;
constexpr Index kWindowsForDesign = 600;
constexpr Index kEqualizerOrder = 40;
// A window's leakage hides the depth of a stop band, so the design is repeated on its own output.
constexpr int kDesignPasses = 3;
// In decibels below the lowest level of the pass band. A stop band reaches the first within a
// quarter of its edge frequency, and stays below the second.
constexpr double kMinAttenuation = 25;
constexpr double kMinLastingAttenuation = 20;
// In decibels for each bin. The pass band ends where the level begins to fall faster.
constexpr double kEdgeSlope = 0.7;
constexpr double kNepersPerDecibel = std::numbers::ln10 / 10;

/// Cosines, then sines, under a four-term Blackman-Harris window.
Matrix create_windowed_transform() {
  Matrix transform(2 * kSpectrumBins, kSpectrumWindow);
  for (Index t = 0; t < kSpectrumWindow; ++t) {
    const double phase = 2 * std::numbers::pi * static_cast<double>(t) / kSpectrumWindow;
    const double weight = 0.35875 - 0.48829 * std::cos(phase) + 0.14128 * std::cos(2 * phase) -
                          0.01168 * std::cos(3 * phase);
    for (Index bin = 0; bin < kSpectrumBins; ++bin) {
      transform(bin, t) = weight * std::cos(phase * static_cast<double>(bin));
      transform(kSpectrumBins + bin, t) = weight * std::sin(phase * static_cast<double>(bin));
    }
  }
  return transform;
}

/// For each bin, the geometric mean of the eigenvalues of the spectral matrix, in decibels. It is
/// empty if the data is too short or the matrix singular.
Vector compute_spectral_level(const kit::View& view, const Units& units, Index max_windows) {
  const InitializationSample sample(view, units);
  std::vector<Index> starts;
  for (const auto& segment : sample.segments) {
    for (Index t = 0; t + kSpectrumWindow <= segment.length && std::ssize(starts) < max_windows;
         t += kSpectrumWindow / 3)
      starts.push_back(segment.first + t);
  }
  if (std::ssize(starts) < kMinSpectrumWindows) return {};
  Matrix series = sample.outputs.topRows(starts.back() + kSpectrumWindow);
  if (series.cols() > kMaxSpectrumSeries)
    series = multiply_matrices(series, compute_leading_directions(series, kMaxSpectrumSeries));
  const Index p = series.cols();
  const Index count = std::ssize(starts);
  Matrix windows(kSpectrumWindow, p * count);
  for (Index w = 0; w < count; ++w)
    windows.middleCols(w * p, p) = series.middleRows(starts[w], kSpectrumWindow);
  static const Matrix transform = create_windowed_transform();
  const Matrix coefficients = multiply_matrices(transform, windows).transpose();

  // The real form of a Hermitian matrix has each of its eigenvalues twice.
  Vector level(kSpectrumBins);
  Matrix stacked(2 * p, 2 * count);
  for (Index bin = 0; bin < kSpectrumBins; ++bin) {
    const Eigen::Map<const Matrix> real(&coefficients(0, bin), p, count);
    const Eigen::Map<const Matrix> imaginary(&coefficients(0, kSpectrumBins + bin), p, count);
    stacked << real, -imaginary, imaginary, real;
    const auto root = compute_cholesky(compute_gram_matrix(stacked) / static_cast<double>(count));
    if (!root) return {};
    level(bin) = compute_cholesky_log_det(*root) / static_cast<double>(2 * p) / kNepersPerDecibel;
  }
  return level;
}

/// The last bin of the pass band, if a stop band follows it.
std::optional<Index> find_band_edge(const Vector& level) {
  // The window spreads a line over this many bins on each side.
  constexpr Index kMainLobe = 4;
  for (Index edge = 2 * kMainLobe; edge + kMainLobe < level.size(); ++edge) {
    const double lowest = level.head(edge + 1).minCoeff();
    const Index stop = std::min(edge + std::max(edge / 4, kMainLobe), level.size() - 1);
    if (level(stop) > lowest - kMinAttenuation ||
        level.tail(level.size() - stop).maxCoeff() > lowest - kMinLastingAttenuation)
      continue;
    Index bin = edge;
    while (level(bin) > lowest - kMinAttenuation / 2) ++bin;
    while (bin > kMainLobe && level(bin - 1) - level(bin) > kEdgeSlope && level(bin) < lowest + 3)
      --bin;
    return bin;
  }
  return {};
}

/// The autoregressive filter that whitens a spectrum of `attenuation` decibels in each bin, scaled
/// to a gain of 1 at frequency 0. It is empty if the spectrum's range exceeds double precision.
Vector fit_whitening_filter(const Vector& attenuation) {
  constexpr Index kPointsPerBin = 8;
  constexpr Index kPoints = kPointsPerBin * (kSpectrumBins - 1);
  Vector autocovariances = Vector::Zero(kEqualizerOrder + 1);
  for (Index point = 0; point < kPoints; ++point) {
    const Index bin = point / kPointsPerBin;
    const double position = static_cast<double>(point) + 0.5;
    const double power = std::exp(kNepersPerDecibel *
                                  std::lerp(attenuation(bin), attenuation(bin + 1),
                                            position / kPointsPerBin - static_cast<double>(bin)));
    for (Index lag = 0; lag <= kEqualizerOrder; ++lag) {
      autocovariances(lag) +=
          power * std::cos(std::numbers::pi * position / kPoints * static_cast<double>(lag));
    }
  }
  Matrix toeplitz(kEqualizerOrder + 1, kEqualizerOrder + 1);
  for (Index i = 0; i <= kEqualizerOrder; ++i) {
    for (Index j = 0; j <= kEqualizerOrder; ++j) toeplitz(i, j) = autocovariances(std::abs(i - j));
  }
  const auto root = compute_cholesky(toeplitz);
  if (!root) return {};
  const Vector filter = solve_cholesky(*root, Vector::Unit(kEqualizerOrder + 1, 0));
  return filter / filter.sum();
}

}  // namespace

Vector design_equalizer(const kit::View& view) {
  if (view.steps() < kMinSpectrumWindows * kSpectrumWindow / 3) return {};
  const Units units(view, OutputScaling::kEachChannel, true);
  if (units.observed.minCoeff() < static_cast<double>(view.steps())) return {};
  const std::optional<Index> edge =
      find_band_edge(compute_spectral_level(view, units, kWindowsForDetection));
  if (!edge) return {};

  FrontEnd front_end;
  Vector attenuation = Vector::Zero(kSpectrumBins);
  const Index stop_bins = kSpectrumBins - 1 - *edge;
  for (int pass = 0; pass < kDesignPasses; ++pass) {
    const FrontEndView equalized(view, front_end);
    const Vector level = compute_spectral_level(equalized.get_view(), units, kWindowsForDesign);
    if (level.size() == 0) break;
    attenuation.tail(stop_bins).array() +=
        level.tail(stop_bins).array() - level.segment(*edge - 1, 3).mean();
    const Vector filter = fit_whitening_filter(attenuation);
    if (filter.size() == 0) break;
    front_end.equalizer = filter;
  }
  return front_end.equalizer;
}

}  // namespace latdim::components
