#include "spectral_fa/band_layout.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::spectral_fa {
namespace {

constexpr double kMinBandRows = 24;
constexpr int kMaxOctaves = 12;
// A row is missing if more than this share of the steps that it covers are.
constexpr double kMaxMissingSupport = 0.4;

std::vector<RowRange> split_into_segments(const std::vector<RowRange>& trials) {
  std::vector<RowRange> segments;
  for (const RowRange& trial : trials) {
    Index first = trial.first;
    for (const Index length : split_into_fast_lengths(trial.length)) {
      segments.push_back({first, length});
      first += length;
    }
  }
  return segments;
}

Index count_coefficients_below(double frequency, Index length) {
  return static_cast<Index>(std::ceil(frequency * static_cast<double>(length)));
}

/// For each step, the length of the gap that it lies in, or 0.
Vector measure_gaps(const Vector& series) {
  Vector lengths = Vector::Zero(series.size());
  for (Index first = 0; first < series.size(); ++first) {
    Index end = first;
    while (end < series.size() && std::isnan(series(end))) ++end;
    lengths.segment(first, end - first).setConstant(static_cast<double>(end - first));
    first = end;
  }
  return lengths;
}

}  // namespace

std::vector<double> choose_band_edges(const Recording& recording,
                                      const std::vector<bool>& is_dropped) {
  const std::vector<RowRange> segments = split_into_segments(recording.get_trials());
  const auto count_rows_below = [&](double edge) {
    Index count = 0;
    for (const auto& [first, length] : segments) {
      const Index below = count_coefficients_below(edge, length);
      count += is_dropped.empty() ? below
                                  : std::count(is_dropped.begin() + first,
                                               is_dropped.begin() + first + below, false);
    }
    return static_cast<double>(count);
  };
  const double step_count = count_rows_below(1);
  const double min_rows =
      std::max({kMinBandRows, 1.2 * std::sqrt(step_count),
                std::min(static_cast<double>(recording.get_channel_count()) / 2, step_count / 16)});
  std::vector<double> edges{1};
  double rows_below_last = step_count;
  for (int octave = 0; octave <= kMaxOctaves; ++octave) {
    const double edge = octave == 0 ? 0.75 : std::ldexp(1.0, -octave);
    const double rows_below = count_rows_below(edge);
    if (rows_below < min_rows || rows_below_last - rows_below < min_rows) continue;
    edges.push_back(edge);
    rows_below_last = rows_below;
  }
  edges.push_back(0);
  std::ranges::reverse(edges);
  return edges;
}

BandLayout::BandLayout(const std::vector<RowRange>& trials, std::vector<double> edges,
                       bool is_localized, const std::vector<bool>& is_dropped)
    : edges_(std::move(edges)),
      is_localized_(is_localized),
      step_count_(trials.back().first + trials.back().length),
      row_counts_(edges_.size() - 1) {
  if (get_band_count() == 1 && is_dropped.empty()) {
    is_localized_ = false;
    blocks_.push_back({{0, step_count_}, {0, step_count_}, 0, 0});
    row_counts_[0] = step_count_;
    return;
  }
  segments_ = split_into_segments(trials);
  for (const RowRange& segment : segments_) add_blocks(segment, is_dropped);
}

void BandLayout::add_blocks(const RowRange& segment, const std::vector<bool>& is_dropped) {
  for (Index band = 0; band < get_band_count(); ++band) {
    const Index band_end =
        segment.first + count_coefficients_below(edges_[band + 1], segment.length);
    for (Index first = segment.first + count_coefficients_below(edges_[band], segment.length);
         first < band_end; ++first) {
      Index end = first;
      while (end < band_end && (is_dropped.empty() || !is_dropped[end])) ++end;
      for (const Index length : split_into_fast_lengths(end - first)) {
        blocks_.push_back({segment, {first, length}, band, row_counts_[band]});
        row_counts_[band] += length;
        first += length;
      }
    }
  }
}

void BandLayout::transform_segments(Matrix& columns, CosineTransform& transform) const {
  for (const auto& [first, length] : segments_)
    transform.apply_forward(columns.middleRows(first, length));
}

std::vector<Matrix> BandLayout::split_bands(const MatrixIn& coefficients,
                                            CosineTransform& transform) const {
  std::vector<Matrix> bands;
  bands.reserve(row_counts_.size());
  for (const Index count : row_counts_) bands.emplace_back(count, coefficients.cols());
  for (const CoefficientBlock& block : blocks_) {
    auto rows = bands[block.band].middleRows(block.band_row, block.coefficients.length);
    rows = coefficients.middleRows(block.coefficients.first, block.coefficients.length);
    if (is_localized_) transform.apply_inverse(rows);
  }
  return bands;
}

Matrix BandLayout::reconstruct_steps(std::vector<Matrix> bands) const {
  CosineTransform transform;
  Matrix steps = Matrix::Zero(step_count_, bands.front().cols());
  for (const CoefficientBlock& block : blocks_) {
    auto rows = bands[block.band].middleRows(block.band_row, block.coefficients.length);
    if (is_localized_) transform.apply_forward(rows);
    steps.middleRows(block.coefficients.first, block.coefficients.length) = rows;
  }
  for (const auto& [first, length] : segments_)
    transform.apply_inverse(steps.middleRows(first, length));
  return steps;
}

std::vector<std::vector<Index>> BandLayout::find_missing_rows(const Vector& series) const {
  const Vector gap_lengths = measure_gaps(series);
  std::vector<std::vector<Index>> missing_rows(get_band_count());
  for (const auto& [segment, coefficients, band, band_row] : blocks_) {
    // Interpolation bridges a gap that is shorter than half a period of the band's upper edge.
    const double min_gap_length =
        std::min(0.75 / edges_[band + 1], static_cast<double>(segment.length));
    for (Index row = 0; row < coefficients.length; ++row) {
      const Index first = row * segment.length / coefficients.length;
      const Index length = (row + 1) * segment.length / coefficients.length - first;
      const Index lost_count =
          (gap_lengths.segment(segment.first + first, length).array() >= min_gap_length).count();
      if (static_cast<double>(lost_count) > kMaxMissingSupport * static_cast<double>(length))
        missing_rows[band].push_back(band_row + row);
    }
  }
  return missing_rows;
}

}  // namespace latdim::spectral_fa
