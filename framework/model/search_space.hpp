#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "latdim/candidate.hpp"
#include "latdim/options.hpp"

namespace latdim::host {

/// A candidate's position in the search space. Each variant of the options nests in the next.
struct GridIndex {
  int variant = 0;
  int states = 1;
  int dim = 0;

  auto operator<=>(const GridIndex&) const = default;
  [[nodiscard]] GridIndex with_dim(int replacement) const { return {variant, states, replacement}; }
  [[nodiscard]] GridIndex with_states(int replacement) const { return {variant, replacement, dim}; }
};

using Axis = int GridIndex::*;

/// With kInternal, the model runs its own optimizer when a fit is created, and the host takes no
/// step.
enum class StepKind : std::uint8_t { kClosedForm, kMonotone, kApproximate, kInternal };

/// The candidates that a model can fit to one view.
struct SearchSpace {
  struct Variant {
    Json options = Json::object();
    Range dims{0, 0};
    Range states{1, 1};
  };

  [[nodiscard]] bool is_feasible(const GridIndex& index) const;
  [[nodiscard]] bool is_closed_form() const { return step == StepKind::kClosedForm; }
  [[nodiscard]] Candidate get_candidate(const GridIndex& index) const;
  /// The union over all variants.
  [[nodiscard]] Range get_dim_range() const;
  [[nodiscard]] Range get_state_range() const;
  /// Lists every variant of every size in the ranges, feasible or not.
  [[nodiscard]] std::vector<GridIndex> list_indices(const Range& dims, const Range& states) const;
  [[nodiscard]] std::vector<GridIndex> list_variants(int dim, int states) const {
    return list_indices({dim, dim}, {states, states});
  }

  std::vector<Variant> variants;
  StepKind step = StepKind::kMonotone;
  bool nested = false;  ///< A larger candidate can always match a smaller one's likelihood.
  /// From this dimension on, the search takes strides and tries few warm starts.
  int min_expensive_dim = std::numeric_limits<int>::max();
  int max_automatic_dim = 40;  ///< The largest dimension to try without --dims.
  int start_count = 1;
  int suggested_dim = 0;
  int exact_dim =
      0;  ///< If positive, the rank of noise-free data, which an automatic range includes.
  std::size_t burn_in = 0;  ///< Steps at the start of a held-out trial that are not scored.
  Json resolved_options = Json::object();  ///< The values chosen for automatic options.
  std::vector<std::string> notes;
  std::string unsuitable_reason;  ///< Why an automatic choice should skip this model.
};

}  // namespace latdim::host
