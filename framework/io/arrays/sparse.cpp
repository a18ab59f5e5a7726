#include "io/arrays/sparse.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace latdim::io {

std::vector<double> convert_to_dense(const CscMatrix& sparse, const std::vector<std::size_t>& shape,
                                     const std::string& source) {
  const std::vector<double>& starts = sparse.column_starts;
  const auto create_bounds_check = [](double limit) {
    return [limit](double index) { return index >= 0 && index < limit; };
  };
  const auto stored = static_cast<double>(std::min(sparse.rows.size(), sparse.values.size()));
  if (shape.size() != 2 || starts.size() != shape[1] + 1 || !std::ranges::is_sorted(starts) ||
      !std::ranges::all_of(starts, create_bounds_check(stored + 1)) ||
      !std::all_of(sparse.rows.begin(),
                   sparse.rows.begin() + static_cast<std::ptrdiff_t>(starts.back()),
                   create_bounds_check(static_cast<double>(shape[0])))) {
    throw_input_error("{}: a sparse matrix is corrupt", source);
  }
  std::vector<double> dense(count_values_within_limit(shape, source));
  for (std::size_t column = 0; column < shape[1]; ++column) {
    const auto end = static_cast<std::size_t>(starts[column + 1]);
    for (auto i = static_cast<std::size_t>(starts[column]); i < end; ++i) {
      dense[column * shape[0] + static_cast<std::size_t>(sparse.rows[i])] += sparse.values[i];
    }
  }
  return dense;
}

}  // namespace latdim::io
