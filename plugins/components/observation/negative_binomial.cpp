// Negative-binomial counts with mean m = exp(predictor) and variance m + a m^2. Each channel has
// its own dispersion a. With r = 1 / a and z = predictor + log a,
//
//   log p(y) = log Gamma(y + r) - log Gamma(r) - log y! + y z - (y + r) softplus(z).

#include <cmath>

#include "components/observation/entrywise_model.hpp"
#include "components/observation/softplus.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

constexpr Index kTabulatedCounts = 64;

class NegativeBinomialModel final : public EntrywiseModel {
 public:
  using EntrywiseModel::EntrywiseModel;

  /// A Poisson draw at a gamma-distributed rate.
  Vector sample_observations(const Vector& predictor, bool /*starts_trial*/,
                             RandomStream& random) override {
    Vector counts(predictor.size());
    for (Index c = 0; c < counts.size(); ++c) {
      const double dispersion = parameters_.shape(c);
      counts(c) = sample_count(
          std::exp(predictor(c)) * dispersion * random.draw_gamma(1 / dispersion), random);
    }
    return counts;
  }

  [[nodiscard]] Prediction predict_entries(const RowMatrix& means, const RowMatrix& variances,
                                           double level) const override {
    return predict_rates(means, variances, level);
  }

 private:
  /// log Gamma(y + r) - log Gamma(r), and its derivative in r.
  struct RisingFactorial {
    double logarithm = 0;
    double derivative = 0;
  };

  void prepare_constants() override {
    sizes_ = parameters_.shape.cwiseInverse();
    log_dispersions_ = parameters_.shape.array().log();
    rising_factorials_.assign(sizes_.size() * kTabulatedCounts, {});
    for (Index c = 0; c < sizes_.size(); ++c) {
      RisingFactorial* const entries = &rising_factorials_[c * kTabulatedCounts];
      for (Index y = 1; y < kTabulatedCounts; ++y) {
        const double factor = sizes_(c) + static_cast<double>(y - 1);
        entries[y] = {entries[y - 1].logarithm + std::log(factor),
                      entries[y - 1].derivative + 1 / factor};
      }
    }
  }

  [[nodiscard]] RisingFactorial compute_rising_factorial(Index channel, double count) const {
    if (count < kTabulatedCounts)
      return rising_factorials_[channel * kTabulatedCounts + static_cast<Index>(count)];
    const double size = sizes_(channel);
    return {compute_log_gamma(count + size) - compute_log_gamma(size),
            compute_digamma(count + size) - compute_digamma(size)};
  }

  void evaluate_entries(const EntryBlock& block) const override {
    const Index p = sizes_.size();
    // These two hold z and E softplus(z) until their own values replace them.
    const PaddedView logits = block.dispersion_gradients[kShape];
    const PaddedView softplus = block.log_densities;
    for (Index t = 0; t < block.values.rows; ++t) {
#pragma omp simd
      for (Index c = 0; c < p; ++c) logits[t][c] = block.means[t][c] + log_dispersions_(c);
    }
    compute_softplus_expectation(logits, block.variances,
                                 {softplus, block.gradients, block.precisions});
    for (Index t = 0; t < block.values.rows; ++t) {
      for (Index c = 0; c < p; ++c) {
        const double count = block.values[t][c];
        const double size = sizes_(c);
        const double logit = logits[t][c];
        const double expected_softplus = softplus[t][c];
        const double gradient = count - (count + size) * block.gradients[t][c];
        const RisingFactorial rising = compute_rising_factorial(c, count);
        block.log_densities[t][c] =
            rising.logarithm + count * logit - (count + size) * expected_softplus;
        block.gradients[t][c] = gradient;
        block.precisions[t][c] *= count + size;
        block.dispersion_gradients[kShape][t][c] =
            size * (gradient - size * (rising.derivative - expected_softplus));
      }
    }
  }

  Vector sizes_;  ///< r, by channel.
  Vector log_dispersions_;
  std::vector<RisingFactorial> rising_factorials_;  ///< By channel, and then by count.
};

LinkExpansion expand_log_link(double mean, double dispersion) {
  return {std::log(mean), mean, 1, mean + dispersion * mean * mean};
}

}  // namespace

extern const ObservationFamily kNegativeBinomialFamily{
    .name = "negative-binomial",
    .max_count = 1e12,
    .shape = ShapeParameter{.name = "dispersion",
                            .initial = 0.2,
                            .fitted_range = {1e-5, 100},
                            .file_range = {1e-8, 1e8}},
    .expand_link = expand_log_link,
    .create_model = create_observation_model<NegativeBinomialModel>};

}  // namespace latdim::components
