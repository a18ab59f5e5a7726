#include "core/control_group.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace latdim::host {
namespace {

/// A file that is absent, or that holds "max" or -1, sets no limit.
void apply_limits(const std::filesystem::path& directory, ControlGroupLimits& limits) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (double bytes = 0; std::ifstream(directory / name) >> bytes)
      limits.memory_bytes = std::min(limits.memory_bytes, bytes);
  }
  double quota = 0;
  double period = 0;
  const bool has_quota = (std::ifstream(directory / "cpu.max") >> quota >> period) ||
                         ((std::ifstream(directory / "cpu.cfs_quota_us") >> quota) &&
                          (std::ifstream(directory / "cpu.cfs_period_us") >> period));
  if (has_quota && quota > 0 && period > 0)
    limits.cpu_count = std::min(limits.cpu_count, quota / period);
}

}  // namespace

ControlGroupLimits read_control_group_limits(const std::filesystem::path& root) {
  ControlGroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (!controllers.empty() && controllers != "memory" && !controllers.contains("cpu")) continue;
    std::filesystem::path directory = root / "sys/fs/cgroup" / controllers;
    for (const auto& part : std::filesystem::path(group)) {
      directory /= part.relative_path();
      apply_limits(directory, limits);
    }
  }
  return limits;
}

}  // namespace latdim::host
