#include "components/composed/independent_model.hpp"

#include "components/base/parameter_json.hpp"
#include "components/composed/canonical_basis.hpp"
#include "components/composed/inference.hpp"
#include "components/composed/simulation.hpp"
#include "components/factors/factor_summary.hpp"
#include "components/factors/scree.hpp"
#include "components/latent/linear/resize.hpp"

namespace latdim::components {
namespace {

constexpr Index kDimsAboveExactRank = 3;

Matrix factor_correlation_matrix(const Matrix& correlations) {
  return compute_cholesky(correlations).value_or(make_identity(correlations.rows()));
}

/// The same model, for factors with `correlations`.
LinearSystem correlate_factors(const LinearSystem& system, const Matrix& correlations) {
  if (correlations.size() == 0) return system;
  const Matrix root = factor_correlation_matrix(correlations);
  return system.change_basis(root, solve_lower_triangular(root, make_identity(root.rows())));
}

Matrix canonicalize_loadings(const Matrix& loadings) {
  const LinearSystem system = make_independent_system(loadings, Vector::Zero(loadings.rows()), {});
  return transform_to_canonical_basis({system}, make_identity(loadings.cols() + 1),
                                      find_observation_family("gaussian"))
      .front()
      .get_C();
}

}  // namespace

LinearSystem make_independent_system(const Matrix& loadings, const Vector& mean, Covariance noise) {
  const Index d = loadings.cols();
  Matrix weights(loadings.rows(), d + 1);
  weights.leftCols(d) = loadings;
  weights.col(d) = mean;
  return {make_independent_dynamics(d), {{weights, std::move(noise)}}};
}

LinearSystem make_factor_start(const Matrix& loadings, double min_noise_variance) {
  const Vector noise = (1 - loadings.rowwise().squaredNorm().array()).max(min_noise_variance);
  return make_independent_system(loadings, Vector::Zero(loadings.rows()),
                                 {CovarianceForm::kDiagonal, noise});
}

LinearSystem make_exact_system(const ExactFactors& exact, const Units& units, Index dim,
                               Covariance noise) {
  const auto& [centre, scale] = units.outputs;
  Matrix loadings = Matrix::Zero(scale.size(), dim);
  loadings.leftCols(exact.get_rank()) = scale.cwiseInverse().asDiagonal() * exact.loadings;
  return make_independent_system(loadings, (exact.mean - centre).cwiseQuotient(scale),
                                 std::move(noise));
}

Json make_exact_plan(const ExactFactors& exact, Index max_dim) {
  max_dim = std::min({max_dim, exact.get_rank() + kDimsAboveExactRank, exact.mean.size() - 1});
  return {{"step", "approximate"},
          {"starts", 1},
          {"open_dim", max_dim},
          {"exact_dim", exact.get_rank()},
          {"variants", Json::array({{{"options", Json::object()}, {"dim", {0, max_dim}}}})}};
}

Index compute_ledermann_bound(Index channel_count) {
  Index dim = channel_count;
  while (dim > 0 && (channel_count - dim) * (channel_count - dim) < channel_count + dim) --dim;
  return dim;
}

Matrix read_factor_correlations(const Json& params) {
  if (!params.contains("factor_correlations")) return {};
  const Index dim = read_matrix(get_parameter(params, "W"), "W", kAnySize, kAnySize).cols();
  return read_covariance(params["factor_correlations"], "factor_correlations", dim)
      .convert_to(CovarianceForm::kFull)
      .values;
}

LinearSystem read_independent_system(const Json& params,
                                     const std::function<Covariance(Index)>& read_noise) {
  Matrix W = read_matrix(get_parameter(params, "W"), "W", kAnySize, kAnySize);
  if (W.rows() == 0) {
    throw_parameter_error("W", InvalidParameter::Cause::kShape,
                          "has the wrong shape: it needs a row for each channel");
  }
  if (const Matrix correlations = read_factor_correlations(params); correlations.size() > 0)
    W = multiply_matrices(W, factor_correlation_matrix(correlations));
  Covariance noise = read_noise(W.rows());
  return make_independent_system(W, read_vector(get_parameter(params, "mean"), "mean", W.rows()),
                                 std::move(noise));
}

ComposedEm create_independent_em(const kit::View& view, const Recording& recording,
                                 const LinearSystem& system, Matrix noise_floor) {
  const ObservationFamily& family = find_observation_family("gaussian");
  const auto observation =
      family.create_model({&family, nullptr, system.observation,
                           make_free_constraints(system.get_dim() + 1, std::move(noise_floor))});
  return {std::make_unique<IndependentProcess>(recording, system.get_dim(), observation), view,
          recording.get_units()};
}

LinearSystem resize_factors(LinearSystem system, const Recording& recording, Index dim,
                            bool explore) {
  if (explore && dim > system.get_dim()) {
    system = grow_system(system, recording, std::array{0.0});
  } else if (dim < system.get_dim()) {
    const Matrix leading = decompose_column_gram(system.get_C()).vectors.leftCols(dim);
    system = system.change_basis(leading.transpose(), leading);
  }
  system = pad_system(std::move(system), dim, explore ? kPaddingStrength : 0);
  system.dynamics = make_independent_dynamics(dim);
  return system;
}

factors::FactorSolution ReportedFactors::compute_solution(const factors::RotationOptions& options,
                                                          bool reorients) const {
  const Vector weights = deviations.cwiseInverse();
  if (reorients) {
    const Matrix standardized = weights.asDiagonal() * canonicalize_loadings(loadings);
    return factors::compute_rotation(standardized, options, prefers_rotation)
        .apply_to(standardized);
  }
  const Matrix standardized = weights.asDiagonal() * loadings;
  if (correlations.size() == 0) return {standardized, make_identity(loadings.cols())};
  const Matrix inverse_root = solve_lower_triangular(factor_correlation_matrix(correlations),
                                                     make_identity(loadings.cols()));
  return {multiply_matrices(standardized, inverse_root), correlations};
}

Json ReportedFactors::write_parameters(const factors::RotationOptions& options, bool is_canonical,
                                       const Units& units) const {
  const bool reorients = options.reorients_parameters(is_canonical);
  if (!reorients && correlations.size() == 0)
    return {{"W", write_matrix(units.outputs.scale.asDiagonal() * loadings)}};
  const factors::FactorSolution solution = compute_solution(options, reorients);
  Json params{{"W", write_matrix(units.outputs.scale.cwiseProduct(deviations).asDiagonal() *
                                 solution.loadings)}};
  if (solution.correlations != make_identity(loadings.cols()))
    params["factor_correlations"] = write_matrix(solution.correlations);
  return params;
}

void ReportedFactors::add_to_summary(Answer& summary, const factors::RotationOptions& options,
                                     const kit::View& view,
                                     const std::optional<ExactFactors>& exact) const {
  const bool is_exact = exact && loadings.cols() >= exact->get_rank();
  summary.facts["exact"] = is_exact;
  if (exact && is_exact) summary.facts["headline"] = factors::describe_exact_fit(exact->get_rank());
  factors::add_factor_summary(summary, view, compute_solution(options, options.reorients_result()),
                              true);
  factors::add_scree_plot(summary, view, loadings.cols());
}

Answer simulate_independent(const LinearSystem& system, const Matrix& correlations,
                            const kit::View& view, std::uint64_t seed) {
  return simulate_systems({correlate_factors(system, correlations)},
                          find_observation_family("gaussian"), view, seed);
}

Answer infer_independent(const kit::View& view, const Recording& recording,
                         const LinearSystem& system, const Matrix& correlations,
                         const Json& request) {
  Answer answer =
      infer_collapsed(view, recording, correlate_factors(system, correlations), request);
  // For independent steps, filtering equals smoothing and the lag-one covariances are 0.
  std::erase_if(answer.arrays, [](const Array& array) {
    return array.name.starts_with("filtered") || array.name.starts_with("lag_one");
  });
  return answer;
}

}  // namespace latdim::components
