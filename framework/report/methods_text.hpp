#pragma once

#include "latdim/results.hpp"

namespace latdim::report {

/// Adds the keys `methods` and `references` to the `document` of a selection or a fit.
void add_methods(Json& document, const MethodDescription& model,
                 const MethodDescription& criterion = {});

}  // namespace latdim::report
