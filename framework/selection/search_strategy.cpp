#include "selection/search_strategy.hpp"

#include "core/strings.hpp"

namespace latdim::host {

Range SearchBounds::resolve_dims(const SearchSpace& space) const {
  if (dims) return *dims;
  const Range feasible = space.get_dim_range();
  const int cap = space.is_closed_form() ? feasible.last : space.max_automatic_dim;
  return {feasible.first, std::clamp(std::min(cap, max_automatic_dim.value_or(cap)), feasible.first,
                                     feasible.last)};
}

Range SearchBounds::resolve_states(const SearchSpace& space) const {
  constexpr int kMaxAutomaticStates = 40;
  const Range feasible = space.get_state_range();
  return states.value_or(
      Range{feasible.first, std::clamp(kMaxAutomaticStates, feasible.first, feasible.last)});
}

const SearchStrategy& get_strategy(std::string_view name) {
  check_choice("--strategy", name, {"sweep", "annihilate"});
  return name == "sweep" ? get_sweep_strategy() : get_annihilation_strategy();
}

}  // namespace latdim::host
