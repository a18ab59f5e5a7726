#pragma once

#include <filesystem>
#include <limits>

namespace latdim::host {

/// The limits that a container or a cluster job sets on this process. Infinity is no limit.
struct ControlGroupLimits {
  double memory_bytes = std::numeric_limits<double>::infinity();
  double cpu_count = std::numeric_limits<double>::infinity();  ///< The quota, in cores.
};

/// The minimum over the process's control groups (version 1 or 2) and their ancestors. `root` is
/// the directory that holds proc and sys.
ControlGroupLimits read_control_group_limits(const std::filesystem::path& root = "/");

}  // namespace latdim::host
