#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace latdim::io {

/// A matrix in compressed sparse column format.
struct CscMatrix {
  std::vector<double> values;
  std::vector<double> rows;
  std::vector<double> column_starts;
};

/// Returns the values in column-major order. Repeated entries are summed.
std::vector<double> convert_to_dense(const CscMatrix& sparse, const std::vector<std::size_t>& shape,
                                     const std::string& source);

}  // namespace latdim::io
