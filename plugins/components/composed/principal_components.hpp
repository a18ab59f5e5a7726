#pragma once

#include "components/base/recording.hpp"
#include "numerics/whiteness.hpp"

namespace latdim::components {

/// The one decomposition that gives every size of PPCA in closed form (Tipping and Bishop, 1999).
/// Everything is in working units, and a gap counts as the channel's mean.
class PrincipalComponents {
 public:
  /// `dependencies` directions of the data are exactly 0, and are excluded from the model.
  PrincipalComponents(const kit::Host& host, const kit::View& view, const Units& units,
                      Index dependencies);

  /// The largest size that leaves some noise.
  [[nodiscard]] Index get_max_dim() const { return std::max<Index>(rank_ - 1, 0); }
  [[nodiscard]] const Vector& get_variances() const { return variances_; }
  [[nodiscard]] double compute_noise_variance(Index dim) const;
  [[nodiscard]] double compute_log_likelihood(Index dim) const;
  [[nodiscard]] Matrix compute_loadings(Index dim) const;
  /// Tests the leading components for whiteness. For a model of independent steps, they are the
  /// innovations.
  [[nodiscard]] WhitenessTest test_independence() const;

 private:
  /// A column for each of the steps [first, first + count).
  [[nodiscard]] Matrix load_block(Index first, Index count) const;
  /// From eigenvectors of `scatter_` to unit directions among the channels.
  [[nodiscard]] Matrix compute_directions(const Matrix& vectors) const;

  kit::View view_;
  const Units& units_;
  std::vector<std::size_t> rows_;
  Index free_channels_;
  bool wide_;  ///< More channels than steps, so `scatter_` is between steps.
  Matrix scatter_;
  Vector variances_;
  Vector remaining_;  ///< The sum of the variances from each one on.
  Index rank_ = 0;
  Lazy<Matrix> vectors_;
};

}  // namespace latdim::components
