#pragma once

// Validated reading of a model's parameters from JSON, and writing them.

#include <string>
#include <string_view>

#include "components/base/covariance.hpp"
#include "latdim/array.hpp"
#include "latdim/errors.hpp"

namespace latdim::components {

/// Accepts any size.
inline constexpr Index kAnySize = -1;

/// Throws InvalidParameter with the message "parameter `name` `reason`".
[[noreturn]] void throw_parameter_error(const std::string& name, InvalidParameter::Cause cause,
                                        const std::string& reason);
/// Throws InvalidParameter unless `value` is a list of `size` of the things called `items`.
void require_list(const Json& value, const std::string& name, const std::string& items, Index size);

/// Each throws InvalidParameter, which names the parameter and the cause.
Vector read_vector(const Json& value, const std::string& name, Index size);
Matrix read_matrix(const Json& value, const std::string& name, Index rows, Index columns);
/// Symmetric and positive definite. A flat list is a diagonal.
Covariance read_covariance(const Json& value, const std::string& name, Index size);
/// A flat list of positive numbers, which `params` must have.
Vector read_variances(const Json& params, const std::string& name, Index size);
Vector read_probabilities(const Json& value, const std::string& name, Index size);
/// Like read_matrix, but a scalar is broadcast to a multiple of the identity or to a constant
/// vector, so that one option can serve every size.
Matrix read_broadcast(const Json& value, const std::string& name, Index rows, Index columns,
                      bool is_vector = false);

const Json& get_parameter(const Json& params, std::string_view name);
/// Throws InputError for a key that is not `known`, so that a misspelt one is not taken as absent.
void reject_unknown_parameters(const Json& params, const std::vector<std::string_view>& known);

Json write_vector(const MatrixIn& vector);
Json write_matrix(const MatrixIn& matrix);

/// `values` has the array's entries row by row.
Array make_array(std::string name, std::vector<std::size_t> shape,
                 const std::vector<std::string>& labels, const std::string& kind,
                 const RowMatrix& values);
/// A series with a row for each step. `columns` labels the other dimension.
Array make_step_array(std::string name, const std::string& columns, const RowMatrix& values);

template <class... Size>
std::vector<std::size_t> make_shape(Size... size) {
  return {static_cast<std::size_t>(size)...};
}

}  // namespace latdim::components
