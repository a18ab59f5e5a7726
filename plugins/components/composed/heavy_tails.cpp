// An outlier in the noise makes two successive differences large and opposite, while a change of
// level makes only one large. Such spikes are counted, after the other channels are regressed out.

#include "components/composed/heavy_tails.hpp"

#include <cmath>

namespace latdim::components {
namespace {

constexpr Index kMinTestedEntries = 4000;
constexpr Index kMaxTestedSteps = 20'000;
constexpr Index kMaxRegressedChannels = 200;
// In standard deviations of a difference. Gaussian white noise gives the most spikes, at this rate.
constexpr double kSpikeThreshold = 2.5;
constexpr double kGaussianSpikeRate = 1.4e-3;
constexpr double kCertainSpike = 5;
constexpr double kMedianAbsoluteNormal = 0.6745;

/// Each spike's height in standard deviations, among the successive `differences` of one channel.
std::vector<double> list_spike_heights(const Vector& differences) {
  std::vector<double> magnitudes;
  for (const double difference : differences) {
    if (difference != 0) magnitudes.push_back(std::abs(difference));
  }
  if (magnitudes.empty()) return {};
  const auto middle = magnitudes.begin() + std::ssize(magnitudes) / 2;
  std::ranges::nth_element(magnitudes, middle);
  const double deviation = *middle / kMedianAbsoluteNormal;
  std::vector<double> heights;
  for (Index t = 1; t < differences.size(); ++t) {
    const double height =
        std::min(std::abs(differences(t)), std::abs(differences(t - 1))) / deviation;
    if (differences(t) * differences(t - 1) < 0 && height > kSpikeThreshold)
      heights.push_back(height);
  }
  return heights;
}

}  // namespace

bool may_have_heavy_tails(const ObservationData& data) {
  const Index p = data.channel_count;
  const Index step_count = std::min(data.get_step_count(), kMaxTestedSteps);
  Matrix differences = Matrix::Zero(step_count, p);
  for (std::size_t trial = 0; trial + 1 < data.trials.size(); ++trial) {
    for (Index t = data.trials[trial] + 1; t < std::min(data.trials[trial + 1], step_count); ++t) {
      for (Index c = 0; c < p; ++c) {
        if (data.is_observed(t, c) && data.is_observed(t - 1, c))
          differences(t, c) = data.values(t, c) - data.values(t - 1, c);
      }
    }
  }
  const Index entry_count = (differences.array() != 0).count();
  if (entry_count < kMinTestedEntries) return true;
  if (p <= std::min(step_count / 4, kMaxRegressedChannels)) {
    const Matrix residuals = multiply_matrices(
        differences, invert_moments(multiply_transposed_left(differences, differences)));
    differences = (differences.array() != 0).select(residuals, 0);
  }
  std::vector<double> heights;
  for (Index c = 0; c < p; ++c) heights.append_range(list_spike_heights(differences.col(c)));
  const double expected_count = kGaussianSpikeRate * static_cast<double>(entry_count);
  return static_cast<double>(heights.size()) > expected_count + 3 * std::sqrt(expected_count) ||
         std::ranges::any_of(heights, [](double height) { return height > kCertainSpike; });
}

}  // namespace latdim::components
