#pragma once

#include <vector>

#include "spectral_fa/linear_algebra.hpp"

namespace latdim::spectral_fa {

/// The rows of a band that lack the same channels.
struct GapPattern {
  std::vector<Index> channels;
  std::vector<Index> rows;
};

/// The rows of one frequency band, and their second moments S. With many channels S is applied
/// through the rows, and never formed.
class Band {
 public:
  Matrix rows;  ///< Rows x channels. A missing entry holds its current estimate.
  std::vector<GapPattern> gaps;

  [[nodiscard]] double get_row_count() const { return static_cast<double>(rows.rows()); }
  [[nodiscard]] bool stores_moments() const;
  /// The diagonal of S.
  [[nodiscard]] const Vector& get_variances() const { return variances_; }

  /// Recomputes S from the rows alone.
  void update_moments();
  /// Adds factor factor' + diag(diagonal) to S at `channels`. If S is not stored, only the
  /// diagonal of that sum is added.
  void add_covariance(const std::vector<Index>& channels, const Matrix& factor,
                      const Vector& diagonal);
  /// Adds a signal along `direction` that dominates every channel. A factor then absorbs it, and
  /// with it whatever else lies along that direction.
  void add_dominant_signal(const Vector& direction);

  /// S times `columns`.
  [[nodiscard]] Matrix apply_moments(const Matrix& columns) const;

 private:
  Matrix moments_;
  Vector variances_;
  Vector added_diagonal_;
  Vector added_signal_;
};

/// The share of all entries that are not missing.
double compute_observed_share(const std::vector<Band>& bands);

}  // namespace latdim::spectral_fa
