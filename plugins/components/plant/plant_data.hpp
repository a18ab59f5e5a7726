#pragma once

#include "components/base/recording.hpp"

namespace latdim::components {

/// One trial in working units, with a row for each step.
struct PlantTrial {
  Matrix outputs;  ///< NaN where missing.
  Matrix drive;    ///< [1, state inputs].
  Matrix direct;   ///< [1, observation inputs].

  [[nodiscard]] Index get_length() const { return outputs.rows(); }
  [[nodiscard]] PlantTrial slice_steps(Index first, Index count) const {
    return {outputs.middleRows(first, count), drive.middleRows(first, count),
            direct.middleRows(first, count)};
  }
};

using PlantData = std::vector<PlantTrial>;

PlantData gather_plant_data(const kit::View& view, const Units& units);

Index count_steps(const PlantData& data);

/// `data` itself, or its stretches whose inputs vary most, with about `max_steps` steps in all.
PlantData select_informative_steps(const PlantData& data, Index max_steps);

/// `values` with 0 in place of NaN.
Matrix fill_missing(const MatrixIn& values);

/// The mean of each column of one member of the trials, over the entries that are present.
Vector compute_column_means(const PlantData& data, Matrix PlantTrial::* member);

/// Row i has the rows i, i + 1, ..., i + depth - 1 of `series`, side by side.
Matrix make_hankel_matrix(const MatrixIn& series, Index depth);

}  // namespace latdim::components
