#pragma once

// The orthonormal map from steps to the rows of frequency bands. Frequencies are fractions of the
// Nyquist frequency: coefficient k of a segment of n steps lies at k / n.

#include <vector>

#include "spectral_fa/cosine_transform.hpp"
#include "spectral_fa/recording.hpp"

namespace latdim::spectral_fa {

/// Consecutive DCT coefficients of one segment that lie in one band.
struct CoefficientBlock {
  RowRange segment;
  RowRange coefficients;  ///< Indexed like the steps: a segment's coefficients replace its steps.
  Index band = 0;
  Index band_row = 0;  ///< The row of the band at which the block starts.
};

/// Ascending edges from 0 to 1: two bands above half the Nyquist frequency and octaves below it,
/// merged where they would have too few rows to estimate their variances.
std::vector<double> choose_band_edges(const Recording& recording,
                                      const std::vector<bool>& is_dropped = {});

class BandLayout {
 public:
  /// Coefficients that `is_dropped` marks belong to no band. With one band and an empty
  /// `is_dropped` no transform is needed, and the rows are the steps. If `is_localized`, each block
  /// is transformed back, so that each of its rows covers a short interval of time, as a wavelet
  /// coefficient does.
  BandLayout(const std::vector<RowRange>& trials, std::vector<double> edges, bool is_localized,
             const std::vector<bool>& is_dropped = {});

  [[nodiscard]] const std::vector<double>& get_edges() const { return edges_; }
  [[nodiscard]] Index get_band_count() const { return std::ssize(row_counts_); }
  [[nodiscard]] Index get_row_count(Index band) const { return row_counts_[band]; }
  [[nodiscard]] const std::vector<RowRange>& get_segments() const { return segments_; }
  [[nodiscard]] const std::vector<CoefficientBlock>& get_blocks() const { return blocks_; }

  /// Replaces the steps of each segment by their DCT coefficients.
  void transform_segments(Matrix& columns, CosineTransform& transform) const;

  /// Each band's rows, from the result of transform_segments.
  [[nodiscard]] std::vector<Matrix> split_bands(const MatrixIn& coefficients,
                                                CosineTransform& transform) const;

  /// The inverse of transform_segments followed by split_bands.
  [[nodiscard]] Matrix reconstruct_steps(std::vector<Matrix> bands) const;

  /// For each band, the rows that the gaps (NaN) of `series` leave undetermined.
  [[nodiscard]] std::vector<std::vector<Index>> find_missing_rows(const Vector& series) const;

 private:
  void add_blocks(const RowRange& segment, const std::vector<bool>& is_dropped);

  std::vector<double> edges_;
  bool is_localized_;
  Index step_count_ = 0;
  std::vector<RowRange> segments_;
  std::vector<CoefficientBlock> blocks_;
  std::vector<Index> row_counts_;
};

}  // namespace latdim::spectral_fa
