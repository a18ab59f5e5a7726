#include "gpfa/parameters.hpp"

#include <algorithm>
#include <format>
#include <numeric>

#include "components/base/parameter_json.hpp"
#include "components/latent/gaussian_process.hpp"
#include "components/latent/linear/system_json.hpp"
#include "components/latent/linear_process.hpp"

namespace latdim::gpfa {
namespace {

constexpr const char* kTimeScalesKey = "time_scales";

std::vector<std::string_view> list_observation_keys(const ObservationFamily& family) {
  std::vector<std::string_view> keys{"C", "d", "D"};
  if (!family.is_discrete()) keys.emplace_back("R");
  if (family.shape) keys.push_back(family.shape->name);
  return keys;
}

/// -1 for each column whose entry of largest magnitude is negative, and otherwise 1.
Vector find_column_signs(const Matrix& columns) {
  Vector signs(columns.cols());
  for (Index i = 0; i < signs.size(); ++i)
    signs(i) = columns.col(i).maxCoeff() + columns.col(i).minCoeff() < 0 ? -1 : 1;
  return signs;
}

}  // namespace

LinearSystem Parameters::to_marginal_system() const {
  return {make_independent_dynamics(get_dim()), observation};
}

Parameters Parameters::select_latents(const std::vector<Index>& indices) const {
  std::vector<Index> columns = indices;
  for (Index k = get_dim(); k < observation.weights.cols(); ++k) columns.push_back(k);
  Parameters selected = *this;
  selected.time_scales = time_scales(indices);
  selected.observation.weights = observation.weights(Eigen::all, columns);
  return selected;
}

void Parameters::append_latent(double time_scale, const Vector& loadings) {
  const Index dim = get_dim();
  Matrix& weights = observation.weights;
  const Matrix offsets = weights.rightCols(weights.cols() - dim);
  weights.conservativeResize(Eigen::NoChange, weights.cols() + 1);
  weights.col(dim) = loadings;
  weights.rightCols(offsets.cols()) = offsets;
  time_scales.conservativeResize(dim + 1);
  time_scales(dim) = time_scale;
}

Parameters read_parameters(const Json& params) {
  const ObservationFamily& family = identify_family(params, "gaussian");
  if (!family.noise.empty())
    throw InputError(std::format("gpfa does not support noise={}", family.noise));
  std::vector<std::string_view> keys = list_observation_keys(family);
  keys.insert(keys.end(), {kTimeScalesKey, "observations"});
  reject_unknown_parameters(params, keys);
  const Vector time_scales =
      read_vector(get_parameter(params, kTimeScalesKey), kTimeScalesKey, kAnySize);
  for (const double time_scale : time_scales) {
    if (time_scale >= kTimeScaleRange[0] && time_scale <= kTimeScaleRange[1]) continue;
    throw_parameter_error(kTimeScalesKey, InvalidParameter::Cause::kNumericallyUnusable,
                          std::format("has the entry {:g}; expected {:g} to {:g} steps", time_scale,
                                      kTimeScaleRange[0], kTimeScaleRange[1]));
  }
  // The observation parameters are those of the marginal system.
  const Index dim = time_scales.size();
  Json marginal = params;
  marginal.erase(kTimeScalesKey);
  marginal["x0"] = write_vector(Vector::Zero(dim));
  marginal["A"] = write_matrix(Matrix::Zero(dim, dim));
  marginal["P0"] = write_matrix(make_identity(dim));
  marginal["Q"] = write_matrix(make_identity(dim));
  Parameters parameters{&family, time_scales, read_linear_system(marginal, family).observation};
  if (parameters.observation.noise.is_full())
    throw_parameter_error("R", InvalidParameter::Cause::kShape, "must be diagonal in gpfa");
  return parameters;
}

Json write_parameters(const Parameters& parameters) {
  const ObservationFamily& family = *parameters.family;
  Json marginal = write_linear_system(parameters.to_marginal_system(), family, true);
  Json params{{"observations", family.name},
              {kTimeScalesKey, write_vector(parameters.time_scales)}};
  for (const std::string_view key : list_observation_keys(family)) {
    if (marginal.contains(key)) params[key] = std::move(marginal[key]);
  }
  return params;
}

Matrix standardize_loadings(const Parameters& parameters) {
  const Matrix loadings = parameters.get_loadings();
  const Vector variances =
      loadings.rowwise().squaredNorm() + parameters.observation.noise.get_variances();
  return variances.cwiseSqrt().cwiseInverse().asDiagonal() * loadings;
}

Vector compute_explained_variances(const Parameters& parameters) {
  return standardize_loadings(parameters).cwiseAbs2().colwise().mean();
}

Parameters canonicalize_latents(const Parameters& parameters) {
  const Vector variances = compute_explained_variances(parameters);
  std::vector<Index> order(parameters.get_dim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index i) { return variances(i); });
  Parameters sorted = parameters.select_latents(order);
  sorted.get_loadings().array().rowwise() *=
      find_column_signs(sorted.get_loadings()).transpose().array();
  return sorted;
}

OrthonormalBasis::OrthonormalBasis(const Matrix& C) : loadings(C) {
  if (C.cols() == 0) return;
  const Eigendecomposition gram = decompose_column_gram(C);
  const Vector variances = gram.values.cwiseMax(1e-300);
  loadings = multiply_matrices(C, gram.vectors);
  loadings.array().rowwise() *=
      find_column_signs(loadings).cwiseQuotient(variances.cwiseSqrt()).transpose().array();
  transform = multiply_transposed_left(loadings, C);
  shares = variances / variances.sum();
}

}  // namespace latdim::gpfa
