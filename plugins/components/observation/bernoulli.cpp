// y ~ Bernoulli(logistic(predictor)), so log p(y) = y predictor - softplus(predictor).

#include <cmath>

#include "components/observation/entrywise_model.hpp"
#include "components/observation/softplus.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

double compute_logistic(double logit) { return 1 / (1 + std::exp(-logit)); }

class BernoulliModel final : public EntrywiseModel {
 public:
  using EntrywiseModel::EntrywiseModel;

  Vector sample_observations(const Vector& predictor, bool /*starts_trial*/,
                             RandomStream& random) override {
    Vector outcomes = predictor;
    for (double& outcome : outcomes) {
      // An overflowed predictor is left for the caller to report.
      if (std::isfinite(outcome))
        outcome = random.draw_uniform(0, 1) < compute_logistic(outcome) ? 1 : 0;
    }
    return outcomes;
  }

  /// The mean is the probability of a 1, and the interval is for that probability.
  [[nodiscard]] Prediction predict_entries(const RowMatrix& means, const RowMatrix& variances,
                                           double level) const override {
    RowMatrix values = pad_matrix(means);
    RowMatrix probabilities = values;
    RowMatrix curvatures = values;
    compute_softplus_expectation(
        view_matrix(values), view_matrix(pad_matrix(variances)),
        {view_matrix(values), view_matrix(probabilities), view_matrix(curvatures)});
    Prediction prediction{probabilities.leftCols(means.cols()), means, means};
    const double quantile = compute_normal_quantile((1 + level) / 2);
    for (Index k = 0; k < means.size(); ++k) {
      const double half_width = quantile * std::sqrt(std::max(variances(k), 0.0));
      prediction.lower(k) = compute_logistic(means(k) - half_width);
      prediction.upper(k) = compute_logistic(means(k) + half_width);
    }
    return prediction;
  }

 private:
  void evaluate_entries(const EntryBlock& block) const override {
    compute_softplus_expectation(block.means, block.variances,
                                 {block.log_densities, block.gradients, block.precisions});
    const double* const outcomes = block.values.data;
    const double* const means = block.means.data;
    double* const log_densities = block.log_densities.data;
    double* const gradients = block.gradients.data;
#pragma omp simd
    for (Index k = 0; k < block.values.rows * block.values.width; ++k) {
      log_densities[k] = outcomes[k] * means[k] - log_densities[k];
      gradients[k] = outcomes[k] - gradients[k];
    }
  }
};

LinkExpansion expand_logit_link(double mean, double /*shape*/) {
  const double variance = mean * (1 - mean);
  return {std::log(mean / (1 - mean)), variance, 1 - 2 * mean, variance};
}

}  // namespace

extern const ObservationFamily kBernoulliFamily{
    .name = "bernoulli",
    .max_count = 1,
    .expand_link = expand_logit_link,
    .create_model = create_observation_model<BernoulliModel>};

}  // namespace latdim::components
