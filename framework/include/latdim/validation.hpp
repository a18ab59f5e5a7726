#pragma once

// Scores a fitted model on data that it was not fitted to.

#include "latdim/context.hpp"
#include "latdim/results.hpp"

namespace latdim {

struct ValidationSplit {
  Dataset training;
  Dataset held_out;
};

/// Holds out `percent` of the data: the end of each trial or, with ten trials or more, whole trials
/// at even intervals. Throws InputError if either part would be too short.
ValidationSplit split_for_validation(const Dataset& data, double percent);

/// Adds `validation` to the summary of `result`, which must hold its `model`, and replaces any of
/// its plots that the model draws again for `held_out`.
void add_validation(ModelResult& result, const Dataset& training, const Dataset& held_out,
                    const Context& context = {});

}  // namespace latdim
