#pragma once

// The squared-exponential kernel as a weighted sum of basis functions, with independent standard
// normal weights. About a dozen functions of each latent are nonzero at any step, whatever its time
// scale, so a trial can be processed block by block.

#include "components/base/common.hpp"
#include "numerics/padded_matrix.hpp"

namespace latdim::components {

/// The fraction of each latent's unit variance that is white, as in Yu et al. (2009).
inline constexpr double kWhiteVariance = 1e-3;

/// The basis functions that are nonzero in one block of steps, ordered by latent.
struct BasisBlock {
  Index first_step = 0;
  Index length = 0;
  /// The first function of each latent, followed by the number of functions.
  std::vector<Index> offsets;
  /// For each latent, the number of its leading functions that no later block has.
  std::vector<Index> ending_counts;
  RowMatrix values;       ///< Padded: a row for each function and a column for each step.
  RowMatrix derivatives;  ///< Of `values`, in the logarithm of the latent's time scale.
  /// Padded: the transpose of each latent's rows of `values`.
  std::vector<RowMatrix> by_step;

  [[nodiscard]] Index count_functions(Index latent) const {
    return offsets[latent + 1] - offsets[latent];
  }
};

/// A basis for trials of one length. For each latent, the sum over functions of f(t) f(s) is within
/// 1e-5 of (1 - kWhiteVariance) exp(-(t - s)^2 / (2 time_scale^2)).
class KernelBasis {
 public:
  /// `time_scales` are in steps.
  KernelBasis(const Vector& time_scales, Index length);

  [[nodiscard]] Index get_dim() const { return std::ssize(kernels_); }
  [[nodiscard]] Index get_length() const { return length_; }
  [[nodiscard]] Index get_block_count() const { return (length_ - 1) / block_length_ + 1; }
  /// Returns block `index`, which may be computed into `storage`. It starts at a multiple of
  /// kLanes.
  const BasisBlock& get_block(Index index, BasisBlock& storage) const;

 private:
  /// Shifted copies of one function. Copy j is nonzero on the steps within `radius` of j `spacing`.
  struct ShiftedKernel {
    explicit ShiftedKernel(double time_scale);

    [[nodiscard]] Index find_first_copy(Index step) const;
    [[nodiscard]] Index find_last_copy(Index step) const;
    void write_copies(Index first_copy, Index first_step, PaddedView values,
                      PaddedView derivatives) const;

    double time_scale;
    double spacing = 1;
    double radius = 0;
    Vector taps;  ///< A moving-average filter. Empty if the copies are Gaussian functions.
    Vector tap_derivatives;
  };

  void factor_whole_trial();

  std::vector<ShiftedKernel> kernels_;
  Index length_;
  Index block_length_;
  std::optional<BasisBlock> whole_trial_;
};

}  // namespace latdim::components
