#include "components/latent/linear/system_json.hpp"

#include <format>

#include "components/base/parameter_json.hpp"

namespace latdim::components {
namespace {

// Beyond this, a diagonal R written as a matrix would be tens of megabytes of zeros.
constexpr Index kMaxChannelsForDenseNoise = 2000;

/// Reads [loadings, offset, input weights]. The last two parameters are optional.
Matrix read_weights(const Json& params, const std::string& loadings, const std::string& offset,
                    const std::string& inputs, Index rows, Index dim) {
  const Matrix on_state = read_matrix(get_parameter(params, loadings), loadings, rows, dim);
  rows = on_state.rows();
  const Matrix on_inputs = params.contains(inputs) && !params[inputs].is_null()
                               ? read_matrix(params[inputs], inputs, rows, kAnySize)
                               : Matrix(rows, 0);
  Matrix weights = Matrix::Zero(rows, dim + 1 + on_inputs.cols());
  weights.leftCols(dim) = on_state;
  if (params.contains(offset)) weights.col(dim) = read_vector(params[offset], offset, rows);
  weights.rightCols(on_inputs.cols()) = on_inputs;
  return weights;
}

Vector read_shape(const Json& params, const ShapeParameter& shape, Index channel_count) {
  const std::string name(shape.name);
  const Vector values = read_broadcast(get_parameter(params, name), name, channel_count, 1, true);
  for (const double value : values) {
    if (value >= shape.file_range[0] && value <= shape.file_range[1]) continue;
    throw_parameter_error(name, InvalidParameter::Cause::kNumericallyUnusable,
                          std::format("has the entry {:g}; expected a value from {:g} to {:g}",
                                      value, shape.file_range[0], shape.file_range[1]));
  }
  return shape.is_reciprocal ? values.cwiseInverse() : values;
}

}  // namespace

const ObservationFamily& identify_family(const Json& params, std::string_view default_name) {
  const Json given = params.contains("observations") ? params["observations"] : Json(default_name);
  const std::string name = given.is_string() ? given.get<std::string>() : given.dump();
  for (const ObservationFamily* family : get_observation_families()) {
    if (family->name == name && family->shape && params.contains(family->shape->name))
      return *family;
  }
  return find_observation_family(name);
}

LinearSystem read_linear_system(const Json& params, const ObservationFamily& family) {
  std::vector<std::string_view> names{"x0", "P0", "A", "b", "B", "Q", "C", "d", "D"};
  if (!family.is_discrete()) names.emplace_back("R");
  if (family.shape) names.push_back(family.shape->name);
  if (params.contains("observations")) names.emplace_back("observations");
  reject_unknown_parameters(params, names);
  require_list(get_parameter(params, "A"), "A", "rows", kAnySize);
  const auto d = std::ssize(params["A"]);
  const auto read_full_covariance = [&](const std::string& name) {
    return read_covariance(get_parameter(params, name), name, d).convert_to(CovarianceForm::kFull);
  };
  LinearSystem system;
  system.dynamics.transition.weights = read_weights(params, "A", "b", "B", d, d);
  system.dynamics.transition.noise = read_full_covariance("Q");
  system.dynamics.first.weights = read_vector(get_parameter(params, "x0"), "x0", d);
  system.dynamics.first.noise = read_full_covariance("P0");
  ObservationParameters& observation = system.observation;
  observation.weights = read_weights(params, "C", "d", "D", kAnySize, d);
  const Index p = system.get_channel_count();
  using Cause = InvalidParameter::Cause;
  if (p == 0)
    throw_parameter_error("C", Cause::kShape,
                          "has the wrong shape: it needs a row for each channel");
  observation.noise = family.is_discrete() ? Covariance{CovarianceForm::kDiagonal, Vector::Ones(p)}
                                           : read_covariance(get_parameter(params, "R"), "R", p);
  if (!family.shape) return system;
  observation.shape = read_shape(params, *family.shape, p);
  if (observation.noise.is_full()) {
    throw_parameter_error("R", Cause::kShape,
                          std::format("must be diagonal in a model with {}", family.shape->name));
  }
  return system;
}

Json write_linear_system(const LinearSystem& system, const ObservationFamily& family,
                         bool compact) {
  const Dynamics& dynamics = system.dynamics;
  const ObservationParameters& observation = system.observation;
  const GaussianChain chain = dynamics.make_chain();
  Json params{{"x0", write_vector(chain.x0)},
              {"P0", write_matrix(chain.P0)},
              {"A", write_matrix(chain.A)},
              {"b", write_vector(dynamics.get_b())},
              {"Q", write_matrix(chain.Q)}};
  if (dynamics.get_input_count() > 0) params["B"] = write_matrix(dynamics.get_B());
  params["C"] = write_matrix(system.get_C());
  params["d"] = write_vector(system.get_d());
  if (system.get_obs_input_count() > 0)
    params["D"] = write_matrix(observation.weights.rightCols(system.get_obs_input_count()));
  if (!family.is_discrete()) {
    const Covariance& noise = observation.noise;
    const bool flat =
        !noise.is_full() && (compact || system.get_channel_count() > kMaxChannelsForDenseNoise);
    params["R"] = flat ? write_vector(noise.values) : write_matrix(noise.to_dense());
  }
  if (family.shape) {
    params[std::string(family.shape->name)] = write_vector(
        family.shape->is_reciprocal ? Vector(observation.shape.cwiseInverse()) : observation.shape);
  }
  return params;
}

}  // namespace latdim::components
