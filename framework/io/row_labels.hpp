#pragma once

// What a table calls its rows and trials, so that outputs can be matched to the input.

#include "io/roles.hpp"

namespace latdim::io {

/// The dates, times or names of the steps of `order`, if the table has any.
std::optional<RowIndex> read_row_index(const Table& table, const Roles& roles,
                                       const RowOrder& order);

/// Appends `next` to `index`. Resets `index` if either is absent or they are of different kinds.
void append_row_index(std::optional<RowIndex>& index, std::optional<RowIndex> next);

/// RowIndex::source_rows, for a table whose first row has the index `offset`.
std::vector<std::int64_t> list_source_rows(const Table& table, const RowOrder& order,
                                           std::size_t offset);

/// Each trial's value in the column that splits the trials, or an empty list if there is none.
std::vector<std::string> read_trial_ids(const Table& table, const RowPlan& plan,
                                        const RowOrder& order);

}  // namespace latdim::io
