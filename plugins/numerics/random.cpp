#include "numerics/random.hpp"

#include <boost/random/gamma_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>

namespace latdim::numerics {

double RandomStream::draw_gamma(double shape) {
  return boost::random::gamma_distribution<double>(shape)(engine_);
}

double RandomStream::draw_poisson(double mean) {
  if (!(mean > 0)) return 0;
  return static_cast<double>(boost::random::poisson_distribution<std::int64_t>(mean)(engine_));
}

Index RandomStream::draw_categorical(const Eigen::Ref<const Vector>& weights) {
  double remaining_weight = draw_uniform(0, 1) * weights.sum();
  Index chosen = 0;
  for (Index i = 0; i < weights.size() && remaining_weight >= 0; ++i) {
    if (weights(i) > 0) chosen = i;
    remaining_weight -= weights(i);
  }
  return chosen;
}

}  // namespace latdim::numerics
