#pragma once

#include "numerics/matrix.hpp"

namespace latdim::numerics {

struct Eigenpair {
  std::complex<double> value;
  Eigen::VectorXcd vector;
};

/// The real eigenvalues of `square`, and the member of each conjugate pair that has a positive
/// imaginary part. Each comes with `projection` times its eigenvector.
std::vector<Eigenpair> compute_projected_eigenpairs(const MatrixIn& square,
                                                    const MatrixIn& projection);

}  // namespace latdim::numerics
