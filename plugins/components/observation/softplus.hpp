#pragma once

#include "numerics/padded_matrix.hpp"

namespace latdim::components {

/// The expectation of softplus(z) = log(1 + exp(z)) for Gaussian z, by five-point Gauss-Hermite
/// quadrature. The derivatives are exactly those of the quadrature rule.
struct SoftplusExpectation {
  numerics::PaddedView values;
  numerics::PaddedView slopes;      ///< The derivative in the mean, which is E logistic(z).
  numerics::PaddedView curvatures;  ///< Twice the derivative in the variance.
};

/// All five padded matrices have one shape. `means` may be the same memory as an output.
void compute_softplus_expectation(numerics::ConstPaddedView means,
                                  numerics::ConstPaddedView variances,
                                  const SoftplusExpectation& result);

/// Replaces each entry by its natural logarithm.
void compute_logarithms(numerics::PaddedView values);

}  // namespace latdim::components
