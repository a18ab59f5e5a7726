#pragma once

#include "components/base/recording.hpp"

namespace latdim::components {

/// A bounded sample of a view in working units, with its gaps interpolated. It is used only for
/// starting points, so neither approximation affects a likelihood.
struct InitializationSample {
  struct Segment {
    Index first = 0;
    Index length = 0;
    bool starts_trial = true;
  };

  InitializationSample(const kit::View& view, const Units& units);

  RowMatrix outputs;
  RowMatrix state_inputs;
  RowMatrix obs_inputs;
  std::vector<Segment> segments;
};

}  // namespace latdim::components
