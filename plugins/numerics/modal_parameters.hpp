#pragma once

#include <algorithm>
#include <numbers>

#include "numerics/eigenvectors.hpp"

namespace latdim::numerics {

struct Mode {
  std::complex<double> pole;
  double frequency = 0;  ///< The natural frequency, in cycles per step.
  double damping_ratio = 0;
  Eigen::VectorXcd shape;

  [[nodiscard]] bool oscillates() const { return pole.imag() != 0; }
  [[nodiscard]] bool is_lightly_damped() const {
    return oscillates() && std::abs(damping_ratio) < 0.1;
  }
};

/// One mode for each real pole of `A` and for each conjugate pair, in order of frequency.
inline std::vector<Mode> compute_modes(const MatrixIn& A, const MatrixIn& C) {
  std::vector<Mode> modes;
  for (auto& [pole, shape] : compute_projected_eigenpairs(A, C)) {
    const std::complex rate(std::log(std::max(std::abs(pole), 1e-12)), std::arg(pole));
    modes.push_back({pole, std::abs(rate) / (2 * std::numbers::pi), -std::cos(std::arg(rate)),
                     std::move(shape)});
  }
  std::ranges::stable_sort(modes, {}, &Mode::frequency);
  return modes;
}

}  // namespace latdim::numerics
