#pragma once

#include "components/latent/linear/initialization_sample.hpp"
#include "components/latent/linear/linear_system.hpp"

namespace latdim::components {

/// Starting points for every size, from two decompositions of a view: the directions of the past
/// that best predict the future, and the principal components.
class SubspaceInitializer {
 public:
  explicit SubspaceInitializer(const InitializationSample& signals);

  /// kShortWindow is the canonical estimate from the shortest window that has enough variates. A
  /// smooth input predicts itself over a long window, which then leaves nothing to estimate from.
  enum class Source { kCanonical, kPrincipal, kShortWindow };

  /// In working units, with at most `dim` states, full or diagonal noise and a free first state.
  [[nodiscard]] LinearSystem create_start(Source source, Index dim) const;
  /// Whether the two sources give different starts of this size.
  [[nodiscard]] bool has_both_sources(Index dim) const {
    return canonical_.dim > 0 && dim > 0 && dim <= principal_.dim;
  }

  /// Whether kShortWindow gives a start of its own at this size.
  [[nodiscard]] bool has_short_window(Index dim) const {
    return dim > 0 && !short_windows_.empty() && dim <= short_windows_.back().dim;
  }

  /// The number of significant canonical correlations.
  [[nodiscard]] Index get_order() const { return order_; }
  /// False if the first steps are not from the stationary distribution, or a pole is near or beyond
  /// the unit circle.
  [[nodiscard]] bool is_stationary() const { return is_stationary_; }
  /// True if the trials' first steps have full rank, so that a free P0 cannot collapse.
  [[nodiscard]] bool has_varied_starts() const { return has_varied_starts_; }
  /// The variance of each channel that neither the past nor the other channels explain,
  /// approximately.
  [[nodiscard]] const Vector& get_unexplained_variances() const { return unexplained_variances_; }

  /// Sums of products for one estimate of the state sequence, at its largest size.
  struct StateMoments {
    Index dim = 0;
    double steps = 0;
    double transitions = 0;
    Matrix regressors;           ///< [x; 1; v] with itself.
    Matrix outputs;              ///< y with [x; 1; v].
    Covariance output_products;  ///< y with itself.
    Matrix transition;           ///< [x; 1; u; next x] with itself.
    Matrix first;                ///< The earliest x of each trial.
  };

 private:
  StateMoments canonical_;
  StateMoments principal_;
  std::vector<StateMoments> short_windows_;  ///< By ascending length.
  Index order_ = 0;
  bool is_stationary_ = true;
  bool has_varied_starts_ = false;
  Vector unexplained_variances_;
};

}  // namespace latdim::components
