#include "components/latent/gaussian_process/whittle_information.hpp"

#include <cmath>
#include <numbers>

#include "components/latent/gaussian_process/kernel_basis.hpp"

namespace latdim::components {
namespace {

constexpr Index kFrequencyCount = 32;
// Below this time scale the spectrum is flat, and the aliases below would not sum to it.
constexpr double kMinResolvedTimeScale = 0.3;
constexpr std::array kAliases{-2.0, -1.0, 0.0, 1.0};
// Added to the information, which limits the step where the likelihood is flat.
constexpr double kTimeScaleDamping = 2;
constexpr double kMixingDamping = 5;

}  // namespace

WhittleInformation::WhittleInformation(const Vector& time_scales, const Vector& precisions,
                                       Index step_count, Index trial_count) {
  using std::numbers::pi;
  const Index d = time_scales.size();
  const auto steps = static_cast<double>(step_count);
  const double length = steps / static_cast<double>(trial_count);
  // Bands of equal width in log frequency, with the last extended to 0.
  Eigen::ArrayXd edges =
      pi * Eigen::ArrayXd::LinSpaced(kFrequencyCount + 1, 0, -std::log(2 * length)).exp();
  edges(kFrequencyCount) = 0;
  const Eigen::ArrayXd frequencies =
      (edges.head(kFrequencyCount) + edges.tail(kFrequencyCount)) / 2;
  const Eigen::ArrayXd counts =
      (edges.head(kFrequencyCount) - edges.tail(kFrequencyCount)) * steps / pi;

  Matrix signal_fractions(kFrequencyCount, d);
  Matrix sources(kFrequencyCount, d);
  Matrix targets(kFrequencyCount, d);
  time_scale_information_.resize(d);
  offset_information_.resize(d);
  for (Index i = 0; i < d; ++i) {
    const double scale = std::max(std::min(time_scales(i), length), kMinResolvedTimeScale);
    Eigen::ArrayXd spectrum = Eigen::ArrayXd::Constant(kFrequencyCount, kWhiteVariance);
    Eigen::ArrayXd derivative = Eigen::ArrayXd::Zero(kFrequencyCount);
    for (const double alias : kAliases) {
      const Eigen::ArrayXd squares = (scale * (frequencies + 2 * pi * alias)).square().min(100);
      const Eigen::ArrayXd term = scale * std::sqrt(2 * pi) * (-squares / 2).exp();
      spectrum += term;
      derivative += term * (1 - squares);
    }
    const Eigen::ArrayXd inverse_total = precisions(i) / (1 + precisions(i) * spectrum);
    time_scale_information_(i) = (counts * (derivative * inverse_total).square()).sum() / 2;
    offset_information_(i) = steps * inverse_total(kFrequencyCount - 1);
    signal_fractions.col(i) = counts.sqrt() * spectrum * inverse_total;
    sources.col(i) = spectrum.square() * inverse_total;
    targets.col(i) = counts * inverse_total;
  }
  mixing_information_ = multiply_transposed_left(targets, sources);
  mixing_coupling_ = multiply_transposed_left(signal_fractions, signal_fractions);
}

Vector WhittleInformation::compute_time_scale_step(const Vector& gradient) const {
  return gradient.array() / (time_scale_information_.array() + kTimeScaleDamping);
}

Matrix WhittleInformation::compute_mixing_step(const Matrix& gradient) const {
  const Index d = gradient.rows();
  Matrix step(d, d + 1);
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < d; ++j) {
      const double own = mixing_information_(i, j) + kMixingDamping;
      const double opposite = mixing_information_(j, i) + kMixingDamping;
      const double coupling = mixing_coupling_(i, j);
      step(i, j) = (opposite * gradient(i, j) - coupling * gradient(j, i)) /
                   (own * opposite - coupling * coupling);
    }
    step(i, d) = gradient(i, d) / (offset_information_(i) + kMixingDamping);
  }
  return step;
}

}  // namespace latdim::components
