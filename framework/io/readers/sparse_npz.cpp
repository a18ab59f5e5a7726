// A matrix from scipy.sparse.save_npz.

#include <algorithm>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/arrays/sparse.hpp"
#include "io/arrays/variables.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

/// Repeated coordinates are summed.
Array read_coordinate_matrix(const Input& input, const std::vector<std::size_t>& shape) {
  const std::vector<double> values = read_optional_numbers(*input.container, "data");
  std::vector<double> coordinates;  // All the rows, then all the columns.
  for (const char* name : {"coords", "row", "col"})
    coordinates.append_range(read_optional_numbers(*input.container, name));
  const auto get_index = [&](std::size_t axis, std::size_t i) {
    const double index =
        coordinates.size() == 2 * values.size() ? coordinates[axis * values.size() + i] : -1;
    if (!(index >= 0 && index < static_cast<double>(shape[axis])))
      throw_input_error("{}: a sparse matrix is corrupt", input.source);
    return static_cast<std::size_t>(index);
  };
  Array dense{shape, std::vector<double>(count_values_within_limit(shape, input.source))};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t index = get_index(0, i) * shape[1] + get_index(1, i);
    dense.values[index] += values[i];
  }
  return dense;
}

Array read_sparse_matrix(const Input& input, const std::string& format) {
  Container& container = *input.container;
  std::vector<std::size_t> shape;
  for (const double size : read_optional_numbers(container, "shape"))
    shape.push_back(size >= 0 && size < 1e18 ? static_cast<std::size_t>(size) : 0);
  if (shape.size() != 2 || !is_one_of(format, {"csr", "csc", "coo"}) ||
      container.find("data")->kind != Variable::Kind::kNumbers) {
    throw_input_error(
        "{}: this sparse array ({}, {}) is not a real matrix in CSR, CSC or COO form. Save its "
        "tocsr(), or its toarray() with numpy.save",
        input.source, format, format_shape(shape));
  }
  if (format == "coo") return read_coordinate_matrix(input, shape);
  const CscMatrix sparse{read_optional_numbers(container, "data"),
                         read_optional_numbers(container, "indices"),
                         read_optional_numbers(container, "indptr")};
  // The CSR form of a matrix is the CSC form of its transpose.
  if (format == "csr") return {shape, convert_to_dense(sparse, {shape[1], shape[0]}, input.source)};
  return convert_column_major(shape, convert_to_dense(sparse, shape, input.source));
}

}  // namespace

std::optional<Table> read_sparse_npz(const Input& input, const ReadOptions& options) {
  Container& container = *input.container;
  if (container.find("shape") == nullptr || container.find("data") == nullptr) return std::nullopt;
  const std::vector<std::string> format = read_optional_labels(container, "format");
  if (format.size() != 1 || !is_one_of(format.front(), {"csr", "csc", "coo", "bsr", "dia"}))
    return std::nullopt;
  if (is_variable_requested(options))
    throw_input_error("{}: the file is one sparse matrix: drop --var", input.source);
  return convert_array_to_table(read_sparse_matrix(input, format.front()), options, {input.source});
}

}  // namespace latdim::io
