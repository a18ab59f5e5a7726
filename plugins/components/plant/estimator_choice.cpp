#include "components/plant/estimator_choice.hpp"

#include <algorithm>
#include <functional>

#include "components/plant/subspace_plants.hpp"
#include "latdim/errors.hpp"

namespace latdim::components {
namespace {

constexpr Index kFoldCount = 3;
constexpr int kRefitIterations = 10;
// A pole is slow if the data spans fewer time constants than this. It can follow a trend that no
// fold contradicts, so the error of a plant that has one is multiplied by the penalty.
constexpr double kMinTimeConstantCount = 10;
constexpr double kSlowPolePenalty = 1.5;

struct PlantFold {
  PlantData training;
  PlantData test;
  /// Where each test trial lies in its training trial, whose outputs are missing there. It is empty
  /// if the test trials are simulated on their own.
  std::vector<Index> first_steps;

  [[nodiscard]] SimulatedTrials simulate_test(const ModalPlant& plant) const {
    if (first_steps.empty()) return simulate_trials(plant, test);
    SimulatedTrials result{test, simulate_trials(plant, training).predictions};
    for (std::size_t i = 0; i < test.size(); ++i) {
      Matrix& outputs = result.predictions[i];
      outputs = Matrix(outputs.middleRows(first_steps[i], test[i].get_length()));
    }
    return result;
  }
};

bool has_slow_pole(const ModalPlant& plant, Index step_count) {
  return std::ranges::any_of(plant.sections, [&](const PoleSection& section) {
    const double gap = std::abs(1 - section.centre);
    const double root = std::sqrt(std::abs(section.discriminant));
    const double distance = section.discriminant < 0 ? std::hypot(gap, root) : std::abs(gap - root);
    return distance * static_cast<double>(step_count) < kMinTimeConstantCount;
  });
}

/// Holds out third number `index` of the trials, or of each trial if there are few. A stable plant
/// is simulated through the held-out steps, because with a first state of their own, slow poles
/// could follow any drift in them.
PlantFold split_plant_data(const PlantData& data, Index index, bool stable) {
  PlantFold fold;
  const Index trial_count = std::ssize(data);
  for (Index i = 0; i < trial_count; ++i) {
    if (trial_count >= 2 * kFoldCount) {
      (i * kFoldCount / trial_count == index ? fold.test : fold.training).push_back(data[i]);
      continue;
    }
    const Index length = data[i].get_length();
    const Index end = length - (kFoldCount - index - 1) * length / kFoldCount;
    const Index first = end - length / kFoldCount;
    if (first == end || (stable && index == 0)) continue;
    fold.test.push_back(data[i].slice_steps(first, end - first));
    if (stable) {
      fold.first_steps.push_back(first);
      fold.training.emplace_back(data[i]).outputs.middleRows(first, end - first).fill(std::nan(""));
      continue;
    }
    if (first > 0) fold.training.push_back(data[i].slice_steps(0, first));
    if (length > end) fold.training.push_back(data[i].slice_steps(end, length - end));
  }
  return fold;
}

struct PlantEstimator {
  std::string method;
  std::function<std::optional<ModalPlant>(const PlantData&)> estimate_plant;
};

std::vector<PlantEstimator> list_plant_estimators(const PlantData& data,
                                                  const PlantSearch& search) {
  const auto make_refit = [](const PlantFit& fit, OutputErrorOptions options) {
    return [&fit, options](const PlantData& part) -> std::optional<ModalPlant> {
      if (!fit.is_valid()) return {};
      const PlantFit refit = refine_plant(
          part, fit_linear_parameters(part, fit.plant, options, fit), options, kRefitIterations);
      return refit.is_valid() ? std::optional(refit.plant) : std::nullopt;
    };
  };
  const PlantOrderFits& fits = search.orders[search.order];
  std::vector<PlantEstimator> estimators{
      {"output-error", make_refit(fits.simulation, {0, search.options.stable})}};
  if (search.is_exact) return estimators;
  estimators.push_back({"Box-Jenkins", make_refit(fits.prediction, search.options)});
  if (search.order == 0) return estimators;
  const auto make_subspace = [&](Index horizon) {
    return PlantEstimator{
        "subspace", [&, horizon](const PlantData& part) -> std::optional<ModalPlant> {
          const SubspacePlants subspace(part, horizon, search.order);
          if (subspace.get_max_order() < search.order) return {};
          ModalPlant plant = subspace.estimate_plant(search.order);
          if (!plant.B.allFinite() || !can_simulate(plant, data, search.options.stable)) return {};
          return plant;
        }};
  };
  std::ranges::transform(list_subspace_horizons(data), std::back_inserter(estimators),
                         make_subspace);
  return estimators;
}

}  // namespace

bool has_varying_inputs(const PlantData& data) {
  return std::ranges::any_of(data, [&](const PlantTrial& trial) {
    return compute_max_abs(trial.drive.rowwise() - data.front().drive.row(0)) > 0;
  });
}

PlantEstimate choose_plant_estimate(const kit::Host& host, const PlantData& data,
                                    const PlantSearch& search) {
  std::vector<std::optional<PlantFold>> folds(kFoldCount);
  for (Index index = 0; index < kFoldCount; ++index) {
    PlantFold fold = split_plant_data(data, index, search.options.stable);
    if (has_varying_inputs(split_plant_data(data, index, false).training) &&
        has_varying_inputs(fold.test))
      folds[index] = std::move(fold);
  }
  const std::vector<PlantEstimator> estimators = list_plant_estimators(data, search);
  std::vector<PlantEstimate> estimates(estimators.size());
  std::vector<double> errors(estimators.size(), std::numeric_limits<double>::infinity());
  host.parallel_for(estimators.size(), [&](std::size_t i) {
    host.throw_if_cancelled();
    const std::optional<ModalPlant> plant = estimators[i].estimate_plant(data);
    if (!plant) return;
    estimates[i] = {*plant, estimators[i].method, {}};
    double sum = 0;
    for (const auto& fold : folds) {
      if (!fold) continue;
      const std::optional<ModalPlant> refit = estimators[i].estimate_plant(fold->training);
      if (!refit) return;
      SimulatedTrials simulated = fold->simulate_test(*refit);
      const double fit = average_present(simulated.compute_fit_percent());
      if (std::isnan(fit)) continue;
      sum += 100 - fit;
      if (&fold == &folds.back()) estimates[i].held_out = std::move(simulated);
    }
    errors[i] = sum * (has_slow_pole(*plant, count_steps(data)) ? kSlowPolePenalty : 1);
  });
  const PlantEstimate& best = estimates[std::ranges::min_element(errors) - errors.begin()];
  if (best.method.empty()) throw Error("no plant could be fitted");
  return best;
}

}  // namespace latdim::components
