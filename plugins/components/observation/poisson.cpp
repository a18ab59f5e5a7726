// y ~ Poisson(exp(predictor)). The expected rate is exp(mean + variance / 2).

#include <cmath>

#include "components/observation/entrywise_model.hpp"

namespace latdim::components {
namespace {

constexpr double kMinLogRate = -200;

class PoissonModel final : public EntrywiseModel {
 public:
  using EntrywiseModel::EntrywiseModel;

  Vector sample_observations(const Vector& predictor, bool /*starts_trial*/,
                             RandomStream& random) override {
    Vector counts = predictor.array().exp();
    for (double& count : counts) count = sample_count(count, random);
    return counts;
  }

  [[nodiscard]] Prediction predict_entries(const RowMatrix& means, const RowMatrix& variances,
                                           double level) const override {
    return predict_rates(means, variances, level);
  }

 private:
  void evaluate_entries(const EntryBlock& block) const override {
    const Index size = block.values.rows * block.values.width;
    const double* const counts = block.values.data;
    const double* const means = block.means.data;
    const double* const variances = block.variances.data;
    double* const rates = block.precisions.data;
    double* const log_densities = block.log_densities.data;
    double* const gradients = block.gradients.data;
#pragma omp simd
    for (Index k = 0; k < size; ++k) rates[k] = means[k] + variances[k] / 2;
    exponentiate_entries(block.precisions, kMinLogRate, kMaxLogRate);
#pragma omp simd
    for (Index k = 0; k < size; ++k) {
      log_densities[k] = counts[k] * means[k] - rates[k];
      gradients[k] = counts[k] - rates[k];
    }
  }
};

}  // namespace

extern const ObservationFamily kPoissonFamily{
    .name = "poisson",
    .max_count = 1e12,
    .expand_link = [](double mean, double) { return LinkExpansion{std::log(mean), mean, 1, mean}; },
    .create_model = create_observation_model<PoissonModel>};

}  // namespace latdim::components
