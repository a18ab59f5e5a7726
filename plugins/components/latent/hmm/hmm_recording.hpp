#pragma once

#include "components/latent/hmm/hmm_system.hpp"

namespace latdim::components {

/// A view in working units, as hidden Markov models of one family and number of lags read it.
struct HmmRecording {
  HmmRecording(const kit::Host& host, const kit::View& view, const ObservationFamily& family,
               Index lag_count);

  /// Checks `system` against the data, and converts it to working units.
  [[nodiscard]] HmmSystem standardize_system(HmmSystem system) const;
  [[nodiscard]] HmmSystem unstandardize_system(HmmSystem system) const;
  [[nodiscard]] Index get_regressor_count() const { return 1 + data.inputs.cols(); }

  Index lag_count;
  Units units;  ///< Its `obs_inputs` and `observed` describe `data`.
  /// Its inputs end with the lagged observations. A step with a missing lag counts as missing.
  ObservationData data;
  /// The last observed value of each channel at each step, as convert_to_position gives it.
  RowMatrix positions;
  /// By channel. Below it, a state could gain likelihood from the rounding of the values.
  Vector noise_floor;
};

}  // namespace latdim::components
