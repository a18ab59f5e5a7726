#pragma once

#include "latdim/dataset.hpp"

namespace latdim::io {

/// In count data, sets to missing the few values that far exceed all others in their channel. A
/// model would need extra dimensions to explain them, and would converge slowly.
Dataset mask_artefacts(Dataset data);

}  // namespace latdim::io
