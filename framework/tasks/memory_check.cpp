#include "tasks/memory_check.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "core/messages.hpp"
#include "execution/run_job.hpp"

namespace latdim::host {
namespace {

void require_memory(double bytes, const DataView& view, const std::string& task,
                    const char* remedy) {
  const AvailableMemory available = get_available_memory();
  if (bytes <= available.bytes) return;
  throw_input_error("{}: {} {}. Allow more memory, or {}", view.data->name, task,
                    available.format_shortfall(bytes), remedy);
}

double estimate_preparation_bytes(const ModelInfo& model, const DataView& view) {
  return model.data_copies *
         static_cast<double>(view.count_steps() * view.channels.size() * sizeof(double));
}

}  // namespace

void check_preparation_memory(const ModelInfo& model, const DataView& view) {
  constexpr double kOverheadBytes = 30e6;
  // The smallest fit needs about as much as the preparation.
  require_memory(2 * estimate_preparation_bytes(model, view) + kOverheadBytes, view,
                 "even the smallest fit", "use fewer steps or channels");
}

void check_fit_memory(const Problem& problem, const std::vector<GridIndex>& indices,
                      int extra_view_count) {
  const auto get_fit_bytes = [&](const GridIndex& index) {
    return problem.space.is_feasible(index) ? problem.count_parameters(index).memory : 0;
  };
  const GridIndex largest = std::ranges::max(indices, {}, get_fit_bytes);
  require_memory(
      get_fit_bytes(largest) +
          extra_view_count * estimate_preparation_bytes(problem.model.get_info(), problem.view),
      problem.view, "fitting " + format_size(largest),
      extra_view_count > 0
          ? "ask for fewer dimensions, fewer steps or channels, or no cross-validation"
          : "ask for fewer dimensions, or fewer steps or channels");
}

}  // namespace latdim::host
