#pragma once

#include "numerics/random.hpp"

namespace latdim::numerics {

/// The cluster of each row of `points`, by k-means from the best of a few greedy k-means++ starts.
/// The centres are fitted to at most a few thousand rows.
std::vector<Index> cluster_points(const RowMatrix& points, Index cluster_count,
                                  RandomStream& random);

}  // namespace latdim::numerics
