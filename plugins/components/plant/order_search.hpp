#pragma once

// Fits a plant of each order, and chooses among them.

#include "components/plant/output_error.hpp"
#include "latdim/kit/host.hpp"

namespace latdim::components {

struct PlantOrderFits {
  PlantFit simulation;     ///< Minimizes the simulation error.
  PlantFit prediction;     ///< Minimizes the prediction error, with autoregressive noise.
  double fit_percent = 0;  ///< That of `simulation`.
  double bic = 0;          ///< That of `prediction`.
};

struct PlantSearch {
  std::vector<PlantOrderFits> orders;  ///< From order 0.
  Index order = 0;
  Index significant_order = 0;  ///< The order that BIC supports.
  bool is_exact = false;        ///< Whether `order` reproduces the outputs to rounding.
  OutputErrorOptions options;   ///< Those of each `prediction`.
};

/// `reference` is any model of the data. Its truncations are among the starting points.
PlantSearch search_plant_orders(const kit::Host& host, const PlantData& data,
                                const BalancedRealization& reference, Index max_order);

}  // namespace latdim::components
