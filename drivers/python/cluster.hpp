#pragma once

#include "conversions.hpp"

namespace latdim::python {

/// Binds FitBatch and Worker, which send fits to other processes and run them there.
void bind_cluster(nb::module_& module);

}  // namespace latdim::python
