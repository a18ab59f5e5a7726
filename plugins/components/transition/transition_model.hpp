#pragma once

#include <span>

#include "components/base/common.hpp"
#include "numerics/hidden_markov.hpp"

namespace latdim::components {

/// The distribution of a sequence of discrete states.
class TransitionModel {
 public:
  virtual ~TransitionModel() = default;

  /// The initial and transition probabilities.
  [[nodiscard]] virtual const MarkovChain& get_chain() const = 0;
  /// Sets the position at each step, on which the transition to the next step may depend.
  virtual void set_positions(const RowMatrix& /*positions*/, const TrialOffsets& /*trials*/) {}
  /// Adds that dependence to the log-potentials from step `first` on, so that a pass with the
  /// constant probabilities of the chain is exact. It may be called from several threads.
  virtual void add_log_potentials(Index /*first*/, PaddedView /*log_potentials*/) const {}
  /// The M-step, from the marginals and counts of `posterior`.
  virtual void update_parameters(const MarkovPosterior& posterior) = 0;
  [[nodiscard]] virtual double compute_log_prior() const = 0;

  // The parameters as part of a flat vector. Reading consumes the front of `values`.
  virtual void append_coordinates(std::vector<double>& values) const = 0;
  virtual void read_coordinates(std::span<const double>& values) = 0;
};

}  // namespace latdim::components
