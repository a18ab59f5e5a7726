#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/rows.hpp"
#include "io/table.hpp"
#include "io/time_axis.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// What each column of a table is used for.
struct Roles {
  std::vector<std::size_t> channels;
  std::vector<std::size_t> state_inputs;
  std::vector<std::size_t> obs_inputs;
  std::vector<std::size_t> confidences;    ///< Empty unless the channels are complete keypoints.
  std::vector<std::size_t> unselected;     ///< Numeric columns that --columns excludes.
  std::vector<std::size_t> label_columns;  ///< Of text or identifiers, which no option mentions.
  std::vector<SetAside> set_aside;
  std::optional<TimeAxis> time_axis;
};

/// Whether `name` is such as "subject" or "trial_id", whose numbers are codes.
bool is_label_name(const std::string& name);

/// Whether `name` is such as "patient" or "sweep", which could also be that of a measurement.
bool is_group_name(const std::string& name);

/// Assigns each column its role and validates the cells that will be used. Applies --missing, and
/// may add trial starts to `plan` from label columns.
Roles assign_roles(Table& table, RowPlan& plan, const ReadOptions& options);

}  // namespace latdim::io
