#pragma once

#include <string>

namespace latdim::host {

/// The bytes that this process may still allocate, 0 or more, and the limit that determines them.
struct AvailableMemory {
  double bytes = 0;
  double limit_bytes = 0;
  const char* limit_name = "";

  /// Such as "needs about 3.1 GB of memory, and 2.0 GB is free under the control group's limit".
  [[nodiscard]] std::string format_shortfall(double required_bytes) const;
};

/// The minimum over the machine, the control group (a cluster job or a container) and `ulimit`.
AvailableMemory get_available_memory();

}  // namespace latdim::host
