#pragma once

#include <optional>

#include "io/lab/binning.hpp"

namespace latdim::io {

/// Returns nullopt unless `table` has a unit column and a spike time column.
std::optional<SpikeTimes> extract_spike_times(const Table& table, const ReadOptions& options);

}  // namespace latdim::io
