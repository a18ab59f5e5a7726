#include "components/plant/order_search.hpp"

#include <algorithm>
#include <cmath>

#include "components/plant/subspace_plants.hpp"
#include "latdim/errors.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxNoiseOrder = 16;
constexpr Index kNonImprovingOrderLimit = 4;
constexpr int kTrialIterations = 3;
constexpr int kMaxIterations = 25;
constexpr std::size_t kTrialStartCount = 2;
constexpr double kExactErrorPercent = 1e-3;
constexpr double kOmittedResponsePercent = 3.5;
constexpr double kMaxErrorRatio = 2.5;
constexpr double kUnstableErrorRatio = 0.7;

using PlantStarts = std::vector<ModalPlant>;

/// The longest filter that short trials and gaps leave enough complete windows for.
Index choose_noise_order(const PlantData& data) {
  const auto count_windows = [&](Index lags) {
    Index count = 0;
    for (const PlantTrial& trial : data) {
      for (const auto& column : trial.outputs.colwise()) {
        Index run = 0;
        for (const double value : column) {
          run = std::isnan(value) ? 0 : run + 1;
          count += run > lags ? 1 : 0;
        }
      }
    }
    return static_cast<double>(count);
  };
  const double entries = count_windows(0);
  const auto outputs = static_cast<double>(data.front().outputs.cols());
  Index lags = std::min(kMaxNoiseOrder, static_cast<Index>(std::sqrt(entries / outputs) / 2));
  while (lags > 0 && count_windows(lags) < (lags > 2 ? 0.7 : 0.3) * entries) --lags;
  return lags;
}

ModalPlant remove_section(const ModalPlant& plant, std::size_t removed) {
  ModalPlant smaller;
  std::vector<Index> states;
  Index state = 0;
  for (std::size_t i = 0; i < plant.sections.size(); ++i) {
    if (i != removed) smaller.sections.push_back(plant.sections[i]);
    for (Index k = 0; k < plant.sections[i].size; ++k, ++state) {
      if (i != removed) states.push_back(state);
    }
  }
  smaller.C = plant.C(Eigen::all, states);
  return smaller;
}

/// Reductions of `fit` to `order` states: by balancing, and by removing each section in turn.
void append_reductions(PlantStarts& starts, const PlantFit& fit, Index order) {
  if (!fit.is_valid()) return;
  starts.push_back(balance_plant(fit.plant).truncate_states(order));
  for (std::size_t i = 0; i < fit.plant.sections.size(); ++i) {
    if (fit.plant.get_order() - fit.plant.sections[i].size == order)
      starts.push_back(remove_section(fit.plant, i));
  }
}

/// `fit` with one more real pole, whose shape is the leading direction of the errors.
void append_extensions(PlantStarts& starts, const PlantFit& fit) {
  if (!fit.is_valid()) return;
  const Index n = fit.plant.get_order();
  const Index p = fit.plant.C.rows();
  Matrix scatter = Matrix::Zero(p, p);
  for (const Matrix& errors : fit.errors)
    scatter += compute_gram_matrix(fill_missing(errors).transpose());
  Realization larger = fit.plant.to_realization();
  larger.A.conservativeResizeLike(Matrix::Zero(n + 1, n + 1));
  larger.C.conservativeResize(p, n + 1);
  larger.C.col(n) = decompose_symmetric(scatter).vectors.col(0);
  for (const double pole : {-0.5, 0.5, 0.95}) {
    larger.A(n, n) = pole;
    starts.push_back(convert_to_modal_form({larger.A, {}, larger.C}));
  }
}

class OrderSearch {
 public:
  OrderSearch(const kit::Host& host, const PlantData& data, const BalancedRealization& reference,
              Index max_order)
      : host_(host), data_(data), noise_order_(choose_noise_order(data)), max_order_(max_order) {
    balanced_.push_back(reference);
    for (const Index horizon : list_subspace_horizons(data)) {
      SubspacePlants subspace(data, horizon, max_order + 4);
      if (subspace.get_max_order() == 0) break;
      // The shortest horizon and the longest are kept.
      if (subspaces_.size() == 2) subspaces_.pop_back();
      subspaces_.push_back(std::move(subspace));
    }
    if (subspaces_.empty()) return;
    const ModalPlant largest = subspaces_.back().estimate_plant(subspaces_.back().get_max_order());
    if (largest.B.allFinite()) balanced_.push_back(balance_plant(largest));
  }

  /// Whether any one-step predictor of the largest order is unstable.
  [[nodiscard]] bool has_unstable_start() const {
    return !std::ranges::all_of(list_starts(max_order_), &ModalPlant::is_stable);
  }

  [[nodiscard]] PlantSearch run_search(bool stable) const {
    PlantSearch search;
    auto& orders = search.orders;
    for (Index order = 0; order <= max_order_; ++order) {
      PlantStarts starts = list_starts(order);
      PlantOrderFits fits;
      if (order > 0) append_extensions(starts, orders.back().prediction);
      improve_fit(fits.prediction, starts, {noise_order_, stable},
                  order > 0 ? orders.back().prediction : PlantFit{});
      starts = list_starts(order);
      if (order > 0) append_extensions(starts, orders.back().simulation);
      improve_simulation(fits, std::move(starts), stable);
      orders.push_back(std::move(fits));
      if (is_exact(orders.back()) ||
          order >= find_significant_order(orders) + kNonImprovingOrderLimit) {
        break;
      }
    }
    // A larger plant can have found modes that the starts of a smaller one lack.
    for (Index order = std::min(std::ssize(orders) - 2, find_significant_order(orders)); order > 0;
         --order) {
      PlantStarts for_prediction;
      PlantStarts for_simulation;
      for (Index larger = order + 1; larger < std::min(order + 3, std::ssize(orders)); ++larger) {
        append_reductions(for_prediction, orders[larger].prediction, order);
        append_reductions(for_simulation, orders[larger].simulation, order);
      }
      PlantOrderFits& fits = orders[order];
      improve_fit(fits.prediction, for_prediction, {noise_order_, stable}, fits.prediction);
      improve_simulation(fits, std::move(for_simulation), stable);
    }
    choose_order(search, stable);
    return search;
  }

 private:
  static bool is_exact(const PlantOrderFits& fits) {
    return 100 - fits.fit_percent < kExactErrorPercent;
  }

  static Index find_significant_order(const std::vector<PlantOrderFits>& orders) {
    const auto exact = std::ranges::find_if(orders, is_exact);
    return (exact != orders.end() ? exact
                                  : std::ranges::min_element(orders, {}, &PlantOrderFits::bic)) -
           orders.begin();
  }

  [[nodiscard]] PlantStarts list_starts(Index order) const {
    if (order == 0) return {{{}, {}, Matrix(data_.front().outputs.cols(), 0), {}}};
    PlantStarts starts;
    for (const BalancedRealization& balanced : balanced_) {
      if (order <= balanced.singular_values.size())
        starts.push_back(balanced.truncate_states(order));
    }
    for (const SubspacePlants& subspace : subspaces_) {
      if (order <= subspace.get_max_order()) starts.push_back(subspace.estimate_plant(order));
    }
    return starts;
  }

  /// Takes a few steps from the best starts, and converges the best result if it beats `best`.
  void improve_fit(PlantFit& best, const PlantStarts& starts, const OutputErrorOptions& options,
                   const PlantFit& noise_source) const {
    host_.throw_if_cancelled();
    std::vector<PlantFit> fits(starts.size());
    host_.parallel_for(fits.size(), [&](std::size_t i) {
      fits[i] = fit_linear_parameters(data_, starts[i], options, noise_source);
    });
    std::ranges::stable_sort(fits, {}, &PlantFit::deviance);
    fits.resize(std::min(fits.size(), kTrialStartCount));
    host_.parallel_for(fits.size(), [&](std::size_t i) {
      fits[i] = refine_plant(data_, std::move(fits[i]), options, kTrialIterations);
    });
    const auto winner = std::ranges::min_element(fits, {}, &PlantFit::deviance);
    if (winner != fits.end() && winner->deviance < best.deviance)
      best = refine_plant(data_, std::move(*winner), options, kMaxIterations);
  }

  /// Also updates the scores of `fits`.
  void improve_simulation(PlantOrderFits& fits, PlantStarts starts, bool stable) const {
    if (fits.prediction.is_valid()) starts.push_back(fits.prediction.plant);
    improve_fit(fits.simulation, starts, {0, stable}, fits.simulation);
    fits.fit_percent = compute_mean_fit(fits.simulation);
    if (fits.simulation.is_valid()) {
      PlantFit refitted =
          fit_linear_parameters(data_, fits.simulation.plant, {noise_order_, stable});
      if (refitted.deviance < fits.prediction.deviance)
        fits.prediction = refine_plant(data_, refitted, {noise_order_, stable}, kMaxIterations);
    }
    // Each state adds a row of B and a column of C, and one number to each trial's first state.
    // Two more are charged for the search over the position of its pole.
    const Index signals = data_.front().drive.cols() - 1 + data_.front().outputs.cols();
    const double penalty =
        static_cast<double>(signals + 2) * std::log(static_cast<double>(count_steps(data_))) +
        2 * static_cast<double>(data_.size());
    fits.bic =
        fits.prediction.deviance + penalty * static_cast<double>(fits.prediction.plant.get_order());
  }

  [[nodiscard]] double compute_mean_fit(const PlantFit& fit) const {
    return fit.is_valid() ? average_present(compute_fit_percent(data_, fit.errors))
                          : -std::numeric_limits<double>::infinity();
  }

  void choose_order(PlantSearch& search, bool stable) const {
    search.significant_order = find_significant_order(search.orders);
    const double best_error = 100 - search.orders[search.significant_order].fit_percent;
    const double allowed_error =
        std::min(std::hypot(best_error, kOmittedResponsePercent), kMaxErrorRatio * best_error);
    search.order = std::min<Index>(search.significant_order, 1);
    while (search.order < search.significant_order &&
           !(100 - search.orders[search.order].fit_percent <= allowed_error)) {
      ++search.order;
    }
    search.options = {noise_order_, stable};
    search.is_exact = is_exact(search.orders[search.order]);
  }

  const kit::Host& host_;
  const PlantData& data_;
  Index noise_order_;
  Index max_order_;
  std::vector<BalancedRealization> balanced_;
  std::vector<SubspacePlants> subspaces_;
};

}  // namespace

PlantSearch search_plant_orders(const kit::Host& host, const PlantData& data,
                                const BalancedRealization& reference, Index max_order) {
  const OrderSearch search(host, data, reference, max_order);
  PlantSearch stable = search.run_search(true);
  if (stable.is_exact || !search.has_unstable_start()) return stable;
  // Without this margin, a stable plant could be given an unstable pole that only fits noise.
  PlantSearch unstable = search.run_search(false);
  const auto get_error = [](const PlantSearch& result, Index order) {
    return 100 - result.orders[std::min(order, std::ssize(result.orders) - 1)].fit_percent;
  };
  const bool is_better =
      unstable.orders[unstable.significant_order].bic <
          stable.orders[stable.significant_order].bic &&
      get_error(unstable, unstable.order) < kUnstableErrorRatio * get_error(stable, unstable.order);
  return is_better || unstable.is_exact ? unstable : stable;
}

}  // namespace latdim::components
