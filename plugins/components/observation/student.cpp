// y = predictor + sqrt(R) t, where t is Student-t with n degrees of freedom. Each channel has its
// own R and n, and its shape parameter is 1 / n.
//
// The log-density is convex in the squared error. Its value at the expected squared error q is
// therefore a lower bound on its expectation. That bound is the one given by the Gaussian scale
// mixture, in which an entry has the precision (n + 1) / (n R + q).

#include <array>
#include <cmath>
#include <numbers>

#include "components/observation/entrywise_model.hpp"
#include "components/observation/softplus.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

/// Seven-point Gauss-Hermite quadrature for a standard normal, as {node, weight}.
constexpr std::array<std::array<double, 2>, 7> kStudentQuadrature{
    {{0, 16.0 / 35},
     {1.1544053947399682, 0.24012317860501274},
     {-1.1544053947399682, 0.24012317860501274},
     {2.3667594107345415, 0.030757123967586498},
     {-2.3667594107345415, 0.030757123967586498},
     {3.7504397177257425, 0.000548268855972217},
     {-3.7504397177257425, 0.000548268855972217}}};

class StudentModel final : public EntrywiseModel {
 public:
  using EntrywiseModel::EntrywiseModel;

  Vector sample_observations(const Vector& predictor, bool /*starts_trial*/,
                             RandomStream& random) override {
    Vector values = predictor;
    for (Index c = 0; c < values.size(); ++c) {
      const double half_dof = 0.5 / parameters_.shape(c);
      const double weight = random.draw_gamma(half_dof) / half_dof;
      values(c) += random.draw_normal() * std::sqrt(parameters_.noise.values(c) / weight);
    }
    return values;
  }

  /// The half-widths of the predictor's interval and the noise's are added in quadrature, which is
  /// exact if either is negligible.
  [[nodiscard]] Prediction predict_entries(const RowMatrix& means, const RowMatrix& variances,
                                           double level) const override {
    const double probability = (1 + level) / 2;
    RowMatrix half_widths = std::pow(compute_normal_quantile(probability), 2) * variances;
    for (Index c = 0; c < means.cols(); ++c) {
      half_widths.col(c).array() +=
          std::pow(compute_student_quantile(probability, 1 / parameters_.shape(c)), 2) *
          parameters_.noise.values(c);
    }
    half_widths = half_widths.cwiseMax(0).cwiseSqrt();
    return {means, means - half_widths, means + half_widths};
  }

  /// For each entry, log E exp(log-density - potential) under the posterior of its predictor. This
  /// would be exact if the posterior made the predictors independent.
  [[nodiscard]] BoundCorrection compute_bound_correction(
      const LatentMoments& moments) const override {
    Vector step_terms = Vector::Zero(data_->get_step_count());
    for_each_entry_block(moments, [&](Workspace& workspace, Index first, Index count) {
      for (Index t = 0; t < count; ++t) {
        for (Index c = 0; c < get_channel_count(); ++c) {
          if (!data_->is_observed(first + t, c)) continue;
          step_terms(first + t) +=
              compute_entry_correction(c, data_->values(first + t, c) - workspace.means(t, c),
                                       std::max(workspace.variances(t, c), 0.0));
        }
      }
    });
    return {{}, std::move(step_terms)};
  }

 private:
  [[nodiscard]] double compute_entry_correction(Index channel, double error,
                                                double variance) const {
    const double expected_square = error * error + variance;
    const double deviation = std::sqrt(variance);
    double sum = 0;
    for (const auto& [node, weight] : kStudentQuadrature) {
      const double change = (std::pow(error - deviation * node, 2) - expected_square) /
                            (squared_widths_(channel) + expected_square);
      sum += weight * std::exp((dofs_(channel) + 1) / 2 * (change - std::log1p(change)));
    }
    return std::log(sum);
  }

  void prepare_constants() override {
    dofs_ = parameters_.shape.cwiseInverse();
    squared_widths_ = dofs_.cwiseProduct(parameters_.noise.values.col(0));
    log_normalizers_.resize(dofs_.size());
    digamma_differences_.resize(dofs_.size());
    for (Index c = 0; c < dofs_.size(); ++c) {
      const double half_dof = dofs_(c) / 2;
      log_normalizers_(c) = compute_log_gamma(half_dof + 0.5) - compute_log_gamma(half_dof) -
                            std::log(std::numbers::pi * squared_widths_(c)) / 2;
      digamma_differences_(c) = compute_digamma(half_dof + 0.5) - compute_digamma(half_dof);
    }
  }

  void evaluate_entries(const EntryBlock& block) const override {
    const Index p = dofs_.size();
    const double* const noise_variances = parameters_.noise.values.data();
    // Holds log(1 + q / (n R)) until the log-density replaces it.
    const PaddedView log_ratios = block.log_densities;
    for (Index t = 0; t < block.values.rows; ++t) {
#pragma omp simd
      for (Index c = 0; c < p; ++c) {
        const double error = block.values[t][c] - block.means[t][c];
        const double denominator = squared_widths_(c) + error * error + block.variances[t][c];
        log_ratios[t][c] = denominator / squared_widths_(c);
        block.precisions[t][c] = (dofs_(c) + 1) / denominator;
        block.gradients[t][c] = block.precisions[t][c] * error;
      }
      std::fill(log_ratios[t] + p, log_ratios[t] + log_ratios.width, 1.0);
    }
    compute_logarithms(log_ratios);
    for (Index t = 0; t < block.values.rows; ++t) {
#pragma omp simd
      for (Index c = 0; c < p; ++c) {
        const double dof = dofs_(c);
        const double log_ratio = log_ratios[t][c];
        // Twice the derivative in log R.
        const double excess = dof - block.precisions[t][c] * squared_widths_(c);
        block.log_densities[t][c] = log_normalizers_(c) - (dof + 1) / 2 * log_ratio;
        block.dispersion_gradients[kNoiseVariance][t][c] = excess / (2 * noise_variances[c]);
        block.dispersion_gradients[kShape][t][c] =
            -dof * (excess + dof * (digamma_differences_(c) - log_ratio)) / 2;
      }
    }
  }

  Vector dofs_;
  Vector squared_widths_;  ///< n R.
  Vector log_normalizers_;
  Vector digamma_differences_;
};

}  // namespace

extern const ObservationFamily kStudentFamily{
    .name = "student",
    .shape = ShapeParameter{.name = "dof",
                            .is_reciprocal = true,
                            .initial = 0.2,
                            .fitted_range = {1e-3, 1},
                            .file_range = {0.1, 1e6}},
    .create_model = create_observation_model<StudentModel>};

}  // namespace latdim::components
