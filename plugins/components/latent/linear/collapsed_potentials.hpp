#pragma once

// Time-invariant Gaussian potentials for the time-varying smoother, corrected at missing entries.
//
// With W = R^-1, G = W C and missing channels m, a step's information is that of a complete step
// less G_m' W_mm^-1 G_m, so a gap costs in proportion to what is missing. Given the state, the
// missing entries are Gaussian with covariance W_mm^-1, which gives EM their moments.

#include "components/latent/linear/collapsed_smoother.hpp"
#include "numerics/steady_smoother.hpp"
#include "numerics/varying_smoother.hpp"

namespace latdim::components {

/// The observation model in the filter's basis.
struct CollapsedObservation {
  CollapsedObservation(const LinearSystem& system, const FactoredCovariance& factored,
                       const FilterBasis& filter);

  const Covariance& noise;
  const FactoredCovariance& factored_noise;
  const FilterBasis& basis;
  Matrix weights;     ///< [C, d, D].
  Matrix projection;  ///< C' W [I, -d, -D].
  RowMatrix loadings;
  RowMatrix weighted_loadings;  ///< G.
  RowMatrix weighted_offsets;   ///< W [d, D].
};

/// What the missing entries add to the sums of a complete recording.
struct GapSums {
  GapSums(Index channels, Index dim, Index offset_width, bool full);
  GapSums& operator+=(const GapSums& other);

  RowMatrix with_state;  ///< Cov(y, x).
  Matrix squares;        ///< Cov(y), stored as the noise is.
  Matrix imputed;        ///< Column c: half the change in y(c) [y; 1; v]. For full noise only.
  double log_det = 0;    ///< Of W_mm.
};

class CollapsedPotentials final : public StepObserver {
 public:
  CollapsedPotentials(const Recording& recording, const CollapsedObservation& observation,
                      StepTrace* trace);

  void write_potentials(const SimdBatch& batch, Index t, Lanes* information,
                        Lanes* information_vector) override;
  void on_filtered(const SimdBatch& batch, Index t, const Lanes* predicted_mean, const Lanes* mean,
                   const Lanes* covariance) override;
  void on_smoothed(const SimdBatch& batch, Index t, const Lanes* mean, const Lanes* covariance,
                   const Lanes* lagged) override;

  /// The columns of the last smoothed batch, with missing entries imputed.
  [[nodiscard]] const Lanes* get_imputed_columns() const { return imputed_; }
  [[nodiscard]] const GapSums& get_sums() const { return sums_; }

 private:
  using Channels = std::span<const std::int32_t>;

  /// Finds the missing entries' distribution: y_m = gain x - base + noise of `gap_covariance_`.
  void condition_missing(Channels missing, const Lanes* step, int lane, double* base);
  /// Where a step's bases are kept, from the filter's pass over its batch to the smoother's.
  double* get_bases(const SimdBatch& batch, Channels missing);
  void factor_missing_pattern(Channels missing);
  void impute_missing(const SimdBatch& batch, Index t, int lane, Lanes* step, const Lanes* mean,
                      const Lanes* covariance);
  void record_state(const SimdBatch& batch, Index t, const Lanes* mean, const Lanes* covariance,
                    RowMatrix& means, RowMatrix& covariances) const;

  const Recording& recording_;
  const CollapsedObservation& observation_;
  StepTrace* trace_;
  Index d_;
  bool full_;
  GapSums sums_;
  Lanes* imputed_ = nullptr;

  std::vector<Lanes> information_vectors_;  ///< For a block of steps.
  const SimdBatch* cached_batch_ = nullptr;
  Index cached_begin_ = 0;

  std::vector<std::int32_t> pattern_;  ///< The missing channels that the next three describe.
  std::vector<double> gap_covariance_;
  std::vector<double> gain_;
  double pattern_log_det_ = 0;
  std::vector<double> bases_;
  std::vector<double> scratch_;
};

}  // namespace latdim::components
