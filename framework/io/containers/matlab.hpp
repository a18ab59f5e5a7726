#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/arrays/container.hpp"
#include "io/arrays/sparse.hpp"

namespace latdim::io {

/// A MATLAB value, from either version of the file format.
struct MatlabValue {
  enum class Class : std::uint8_t { kNumeric, kChar, kCell, kStruct, kComplex, kObject };

  Class type = Class::kNumeric;
  std::vector<std::size_t> shape = {0, 0};
  std::vector<std::string> fields;
  /// The cells of a cell array, or the fields of a struct array, element by element.
  std::vector<MatlabValue> members;
  /// Reads the numbers, or the UTF-16 units of text, in column-major order.
  std::function<std::vector<double>()> read;
};

/// A whole file is a struct of its variables. Reading from it keeps the file open.
MatlabValue read_mat5(const std::string& path, const std::string& source);
MatlabValue read_mat73(const std::string& path, const std::string& source);

/// Throws InputError if the sizes or checksums of a version 5 MAT-file do not match its content.
/// matio would allocate the declared size, and return partial data for a corrupt variable.
void check_mat5(std::string_view bytes, const std::string& source);

std::unique_ptr<Container> open_matlab(const std::string& path, const std::string& source);

}  // namespace latdim::io
