#include "spectral_fa/band_decomposition.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "spectral_fa/spectral_equalization.hpp"

namespace latdim::spectral_fa {
namespace {

// In units of the 90th percentile of a channel's absolute first difference.
constexpr double kSpikeThreshold = 2.5;
// With fewer trials, the trials' means are too few to estimate anything from.
constexpr Index kMinTrialsForMeans = 4;

/// Linear within a trial, constant towards its ends, and 0 in a trial with no value.
void interpolate_gaps(Eigen::Ref<Vector> series, const std::vector<RowRange>& trials) {
  for (const RowRange& trial : trials) {
    auto values = series.segment(trial.first, trial.length);
    for (Index first = 0; first < trial.length; ++first) {
      Index end = first;
      while (end < trial.length && std::isnan(values(end))) ++end;
      if (end == first) continue;
      const double left = first > 0 ? values(first - 1) : end < trial.length ? values(end) : 0;
      const double right = end < trial.length ? values(end) : left;
      const double slope = (right - left) / static_cast<double>(end - first + 1);
      for (Index t = first; t < end; ++t)
        values(t) = left + slope * static_cast<double>(t - first + 1);
      first = end;
    }
  }
}

/// Replaces by NaN each value that lies far beyond both its neighbours, and returns their number.
Index remove_spikes(Eigen::Ref<Vector> series) {
  const Index count = series.size() - 1;
  if (count < 2) return 0;
  const Vector differences = replace_gaps_by_zero(series.tail(count) - series.head(count));
  const double limit = kSpikeThreshold * compute_quantile(differences.cwiseAbs(), 0.9);
  Index spike_count = 0;
  for (Index t = 1; t < count && limit > 0; ++t) {
    const double rise = differences(t - 1);
    const double fall = -differences(t);
    if (rise * fall < 0 || std::min(std::abs(rise), std::abs(fall)) < limit) continue;
    series(t) = std::nan("");
    ++spike_count;
  }
  return spike_count;
}

void transform_block(Matrix& block, const Recording& recording, const BandLayout& layout,
                     CosineTransform& transform) {
  if (layout.get_segments().empty()) {
    block = replace_gaps_by_zero(block);
    return;
  }
  for (Index c = 0; c < block.cols(); ++c) interpolate_gaps(block.col(c), recording.get_trials());
  layout.transform_segments(block, transform);
}

void mark_gaps(const Recording& recording, const BandLayout& layout, std::vector<Band>& bands) {
  if (!recording.has_gaps()) return;
  std::vector<std::vector<std::vector<Index>>> missing_rows(recording.get_channel_count());
  recording.for_each_channel_block([&](Index first, Index count) {
    const Matrix block = recording.read_channels(first, count);
    for (Index c = 0; c < count; ++c)
      missing_rows[first + c] = layout.find_missing_rows(block.col(c));
  });
  for (Index b = 0; b < layout.get_band_count(); ++b) {
    std::vector<std::vector<Index>> missing_channels(layout.get_row_count(b));
    for (Index c = 0; c < recording.get_channel_count(); ++c) {
      for (const Index row : missing_rows[c][b]) missing_channels[row].push_back(c);
    }
    std::map<std::vector<Index>, std::vector<Index>> patterns;
    for (Index row = 0; row < layout.get_row_count(b); ++row) {
      if (!missing_channels[row].empty()) patterns[missing_channels[row]].push_back(row);
    }
    for (auto& [channels, rows] : patterns) bands[b].gaps.push_back({channels, std::move(rows)});
  }
}

}  // namespace

OrthonormalBands::OrthonormalBands(const Recording& recording, const std::vector<double>& edges)
    : layout(recording.get_trials(), edges, recording.has_gaps()), bands(layout.get_band_count()) {
  for (Index b = 0; b < layout.get_band_count(); ++b)
    bands[b].rows.resize(layout.get_row_count(b), recording.get_channel_count());
  recording.for_each_channel_block([&](Index first, Index count) {
    CosineTransform transform;
    Matrix block = recording.read_channels(first, count);
    transform_block(block, recording, layout, transform);
    const std::vector<Matrix> parts = layout.split_bands(block, transform);
    for (std::size_t b = 0; b < bands.size(); ++b)
      bands[b].rows.middleCols(first, count) = parts[b];
  });
  mark_gaps(recording, layout, bands);
  recording.get_host().parallel_for(bands.size(),
                                    [&](std::size_t b) { bands[b].update_moments(); });
}

EqualizedBands::EqualizedBands(const Recording& recording, bool is_time_series) {
  std::vector<bool> is_dropped(is_time_series ? recording.get_step_count() : 0);
  BandLayout layout(recording.get_trials(), {0, 1}, false, is_dropped);
  Eigen::MatrixXf coefficients(recording.get_step_count(), recording.get_channel_count());
  Vector spike_counts = Vector::Zero(recording.get_channel_count());
  recording.for_each_channel_block([&](Index first, Index count) {
    CosineTransform transform;
    Matrix block = recording.read_channels(first, count);
    for (Index c = 0; c < count && is_time_series && !recording.takes_square_root(); ++c)
      spike_counts(first + c) = static_cast<double>(remove_spikes(block.col(c)));
    transform_block(block, recording, layout, transform);
    coefficients.middleCols(first, count) = block.cast<float>();
  });
  spike_share = spike_counts.sum() / static_cast<double>(coefficients.size());

  if (is_time_series) {
    is_dropped = find_stop_band(coefficients, layout);
    for (const RowRange& segment : layout.get_segments())
      is_dropped[segment.first] = std::ssize(recording.get_trials()) < kMinTrialsForMeans;
    layout = BandLayout(recording.get_trials(), choose_band_edges(recording, is_dropped), true,
                        is_dropped);
  }
  const Eigen::VectorXf row_powers = coefficients.rowwise().squaredNorm();
  band_powers.setZero(layout.get_band_count());
  for (const CoefficientBlock& block : layout.get_blocks())
    band_powers(block.band) +=
        row_powers.segment(block.coefficients.first, block.coefficients.length).sum();
  if (is_time_series) equalize_spectrum(recording.get_host(), layout, coefficients);
  for (Index b = 0; b < layout.get_band_count(); ++b)
    unclipped_rows.emplace_back(layout.get_row_count(b), recording.get_channel_count());
  recording.for_each_channel_block([&](Index first, Index count) {
    CosineTransform transform;
    const std::vector<Matrix> parts =
        layout.split_bands(coefficients.middleCols(first, count).cast<double>(), transform);
    for (std::size_t b = 0; b < parts.size(); ++b)
      unclipped_rows[b].middleCols(first, count) = parts[b].cast<float>();
  });
  coefficients.resize(0, 0);

  bands.resize(layout.get_band_count());
  mark_gaps(recording, layout, bands);
  recording.get_host().parallel_for(bands.size(), [&](std::size_t b) {
    bands[b].rows = unclipped_rows[b].cast<double>();
    bands[b].update_moments();
  });
}

}  // namespace latdim::spectral_fa
