#include <matio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <format>
#include <memory>

#include "core/files.hpp"
#include "io/arrays/matrix_files.hpp"
#include "latdim/errors.hpp"

namespace latdim::io {

std::string encode_mat5(std::span<const latdim::Array> arrays) {
  // matio writes only to a path, so it is given that of a file in memory.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> memory(
      ::fdopen(::memfd_create("latdim.mat", MFD_CLOEXEC), "rb"), std::fclose);
  if (!memory) throw Error("no temporary file could be created for the MAT-file");
  const std::string path = std::format("/proc/self/fd/{}", ::fileno(memory.get()));
  std::unique_ptr<mat_t, decltype(&Mat_Close)> file(
      Mat_CreateVer(path.c_str(), "MATLAB 5.0 MAT-file, written by latdim", MAT_FT_MAT5),
      Mat_Close);
  for (const latdim::Array& array : arrays) {
    std::array<std::size_t, 2> shape{1, 1};
    std::ranges::copy(array.shape, shape.begin());
    std::vector<double> by_column(array.values.size());
    for (std::size_t i = 0; i < by_column.size(); ++i)
      by_column[i] = array.values[i % shape[0] * shape[1] + i / shape[0]];
    const std::unique_ptr<matvar_t, decltype(&Mat_VarFree)> variable(
        Mat_VarCreate(array.name.c_str(), MAT_C_DOUBLE, MAT_T_DOUBLE, 2, shape.data(),
                      by_column.data(), 0),
        Mat_VarFree);
    if (!file || !variable || Mat_VarWrite(file.get(), variable.get(), MAT_COMPRESSION_NONE) != 0)
      throw Error(std::format("matio could not write the variable {}", array.name));
  }
  file.reset();
  return std::string(FileBytes(path).view());
}

}  // namespace latdim::io
