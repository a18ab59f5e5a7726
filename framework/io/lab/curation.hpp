#pragma once

// Which units of a spike sorter, or regions of a cell detector, are kept.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "io/lab/binning.hpp"
#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// A label for each unit, by its identifier.
using UnitLabels = std::map<std::string, std::string>;

/// Reads the first of `columns` that the cluster table at `path` has. Empty if it has none, or if
/// there is no such file. A table with no header is read as identifiers and labels.
UnitLabels read_cluster_labels(const std::filesystem::path& path,
                               const std::vector<std::string>& columns);

/// Converts IBL's scores, the share of quality metrics that a unit passes, to groups.
UnitLabels convert_ibl_scores(UnitLabels scores);

/// Sets each unit's group from the `curated` labels. If those mark no unit as good, the units that
/// they leave unsorted take the `sorter`'s labels.
void assign_unit_groups(SpikeTimes& spikes, const UnitLabels& curated, const UnitLabels& sorter);

/// Keeps the units in the groups of --units: by default the good ones, or else the unsorted ones.
void filter_unit_groups(SpikeTimes& spikes, const ReadOptions& options);

/// Names each column as the region of its index, and keeps those that are not 0 in `is_cell`,
/// unless --units is "all".
void filter_regions(Table& table, const std::vector<double>& is_cell, const ReadOptions& options);

/// Whether `filter_regions` was applied to `table`.
bool has_region_channels(const Table& table);

/// The first column of suite2p's `iscell`. Its second holds the classifier's probabilities.
std::vector<double> get_cell_flags(const Array& iscell);

}  // namespace latdim::io
