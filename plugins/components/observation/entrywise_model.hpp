#pragma once

// The base of every family whose entries are independent given their predictors. Under a Gaussian
// posterior a predictor is Gaussian, and its mean and variance are linear in the step's moments. A
// family gives an entry's expected log-density as a function of those two. The potentials and all
// gradients are then matrix products.

#include "components/observation/channelwise_model.hpp"

namespace latdim::components {

/// Padded matrices of one shape, with a column for each channel. The first three are inputs.
struct EntryBlock {
  ConstPaddedView values;
  ConstPaddedView means;
  ConstPaddedView variances;
  PaddedView log_densities;  ///< The expectation or a lower bound on it, without the term -log(y!).
  PaddedView gradients;      ///< Its derivative in the mean.
  PaddedView precisions;     ///< Minus twice its derivative in the variance. Never negative.
  /// Its derivative in each Dispersion that the family has.
  std::array<PaddedView, kDispersionCount> dispersion_gradients;
};

class EntrywiseModel : public ChannelwiseModel {
 public:
  using ChannelwiseModel::ChannelwiseModel;

  void initialize_potentials() final;
  double compute_potentials(const LatentMoments& moments, Linearization linearization) final;
  RowMatrix compute_residuals(const LatentMoments& moments) final;
  /// Gives the third derivatives.
  [[nodiscard]] BoundCorrection compute_bound_correction(
      const LatentMoments& moments) const override;

  /// log p(y(step) | x) for each column x of `states`, after any call of compute_potentials.
  [[nodiscard]] Vector compute_log_densities(Index step, const Matrix& states) const;

 protected:
  /// Fills the outputs of `block`. It may be called from several threads.
  virtual void evaluate_entries(const EntryBlock& block) const = 0;
  /// Precomputes what evaluate_entries needs from the current parameters.
  virtual void prepare_constants() {}

  /// Storage for an EntryBlock.
  struct Workspace {
    Workspace(Index row_count, Index channel_count);
    EntryBlock make_block(ConstPaddedView values);

    RowMatrix means;
    RowMatrix variances;
    RowMatrix log_densities;
    RowMatrix gradients;
    RowMatrix precisions;
    std::array<RowMatrix, kDispersionCount> dispersion_gradients;
  };

  /// Calls `visit(workspace, first, count)` for blocks of steps, with the workspace's means and
  /// variances set from `moments`.
  void for_each_entry_block(const LatentMoments& moments,
                            const std::function<void(Workspace&, Index, Index)>& visit) const;

 private:
  struct PassState;

  /// Computes the potentials and `totals_`. If `at_data`, the log-density is linearized near the
  /// observations themselves.
  double run_pass(const LatentMoments& moments, const Vector* step_weights, bool at_data);
  void evaluate_block(PassState& state, Index first, Index count, bool at_data);
  void write_potentials(PassState& state, const LatentMoments& moments, Index first, Index count);

  ChannelDerivatives compute_derivatives(const LatentMoments& moments,
                                         const Vector* step_weights) final;
  [[nodiscard]] std::vector<Matrix> compute_weight_information(
      const LatentMoments& moments, const Vector* step_weights,
      double covariance_weight) const final;
  Vector compute_channel_likelihoods(const LatentMoments& moments,
                                     const Vector* step_weights) final;

  // These four describe the last pass. Missing entries are 0.
  Linearization linearization_ = Linearization::kExpected;
  RowMatrix gradients_;
  RowMatrix precisions_;
  /// Sums over the steps, a row each: log-densities, dispersion gradients and their squares.
  RowMatrix totals_;
};

/// Rates are capped at the exponential of this.
inline constexpr double kMaxLogRate = 60;

/// Prediction for counts whose mean is exp(predictor). The interval is for that mean.
Prediction predict_rates(const RowMatrix& means, const RowMatrix& variances, double level);

/// A Poisson draw, or NaN if `rate` is too large for one.
double sample_count(double rate, RandomStream& random);

}  // namespace latdim::components
