#include "numerics/fisher_volume.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "numerics/special_functions.hpp"

namespace latdim::numerics {
namespace {

using std::numbers::pi;

constexpr int kVarianceNodes = 48;
constexpr int kPoleNodes = 12;
constexpr double kOffsetRange = 20;     // From -10 to 10 noise standard deviations.
constexpr double kVarianceRange = 1e8;  // Maximum over minimum noise variance.

/// The signal plus the noise is an ARMA(1, 1) process.
struct Arma {
  Arma(double variance, double pole) {
    const double sum = variance * (1 - pole * pole) + 1 + pole * pole;
    root = std::sqrt(sum * sum - 4 * pole * pole);
    innovation = (sum + root) / 2;
    zero = pole / innovation;
  }

  double root;
  double innovation;
  double zero;
};

}  // namespace

std::array<double, 3> compute_mode_information(double variance, double pole) {
  const Arma arma(variance, pole);
  const double a = pole;
  const double z = arma.zero;
  // Derivatives of the ARMA pole, zero and log innovation variance.
  const double log_by_variance = (1 - a * a) / arma.root;
  const double log_by_pole = 2 * a * (1 - variance - 1 / arma.innovation) / arma.root;
  const std::array by_variance{0.0, -z * log_by_variance, log_by_variance};
  const std::array by_pole{1.0, 1 / arma.innovation - z * log_by_pole, log_by_pole};
  const auto compute_inner_product = [&](const auto& u, const auto& v) {
    return u[0] * v[0] / (1 - a * a) + u[1] * v[1] / (1 - z * z) -
           (u[0] * v[1] + u[1] * v[0]) / (1 - a * z) + u[2] * v[2] / 2;
  };
  return {compute_inner_product(by_variance, by_variance),
          compute_inner_product(by_variance, by_pole), compute_inner_product(by_pole, by_pole)};
}

double compute_direction_information(double variance, double pole) {
  const Arma arma(variance, pole);
  const double z = arma.zero;
  const double mean_inverse_spectrum =
      (1 + pole * pole - 2 * pole * z) / (arma.innovation * (1 - z * z));
  return std::max(variance - 1 + mean_inverse_spectrum, 0.0);
}

double compute_mode_log_volume(double max_variance, double angles, bool dynamic) {
  // Both substitutions flatten the integrand, so that the midpoint rule needs few nodes.
  const double power = 4 / (angles + 2);
  const double reference = compute_direction_information(max_variance, 0);
  const int pole_nodes = dynamic ? kPoleNodes : 1;
  double sum = 0;
  for (int i = 0; i < kVarianceNodes; ++i) {
    const double u = (i + 0.5) / kVarianceNodes;
    const double variance = max_variance * std::pow(u, power);
    const double variance_width = variance * power / u / kVarianceNodes;
    for (int j = 0; j < pole_nodes; ++j) {
      const double angle = dynamic ? (j + 0.5) * pi / 2 / kPoleNodes : 0;
      const double pole = std::sin(angle);
      const auto [vv, vp, pp] = compute_mode_information(variance, pole);
      const double element =
          dynamic ? std::sqrt(std::max(vv * pp - vp * vp, 0.0)) * std::cos(angle) * pi / kPoleNodes
                  : std::sqrt(vv);
      sum += element * variance_width *
             std::pow(compute_direction_information(variance, pole) / reference, angles / 2);
    }
  }
  // The area of a hemisphere, since the sign of a direction is not identifiable.
  const double log_directions =
      (angles + 1) / 2 * std::log(pi) - compute_log_gamma((angles + 1) / 2);
  return std::log(sum) + angles / 2 * std::log(reference) + log_directions;
}

double compute_dynamics_log_volume(int dim, int lags, int offsets) {
  return dim * std::log(pi) + dim * (lags * dim - 1) * std::numbers::ln2 +
         compute_noise_log_volume(dim * offsets, dim, dim);
}

double compute_noise_log_volume(double means, double variances, int correlated_channels) {
  double volume = means * std::log(kOffsetRange) +
                  variances * std::log(std::log(kVarianceRange) / std::numbers::sqrt2);
  // The volume of the set of correlation matrices, on which the information is taken as 1.
  for (int k = 1; k < correlated_channels; ++k) {
    volume += k * (compute_log_gamma((k + 1) / 2.0) + compute_log_gamma(0.5) -
                   compute_log_gamma(k / 2.0 + 1));
  }
  return volume;
}

}  // namespace latdim::numerics
