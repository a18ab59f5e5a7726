#pragma once

#include "components/latent/linear/system_json.hpp"
#include "components/transition/markov.hpp"

namespace latdim::components {

/// The state at a step governs both the transition into that step and its observation.
struct SwitchingSystem {
  static SwitchingSystem from_linear(LinearSystem system);
  /// Unless `params` names a family, it is Gaussian if the states have an R and Poisson if not.
  static const ObservationFamily& identify_family(const Json& params);
  static SwitchingSystem read_json(const Json& params);

  [[nodiscard]] Index get_dim() const { return states.front().get_dim(); }
  [[nodiscard]] Index get_state_count() const { return std::ssize(states); }
  [[nodiscard]] bool shares_emissions() const;
  /// `indices` may have repeats.
  [[nodiscard]] SwitchingSystem select_states(const std::vector<Index>& indices) const;
  [[nodiscard]] Json write_json(const ObservationFamily& family, bool compact) const;

  MarkovChain chain;
  std::vector<LinearSystem> states;
};

/// Calls `read_state` for each entry of `states`, and names that entry in any InvalidParameter.
/// `read_state` returns false if the entry's shapes differ from those of the first.
void for_each_state_json(const Json& params, const std::function<bool(const Json&)>& read_state);

}  // namespace latdim::components
