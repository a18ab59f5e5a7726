#include "model/search_space.hpp"

#include <algorithm>

namespace latdim::host {
namespace {

Range merge_ranges(const std::vector<SearchSpace::Variant>& variants,
                   Range SearchSpace::Variant::* axis) {
  Range merged = variants.front().*axis;
  for (const auto& variant : variants) {
    merged = {std::min(merged.first, (variant.*axis).first),
              std::max(merged.last, (variant.*axis).last)};
  }
  return merged;
}

}  // namespace

bool SearchSpace::is_feasible(const GridIndex& index) const {
  return index.variant >= 0 && index.variant < std::ssize(variants) &&
         variants[index.variant].dims.contains(index.dim) &&
         variants[index.variant].states.contains(index.states);
}

Candidate SearchSpace::get_candidate(const GridIndex& index) const {
  return {index.dim, index.states, variants.at(index.variant).options};
}

Range SearchSpace::get_dim_range() const { return merge_ranges(variants, &Variant::dims); }

Range SearchSpace::get_state_range() const { return merge_ranges(variants, &Variant::states); }

std::vector<GridIndex> SearchSpace::list_indices(const Range& dims, const Range& states) const {
  std::vector<GridIndex> indices;
  for (int variant = 0; variant < std::ssize(variants); ++variant) {
    for (int k = states.first; k <= states.last; ++k) {
      for (int dim = dims.first; dim <= dims.last; ++dim) indices.push_back({variant, k, dim});
    }
  }
  return indices;
}

}  // namespace latdim::host
