#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "latdim/json.hpp"

namespace latdim {

/// A named, row-major array that a model gives back.
struct Array {
  std::string name;
  std::vector<std::size_t> shape;
  /// `dims` labels each dimension and `kind` says how to show it. An array whose first label is
  /// "step" has a row for every step of every trial, and one labelled "trial" a row for each trial.
  Json about = Json::object();
  std::vector<double> values;
};

/// Numbers and words in `facts`, bulk in `arrays`.
struct Answer {
  Json facts = Json::object();
  std::vector<Array> arrays;
};

}  // namespace latdim
