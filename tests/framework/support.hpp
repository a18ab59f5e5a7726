#pragma once

#include "latdim/tasks.hpp"

namespace latdim {

inline SavedModel create_oscillator() {
  return SavedModel::from_json(Json::parse(R"({
    "format": "latdim-model/1", "model": "gaussian-lds",
    "params": {"x0": [0, 0], "P0": [[1, 0], [0, 1]], "A": [[0.8, -0.4], [0.4, 0.8]],
               "Q": [[0.2, 0], [0, 0.2]], "C": [[1, 0], [0, 1], [1, 1], [1, -1]], "d": [3, -2, 0, 0],
               "R": [0.5, 0.5, 0.5, 0.5]}})"));
}

inline Dataset simulate_oscillations() {
  return simulate(create_oscillator(), {{300, 200}, {}}).to_dataset();
}

inline Context create_test_context() {
  Context context;
  context.plugin_paths = {LATDIM_TEST_PLUGINS};
  return context;
}

}  // namespace latdim
