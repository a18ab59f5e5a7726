#pragma once

// The options that hold parameter groups fixed or give them priors. Values are in the data's units.

#include <map>
#include <string>

#include "components/latent/linear/subspace.hpp"
#include "latdim/json.hpp"

namespace latdim::components {

class ConstraintOptions {
 public:
  /// The first of them is `initial`.
  static Json describe_options();

  explicit ConstraintOptions(const Json& options, Index state_inputs = 0, Index obs_inputs = 0);

  [[nodiscard]] bool is_fixed(const std::string& group) const { return fixed_.contains(group); }
  [[nodiscard]] bool has_prior(const std::string& name) const { return priors_.contains(name); }
  [[nodiscard]] bool has_fixed_groups() const { return !fixed_.empty(); }
  /// True if a fixed group or a prior depends on the latent basis.
  [[nodiscard]] bool determines_basis() const;
  [[nodiscard]] bool empty() const { return fixed_.empty() && priors_.empty(); }
  [[nodiscard]] bool requires_stability() const { return stable_; }
  /// The dimension that the given matrices imply. Scalars imply none.
  [[nodiscard]] std::optional<Index> find_required_dim() const;
  /// The form of a fixed R.
  [[nodiscard]] std::optional<CovarianceForm> find_required_noise(Index channels) const;

  /// Resolves `initial=auto`, or validates the requested value.
  [[nodiscard]] InitialState resolve_initial_state(const std::string& requested, const Units& units,
                                                   const SubspaceInitializer& subspace) const;

  /// Writes the fixed values into a system that is in the data's units and has a free first state.
  [[nodiscard]] LinearSystem apply_fixed_values(LinearSystem system) const;
  /// Free columns and priors for `system`, in working units. The floors are left to the caller.
  [[nodiscard]] SystemConstraints create_constraints(const LinearSystem& system, const Units& units,
                                                     bool several_trials) const;

 private:
  [[nodiscard]] RegressionConstraints create_regression_constraints(
      const Regression& regression, const std::array<std::string, 4>& groups,
      const std::string& weights_prior, const Scaling& inputs, const Scaling* targets) const;
  void read_noise_prior(const std::string& group, const Covariance& noise, const Scaling* targets,
                        Prior& prior) const;

  std::map<std::string, Json> fixed_;
  std::map<std::string, Json> priors_;
  Index state_inputs_;
  Index obs_inputs_;
  bool stable_ = false;
  bool resumed_ = false;
};

}  // namespace latdim::components
