#include "components/composed/linear_factors.hpp"

#include "components/composed/canonical_basis.hpp"
#include "components/factors/factor_summary.hpp"
#include "components/factors/scree.hpp"

namespace latdim::components {
namespace {

/// Divides the loadings of each channel by its standard deviation. For counts that is on the
/// predictor's scale, with their equivalent noise.
Matrix standardize_loadings(const Matrix& loadings, const LinearSystem& canonical,
                            const LinearModel& model) {
  Vector variances =
      canonical.get_C().rowwise().squaredNorm() + canonical.observation.noise.get_variances();
  if (!model.get_family().is_discrete()) {
    // The sample variance also has the effects of observation inputs and of noise with memory.
    const Units standard(model.get_view(), OutputScaling::kEachChannel, true);
    variances = variances.cwiseMax(
        standard.outputs.scale.cwiseQuotient(model.get_units().outputs.scale).cwiseAbs2());
  }
  return variances.cwiseSqrt().cwiseInverse().asDiagonal() * loadings;
}

}  // namespace

LinearSystem rotate_system(const LinearSystem& canonical, const LinearModel& model,
                           const Json& options) {
  const factors::RotationOptions rotation_options(options);
  if (!rotation_options.is_requested()) return canonical;
  const factors::Rotation rotation = factors::compute_rotation(
      standardize_loadings(canonical.get_C(), canonical, model), rotation_options, false);
  return canonical.change_basis(rotation.to, rotation.from);
}

void add_linear_factors(Answer& summary, const LinearSystem& fitted,
                        const Matrix& regressor_moments, const LinearSystem& canonical,
                        const LinearModel& model, const Json& options) {
  const factors::RotationOptions rotation_options(options);
  const Index dim = fitted.get_dim();
  factors::FactorSolution solution;
  if (rotation_options.reorients_result() && !model.get_constraints().determines_basis()) {
    const Matrix loadings = standardize_loadings(canonical.get_C(), canonical, model);
    solution = factors::compute_rotation(loadings, rotation_options, false).apply_to(loadings);
  } else {
    const Matrix covariance = compute_latent_covariance(regressor_moments, dim);
    const Vector deviations = covariance.diagonal().cwiseMax(1e-300).cwiseSqrt();
    solution = {standardize_loadings(fitted.get_C() * deviations.asDiagonal(), canonical, model),
                covariance.cwiseQuotient(deviations * deviations.transpose())};
    if (rotation_options.is_requested())
      summary.facts["lines"].push_back(
          "The factors are not rotated, because priors or fixed groups determine their basis.");
  }
  // With inputs or few channels, the states describe dynamics more than groups of channels.
  const bool is_factor_model =
      fitted.dynamics.get_input_count() == 0 && fitted.get_channel_count() >= 2 * dim;
  factors::add_factor_summary(summary, model.get_view(), solution,
                              is_factor_model || rotation_options.is_requested());
  if (is_factor_model) factors::add_scree_plot(summary, model.get_view(), dim);
}

}  // namespace latdim::components
