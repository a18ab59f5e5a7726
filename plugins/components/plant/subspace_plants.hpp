#pragma once

#include "components/plant/modal_plant.hpp"
#include "components/plant/plant_data.hpp"

namespace latdim::components {

/// N4SID estimates of every order up to a limit, which share one sequence of states. Their
/// operating point is the mean of the data.
class SubspacePlants {
 public:
  /// `horizon` is the number of past steps, and of future ones, in each window.
  SubspacePlants(PlantData data, Index horizon, Index max_order);

  /// It is 0 if there are too few complete windows.
  [[nodiscard]] Index get_max_order() const { return max_order_; }
  [[nodiscard]] ModalPlant estimate_plant(Index order) const;

 private:
  Index max_order_ = 0;
  Matrix transition_gram_;  ///< Of [0, u(t), x(t), x(t+1)].
  Matrix output_gram_;      ///< Of [0, v(t), x(t), y(t)].
  Index output_count_;
  Vector drive_means_;
  Vector direct_means_;
  Vector output_means_;
};

/// In increasing order.
std::vector<Index> list_subspace_horizons(const PlantData& data);

}  // namespace latdim::components
