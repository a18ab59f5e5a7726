#include "spectral_fa/spectral_equalization.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace latdim::spectral_fa {
namespace {

constexpr Index kCellSize = 24;
// A stop band has at most this share of the peak amplitude, and at least this mean sign agreement.
constexpr double kMaxStopBandAmplitude = 0.03;
constexpr double kMinSignAgreement = 0.35;
constexpr Index kMinPassBandRows = 48;
// A row keeps at most this multiple of the mean power at its frequency.
constexpr double kMaxRowPower = 3;
constexpr Index kMaxPilotRank = 8;
constexpr int kPilotIterations = 2;

/// The rows of one band, or of all if `band` is negative, in ascending order of frequency.
std::vector<Index> sort_by_frequency(const BandLayout& layout, Index band) {
  std::vector<std::pair<double, Index>> rows;
  for (const CoefficientBlock& block : layout.get_blocks()) {
    if (band >= 0 && block.band != band) continue;
    for (Index k = 0; k < block.coefficients.length; ++k) {
      const Index row = block.coefficients.first + k;
      rows.emplace_back(static_cast<double>(row - block.segment.first) /
                            static_cast<double>(block.segment.length),
                        row);
    }
  }
  std::ranges::sort(rows);
  std::vector<Index> indices(rows.size());
  std::ranges::transform(rows, indices.begin(), &std::pair<double, Index>::second);
  return indices;
}

/// Each row's amplitude, from the power of the rows near its frequency. Drift falls steeply with
/// frequency, so a cell is narrow where few rows lie below it.
Vector estimate_row_scales(const Vector& powers, Index lower_row_count, double max_row_power) {
  Vector scales(powers.size());
  for (Index first = 0; first < powers.size();) {
    Index size = std::clamp((lower_row_count + first) / 5, Index{1},
                            std::max(kCellSize, powers.size() / 32));
    if (2 * (powers.size() - first) < 3 * size) size = powers.size() - first;
    const auto cell = powers.segment(first, size);
    const double level = cell.cwiseMin(8 * compute_quantile(cell, 0.5)).mean();
    scales.segment(first, size) = (cell / max_row_power).cwiseMax(level).cwiseSqrt();
    first += size;
  }
  const double typical = compute_quantile(scales, 0.5);
  if (!(typical > 0)) return Vector::Ones(powers.size());
  return (scales / typical).cwiseMax(1e-3);
}

Vector compute_column_scales(const Matrix& rows) {
  return rows.cwiseAbs().colwise().mean().transpose().cwiseMax(1e-30);
}

/// Each row's mean square, with every column on the same scale.
Vector compute_row_powers(const Matrix& rows) {
  const Vector scales = compute_column_scales(rows);
  Vector powers = Vector::Zero(rows.rows());
  for (Index c = 0; c < rows.cols(); ++c) powers += (rows.col(c) / scales(c)).cwiseAbs2();
  return powers;
}

/// The residuals from the leading principal components, which stand in for the shared signals.
Matrix compute_pilot_residuals(const Matrix& rows) {
  const Index rank = std::min({kMaxPilotRank, rows.cols() / 2, rows.rows() / 4});
  const Vector scales = compute_column_scales(rows);
  Matrix residuals = rows * scales.cwiseInverse().asDiagonal();
  const Matrix basis = find_leading_subspace(
      [&](const Matrix& x) { return multiply_transposed_left(residuals, multiply(residuals, x)); },
      rows.cols(), rank, kPilotIterations);
  const Matrix components = multiply(residuals, basis);
  for (Index c = 0; c < rows.cols(); ++c)
    residuals.col(c) -= multiply_transposed_right(components, basis.row(c));
  return residuals;
}

void equalize_band(Matrix& rows, Index lower_row_count) {
  // Scaling by the total power first keeps a few dominant rows from becoming principal components.
  for (int pass = 0; pass < (lower_row_count == 0 ? 2 : 1); ++pass)
    rows.array().colwise() /=
        estimate_row_scales(compute_row_powers(rows), lower_row_count, kMaxRowPower).array();
  // A limit on single rows would here favour the rows that lie along those components.
  rows.array().colwise() /= estimate_row_scales(compute_row_powers(compute_pilot_residuals(rows)),
                                                lower_row_count, HUGE_VAL)
                                .array();
}

/// A transient at either end of a segment adds a nearly constant term to the even coefficients of a
/// block, and another to the odd ones.
void remove_edge_transients(const BandLayout& layout, Eigen::MatrixXf& coefficients) {
  for (const CoefficientBlock& block : layout.get_blocks()) {
    const auto [first, length] = block.coefficients;
    if (length < kCellSize) continue;
    for (const Index parity : {0, 1}) {
      const auto rows = Eigen::seq(first + parity, first + length - 1, 2);
      for (auto column : coefficients.colwise()) column(rows).array() -= column(rows).mean();
    }
  }
}

}  // namespace

std::vector<bool> find_stop_band(const Eigen::MatrixXf& coefficients, const BandLayout& layout) {
  const Index row_count = coefficients.rows();
  std::vector<bool> is_dropped(row_count);
  if (row_count < 2 * kMinPassBandRows) return is_dropped;
  Eigen::ArrayXf amplitudes = Eigen::ArrayXf::Zero(row_count);
  Eigen::ArrayXf agreements = Eigen::ArrayXf::Zero(row_count);
  for (const auto& column : coefficients.colwise()) {
    amplitudes += column.array().abs();
#pragma omp simd
    for (Index k = 2; k < row_count; ++k)
      agreements(k) += (column(k) > 0) == (column(k - 2) > 0) ? 1.0F : -1.0F;
  }
  agreements /= static_cast<float>(coefficients.cols());

  const std::vector<Index> order = sort_by_frequency(layout, -1);
  const Index cell_count = row_count / kCellSize;
  const auto get_cell = [&](Index cell) {
    return std::vector<Index>(order.begin() + cell * row_count / cell_count,
                              order.begin() + (cell + 1) * row_count / cell_count);
  };
  Vector levels(cell_count);
  for (Index cell = 0; cell < cell_count; ++cell) levels(cell) = amplitudes(get_cell(cell)).mean();
  const double max_level = kMaxStopBandAmplitude * levels.maxCoeff();
  for (Index cell = 0; cell < cell_count; ++cell) {
    const std::vector<Index> rows = get_cell(cell);
    if (levels(cell) > max_level || agreements(rows).mean() < kMinSignAgreement) continue;
    for (const Index row : rows) is_dropped[row] = true;
  }
  if (std::ranges::count(is_dropped, false) < kMinPassBandRows) is_dropped.assign(row_count, false);
  return is_dropped;
}

void equalize_spectrum(const kit::Host& host, const BandLayout& layout,
                       Eigen::MatrixXf& coefficients) {
  const auto equalize = [&](Index band) {
    host.throw_if_cancelled();
    Index lower_row_count = 0;
    for (Index b = 0; b < band; ++b) lower_row_count += layout.get_row_count(b);
    const std::vector<Index> order = sort_by_frequency(layout, band);
    Matrix rows = coefficients(order, Eigen::all).cast<double>();
    equalize_band(rows, lower_row_count);
    coefficients(order, Eigen::all) = rows.cast<float>();
  };
  host.parallel_for(layout.get_band_count(),
                    [&](std::size_t b) { equalize(static_cast<Index>(b)); });
  remove_edge_transients(layout, coefficients);
}

}  // namespace latdim::spectral_fa
