#pragma once

// target = weights x + noise. Dynamics, first state and Gaussian observations are each one of
// these.

#include <span>
#include <vector>

#include "components/base/covariance.hpp"
#include "latdim/errors.hpp"

namespace latdim::components {

struct Regression {
  Matrix weights;
  Covariance noise;
};

/// Expected sums of products of the regressors x and the residuals e. Using residuals in place of
/// targets avoids cancellation when a trend is far larger than the noise.
struct Moments {
  double count = 0;
  Matrix xx;
  Matrix ex;
  Matrix ee;  ///< Stored as the noise is.

  Moments& operator+=(const Moments& other);
};

/// The log-likelihood's derivative in the weights, and twice its derivative in the noise.
struct RegressionGradient {
  Matrix weights;
  Matrix noise;

  RegressionGradient& operator+=(const RegressionGradient& other);
};

/// weights ~ MN(mean, noise, precision^-1) and noise ~ IW(scale, dof). Either half may be empty.
struct Prior {
  Matrix mean;
  Matrix precision;
  double weighted_columns = 0;  ///< The number of columns with positive precision.
  Matrix scale;                 ///< Stored as the noise is.
  double dof = 0;

  [[nodiscard]] bool empty() const { return precision.size() == 0 && scale.size() == 0; }
};

/// Which parameters are free, with their lower bound and prior.
struct RegressionConstraints {
  std::vector<Index> free_columns;
  bool noise_fixed = false;
  Matrix floor;  ///< A lower bound on the noise, stored likewise. May be empty.
  Prior prior;
  /// The floor stands for the rounding of data without noise, so a fit may rest on it.
  bool floor_is_resolution = false;
};

/// Constraints that leave every weight free, and the noise free above `floor`.
RegressionConstraints make_free_constraints(Index regressors, Matrix floor);

Moments convert_to_moments(const RegressionGradient& gradient, const Covariance& noise, Matrix xx,
                           double count);
RegressionGradient convert_to_gradient(const Moments& moments, const FactoredCovariance& noise);

/// The prior as pseudo-observations.
Moments compute_prior_moments(const Regression& regression, const Prior& prior);
/// Leaves out terms that no parameter affects.
double compute_expected_log_density(const Moments& moments, const FactoredCovariance& noise);
double compute_log_prior(const Regression& regression, const Prior& prior);
RegressionGradient compute_prior_gradient(const Regression& regression, const Prior& prior);

/// The moments after `change` is added to the weights.
Moments shift_moments(const Moments& moments, const Covariance& noise, const Matrix& change);
/// Adds the state's covariance, summed over the steps, to moments that were taken at its means.
/// The two pointers give the missing entries' covariance with the state and with each other, or are
/// null.
void add_state_uncertainty(Moments& moments, const Matrix& weights, const Covariance& noise,
                           const Matrix& covariance, const Matrix* missing_with_state,
                           const Matrix* missing_covariance);
/// The two halves of the M-step: the change of the weights, and the noise after that change.
Matrix compute_weight_update(const Moments& moments, const RegressionConstraints& constraints);
Covariance estimate_noise(const Moments& moved_moments, const Covariance& current,
                          const RegressionConstraints& constraints);
Covariance apply_noise_floor(Covariance noise, const Matrix& floor);
/// Both halves, including the prior.
void run_m_step(Regression& regression, Moments moments, const RegressionConstraints& constraints);

/// Discounts the posterior covariance in second moments, for a preconditioner. The complete-data
/// information overstates the observed information, which is why EM is slow.
Matrix discount_uncertainty(Matrix moments, const Matrix& uncertainty);

/// An approximate information matrix for a regression whose regressors are latent: that of `count`
/// ordinary observations with second moments `xx` and noise `noise` + `extra` `extra`'.
struct Curvature {
  Covariance noise;
  Matrix extra;
  Matrix xx;
  double count = 0;
};

/// Removes a matrix from the front of a flat vector, and returns a view of it.
template <class T>
auto take_coordinates(std::span<T>& values, Index rows, Index columns) {
  if (rows * columns > std::ssize(values)) throw Error("the parameter vector is too short");
  using Mapped = std::conditional_t<std::is_const_v<T>, const Matrix, Matrix>;
  Eigen::Map<Mapped> block(values.data(), rows, columns);
  values = values.subspan(rows * columns);
  return block;
}

/// A regression as part of a flat vector: the free weights, then a square root of the noise above
/// its floor. A variance that tends to 0 is then an ordinary optimum, not a boundary. Each call
/// consumes the front of `values`.
class RegressionCoordinates {
 public:
  void append_coordinates(const Regression& regression, const RegressionConstraints& constraints,
                          std::vector<double>& values) const;
  void read_coordinates(std::span<const double>& values, const RegressionConstraints& constraints,
                        Regression& regression);
  void write_gradient(const RegressionGradient& gradient, const RegressionConstraints& constraints,
                      std::span<double>& values) const;
  void apply_preconditioner(const Curvature& curvature, const RegressionConstraints& constraints,
                            std::span<double>& values) const;

 private:
  Covariance root_;  ///< As last read.
};

}  // namespace latdim::components
