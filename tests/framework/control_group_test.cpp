#include "core/control_group.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <map>
#include <string>

namespace latdim::host {
namespace {

ControlGroupLimits read_limits(const std::map<std::string, std::string>& files) {
  const auto root =
      std::filesystem::path(::testing::TempDir()) / ("cgroup" + std::to_string(getpid()));
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content << '\n';
  }
  const ControlGroupLimits limits = read_control_group_limits(root);
  std::filesystem::remove_all(root);
  return limits;
}

TEST(ControlGroup, Version2TakesTheMinimumOverAncestors) {
  const auto limits = read_limits({{"proc/self/cgroup", "0::/jobs/7"},
                                   {"sys/fs/cgroup/jobs/cpu.max", "250000 100000"},
                                   {"sys/fs/cgroup/jobs/memory.max", "max"},
                                   {"sys/fs/cgroup/jobs/7/cpu.max", "max 100000"},
                                   {"sys/fs/cgroup/jobs/7/memory.max", "4000"}});
  EXPECT_EQ(limits.cpu_count, 2.5);
  EXPECT_EQ(limits.memory_bytes, 4000);
}

TEST(ControlGroup, Version1ReadsEachController) {
  const auto limits =
      read_limits({{"proc/self/cgroup", "4:cpu,cpuacct:/docker/a\n3:memory:/docker/a"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                   {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"},
                   {"sys/fs/cgroup/memory/docker/a/memory.limit_in_bytes", "900"}});
  EXPECT_EQ(limits.cpu_count, 0.5);
  EXPECT_EQ(limits.memory_bytes, 900);
}

TEST(ControlGroup, ANegativeQuotaIsNoLimit) {
  const auto limits = read_limits({{"proc/self/cgroup", "4:cpu:/"},
                                   {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                                   {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}});
  EXPECT_TRUE(std::isinf(limits.cpu_count));
}

}  // namespace
}  // namespace latdim::host
