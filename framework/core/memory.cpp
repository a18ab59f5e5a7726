#include "core/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <fstream>

#include "core/control_group.hpp"
#include "latdim/out_of_memory.hpp"

namespace latdim::host {
namespace {

std::string format_bytes(double bytes) {
  return bytes < 1e9 ? std::format("{:.0f} MB", bytes / 1e6)
                     : std::format("{:.1f} GB", bytes / 1e9);
}

double get_soft_limit(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return static_cast<double>(limit.rlim_cur);
}

}  // namespace

std::string AvailableMemory::format_shortfall(double required_bytes) const {
  return std::format("needs about {} of memory, and {} is free {}", format_bytes(required_bytes),
                     format_bytes(bytes), limit_name);
}

AvailableMemory get_available_memory() {
  static const double cgroup_limit = read_control_group_limits().memory_bytes;
  const auto page_bytes = static_cast<double>(sysconf(_SC_PAGESIZE));
  double mapped_pages = 0;
  double resident_pages = 0;
  double file_pages = 0;  // The kernel can evict these and read them again.
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages >> file_pages;
  const double anonymous_bytes = page_bytes * (resident_pages - file_pages);
  const auto subtract_used = [](double limit, double used, const char* name) {
    return AvailableMemory{std::max(limit - used, 0.0), limit, name};
  };
  return std::ranges::min(
      {subtract_used(page_bytes * static_cast<double>(sysconf(_SC_PHYS_PAGES)), anonymous_bytes,
                     "on this machine"),
       subtract_used(cgroup_limit, anonymous_bytes, "under the control group's limit"),
       subtract_used(get_soft_limit(RLIMIT_AS), page_bytes * mapped_pages, "under `ulimit -v`"),
       subtract_used(get_soft_limit(RLIMIT_DATA), anonymous_bytes, "under `ulimit -d`")},
      {}, &AvailableMemory::bytes);
}

}  // namespace latdim::host

latdim::OutOfMemory::OutOfMemory(const std::string& task)
    : Error([&] {
        const host::AvailableMemory memory = host::get_available_memory();
        return std::format("out of memory while {}; the limit is {} {}", task,
                           host::format_bytes(memory.limit_bytes), memory.limit_name);
      }()) {}
