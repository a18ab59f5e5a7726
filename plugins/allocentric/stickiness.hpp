#pragma once

// Without a sticky prior, the states of tracked animals switch every few frames. The prior is tuned
// once per recording to a target dwell time, so that all model sizes remain comparable.

#include "components/latent/switching/hmm_initializer.hpp"

namespace latdim::allocentric {

using namespace components;

struct Stickiness {
  static Json describe();

  /// `make_initializer` supplies fits without stickiness, and is called only if tuning is needed. A
  /// state counts towards the reference fit if it gains `penalty` nats per parameter.
  Stickiness(const Json& options, const kit::View& view, double penalty,
             const std::function<HmmInitializer()>& make_initializer);

  /// Adds the selected stickiness and any note to `plan`.
  void add_to_plan(Json& plan) const;

  MarkovPrior prior{0, true};
  std::string note;
};

}  // namespace latdim::allocentric
