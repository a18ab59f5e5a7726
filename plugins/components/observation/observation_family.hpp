#pragma once

// The registry of observation families. A new family is one source file that defines an
// ObservationFamily, and one entry in observation_family.cpp.

#include <string_view>

#include "components/observation/observation_model.hpp"
#include "latdim/json.hpp"

namespace latdim::components {

/// Describes ObservationParameters::shape.
struct ShapeParameter {
  std::string_view name;       ///< Its key in a model file.
  bool is_reciprocal = false;  ///< The file holds 1 / shape.
  double initial = 0;
  std::array<double, 2> fitted_range{};
  std::array<double, 2> file_range{};  ///< The values that a model file may hold.
};

/// A count family near the predictor that gives some mean.
struct LinkExpansion {
  double predictor = 0;
  double slope = 0;            ///< The mean's derivative in the predictor.
  double curvature_ratio = 0;  ///< Its second derivative divided by its first.
  double variance = 0;         ///< Of the count.

  /// The variance of Gaussian noise on the predictor that is equally informative.
  [[nodiscard]] double get_equivalent_variance() const { return variance / (slope * slope); }
};

struct ObservationFamily {
  std::string_view name;      ///< The value of the option `observations`.
  std::string_view noise{};   ///< The value of the option `noise` that selects it, if one does.
  bool is_conjugate = false;  ///< Its potentials are exact, and need no posterior.
  bool is_time_invariant = false;  ///< It sets GaussianPotentials::time_invariant.
  double max_count = 0;            ///< 0 for real values, which have an R.
  std::optional<ShapeParameter> shape{};
  LinkExpansion (*expand_link)(double mean, double shape) = nullptr;  ///< Only for counts.
  std::shared_ptr<ObservationModel> (*create_model)(ObservationSetup) = nullptr;

  [[nodiscard]] bool is_discrete() const { return max_count > 0; }
};

template <class Model>
std::shared_ptr<ObservationModel> create_observation_model(ObservationSetup setup) {
  return std::make_shared<Model>(std::move(setup));
}

std::span<const ObservationFamily* const> get_observation_families();

/// The description of the option `observations`. A `default_name` of "auto" is also a choice.
Json describe_observations_option(const std::string& default_name, const std::string& help);

/// The family of that name. `noise` is the option's value. Throws InputError if they conflict.
const ObservationFamily& find_observation_family(std::string_view name,
                                                 std::string_view noise = "auto");

/// For a count family, ObservationParameters::noise at each channel's mean count.
Covariance compute_equivalent_noise(const ObservationFamily& family, const ObservationData& data,
                                    const Vector& shape);

}  // namespace latdim::components
