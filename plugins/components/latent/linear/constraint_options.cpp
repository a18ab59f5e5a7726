#include "components/latent/linear/constraint_options.hpp"

#include <algorithm>
#include <format>
#include <sstream>

#include "components/base/parameter_json.hpp"
#include "latdim/join.hpp"

namespace latdim::components {
namespace {

constexpr std::array kGroups{"x0", "P0", "A", "b", "B", "Q", "C", "d", "D", "R"};
constexpr std::array kPriors{"Q", "P0", "R", "dynamics", "observation"};

Covariance read_broadcast_covariance(const Json& value, const std::string& name, Index size) {
  if (value.is_number()) {
    return read_covariance(write_vector(read_broadcast(value, name, size, 1, true)), name, size);
  }
  return read_covariance(value, name, size);
}

const Json& get_prior_field(const Json& prior, std::string_view name, std::string_view key) {
  if (!prior.contains(key)) throw InputError(std::format("prior.{} needs \"{}\"", name, key));
  return prior[key];
}

void check_prior_keys(const Json& prior, const std::string& name) {
  const bool on_weights = name == "dynamics" || name == "observation";
  const std::array<std::string, 2> keys{on_weights ? "mean" : "scale",
                                        on_weights ? "precision" : "dof"};
  const auto known = [&](const auto& item) {
    return item.key() == keys[0] || item.key() == keys[1];
  };
  if (prior.is_object() && std::all_of(prior.items().begin(), prior.items().end(), known)) return;
  throw InputError(std::format(R"(prior.{} must be an object like {{"{}": 1, "{}": 10}}, not {})",
                               name, keys[0], keys[1], prior.dump()));
}

}  // namespace

Json ConstraintOptions::describe_options() {
  Json options = Json::array();
  options.push_back({{"name", "initial"},
                     {"default", "auto"},
                     {"choices", {"auto", "stationary", "estimated", "free"}},
                     {"help", "how the first state of each trial is distributed"}});
  options.push_back(
      {{"name", "stable"}, {"default", false}, {"help", "keep every pole inside the unit circle"}});
  options.push_back(
      {{"name", "fixed"},
       {"help", "groups to hold at the values of the model given to --from, as in C,d"}});
  for (const std::string group : kGroups) {
    options.push_back({{"name", "fixed." + group}, {"help", "hold " + group + " at this value"}});
  }
  for (const std::string name : kPriors) {
    const std::string help =
        name.size() <= 2 ? std::format(R"(inverse-Wishart on {}: {{"scale": S, "dof": N}})", name)
                         : std::format(R"(matrix-normal on {}: {{"mean": M, "precision": L}})",
                                       name == "dynamics" ? "[A b B]" : "[C d D]");
    options.push_back({{"name", "prior." + name}, {"help", help}});
  }
  return options;
}

ConstraintOptions::ConstraintOptions(const Json& options, Index state_inputs, Index obs_inputs)
    : state_inputs_(state_inputs),
      obs_inputs_(obs_inputs),
      stable_(options.value("stable", false)),
      resumed_(options.contains("start")) {
  for (const std::string group : kGroups) {
    if (options.contains("fixed." + group)) fixed_[group] = options["fixed." + group];
  }
  for (const std::string name : kPriors) {
    if (!options.contains("prior." + name)) continue;
    priors_[name] = options["prior." + name];
    check_prior_keys(priors_[name], name);
  }
  const Json listed = options.value("fixed", Json(""));
  if (!listed.is_string()) throw InputError("`fixed` takes group names, as in fixed=C,d");
  std::istringstream groups(listed.get<std::string>());
  for (std::string group; std::getline(groups, group, ',');) {
    if (std::ranges::find(kGroups, group) == kGroups.end()) {
      throw InputError(std::format("fixed: there is no parameter group '{}'; the groups are {}",
                                   group, join_strings(kGroups, ", ")));
    }
    if (is_fixed(group)) continue;
    if (!resumed_) {
      throw InputError(std::format(
          "fixed={0} needs a value to hold: give a model with --from, or --set fixed.{0}=VALUE",
          group));
    }
    const bool may_be_absent = group == "b" || group == "d";
    fixed_[group] = may_be_absent ? options["start"].value(group, Json(0))
                                  : get_parameter(options["start"], group);
  }
}

bool ConstraintOptions::determines_basis() const {
  const auto on_state = [](const auto& entry) { return entry.first != "R" && entry.first != "D"; };
  return std::ranges::any_of(fixed_, on_state) || std::ranges::any_of(priors_, on_state);
}

std::optional<Index> ConstraintOptions::find_required_dim() const {
  for (const auto& [group, value] : fixed_) {
    if (!value.is_array() || group == "d" || group == "D" || group == "R") continue;
    return group == "C" && !value.empty() ? std::ssize(value[0]) : std::ssize(value);
  }
  for (const auto& [name, prior] : priors_) {
    const Index known_count = name == "dynamics"      ? 1 + state_inputs_
                              : name == "observation" ? 1 + obs_inputs_
                                                      : 0;
    for (const Json& value : prior) {
      if (name == "R" || !value.is_array() || value.empty()) continue;
      const Index columns = std::ssize(value[0].is_array() ? value[0] : value);
      return std::max<Index>(columns - known_count, 0);
    }
  }
  return {};
}

std::optional<CovarianceForm> ConstraintOptions::find_required_noise(Index channels) const {
  if (!is_fixed("R")) return {};
  return read_broadcast_covariance(fixed_.at("R"), "R", channels).form;
}

InitialState ConstraintOptions::resolve_initial_state(const std::string& requested,
                                                      const Units& units,
                                                      const SubspaceInitializer& subspace) const {
  const bool constrains_P0 = is_fixed("P0") || has_prior("P0");
  const bool has_inputs = units.state_inputs.size() > 0;
  const bool constrains_mean =
      has_inputs || is_fixed("b") || is_fixed("x0") || has_prior("dynamics");
  // A resumed fit inherits its `initial` option, unless that conflicts with the new constraints.
  const bool is_superseded = resumed_ && ((requested != "free" && constrains_P0) ||
                                          (requested == "stationary" && constrains_mean));
  if (requested == "auto" || is_superseded) {
    if (constrains_P0) return InitialState::kFree;
    if (!has_inputs && !determines_basis() && subspace.is_stationary())
      return InitialState::kStationary;
    return subspace.has_varied_starts() ? InitialState::kFree : InitialState::kEstimated;
  }
  const InitialState kind = parse_initial_state(requested);
  if (kind != InitialState::kFree && constrains_P0) {
    throw InputError(std::format(
        "initial={} derives P0, so P0 cannot be fixed or have a prior; use initial=free",
        requested));
  }
  if (kind == InitialState::kStationary && constrains_mean) {
    throw InputError(
        "initial=stationary cannot go with state inputs, a fixed b or x0, or a prior on the "
        "dynamics; use initial=estimated");
  }
  return kind;
}

LinearSystem ConstraintOptions::apply_fixed_values(LinearSystem system) const {
  const Index d = system.get_dim();
  const Index p = system.get_channel_count();
  // The start's basis is changed to match the fixed C by least squares, if that map is invertible.
  if (is_fixed("C") && d <= p) {
    const Matrix C = read_broadcast(fixed_.at("C"), "C", p, d);
    const Matrix to = multiply_matrices(invert_moments(multiply_transposed_left(C, C)),
                                        multiply_transposed_left(C, system.get_C()));
    const Vector squares = decompose_column_gram(to).values;
    if (d > 0 && compute_max_abs(C - system.get_C()) > 1e-9 * compute_max_abs(C) &&
        squares(d - 1) > 1e-10 * squares(0)) {
      system = system.change_basis(to, solve_lu(to, make_identity(d)).solution);
    }
  }
  const auto set_weights = [&](const std::string& group, auto&& block, bool is_vector) {
    if (is_fixed(group))
      block = read_broadcast(fixed_.at(group), group, block.rows(), block.cols(), is_vector);
  };
  const auto set_noise = [&](const std::string& group, Covariance& noise) {
    if (!is_fixed(group)) return;
    const Covariance given = read_broadcast_covariance(fixed_.at(group), group, noise.size());
    if (given.is_full() && !noise.is_full()) {
      throw InputError("the fixed R is not diagonal, so it needs noise=full");
    }
    noise = given.convert_to(noise.is_full() ? CovarianceForm::kFull : CovarianceForm::kDiagonal);
  };
  Dynamics& dynamics = system.dynamics;
  set_weights("x0", dynamics.first.weights, true);
  set_weights("A", dynamics.get_A(), false);
  set_weights("b", dynamics.get_b(), true);
  set_weights("B", dynamics.transition.weights.rightCols(dynamics.get_input_count()), false);
  set_weights("C", system.get_C(), false);
  set_weights("d", system.get_d(), true);
  set_weights("D", system.observation.weights.rightCols(system.get_obs_input_count()), false);
  set_noise("P0", dynamics.first.noise);
  set_noise("Q", dynamics.transition.noise);
  set_noise("R", system.observation.noise);
  return system;
}

void ConstraintOptions::read_noise_prior(const std::string& group, const Covariance& noise,
                                         const Scaling* targets, Prior& prior) const {
  if (!has_prior(group)) return;
  const Json& given = priors_.at(group);
  Covariance scale = read_broadcast_covariance(get_prior_field(given, group, "scale"),
                                               "prior." + group + ".scale", noise.size());
  if (targets != nullptr) scale = scale.scale_coordinates(targets->scale.cwiseInverse());
  prior.scale =
      scale.convert_to(noise.is_full() ? CovarianceForm::kFull : CovarianceForm::kDiagonal).values;
  const Json& dof = get_prior_field(given, group, "dof");
  if (!dof.is_number() || !(dof.get<double>() > 0)) {
    throw InputError(std::format("prior.{}: dof must be a positive number", group));
  }
  prior.dof = dof;
}

RegressionConstraints ConstraintOptions::create_regression_constraints(
    const Regression& regression, const std::array<std::string, 4>& groups,
    const std::string& weights_prior, const Scaling& inputs, const Scaling* targets) const {
  const Index rows = regression.weights.rows();
  const Index columns = regression.weights.cols();
  const Index dim = columns - 1 - inputs.size();
  RegressionConstraints constraints;
  for (Index c = 0; c < columns; ++c) {
    if (!is_fixed(groups[c < dim ? 0 : c == dim ? 1 : 2])) constraints.free_columns.push_back(c);
  }
  constraints.noise_fixed = is_fixed(groups[3]);
  read_noise_prior(groups[3], regression.noise, targets, constraints.prior);
  if (!has_prior(weights_prior)) return constraints;

  const Json& given = priors_.at(weights_prior);
  const std::string name = "prior." + weights_prior;
  const Json mean = given.value("mean", Json(0));
  Matrix weights = read_broadcast(mean, name + ".mean", rows, columns);
  if (mean.is_number()) weights.rightCols(columns - dim).setZero();
  const Json& precision = get_prior_field(given, weights_prior, "precision");
  const Matrix strength =
      symmetrise_matrix(read_broadcast(precision, name + ".precision", columns, columns));
  if (const double min_eigenvalue = compute_symmetric_eigenvalues(strength).minCoeff();
      min_eigenvalue < -1e-12 * compute_max_abs(strength)) {
    throw InvalidParameter(
        name, InvalidParameter::Cause::kNotPositiveDefinite,
        std::format("{}.precision has the negative eigenvalue {:.6g}", name, min_eigenvalue));
  }
  constraints.prior.mean = standardize_weights(weights, inputs, targets);
  constraints.prior.precision = apply_congruence(make_regressor_scaling(dim, inputs), strength);
  constraints.prior.weighted_columns =
      static_cast<double>((strength.diagonal().array() > 0).count());
  return constraints;
}

SystemConstraints ConstraintOptions::create_constraints(const LinearSystem& system,
                                                        const Units& units,
                                                        bool several_trials) const {
  const Dynamics& dynamics = system.dynamics;
  SystemConstraints constraints{
      {create_regression_constraints(dynamics.transition, {"A", "b", "B", "Q"}, "dynamics",
                                     units.state_inputs, nullptr),
       {},
       stable_},
      create_regression_constraints(system.observation, {"C", "d", "D", "R"}, "observation",
                                    units.obs_inputs, &units.outputs)};
  RegressionConstraints& first = constraints.dynamics.first;
  const bool stationary = dynamics.initial == InitialState::kStationary;
  if (stationary) std::erase(constraints.dynamics.transition.free_columns, system.get_dim());
  if (!stationary && !is_fixed("x0")) first.free_columns = {0};
  first.noise_fixed =
      stationary || is_fixed("P0") ||
      (dynamics.initial != InitialState::kFree && !several_trials && !is_fixed("x0"));
  read_noise_prior("P0", dynamics.first.noise, nullptr, first.prior);
  return constraints;
}

}  // namespace latdim::components
