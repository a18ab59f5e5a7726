#pragma once

// The Fisher information about the prior of Gaussian-process latents, in Whittle's approximation
// and with each latent observed alone in white noise. It serves only as a preconditioner.

#include "components/base/common.hpp"

namespace latdim::components {

class WhittleInformation {
 public:
  /// `precisions` has the information that one step gives about each latent.
  WhittleInformation(const Vector& time_scales, const Vector& precisions, Index step_count,
                     Index trial_count);

  /// The Newton step in the logarithms of the time scales.
  [[nodiscard]] Vector compute_time_scale_step(const Vector& gradient) const;
  /// The Newton step in [A, b], where the latents become (I + A) x + b. Only the prior determines
  /// these directions of the loadings, so EM is slow in them.
  [[nodiscard]] Matrix compute_mixing_step(const Matrix& gradient) const;

 private:
  Vector time_scale_information_;
  Vector offset_information_;
  Matrix mixing_information_;  ///< Of each A(i, j).
  Matrix mixing_coupling_;     ///< Between A(i, j) and A(j, i).
};

}  // namespace latdim::components
