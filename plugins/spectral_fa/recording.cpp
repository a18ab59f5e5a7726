#include "spectral_fa/recording.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace latdim::spectral_fa {
namespace {

constexpr Index kChannelBlockSize = 16;
constexpr double kMaxRating = 10;
// Interpolating across this many empty rows would add a ramp that all channels share.
constexpr std::size_t kMinOmittedRows = 16;

/// The view's trials without their long runs of empty rows, or all of them if nothing else is left.
std::vector<latdim_segment> split_at_empty_rows(const kit::View& view) {
  const auto is_empty = [&](std::size_t row) {
    for (std::size_t c = 0; c < view.channels(); ++c) {
      if (!std::isnan(view(row, c))) return false;
    }
    return true;
  };
  std::vector<latdim_segment> segments;
  for (const auto& trial : view.trials()) {
    const std::size_t end = trial.first_row + trial.length;
    std::size_t first = trial.first_row;
    for (std::size_t row = first; row < end; ++row) {
      const std::size_t gap_start = row;
      while (row < end && is_empty(row)) ++row;
      if (row - gap_start < kMinOmittedRows) continue;
      if (gap_start > first) segments.push_back({first, gap_start - first});
      first = row;
    }
    if (end > first) segments.push_back({first, end - first});
  }
  if (segments.empty()) segments.assign_range(view.trials());
  return segments;
}

}  // namespace

void Recording::set_segments(std::vector<latdim_segment> segments) {
  segments_ = std::move(segments);
  trials_.clear();
  step_count_ = 0;
  for (const auto& segment : segments_) {
    trials_.push_back({step_count_, static_cast<Index>(segment.length)});
    step_count_ += trials_.back().length;
  }
}

Recording Recording::restore_empty_rows() const {
  Recording restored = *this;
  restored.set_segments({view_.trials().begin(), view_.trials().end()});
  const double kept_share = static_cast<double>(step_count_) / static_cast<double>(view_.steps());
  restored.missing_fractions_ = 1 - kept_share * (1 - missing_fractions_.array());
  return restored;
}

Recording::Recording(kit::Host host, kit::View view, bool takes_square_root)
    : host_(host), view_(view), takes_square_root_(takes_square_root), channels_(view.channels()) {
  set_segments(split_at_empty_rows(view));
  std::iota(channels_.begin(), channels_.end(), 0);
  means_.setZero(get_channel_count());
  scales_.setOnes(get_channel_count());
  missing_fractions_.setZero(get_channel_count());
  for_each_channel_block([&](Index first, Index count) {
    const Matrix block = read_channels(first, count);
    for (Index c = 0; c < count; ++c) {
      const auto values = block.col(c).array();
      const auto missing_count = static_cast<double>(values.isNaN().count());
      const double observed_count = std::max(static_cast<double>(step_count_) - missing_count, 1.0);
      const double mean = values.isNaN().select(0, values).sum() / observed_count;
      const double variance =
          values.isNaN().select(0, values - mean).square().sum() / observed_count;
      means_(first + c) = mean;
      scales_(first + c) = variance > 0 ? std::sqrt(variance) : 1;
      missing_fractions_(first + c) = missing_count / static_cast<double>(step_count_);
    }
  });
}

Recording::Recording(kit::Host host, kit::View view, bool takes_square_root, const Vector& means)
    : Recording(host, view, takes_square_root) {
  means_ = means;
  scales_.setOnes();
}

Recording Recording::select_channels(const std::vector<Index>& indices) const {
  Recording selection = *this;
  selection.channels_.clear();
  for (const Index index : indices) selection.channels_.push_back(channels_[index]);
  selection.means_ = means_(indices);
  selection.scales_ = scales_(indices);
  selection.missing_fractions_ = missing_fractions_(indices);
  return selection;
}

Matrix Recording::read_channels(Index first, Index count) const {
  Matrix block(step_count_, count);
  Index step = 0;
  for (const auto& [first_row, length] : segments_) {
    for (std::size_t row = first_row; row < first_row + length; ++row, ++step) {
      for (Index c = 0; c < count; ++c) block(step, c) = view_(row, channels_[first + c]);
    }
  }
  for (Index c = 0; c < count; ++c) {
    if (takes_square_root_) {
      if ((block.col(c).array() < 0).any())
        throw InputError("the data has a negative value, but the model is one of counts");
      block.col(c) = block.col(c).cwiseSqrt();
    }
    block.col(c).array() = (block.col(c).array() - means_(first + c)) * (1 / scales_(first + c));
  }
  return block;
}

void Recording::for_each_channel_block(const std::function<void(Index, Index)>& visit) const {
  const Index block_count = (get_channel_count() + kChannelBlockSize - 1) / kChannelBlockSize;
  host_.parallel_for(block_count, [&](std::size_t block) {
    host_.throw_if_cancelled();
    const Index first = static_cast<Index>(block) * kChannelBlockSize;
    visit(first, std::min(kChannelBlockSize, get_channel_count() - first));
  });
}

Matrix replace_gaps_by_zero(const MatrixIn& values) {
  return values.array().isNaN().select(0, values);
}

bool holds_unbounded_counts(const kit::View& view) {
  std::vector<double> maxima(view.channels());
  bool are_counts = true;
  view.for_each_row([&](std::size_t row) {
    for (std::size_t c = 0; c < maxima.size() && are_counts; ++c) {
      const double value = view(row, c);
      if (std::isnan(value)) continue;
      are_counts = value >= 0 && value == std::floor(value);
      maxima[c] = std::max(maxima[c], value);
    }
  });
  const double maximum = std::ranges::max(maxima);
  const bool are_ratings =
      maximum <= kMaxRating && 4 * std::ranges::count(maxima, maximum) >= 3 * std::ssize(maxima);
  return are_counts && !are_ratings;
}

}  // namespace latdim::spectral_fa
