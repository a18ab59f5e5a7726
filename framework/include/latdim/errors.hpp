#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace latdim {

/// The work could not be done, though the request was sound. Exit status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file, option or name is wrong. The message says where and why. Exit status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The caller cancelled the task. Exit status 130.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

/// A loaded or hand-written model has a parameter that cannot be used.
class InvalidParameter : public InputError {
 public:
  /// The values cross the plugin boundary, so new ones go at the end.
  enum class Cause {
    kMissing,
    kShape,
    kNotSymmetric,
    kNotPositiveDefinite,
    kNotProbabilities,
    kNumericallyUnusable,
  };

  InvalidParameter(std::string parameter, Cause cause, const std::string& message)
      : InputError(message), parameter_(std::move(parameter)), cause_(cause) {}

  [[nodiscard]] const std::string& parameter() const { return parameter_; }
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  std::string parameter_;
  Cause cause_;
};

}  // namespace latdim
