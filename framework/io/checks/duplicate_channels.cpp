// A channel that is nearly a copy of another, such as a unit that was sorted twice. The two share
// their noise, which a model would count as a dimension. Exact copies are screened with the model.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "io/checks/context.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kMinRowCount = 100;
constexpr std::size_t kMaxSampleSize = 4096;
/// Each channel is compared with this many before it, which keeps the cost linear.
constexpr std::size_t kMaxComparisonCount = 1024;
/// A channel that resembles more channels than this shares a strong signal with them.
constexpr std::size_t kMaxPartnerCount = 3;

/// First differences of the channels, at evenly spaced rows.
class DifferenceSample {
 public:
  explicit DifferenceSample(const CheckContext& context)
      : context_(context),
        stride_((context.count_rows() - 2) / kMaxSampleSize + 1),
        size_((context.count_rows() - 1) / stride_),
        word_count_((size_ + 63) / 64),
        increases_(word_count_ * context.get_width()) {
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t channel = 0; channel < context.get_width(); ++channel) {
        increases_[channel * word_count_ + i / 64] |=
            static_cast<std::uint64_t>(get_difference(i, channel) > 0) << i % 64;
      }
    }
  }

  /// Whether the two channels increase in mostly the same rows.
  [[nodiscard]] bool have_same_increases(std::size_t channel, std::size_t other) const {
    int mismatch_count = 0;
    int total_count = 0;
    for (std::size_t word = 0; word < word_count_; ++word) {
      const std::uint64_t a = increases_[channel * word_count_ + word];
      const std::uint64_t b = increases_[other * word_count_ + word];
      mismatch_count += std::popcount(a ^ b);
      total_count += std::popcount(a | b);
      if (4 * mismatch_count > total_count + 32) return false;
    }
    return total_count >= 8 && 4 * mismatch_count <= total_count;
  }

  /// The fraction of the variance of `channel`'s differences that those of `predictors` leave
  /// unexplained, by Gram-Schmidt orthogonalization.
  [[nodiscard]] double compute_residual_fraction(std::size_t channel,
                                                 std::vector<std::size_t> predictors) const {
    predictors.push_back(channel);
    const auto compute_dot = [](const std::vector<double>& a, const std::vector<double>& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    std::vector<std::vector<double>> basis;
    double fraction = 1;
    for (const std::size_t column : predictors) {
      std::vector<double> residual(size_);
      for (std::size_t i = 0; i < size_; ++i) {
        const double difference = get_difference(i, column);
        const bool is_missing = std::isnan(difference + get_difference(i, channel) +
                                           get_difference(i, predictors.front()));
        residual[i] = is_missing ? 0 : difference;
      }
      const double total = compute_dot(residual, residual);
      for (const std::vector<double>& vector : basis) {
        const double weight = compute_dot(residual, vector) / compute_dot(vector, vector);
        for (std::size_t i = 0; i < size_; ++i) residual[i] -= weight * vector[i];
      }
      fraction = compute_dot(residual, residual) / total;
      if (fraction > 1e-12) basis.push_back(std::move(residual));
    }
    return fraction;
  }

 private:
  [[nodiscard]] double get_difference(std::size_t index, std::size_t channel) const {
    return context_.get_row(index * stride_ + 1)[channel] -
           context_.get_row(index * stride_)[channel];
  }

  const CheckContext& context_;
  std::size_t stride_;
  std::size_t size_;
  std::size_t word_count_;
  std::vector<std::uint64_t> increases_;  ///< For each channel, a bit for each sampled row.
};

/// Whether the channels differ in a few rows, and in far more once one is shifted by a row.
bool are_nearly_equal(const CheckContext& context, std::size_t channel, std::size_t other) {
  std::size_t mismatch_count = 0;
  std::size_t shifted_mismatch_count = 0;
  for (std::size_t row = 1; row < context.count_rows(); ++row) {
    const double value = context.get_row(row)[channel];
    mismatch_count += std::abs(value - context.get_row(row)[other]) > 0 ? 1 : 0;
    shifted_mismatch_count += std::abs(value - context.get_row(row - 1)[other]) > 0 ? 1 : 0;
  }
  return mismatch_count > 0 && shifted_mismatch_count >= 40 &&
         10 * mismatch_count <= shifted_mismatch_count;
}

/// Whether `channel` is a multiple of `other` but for a small error, and the remaining channels do
/// not explain it, as they would in data of low rank with little noise.
bool share_private_noise(const CheckContext& context, const DifferenceSample& sample,
                         std::size_t channel, const std::vector<std::size_t>& partners,
                         std::size_t other) {
  const double error = sample.compute_residual_fraction(channel, {other});
  if (!(error > 1e-12 && error < 0.01)) return false;
  std::vector<std::size_t> predictors;
  for (std::size_t i = 0; i < context.get_width() && predictors.size() < 16; ++i) {
    if (i != channel && !std::ranges::contains(partners, i)) predictors.push_back(i);
  }
  return predictors.size() >= 3 && sample.compute_residual_fraction(channel, predictors) > 0.05;
}

}  // namespace

void exclude_duplicate_channels(CheckContext& context) {
  const std::size_t width = context.get_width();
  if (context.count_rows() < kMinRowCount || width < 3) return;
  const DifferenceSample sample(context);
  const std::size_t comparison_count = std::min(kMaxComparisonCount, context.count_rows());
  std::vector<std::vector<std::size_t>> partners(width);
  for (std::size_t channel = 1; channel < width; ++channel) {
    for (std::size_t other = channel - std::min(channel, comparison_count); other < channel;
         ++other) {
      const bool are_both_full =
          std::min(partners[channel].size(), partners[other].size()) > kMaxPartnerCount;
      if (are_both_full || !sample.have_same_increases(channel, other)) continue;
      partners[channel].push_back(other);
      partners[other].push_back(channel);
    }
  }
  std::map<std::size_t, std::string> reasons;
  for (std::size_t channel = 1; channel < width; ++channel) {
    if (partners[channel].size() > kMaxPartnerCount) continue;
    for (const std::size_t other : partners[channel]) {
      if (other > channel || reasons.contains(other) || reasons.contains(channel)) continue;
      // Two yes/no items can agree in most rows without being one item.
      const ChannelProfile& profile = context.get_profiles()[channel];
      const bool is_balanced_binary = profile.minimum.next_value == profile.maximum.value &&
                                      5 * profile.maximum.count > profile.observed_count;
      if ((are_nearly_equal(context, channel, other) &&
           (!is_balanced_binary || sample.compute_residual_fraction(channel, {other}) < 0.08)) ||
          share_private_noise(context, sample, channel, partners[channel], other)) {
        reasons[channel] = "a near-copy of " + context.get_channel_name(other);
      }
    }
  }
  context.exclude_channels(reasons);
}

}  // namespace latdim::io
