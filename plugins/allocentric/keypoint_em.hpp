#pragma once

// Variational EM for the keypoint model, in units of the body's size.

#include "allocentric/keypoint_smoother.hpp"

namespace latdim::allocentric {

class KeypointEm {
 public:
  /// The posterior is initialised on first use.
  KeypointEm(const Keypoints& data, KeypointSystem system, MarkovPrior prior, bool fits_shape);

  /// Runs one EM iteration. Returns the lower bound plus the log-prior before the update.
  double run_iteration();
  [[nodiscard]] std::vector<double> get_vector() const;
  void set_vector(std::span<const double> values);
  /// Copies this fit's single state into `states` states, then runs an M-step with `marginals`.
  [[nodiscard]] KeypointEm split_states(RowMatrix marginals, Index states, MarkovPrior prior) const;
  /// Recomputes the posterior from scratch, so that it depends only on the parameters. Returns the
  /// lower bound.
  double converge_posterior();
  [[nodiscard]] double compute_log_prior() const;

  KeypointSystem system;
  KeypointPosterior posterior;
  double observed = 0;  ///< The keypoints' terms of the last bound.

 private:
  void initialise_posterior();
  double smooth_syllables(const KeypointSums& sums);
  void run_m_step(const KeypointSums& sums);

  const Keypoints* data_;
  MarkovPrior prior_;
  bool fits_shape_;
  bool is_initialised_ = false;
};

/// Signals for a model's syllables, from rows of [pose, heading, x, y].
HmmData make_syllable_signals(const Keypoints& data, const RowMatrix& means, Index dim, bool moves);

}  // namespace latdim::allocentric
