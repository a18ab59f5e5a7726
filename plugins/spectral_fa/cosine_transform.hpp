#pragma once

#include <memory>
#include <vector>

#include "spectral_fa/linear_algebra.hpp"

namespace latdim::spectral_fa {

/// The orthonormal DCT-II of each column, and its inverse, in place. An instance caches the plans
/// of the lengths that it has seen, and is used by one thread at a time.
class CosineTransform {
 public:
  CosineTransform();
  ~CosineTransform();

  void apply_forward(Eigen::Ref<Matrix> columns);
  void apply_inverse(Eigen::Ref<Matrix> columns);

 private:
  struct Plans;
  std::unique_ptr<Plans> plans_;
};

/// Whether `length` is short or has no prime factor above 5. Other lengths are transformed
/// correctly, in a time proportional to their largest prime factor.
bool is_fast_length(Index length);

/// Fast lengths that sum to `length`, in descending order.
std::vector<Index> split_into_fast_lengths(Index length);

}  // namespace latdim::spectral_fa
