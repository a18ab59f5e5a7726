#pragma once

// Each check throws InputError, with the estimate, if the task would run out of memory.

#include <vector>

#include "execution/problem.hpp"

namespace latdim::host {

void check_preparation_memory(const ModelInfo& model, const DataView& view);

/// `extra_view_count` views of the data are prepared besides the problem's own.
void check_fit_memory(const Problem& problem, const std::vector<GridIndex>& indices,
                      int extra_view_count = 0);

}  // namespace latdim::host
