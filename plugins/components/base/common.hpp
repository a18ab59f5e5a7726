#pragma once

#include <memory>
#include <mutex>

#include "numerics/matrix.hpp"

namespace latdim::components {

// Components use the names of the numerics without qualification.
using namespace numerics;

/// The peak memory of a fit that holds `per_step` doubles for each step. Its gradients, moments and
/// L-BFGS history take about 80 doubles for each parameter.
inline double estimate_fit_bytes(Index parameters, Index steps, Index per_step) {
  return static_cast<double>(sizeof(double) * (80 * parameters + steps * per_step));
}

/// A value that the first caller computes and all callers share.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get_or_create(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.reset(new T(make()));
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const T> value_;
};

}  // namespace latdim::components
