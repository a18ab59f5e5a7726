#include "components/latent/newton_gain.hpp"

namespace latdim::components {

double estimate_newton_gain(const kit::Host& host, const LatentMoments& path,
                            const RowMatrix& potentials, const RowMatrix& next_potentials) {
  const Index d = path.dim;
  const Index pairs = count_pairs(d);
  struct Sums {
    Vector gradient;
    double gain = 0;
  };
  const auto visit = [&](Sums& sums, Index first, Index count) {
    double* const gradient = sums.gradient.data();
    for (Index t = first; t < first + count; ++t) {
      const double* const next = &next_potentials(t, 0);
      const double* const last = &potentials(t, 0);
      const double* const moments = &path.moments(t, 0);
      double relative_change = 0;
      for (Index i = 0, k = 0; i < d; ++i) {
        gradient[i] = next[pairs + i] - last[pairs + i];
        for (Index j = 0; j <= i; ++j, ++k) {
          const double change = next[k] - last[k];
          gradient[i] += change * moments[pairs + j];
          gradient[j] += change * moments[pairs + i];
          relative_change += change * moments[k];
        }
      }
      sums.gain += relative_change * relative_change;
      for (Index i = 0, k = 0; i < d; ++i) {
        for (Index j = 0; j <= i; ++j, ++k)
          sums.gain += (i == j ? 1 : 2) * gradient[i] * gradient[j] * moments[k];
      }
    }
  };
  double gain = 0;
  for (const Sums& sums :
       for_each_step_block(host, path.moments.rows(), 20 * pairs, Sums{Vector(d)}, visit)) {
    gain += sums.gain;
  }
  return gain;
}

}  // namespace latdim::components
