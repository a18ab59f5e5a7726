#pragma once

#include <string>

#include "latdim/errors.hpp"

namespace latdim {

/// An allocation failed. The message names the task and the memory limit. Exit status 1.
class OutOfMemory : public Error {
 public:
  /// `task` completes "out of memory while", as in "reading a.csv".
  explicit OutOfMemory(const std::string& task);
};

}  // namespace latdim
