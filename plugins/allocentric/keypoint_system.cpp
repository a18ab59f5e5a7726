#include "allocentric/keypoint_system.hpp"

#include <cmath>
#include <format>
#include <numbers>

#include "components/base/parameter_json.hpp"
#include "components/base/recording.hpp"

namespace latdim::allocentric {
namespace {

double read_positive(const Json& params, const std::string& name) {
  return read_variances({{name, Json::array({get_parameter(params, name)})}}, name, 1)(0);
}

const Json& get_state_entry(const Json& params, const std::string& name, Index state,
                            Index states) {
  const Json& list = get_parameter(params, name);
  if (list.is_array() && std::ssize(list) == states) return list[state];
  throw InvalidParameter(
      name, InvalidParameter::Cause::kShape,
      std::format("parameter {} needs a matrix for each of the {} states", name, states));
}

}  // namespace

Matrix make_centring_basis(Index parts, Index axes) {
  Matrix basis = Matrix::Zero(parts * axes, (parts - 1) * axes);
  for (Index i = 1; i < parts; ++i) {
    for (Index j = 0; j <= i; ++j) {
      basis.block(j * axes, (i - 1) * axes, axes, axes)
          .diagonal()
          .setConstant(j < i ? -1 : static_cast<double>(i));
    }
  }
  return basis.colwise().normalized();
}

KeypointSystem KeypointSystem::read_json(const Json& params) {
  reject_unknown_parameters(
      params, {"pi", "Ab", "Q", "Cd", "sigmasq", "nu_s", "delta_h", "sigmasq_h", "delta_v",
               "sigmasq_v", "sigmasq_loc", "sigmasq_height"});
  KeypointSystem system;
  system.variances = read_variances(params, "sigmasq", kAnySize);
  const Matrix Cd = read_matrix(get_parameter(params, "Cd"), "Cd", kAnySize, kAnySize);
  const Index others = system.get_part_count() - 1;
  if (others < 1 || Cd.cols() < 1 || (Cd.rows() != 2 * others && Cd.rows() != 3 * others)) {
    throw InvalidParameter(
        "Cd", InvalidParameter::Cause::kShape,
        std::format("parameter Cd has {} rows, but the {} parts of sigmasq need {} or {}",
                    Cd.rows(), system.get_part_count(), 2 * others, 3 * others));
  }
  system.shape =
      multiply_matrices(make_centring_basis(system.get_part_count(), Cd.rows() / others), Cd);
  if (params.contains("nu_s")) system.dof = read_positive(params, "nu_s");
  if (system.get_axis_count() == 3)
    system.height_variance = read_positive(params, "sigmasq_height");

  const Index d = system.get_dim();
  system.syllables.chain = read_syllable_chain(params);
  SwitchingRegressions& regimes = system.syllables.regimes;
  regimes.relations = {{d, kLags * d + 1, kLags * d, {}}};
  for (Index k = 0; k < system.get_state_count(); ++k) {
    const auto format_name = [k](const char* stem) { return std::format("{}[{}]", stem, k); };
    Matrix weights = read_matrix(get_state_entry(params, "Ab", k, system.get_state_count()),
                                 format_name("Ab"), d, kLags * d + 1);
    Covariance noise = read_covariance(get_state_entry(params, "Q", k, system.get_state_count()),
                                       format_name("Q"), d)
                           .convert_to(CovarianceForm::kFull);
    regimes.states.push_back({Regression{std::move(weights), std::move(noise)}});
  }
  if (params.contains("sigmasq_loc") && !params.contains("delta_v")) {
    system.random_walk_variance = read_positive(params, "sigmasq_loc");
  } else {
    read_motion(params, regimes);
  }
  return system;
}

Json KeypointSystem::to_json() const {
  Json params{{"pi", write_matrix(syllables.chain.transitions)}};
  for (const auto& state : syllables.regimes.states) {
    params["Ab"].push_back(write_matrix(state.front().weights));
    params["Q"].push_back(write_matrix(state.front().noise.values));
  }
  params["Cd"] = write_matrix(
      multiply_transposed_left(make_centring_basis(get_part_count(), get_axis_count()), shape));
  params["sigmasq"] = write_vector(variances);
  params["nu_s"] = dof;
  if (get_axis_count() == 3) params["sigmasq_height"] = height_variance;
  if (random_walk_variance) params["sigmasq_loc"] = *random_walk_variance;
  if (has_motion_model()) write_motion(syllables.regimes, params);
  return params;
}

KeypointSystem KeypointSystem::scale_lengths(double factor) const {
  KeypointSystem system = *this;
  system.shape *= factor;
  system.variances *= factor * factor;
  system.height_variance *= factor * factor;
  if (random_walk_variance) system.random_walk_variance = *random_walk_variance * factor * factor;
  if (has_motion_model()) scale_steps(system.syllables.regimes, factor);
  return system;
}

Answer simulate_keypoints(const KeypointSystem& system, const kit::View& view, std::uint64_t seed) {
  const Index d = system.get_dim();
  const Index axes = system.get_axis_count();
  const TrialOffsets trials = compute_trial_offsets(get_trial_lengths(view));
  RandomStream random(seed);
  const std::vector<Index> path = draw_path(trials, system.syllables.chain, random);
  std::vector<FactoredCovariance> noises;
  noises.reserve(system.syllables.regimes.states.size());
  for (const auto& state : system.syllables.regimes.states)
    noises.emplace_back(state.front().noise);

  RowMatrix points(path.size(), system.shape.rows());
  RowMatrix poses(path.size(), d);
  RowMatrix placements(path.size(), 3);
  Vector history = Vector::Ones(kLags * d + 1);
  Placement placement;
  double height = 0;
  for (Index t = 0; t < points.rows(); ++t) {
    const auto& state = system.syllables.regimes.states[path[t]];
    if (std::ranges::binary_search(trials, t)) {
      history.head(d) = random.draw_normal(d, 1);
      for (Index i = d; i < kLags * d; ++i)
        history(i) = history(i - d) + std::sqrt(kInitialIncrementVariance) * random.draw_normal();
      placement = {};
      height = 0;
    } else if (system.random_walk_variance) {
      const Vector step = std::sqrt(*system.random_walk_variance) * random.draw_normal(2, 1);
      placement = {placement.position + std::complex(step(0), step(1)),
                   random.draw_uniform(-std::numbers::pi, std::numbers::pi)};
    } else {
      placement = placement.draw_next_placement(std::span(state).last<2>(), random);
    }
    const Vector pose = multiply_matrices(state.front().weights, history) +
                        noises[path[t]].apply_root(random.draw_normal(d, 1));
    history.head(kLags * d) =
        (Vector(kLags * d) << history.segment(d, (kLags - 1) * d), pose).finished();
    poses.row(t) = pose;
    placements.row(t) << placement.position.real(), placement.position.imag(), placement.heading;
    const Vector body = multiply_matrices(system.shape, history.tail(d + 1));
    for (Index j = 0; j < system.get_part_count(); ++j) {
      const auto point = placement.position + std::polar(1.0, placement.heading) *
                                                  std::complex(body(j * axes), body(j * axes + 1));
      const double variance =
          system.variances(j) * system.dof / (2 * random.draw_gamma(system.dof / 2));
      auto out = points.row(t).segment(j * axes, axes);
      out = std::sqrt(variance) * random.draw_normal(1, axes);
      out(0) += point.real();
      out(1) += point.imag();
      if (axes == 3) out(2) += height + body(j * axes + 2);
    }
    if (axes == 3) height += std::sqrt(system.height_variance) * random.draw_normal();
  }
  if (!points.allFinite())
    throw Error("the simulation overflows: the pose is unstable, so reduce --steps");
  return {
      {{"kind", "keypoints"}},
      {make_step_array("observations", "channel", points), make_step_array("states", "dim", poses),
       make_step_array("placement", "coordinate", placements), make_path_array(path)}};
}

}  // namespace latdim::allocentric
