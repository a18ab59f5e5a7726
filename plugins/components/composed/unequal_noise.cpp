#include "components/composed/unequal_noise.hpp"

#include <cmath>
#include <limits>

#include "components/composed/independent_model.hpp"

namespace latdim::components {
namespace {

constexpr double kMinVarianceRatio = 2;
constexpr int kComparisonIterations = 15;
constexpr int kMaxComparedDims = 6;
constexpr double kComparisonNoiseFloor = 1e-6;
// In nats, beyond the penalty of BIC.
constexpr double kMinEvidence = 5;
// A principal subspace that holds this much of one channel's axis may be that channel's noise.
constexpr double kMaxLeverage = 0.5;

/// A test that needs no further fit: the residual variances of PPCA are nearly equal, and no
/// dimension belongs to a single channel.
bool has_even_residuals(const Matrix& loadings, double noise_variance, const Vector& variances) {
  const Vector residuals = variances - loadings.rowwise().squaredNorm();
  const Vector weights = loadings.colwise().squaredNorm().cwiseMax(1e-300).cwiseInverse();
  return (loadings.cwiseAbs2() * weights).maxCoeff() < kMaxLeverage &&
         (residuals.array() / noise_variance).abs().log().square().mean() <
             std::pow(std::log(kMinVarianceRatio) / 4, 2);
}

double run_comparison_fit(ComposedEm& em) {
  for (int iteration = 0; iteration < kComparisonIterations; ++iteration) em.step();
  return em.compute_log_likelihood();
}

}  // namespace

std::optional<UnequalNoise> detect_unequal_noise(const kit::Host& host, const kit::View& view,
                                                 const Units& units,
                                                 const PrincipalComponents& components, Index dim,
                                                 double log_likelihood) {
  const Index p = units.outputs.size();
  const auto step_count = static_cast<double>(view.steps());
  const Units standard(view, OutputScaling::kEachChannel, true);
  if (has_even_residuals(components.compute_loadings(dim), components.compute_noise_variance(dim),
                         standard.outputs.scale.cwiseQuotient(units.outputs.scale).cwiseAbs2())) {
    return {};
  }
  const auto compute_penalty = [&](Index factor_count, Index variance_count) {
    const Index count = p * factor_count - factor_count * (factor_count - 1) / 2 + variance_count;
    return static_cast<double>(count) * std::log(step_count) / 2;
  };

  // The factors are added from the number of eigenvalues above the Marchenko-Pastur edge.
  const PrincipalComponents standard_components(host, view, standard, 0);
  const Recording recording(host, view, standard);
  const double edge = std::pow(1 + std::sqrt(static_cast<double>(p) / step_count), 2);
  const Index max_dim = std::min({compute_ledermann_bound(p), components.get_max_dim(),
                                  standard_components.get_max_dim(), dim});
  const Index first_dim =
      std::min<Index>((standard_components.get_variances().array() > edge).count(), max_dim);
  double best_score = -std::numeric_limits<double>::infinity();
  Index best_dim = 0;
  Vector variances;
  for (Index k = first_dim; k <= std::min(max_dim, first_dim + kMaxComparedDims); ++k) {
    ComposedEm em = create_independent_em(
        view, recording, make_factor_start(standard_components.compute_loadings(k), 0.01),
        Vector::Constant(p, kComparisonNoiseFloor));
    const double score = run_comparison_fit(em) - compute_penalty(k, p);
    if (score <= best_score) break;
    best_score = score;
    best_dim = k;
    variances = em.get_linear_process().get_system().observation.noise.get_variances().cwiseProduct(
        standard.outputs.scale.cwiseAbs2());
  }
  if (!(best_score > log_likelihood - compute_penalty(dim, 1))) return {};

  const Recording common_recording(host, view, units);
  const Vector noise = Vector::Constant(p, components.compute_noise_variance(best_dim));
  ComposedEm equal_noise = create_independent_em(
      view, common_recording,
      make_independent_system(components.compute_loadings(best_dim), Vector::Zero(p),
                              {CovarianceForm::kIsotropic, noise}),
      kComparisonNoiseFloor * noise);
  if (best_score < run_comparison_fit(equal_noise) - compute_penalty(best_dim, 1) + kMinEvidence)
    return {};
  UnequalNoise found;
  found.variance_ratio =
      variances.maxCoeff(&found.max_channel) / variances.minCoeff(&found.min_channel);
  if (found.variance_ratio < kMinVarianceRatio) return {};
  return found;
}

}  // namespace latdim::components
