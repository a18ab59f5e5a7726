#pragma once

#include <vector>

#include "numerics/varying_smoother.hpp"

namespace latdim::numerics {

/// Returns n, where determinants of this `size` are stored as their nth root to avoid overflow.
constexpr double get_determinant_root(Index size) { return size > 32 ? 16 : 1; }

/// Inverts in place the symmetric matrices whose lower triangles are in `m`. Returns the roots of
/// their determinants. `scratch` holds `size` entries. Throws Error unless all are positive
/// definite.
Lanes invert_lanes(Lanes* m, Lanes* scratch, Index size);

/// Four Kalman filters, one in each lane. Matrices are d x d and row-major.
class LaneFilter {
 public:
  LaneFilter(const ChainData& data, const GaussianChain& chain, const SimdBatch& batch,
             StepObserver& observer);

  /// Sets one lane's prediction. Call `invert_prediction` once all lanes are set.
  void set_prediction(int lane, const MatrixIn& new_mean, const MatrixIn& new_covariance);
  void invert_prediction();
  /// Runs the measurement update for step `t`.
  void update_state(Index t);
  /// Runs the time update from step `t` to step `t + 1`.
  void predict_state(Index t);

  /// log det(prediction covariance / filtered covariance), summed over steps and lanes.
  [[nodiscard]] double get_log_det() const;

  std::vector<Lanes> predicted_mean;
  std::vector<Lanes> predicted_covariance;  ///< Only its lower triangle.
  std::vector<Lanes> predicted_precision;
  std::vector<Lanes> mean;
  std::vector<Lanes> covariance;
  std::vector<Lanes> cross_covariance;  ///< A times the filtered covariance.

 private:
  const ChainData& data_;
  const GaussianChain& chain_;
  const SimdBatch& batch_;
  StepObserver& observer_;
  Index d_;
  std::vector<Lanes> information_vector_;
  std::vector<Lanes> pivot_column_;
  Lanes prediction_det_ = broadcast_scalar(1);
  Lanes det_product_ = broadcast_scalar(1);
  double log_det_ = 0;
};

}  // namespace latdim::numerics
