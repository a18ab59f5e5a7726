#pragma once

// Starting points, from the principal components of the data in bins of several widths.

#include "gpfa/parameters.hpp"

namespace latdim::gpfa {

/// A Gaussian model of the standardised channels.
struct InitialEstimate {
  Vector time_scales;
  Matrix loadings;
  Vector noise_variances;
};

class Initializer {
 public:
  explicit Initializer(const ObservationData& data);

  /// Start `index` takes the principal components at one bin width. Beyond those, it is random.
  [[nodiscard]] InitialEstimate create_start(Index dim, std::size_t index,
                                             std::uint64_t seed) const;

  /// The least-squares [d, D], in the units of the data that was given.
  Matrix offsets;
  /// Each channel's standard deviation about that regression.
  Vector scales;

 private:
  static constexpr std::array<Index, 3> kBinWidths{3, 1, 12};

  const ObservationData& data_;
  RowMatrix standardized_;  ///< 0 where missing.
  std::array<Lazy<Matrix>, kBinWidths.size()> directions_;
};

struct ResidualLatent {
  double time_scale = 1;
  Vector loadings;
};

/// The latent that would gain most on `residuals`, which would be white with unit variance if
/// there were none. It tries each time scale from a step to a trial.
ResidualLatent find_residual_latent(RowMatrix residuals, TrialOffsets trials);

}  // namespace latdim::gpfa
