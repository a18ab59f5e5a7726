#include "spectral_fa/parameter_json.hpp"

#include <algorithm>
#include <format>

#include "latdim/kit/eigen.hpp"

namespace latdim::spectral_fa {
namespace {

using InvalidCause = InvalidParameter::Cause;

[[noreturn]] void throw_invalid(const std::string& name, InvalidCause cause,
                                const std::string& problem) {
  throw InvalidParameter(name, cause, std::format("parameter {} {}", name, problem));
}

Json write_matrices(const std::vector<Matrix>& matrices) {
  Json list = Json::array();
  for (const Matrix& matrix : matrices) list.push_back(kit::matrix_json(matrix));
  return list;
}

std::vector<Matrix> read_square_matrices(const Json& json, const std::string& name, Index dim) {
  if (!json.contains(name)) throw_invalid(name, InvalidCause::kMissing, "is missing");
  if (!json[name].is_array() || json[name].empty())
    throw_invalid(name, InvalidCause::kShape,
                  std::format("must be a list of {0} x {0} matrices", dim));
  std::vector<Matrix> matrices;
  for (const Json& entry : json[name])
    matrices.push_back(kit::read_matrix(Json{{name, entry}}, name, dim, dim));
  return matrices;
}

void check_covariance(const Matrix& matrix, const std::string& name) {
  if (matrix.size() == 0) return;
  const double tolerance = 1e-8 * matrix.cwiseAbs().maxCoeff();
  if ((matrix - matrix.transpose()).cwiseAbs().maxCoeff() > tolerance)
    throw_invalid(name, InvalidCause::kNotSymmetric, "is not symmetric");
  if (const double smallest = decompose_symmetric(matrix).values.minCoeff();
      smallest < -tolerance) {
    throw_invalid(name, InvalidCause::kNotPositiveDefinite,
                  std::format("has the eigenvalue {:g}; expected none below 0", smallest));
  }
}

std::vector<double> read_band_edges(const Json& json) {
  const Vector values = kit::read_vector(json, "band_edges");
  std::vector<double> edges(values.begin(), values.end());
  if (edges.size() < 2 || edges.front() != 0 || edges.back() != 1 ||
      std::ranges::adjacent_find(edges, std::greater_equal{}) != edges.end())
    throw_invalid("band_edges", InvalidCause::kShape, "must ascend from 0 to 1");
  return edges;
}

std::vector<Index> read_fitted_channels(const Json& json, Index channel_count) {
  const Vector excluded =
      json.contains("excluded_channels") ? kit::read_vector(json, "excluded_channels") : Vector();
  std::vector<Index> channels;
  for (Index c = 0; c < channel_count; ++c) {
    if ((excluded.array() != static_cast<double>(c)).all()) channels.push_back(c);
  }
  if (channels.empty() || std::ssize(channels) + excluded.size() != channel_count) {
    throw_invalid("excluded_channels", InvalidCause::kShape,
                  std::format("must list distinct indices from 0 to {}, and not all of them",
                              channel_count - 1));
  }
  return channels;
}

}  // namespace

Json write_parameters(const Parameters& parameters) {
  std::vector<Index> excluded;
  for (Index c = 0; c < parameters.means.size(); ++c) {
    if (!std::ranges::binary_search(parameters.fitted_channels, c)) excluded.push_back(c);
  }
  return {{"transform", parameters.takes_square_root ? "sqrt" : "none"},
          {"mean", kit::vector_json(parameters.means)},
          {"C", kit::matrix_json(parameters.model.loadings)},
          {"band_edges", parameters.band_edges},
          {"F", write_matrices(parameters.model.latent_covariances)},
          {"psi", kit::matrix_json(parameters.model.private_variances)},
          {"autocovariances", write_matrices(parameters.autocovariances)},
          {"excluded_channels", excluded}};
}

Parameters read_parameters(const Json& json) {
  Parameters parameters;
  const Json transform = json.value("transform", Json("none"));
  if (transform != "none" && transform != "sqrt")
    throw_invalid("transform", InvalidCause::kShape,
                  std::format("is {}; expected none or sqrt", transform.dump()));
  parameters.takes_square_root = transform == "sqrt";
  BandModel& model = parameters.model;
  model.loadings = kit::read_matrix(json, "C");
  const Index channel_count = model.loadings.rows();
  if (channel_count == 0)
    throw_invalid("C", InvalidCause::kShape, "has 0 rows; expected one for each channel");
  parameters.means = kit::read_vector(json, "mean", channel_count);
  parameters.fitted_channels = read_fitted_channels(json, channel_count);
  parameters.band_edges = read_band_edges(json);
  const Index band_count = std::ssize(parameters.band_edges) - 1;

  model.private_variances = kit::read_matrix(json, "psi", channel_count, band_count);
  if (const double smallest = model.private_variances.minCoeff(); smallest <= 0)
    throw_invalid("psi", InvalidCause::kNotPositiveDefinite,
                  std::format("holds {:g}; expected positive variances", smallest));
  model.latent_covariances = read_square_matrices(json, "F", model.get_dim());
  if (std::ssize(model.latent_covariances) != band_count) {
    throw_invalid("F", InvalidCause::kShape,
                  std::format("has {} matrices; expected {}, one for each band",
                              model.latent_covariances.size(), band_count));
  }
  for (const Matrix& covariance : model.latent_covariances) check_covariance(covariance, "F");
  parameters.autocovariances = read_square_matrices(json, "autocovariances", model.get_dim());
  check_covariance(stack_autocovariances(parameters.autocovariances), "autocovariances");
  return parameters;
}

}  // namespace latdim::spectral_fa
