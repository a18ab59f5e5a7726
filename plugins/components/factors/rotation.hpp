#pragma once

// Rotation of factors to a simple structure, in which each channel loads on few of them.

#include <string>

#include "latdim/json.hpp"
#include "numerics/matrix.hpp"

namespace latdim::factors {

using numerics::Index;
using numerics::Matrix;
using numerics::Vector;

/// Factors of unit variance, and their loadings on standardized channels.
struct FactorSolution {
  Matrix loadings;  ///< Channels x dim: the coefficients of the factors.
  Matrix correlations;
  std::string rotation = "none";
};

/// A change of basis that takes loadings L to L `from`, and factors x to `to` x.
struct Rotation {
  std::string method;  ///< none, varimax or oblimin.
  Matrix from;
  Matrix to;

  /// `loadings` are those of uncorrelated factors.
  [[nodiscard]] FactorSolution apply_to(const Matrix& loadings) const;
};

/// The description of the option `rotation`.
Json describe_rotation_option();

struct RotationOptions {
  explicit RotationOptions(const Json& options);

  [[nodiscard]] bool is_requested() const { return method == "varimax" || method == "oblimin"; }
  /// Whether a result's factors are put in a new basis. A resumed fit keeps its basis by default.
  [[nodiscard]] bool reorients_result() const { return !is_resumed || is_requested(); }
  /// The same for a call of `write`, which the host does not mark as canonical in a resumed fit.
  [[nodiscard]] bool reorients_parameters(bool is_canonical) const {
    return is_canonical || (is_resumed && is_requested());
  }

  std::string method;
  bool is_resumed;
};

/// `loadings` are standardized, for uncorrelated factors on their principal axes. The method `auto`
/// is varimax if `prefers_rotation` and the channels then form groups, and otherwise none. Rotated
/// factors descend in variance, and each one's largest loading is positive.
Rotation compute_rotation(const Matrix& loadings, const RotationOptions& options,
                          bool prefers_rotation);

/// Each factor's share of the variance of the standardized channels. The shares add up to the mean
/// communality.
Vector compute_factor_variances(const FactorSolution& solution);

}  // namespace latdim::factors
