#pragma once

// Changes of a system's dimension. Each returns a system whose first state is free.

#include "components/latent/linear/collapsed_smoother.hpp"

namespace latdim::components {

/// The loadings of padding states, in units of the noise.
inline constexpr double kPaddingStrength = 0.2;

/// Adds an independent state of unit variance. Zero loadings leave the likelihood as it was.
LinearSystem append_state(const LinearSystem& system, const Vector& loadings, double pole);

/// Adds states, up to `dim`, with varied poles and loadings of `strength` times the noise.
LinearSystem pad_system(LinearSystem system, Index dim, double strength);

/// Adds the state that explains most of what is left in the innovations (a row a step).
LinearSystem grow_system(const LinearSystem& system, RowMatrix innovations,
                         std::span<const double> poles);
/// The same, for Gaussian observations.
LinearSystem grow_system(const LinearSystem& system, const Recording& recording,
                         std::span<const double> poles);

/// A basis in which the controllability Gramian is the identity, and the observability Gramian is
/// diagonal and descending.
struct BalancedBasis {
  Vector singular_values;
  Matrix to;
  Matrix from;
};

/// From the two Gramians.
BalancedBasis compute_balanced_basis(const Matrix& controllability, const Matrix& observability);

/// Balanced truncation to `dim` states. The dropped states should have mean 0.
LinearSystem truncate_system(const LinearSystem& system, Index dim);

}  // namespace latdim::components
