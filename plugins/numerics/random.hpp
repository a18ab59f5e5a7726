#pragma once

#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_real_distribution.hpp>
#include <cstdint>
#include <random>

#include "numerics/matrix.hpp"

namespace latdim::numerics {

/// Random variates that depend only on `seed` and `id`, with any standard library.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed, std::uint64_t id = 0)
      : engine_(make_engine(seed, id)) {}

  double draw_normal() { return boost::random::normal_distribution<double>()(engine_); }
  double draw_uniform(double low, double high) {
    return boost::random::uniform_real_distribution<double>(low, high)(engine_);
  }
  /// Draws from Gamma(`shape`, scale 1).
  double draw_gamma(double shape);
  double draw_poisson(double mean);
  /// Draws an index with probability proportional to `weights`.
  Index draw_categorical(const Eigen::Ref<const Vector>& weights);
  Matrix draw_normal(Index rows, Index columns) {
    Matrix draws(rows, columns);
    for (double& draw : draws.reshaped()) draw = draw_normal();
    return draws;
  }

 private:
  static std::mt19937_64 make_engine(std::uint64_t seed, std::uint64_t id) {
    std::seed_seq words{seed & 0xffffffffU, seed >> 32U, id & 0xffffffffU, id >> 32U};
    return std::mt19937_64(words);
  }

  std::mt19937_64 engine_;
};

}  // namespace latdim::numerics
