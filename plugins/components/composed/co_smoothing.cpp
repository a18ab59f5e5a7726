#include "components/composed/co_smoothing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace latdim::components {
namespace {

constexpr const char* kCoSmoothingName = "co_smoothing_bits_per_spike";
constexpr std::size_t kUnitGroupCount = 4;

}  // namespace

Json describe_held_out_measures() {
  return Json::array({{{"name", kCoSmoothingName},
                       {"title", "Co-smoothing"},
                       {"unit", "bits per spike on held-out units"}}});
}

Json compute_co_smoothing(
    const ObservationData& data,
    const std::function<RowMatrix(const std::vector<Index>&)>& predict_rates) {
  // Groups are stratified by rate, so that they are alike and the order of the units is irrelevant.
  std::vector<Index> units(data.channel_count);
  std::iota(units.begin(), units.end(), 0);
  std::ranges::stable_sort(units, {}, [&](Index c) { return data.mean_counts(c); });
  double nats = 0;
  for (std::size_t group = 0; group < std::min(kUnitGroupCount, units.size()); ++group) {
    std::vector<Index> held_out;
    for (std::size_t i = group; i < units.size(); i += kUnitGroupCount)
      held_out.push_back(units[i]);
    const RowMatrix rates = predict_rates(held_out);
    for (Index t = 0; t < data.get_step_count(); ++t) {
      for (const Index c : held_out) {
        if (!data.is_observed(t, c)) continue;
        const double y = data.values(t, c);
        nats += data.mean_counts(c) - rates(t, c);
        if (y > 0) nats += y * std::log(rates(t, c) / data.mean_counts(c));
      }
    }
  }
  return {{kCoSmoothingName, {nats / std::numbers::ln2, data.values.sum()}}};
}

}  // namespace latdim::components
