#pragma once

#include <cstddef>

#include "io/roles.hpp"
#include "io/rows.hpp"
#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

struct RowArrangement {
  RowOrder order;
  std::size_t gap_count = 0;  ///< The gaps in time that remain inside trials.
};

/// Puts the rows of `plan` in order of time, drops repeats and adds absent rows. Adds to the
/// table's notes, and throws InputError if the times allow several readings.
RowArrangement arrange_rows(Table& table, const RowPlan& plan, const Roles& roles,
                            const ReadOptions& options, bool has_external_inputs);

}  // namespace latdim::io
