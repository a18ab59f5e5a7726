#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace latdim::io {

/// Row-major numbers.
struct Array {
  std::vector<std::size_t> shape;
  std::vector<double> values;
};

/// The metadata of one entry in a container.
struct Variable {
  enum class Kind : std::uint8_t {
    kNumbers,  ///< One array.
    kTrials,   ///< A list of matrices: a cell array, or one field of a struct array.
    kTexts,    ///< A list of strings.
    kOther,
  };

  std::string name;  ///< With its path: "group/x" or "s.field".
  Kind kind = Kind::kOther;
  std::vector<std::size_t> shape{};  ///< For trials, the shape of the first.
  std::size_t trials = 0;
  bool struct_field = false;      ///< Whether it is a field of a struct array.
  std::string type{};             ///< For kOther, a description for error messages.
  bool may_be_recording = false;  ///< For kOther, whether it makes the choice of array ambiguous.
  bool is_integer = false;        ///< Whether an HDF5 or NetCDF file stores it as integers.
  std::vector<std::string> dimensions{};  ///< In a NetCDF file, the name of each axis.
  std::string link_target{};              ///< If this is a second name of a variable, the first.
};

/// An attribute of an HDF5 or NetCDF object. An absent one is empty.
struct Attribute {
  std::vector<double> numbers;
  bool is_integer = false;
  std::string text{};  ///< The stored bytes of a string, or the path that a reference points to.

  [[nodiscard]] bool empty() const { return numbers.empty() && text.empty(); }
  [[nodiscard]] double get_number(double fallback) const {
    return numbers.empty() ? fallback : numbers.front();
  }
};

inline constexpr const char* kComplexNumbers =
    "complex numbers. Save their real and imaginary parts, or their magnitude";

/// A file of named arrays. Metadata is read on opening, and values on demand.
class Container {
 public:
  virtual ~Container() = default;
  [[nodiscard]] virtual const std::vector<Variable>& get_variables() const = 0;
  /// One array for numbers, or one for each trial.
  virtual std::vector<Array> read_arrays(const Variable& variable) = 0;
  virtual std::vector<std::string> read_texts(const Variable& variable) = 0;
  /// `object` is the name of a variable or a group, or empty for the file.
  [[nodiscard]] virtual Attribute read_attribute(const std::string& /*object*/,
                                                 const std::string& /*name*/) const {
    return {};
  }
  /// One numeric member of a list of records, as a matrix with a row for each record. Empty if
  /// there is no such member.
  virtual Array read_member(const Variable& /*records*/, const std::string& /*member*/) {
    return {};
  }

  [[nodiscard]] const Variable* find(const std::string& name) const {
    for (const Variable& variable : get_variables()) {
      if (variable.name == name) return &variable;
    }
    return nullptr;
  }
};

/// Axis `i` of the result is axis `order[i]` of `array`.
inline Array permute_axes(Array array, const std::vector<std::size_t>& order) {
  const std::size_t rank = order.size();
  std::vector<std::size_t> strides(rank, 1);
  for (std::size_t axis = rank; axis-- > 1;) strides[axis - 1] = strides[axis] * array.shape[axis];
  Array result;
  bool same = true;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    result.shape.push_back(array.shape[order[axis]]);
    same = same && order[axis] == axis;
  }
  if (same) return array;
  result.values.resize(array.values.size());
  std::vector<std::size_t> index(rank);
  std::size_t from = 0;
  for (double& value : result.values) {
    value = array.values[from];
    for (std::size_t axis = rank; axis-- > 0;) {
      from += strides[order[axis]];
      if (++index[axis] < result.shape[axis]) break;
      from -= strides[order[axis]] * index[axis];
      index[axis] = 0;
    }
  }
  return result;
}

/// Converts `values` from column-major order, as in Fortran and MATLAB.
inline Array convert_column_major(const std::vector<std::size_t>& shape,
                                  std::vector<double> values) {
  std::vector<std::size_t> order;
  for (std::size_t axis = shape.size(); axis-- > 0;) order.push_back(axis);
  return permute_axes({{shape.rbegin(), shape.rend()}, std::move(values)}, order);
}

}  // namespace latdim::io
