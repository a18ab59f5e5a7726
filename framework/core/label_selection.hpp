#pragma once

#include <span>
#include <vector>

#include "latdim/dataset.hpp"

namespace latdim {

/// The entries of `values` at `indices`. Empty `values` stand for an absent list, and stay empty.
template <class Value>
std::vector<Value> select_entries(const std::vector<Value>& values,
                                  std::span<const std::size_t> indices) {
  std::vector<Value> selected;
  if (values.empty()) return selected;
  selected.reserve(indices.size());
  for (const std::size_t index : indices) selected.push_back(values[index]);
  return selected;
}

/// Keeps the labels and identifiers of `trials`, and the entries of the row index at `rows`.
inline void select_labels(Dataset& data, std::span<const std::size_t> trials,
                          std::span<const std::size_t> rows) {
  data.trial_labels = select_entries(data.trial_labels, trials);
  data.trial_ids = select_entries(data.trial_ids, trials);
  if (!data.row_index) return;
  const RowIndex& index = *data.row_index;
  data.row_index = std::make_shared<RowIndex>(index.name, select_entries(index.labels, rows),
                                              select_entries(index.times, rows), index.has_dates,
                                              select_entries(index.source_rows, rows));
}

}  // namespace latdim
