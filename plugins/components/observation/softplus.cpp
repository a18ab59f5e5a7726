#include "components/observation/softplus.hpp"

#include <array>
#include <cmath>

#include "components/base/common.hpp"

namespace latdim::components {
namespace {

// The positive nodes of the rule for a standard normal, and their weights.
constexpr std::array kHermiteNodes{1.3556261799742657, 2.8569700138728056};
constexpr std::array kHermiteWeights{0.22207592200561266, 0.011257411327720693};
constexpr double kCentralWeight = 8.0 / 15;
// The curvature is a divided difference, so it needs a positive standard deviation.
constexpr double kMinVariance = 1e-12;
constexpr double kMaxExponent = 300;
constexpr Index kChunkSize = 256;

}  // namespace

void compute_logarithms(PaddedView values) {
  Eigen::Map<Eigen::ArrayXd> entries(values.data, values.rows * values.width);
  entries = entries.log();
}

// Since softplus(z) = z + softplus(-z), only the negative of |mean| is exponentiated.
void compute_softplus_expectation(ConstPaddedView means, ConstPaddedView variances,
                                  const SoftplusExpectation& result) {
  alignas(Lanes) std::array<double, kChunkSize> deviations{};
  alignas(Lanes) std::array<double, kChunkSize> central{};
  alignas(Lanes) std::array<double, kChunkSize> inner{};
  alignas(Lanes) std::array<double, kChunkSize> outer{};
  const Index entry_count = means.rows * means.width;
  for (Index first = 0; first < entry_count; first += kChunkSize) {
    const Index size = std::min(kChunkSize, entry_count - first);
    const double* const mean = means.data + first;
    const double* const variance = variances.data + first;
    double* const value = result.values.data + first;
    double* const slope = result.slopes.data + first;
    double* const curvature = result.curvatures.data + first;
#pragma omp simd
    for (Index k = 0; k < size; ++k) {
      deviations[k] = std::sqrt(std::abs(variance[k]) + kMinVariance);
      central[k] = -std::abs(mean[k]);
      inner[k] = kHermiteNodes[0] * deviations[k];
      outer[k] = kHermiteNodes[1] * deviations[k];
    }
    for (double* exponents : {central.data(), inner.data(), outer.data()})
      exponentiate_entries({exponents, 1, size}, -kMaxExponent, kMaxExponent);
#pragma omp simd
    for (Index k = 0; k < size; ++k) {
      const double base = central[k];
      double first_derivative = kCentralWeight * base / (1 + base);
      double second_derivative = 0;
      // Adds a pair of opposite nodes, and returns the product of their values of 1 + exp(z).
      const auto add_nodes = [&](double factor, double node, double weight) {
        const double above = base * factor;
        const double below = base / factor;
        const double product = (1 + above) * (1 + below);
        const double scale = weight / product;
        first_derivative += scale * (above + below + 2 * above * below);
        second_derivative += scale * node * (above - below);
        return product;
      };
      inner[k] = add_nodes(inner[k], kHermiteNodes[0], kHermiteWeights[0]);
      outer[k] = add_nodes(outer[k], kHermiteNodes[1], kHermiteWeights[1]);
      central[k] = 1 + base;
      const double sign = std::copysign(1.0, mean[k]);
      const double positive_part = (mean[k] + std::abs(mean[k])) / 2;
      value[k] = positive_part;
      slope[k] = (1 + sign) / 2 - sign * first_derivative;
      curvature[k] = second_derivative / deviations[k];
    }
    for (double* products : {central.data(), inner.data(), outer.data()})
      compute_logarithms({products, 1, size});
#pragma omp simd
    for (Index k = 0; k < size; ++k) {
      value[k] += kCentralWeight * central[k] + kHermiteWeights[0] * inner[k] +
                  kHermiteWeights[1] * outer[k];
    }
  }
}

}  // namespace latdim::components
