#include "components/composed/plant_order.hpp"

#include <cmath>
#include <format>

#include "components/base/parameter_json.hpp"
#include "components/base/plot_builder.hpp"
#include "components/composed/summaries.hpp"
#include "components/plant/estimator_choice.hpp"
#include "components/plant/least_squares.hpp"
#include "components/plant/plant_plots.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxPlantOrder = 20;
constexpr Index kMaxSearchedOutputs = 6;
constexpr Index kResponseLagCount = 10;
// The multiplications in one iteration of the search over orders. The chosen order is then fitted
// to more steps, by this factor.
constexpr Index kSearchBudget = 300'000'000;
constexpr Index kMaxSearchSteps = 20'000;
constexpr Index kFinalStepFactor = 10;

PlantSignals get_plant_signals(const LinearModel& model) {
  const InputDelays& delays = model.get_input_delays();
  return {model.get_view(), delays.state_inputs, delays.obs_inputs};
}

/// The combinations of the outputs that covary most with the recent inputs.
Matrix find_response_directions(const PlantData& data) {
  const Vector means = compute_column_means(data, &PlantTrial::drive);
  Matrix covariance = Matrix::Zero(data.front().outputs.cols(), kResponseLagCount * means.size());
  for (const PlantTrial& trial : data) {
    Matrix padded = Matrix::Zero(trial.get_length() + kResponseLagCount - 1, means.size());
    padded.bottomRows(trial.get_length()) = trial.drive.rowwise() - means.transpose();
    covariance += multiply_transposed_left(fill_missing(trial.outputs),
                                           make_hankel_matrix(padded, kResponseLagCount));
  }
  return multiply_matrices(covariance,
                           decompose_column_gram(covariance).vectors.leftCols(kMaxSearchedOutputs))
      .colwise()
      .normalized();
}

/// Regresses every output on the states that `plant` has in `projected`.
void restore_outputs(ModalPlant& plant, const PlantData& projected, const PlantData& data) {
  const Index n = plant.get_order();
  const Index width = n + plant.D.cols();
  std::vector<Matrix> grams(data.front().outputs.cols(), Matrix::Zero(width + 1, width + 1));
  for (std::size_t i = 0; i < data.size(); ++i) {
    Matrix regressors(data[i].get_length(), width + 1);
    regressors.leftCols(n) = simulate_plant(plant, projected[i]).states;
    regressors.middleCols(n, plant.D.cols()) = data[i].direct;
    for (Index output = 0; output < std::ssize(grams); ++output) {
      Matrix rows = regressors;
      rows.col(width) = data[i].outputs.col(output);
      clear_incomplete_rows(rows);
      grams[output] += compute_column_gram(rows);
    }
  }
  Matrix weights(grams.size(), width);
  for (Index output = 0; output < weights.rows(); ++output)
    weights.row(output) = regress_on_leading(grams[output], width).transpose();
  plant.C = weights.leftCols(n);
  plant.D = weights.rightCols(width - n);
}

/// Whether the state inputs are persistently exciting, to the degree that this order needs.
bool can_identify_order(const PlantData& data, Index order) {
  const Vector means = compute_column_means(data, &PlantTrial::drive);
  const Index m = means.size() - 1;
  const Index depth = (m == 1 ? 2 * order : order / m) + 1;
  Matrix gram = Matrix::Zero(m * depth, m * depth);
  for (const PlantTrial& trial : data)
    gram += compute_column_gram(make_hankel_matrix(trial.drive.rightCols(m), depth));
  const Vector values = compute_symmetric_eigenvalues(gram);
  return values.minCoeff() > 1e-14 * values.maxCoeff();
}

void add_simulation_plots(Answer& answer, const SimulatedTrials& simulated,
                          const LinearModel& model, const std::string& subject) {
  const PlantSignals signals = get_plant_signals(model);
  answer.arrays.push_back(plot_simulation(simulated, model.get_units(), signals, subject));
  answer.arrays.push_back(plot_input_correlation(simulated, signals, subject));
}

void add_order_table(Answer& summary, const PlantSearch& search, const Vector& singular_values) {
  RowMatrix table(search.orders.size(), 4);
  for (Index order = 0; order < table.rows(); ++order) {
    table.row(order) << static_cast<double>(order),
        order > 0 ? singular_values(order - 1) : std::nan(""), search.orders[order].fit_percent,
        search.orders[order].bic - search.orders[search.significant_order].bic;
  }
  summary.arrays.push_back(make_array("input_output_orders", make_shape(table.rows(), 4),
                                      {"order", "column"}, "table", table));
  summary.arrays.back().about.update(
      {{"title", "Input-to-output response by order"},
       {"columns", {"order", "hankel_singular_value", "fit_percent", "bic_difference"}},
       {"column_titles",
        {"Order", "Hankel singular value", "Simulation fit (%)", "BIC difference"}}});
  if (table.rows() > 1)
    summary.arrays.push_back(plot_hankel_values(singular_values, table.col(2), search.order));
}

void add_fitted_plant(Answer& summary, const LinearSystem& system, const LinearModel& model) {
  const Units& units = model.get_units();
  const PlantData data = gather_plant_data(model.get_view(), units);
  if (!has_varying_inputs(data)) throw Error("the inputs are constant");
  const Index m = units.state_inputs.size();
  const Index step_count = count_steps(data);
  const Index max_order =
      std::min({system.get_dim(), kMaxPlantOrder, step_count / std::ssize(data) / 2});
  const Index width = max_order * (m + 4) + 1;
  const Index output_count = std::min(system.get_channel_count(), kMaxSearchedOutputs);
  const Index max_steps = std::max(
      20 * width, std::min(kSearchBudget / (width * width * output_count), kMaxSearchSteps));

  const PlantData sample = select_informative_steps(data, kFinalStepFactor * max_steps);
  PlantData projected = sample;
  Realization reference{system.dynamics.get_A(), system.dynamics.get_B(), system.get_C()};
  const bool is_projected = system.get_channel_count() > output_count;
  if (is_projected) {
    const Matrix directions = find_response_directions(sample);
    reference.C = multiply_transposed_left(directions, reference.C);
    for (PlantTrial& trial : projected) {
      const Matrix components = multiply_matrices(fill_missing(trial.outputs), directions);
      trial.outputs = trial.outputs.array()
                          .isNaN()
                          .rowwise()
                          .all()
                          .replicate(1, output_count)
                          .select(std::nan(""), components);
    }
  }
  const kit::Host& host = model.get_recording().get_host();
  const BalancedRealization balanced = balance_realization(reference);
  const PlantSearch search = search_plant_orders(
      host, select_informative_steps(projected, max_steps), balanced, max_order);
  PlantEstimate estimate = choose_plant_estimate(host, projected, search);
  if (is_projected) {
    restore_outputs(estimate.plant, projected, sample);
    estimate.held_out = {};
  }

  const SimulatedTrials fitted = simulate_trials(estimate.plant, data);
  const bool is_held_out = !estimate.held_out.data.empty();
  const SimulatedTrials& shown = is_held_out ? estimate.held_out : fitted;
  const std::string subject = is_held_out ? "held-out" : "fitted";
  const double fit = average_present(shown.compute_fit_percent());
  const bool is_identified = search.order == 0 || can_identify_order(sample, search.order);
  const bool at_limit = search.order == kMaxPlantOrder && system.get_dim() > kMaxPlantOrder;
  summary.facts["input_output"] = {
      {"order", search.order},
      {"at_limit", at_limit},
      {"significant_order", search.significant_order},
      {"fit_percent", fit},
      {"best_fit_percent",
       std::ranges::max(search.orders, {}, &PlantOrderFits::fit_percent).fit_percent},
      {"held_out_steps", count_steps(estimate.held_out.data)},
      {"restart_every", nullptr},
      {"method", estimate.method},
      {"stable", estimate.plant.is_stable()},
      {"identified", is_identified}};
  append_headline(
      summary,
      std::format("Input-to-output order: {}{}  ({}simulates {} {} steps with a fit of {:.1f}%)",
                  at_limit ? "at least " : "", search.order,
                  estimate.plant.is_stable() ? "" : "unstable; ", count_steps(shown.data), subject,
                  fit));
  if (!is_identified) {
    append_headline(summary,
                    "The inputs repeat each other or hold too few frequencies, so the plant's "
                    "response to other inputs is not determined.");
  }

  summary.facts["methods"] =
      summary.facts.value("methods", "") +
      std::format(
          "{}The response to the inputs alone had order {}: the least whose simulation error was "
          "near "
          "that of the order chosen by BIC under autoregressive noise. It was estimated by the {} "
          "method.",
          summary.facts.contains("methods") ? " " : "", search.order, estimate.method);

  const PlantSignals signals = get_plant_signals(model);
  PhysicalPlant physical = export_plant(estimate.plant, data, units, signals);
  model.get_front_end().write_to(physical.params);
  Json& plant = summary.facts["plant"] = physical.to_json(signals);
  plant["first_step"] = 1 + model.get_front_end().count_skipped_steps();
  plant["fit_percent"] = average_present(fitted.compute_fit_percent());
  add_simulation_plots(summary, shown, model, subject);
  if (is_identified && (search.order > 0 || compute_max_abs(physical.D) > 0)) {
    summary.arrays.push_back(plot_bode(physical, signals, step_count));
    summary.arrays.push_back(plot_step_response(physical, signals, step_count));
  }
  add_order_table(summary, search, balanced.singular_values);
}

}  // namespace

void add_plant_order(Answer& summary, const LinearSystem& system, const LinearModel& model) {
  try {
    Answer extended = summary;
    add_fitted_plant(extended, system, model);
    summary = std::move(extended);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    summary.facts["input_output"] = {{"order", nullptr}, {"not_applicable", error.what()}};
    append_headline(summary,
                    std::format("Input-to-output order: not determined; {}", error.what()));
  }
}

Answer validate_system(const LinearSystem& system, const LinearModel& model,
                       const Json& fitted_summary) {
  Answer answer;
  const PlantData data = gather_plant_data(model.get_view(), model.get_units());
  const auto add_fit = [&](const std::string& name, const Vector& fits) {
    answer.facts["validation"][name + "_fit_percent"] = average_present(fits);
    answer.facts["validation"][name + "_fit_by_channel"] = write_vector(fits);
  };
  if (fitted_summary.contains("plant")) {
    const SimulatedTrials simulated = simulate_trials(
        import_plant(fitted_summary["plant"].at("params"), model.get_units()), data);
    add_fit("simulation", simulated.compute_fit_percent());
    add_simulation_plots(answer, simulated, model, "validation");
  }
  const RowMatrix innovations = model.compute_residuals(system);
  PlantData predicted;
  std::vector<Matrix> errors;
  predicted.reserve(data.size());
  errors.reserve(data.size());
  Index end = 0;
  for (const PlantTrial& trial : data) {
    // The first steps only determine the state.
    const Index skipped = std::min(system.get_dim(), trial.get_length() / 4);
    const Index count = trial.get_length() - skipped;
    end += trial.get_length();
    predicted.push_back(trial.slice_steps(skipped, count));
    errors.emplace_back(innovations.middleRows(end - count, count));
  }
  add_fit("prediction", compute_fit_percent(predicted, errors));
  return answer;
}

}  // namespace latdim::components
