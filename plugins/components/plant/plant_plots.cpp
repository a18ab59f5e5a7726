#include "components/plant/plant_plots.hpp"

#include <algorithm>
#include <format>
#include <numbers>

#include "components/base/plot_builder.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxPlottedInputs = 3;
constexpr Index kMaxPlottedOutputs = 4;
constexpr Index kResponsePointCount = 120;
constexpr Index kMaxSimulationPoints = 1500;
constexpr Index kMaxCorrelationLag = 25;
// The two-sided 99% point of the normal distribution.
constexpr double kCorrelationQuantile = 2.576;

Json describe_output_line(const PlantSignals& signals, Index output) {
  Json style{{"mark", "line"}, {"color", output}};
  if (signals.output_names.size() > 1) style["label"] = signals.output_names[output];
  return style;
}

std::string describe_omitted_signals(Index input_count, Index output_count) {
  if (input_count <= kMaxPlottedInputs && output_count <= kMaxPlottedOutputs) return "";
  return std::format(" At most the first {} inputs and {} outputs are shown.", kMaxPlottedInputs,
                     kMaxPlottedOutputs);
}

/// The real and imaginary parts of C (z I - A)^-1 B + D, at z = exp(i `angle`).
std::pair<Matrix, Matrix> evaluate_transfer_function(const PhysicalPlant& plant, double angle) {
  const Index n = plant.A.rows();
  if (n == 0) return {plant.D, 0 * plant.D};
  const Matrix real = std::cos(angle) * make_identity(n) - plant.A;
  const Matrix imaginary = std::sin(angle) * make_identity(n);
  Matrix system(2 * n, 2 * n);
  system << real, -imaginary, imaginary, real;
  Matrix right = Matrix::Zero(2 * n, plant.B.cols());
  right.topRows(n) = plant.B;
  const Matrix states = solve_lu(system, right).solution;
  return {multiply_matrices(plant.C, states.topRows(n)) + plant.D,
          multiply_matrices(plant.C, states.bottomRows(n))};
}

/// The sum over trials of a(t + lag) b(t), divided by the norms of the two.
double compute_lagged_correlation(const std::vector<Vector>& a, const std::vector<Vector>& b,
                                  Index lag) {
  if (lag < 0) return compute_lagged_correlation(b, a, -lag);
  double products = 0;
  double a_squares = 0;
  double b_squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Index count = std::max<Index>(a[i].size() - lag, 0);
    products += a[i].tail(count).dot(b[i].head(count));
    a_squares += a[i].squaredNorm();
    b_squares += b[i].squaredNorm();
  }
  return products / std::max(std::sqrt(a_squares * b_squares), 1e-300);
}

/// One column of one member of each trial, less its mean, and 0 where it is missing.
std::vector<Vector> extract_centred_series(const PlantData& data, Matrix PlantTrial::* member,
                                           Index column) {
  const double mean = compute_column_means(data, member)(column);
  std::vector<Vector> series;
  series.reserve(data.size());
  for (const PlantTrial& trial : data)
    series.emplace_back(fill_missing(Vector((trial.*member).col(column).array() - mean)));
  return series;
}

}  // namespace

Array plot_bode(const PhysicalPlant& plant, const PlantSignals& signals, Index step_count) {
  constexpr double kPi = std::numbers::pi;
  const TimeUnits time(signals.time_step);
  const double lowest = std::min(2 * kPi / static_cast<double>(step_count), 0.1);
  std::vector<double> angles(kResponsePointCount);
  for (Index i = 0; i < kResponsePointCount; ++i)
    angles[i] = kPi * std::pow(lowest / kPi, static_cast<double>(i) / (kResponsePointCount - 1));
  // A narrow resonance would fall between those points.
  for (const auto& pole : compute_eigenvalues(plant.A)) {
    for (const double widths : {-2.0, -0.7, 0.0, 0.7, 2.0}) {
      const double angle = std::arg(pole) + widths * (1 - std::abs(pole));
      if (pole.imag() > 0 && angle > lowest && angle < kPi) angles.push_back(angle);
    }
  }
  std::ranges::sort(angles);
  std::vector<std::pair<Matrix, Matrix>> responses;
  responses.reserve(angles.size());
  for (const double angle : angles) responses.push_back(evaluate_transfer_function(plant, angle));
  const Vector frequencies =
      Eigen::Map<const Vector>(angles.data(), std::ssize(angles)) / (2 * kPi * time.step);

  PlotBuilder plot;
  const Index input_count = std::min(plant.D.cols(), kMaxPlottedInputs);
  for (const bool is_phase : {false, true}) {
    for (Index input = 0; input < input_count; ++input) {
      plot.add_panel("From input " + signals.input_names[input],
                     {{"label", time.frequency_label}, {"log", true}},
                     {{"label", is_phase ? "Phase (degrees)" : "Gain (dB)"}});
      const auto delay = static_cast<double>(signals.input_delays[input]);
      for (Index output = 0; output < std::min(plant.D.rows(), kMaxPlottedOutputs); ++output) {
        Vector values(frequencies.size());
        double phase = 0;
        for (Index i = 0; i < values.size(); ++i) {
          const std::complex gain(responses[i].first(output, input),
                                  responses[i].second(output, input));
          phase += std::remainder(std::arg(gain) - phase, 2 * kPi);
          values(i) = is_phase ? (phase - delay * angles[i]) * 180 / kPi
                               : 20 * std::log10(std::max(std::abs(gain), 1e-150));
        }
        plot.add_layer(describe_output_line(signals, output), frequencies, values);
      }
    }
  }
  return plot.build_array(
      "bode", "Frequency response",
      "The Bode plot: how the plant scales and shifts a sine of each frequency. Trust it only at "
      "frequencies that the input contained." +
          describe_omitted_signals(plant.D.cols(), plant.D.rows()),
      input_count);
}

Array plot_step_response(const PhysicalPlant& plant, const PlantSignals& signals,
                         Index step_count) {
  const TimeUnits time(signals.time_step);
  const double radius = compute_spectral_radius(plant.A);
  const double settling = (radius < 1 ? 6 : 2) / std::abs(std::log(radius));
  const auto length =
      static_cast<Index>(std::max(10.0, std::min(settling, static_cast<double>(step_count))));
  const Index input_count = std::min(plant.D.cols(), kMaxPlottedInputs);
  const Index output_count = std::min(plant.D.rows(), kMaxPlottedOutputs);
  const Index stride = 1 + length * input_count * output_count / kMaxSimulationPoints;
  PlotBuilder plot;
  for (Index input = 0; input < input_count; ++input) {
    // Two leading points hold the response at 0 through the delay.
    Vector times = Vector::Zero(3 + length / stride);
    Matrix outputs = Matrix::Zero(times.size(), plant.D.rows());
    const auto delay = static_cast<double>(signals.input_delays[input]);
    times(1) = delay;
    Vector state = Vector::Zero(plant.A.rows());
    for (Index t = 0; t <= length; ++t) {
      if (t % stride == 0) {
        times(2 + t / stride) = delay + static_cast<double>(t);
        outputs.row(2 + t / stride) =
            (multiply_matrices(plant.C, state) + plant.D.col(input)).transpose();
      }
      state = multiply_matrices(plant.A, state) + plant.B.col(input);
    }
    plot.add_panel("From input " + signals.input_names[input], {{"label", time.time_label}},
                   {{"label", "Change in output"}});
    for (Index output = 0; output < output_count; ++output)
      plot.add_layer(describe_output_line(signals, output), time.step * times, outputs.col(output));
  }
  return plot.build_array("step_response", "Step response",
                          "The response of the plant at rest when an input rises by 1 at time 0." +
                              describe_omitted_signals(plant.D.cols(), plant.D.rows()),
                          input_count);
}

Array plot_hankel_values(const Vector& singular_values, const Vector& fits, Index order) {
  PlotBuilder plot;
  const auto add_panel = [&](const std::string& label, bool log, Index first,
                             const Vector& values) {
    plot.add_panel("", {{"label", "Order"}}, {{"label", label}, {"log", log}});
    const Vector orders = make_sequence(first, values.size());
    plot.add_layer({{"mark", "line"}, {"color", 0}}, orders, values);
    plot.add_layer({{"mark", "points"}, {"color", 0}}, orders, values);
    plot.add_layer({{"mark", "vertical_rule"}, {"color", "gray"}, {"dashed", true}},
                   make_sequence(order, 1), make_sequence(0, 1));
  };
  add_panel("Hankel singular value", true, 1,
            singular_values.cwiseMax(1e-9 * compute_max_abs(singular_values) + 1e-150));
  add_panel("Simulation fit (%)", false, 0, fits);
  return plot.build_array(
      "hankel", "The order of the plant",
      "A Hankel singular value measures how much one state carries from the inputs to the outputs. "
      "The fit is that of the best plant of each order. The dashed line marks the chosen order.",
      2);
}

Array plot_simulation(const SimulatedTrials& simulated, const Units& units,
                      const PlantSignals& signals, const std::string& subject) {
  const TimeUnits time(signals.time_step);
  const Vector fits = simulated.compute_fit_percent();
  const Index output_count = std::min(fits.size(), kMaxPlottedOutputs);
  const PlantTrial& trial = simulated.data.front();
  const Index length = std::min(trial.get_length(), kMaxSimulationPoints / output_count);
  PlotBuilder plot;
  for (Index output = 0; output < output_count; ++output) {
    plot.add_panel(
        std::format("Output {}: fit {:.1f}%", signals.output_names[output], fits(output)),
        {{"label", time.time_label}}, {{"label", "Output"}});
    const auto add_line = [&](const Matrix& outputs, const Json& color, const char* label) {
      plot.add_layer({{"mark", "line"}, {"color", color}, {"label", label}},
                     time.step * make_sequence(0, length),
                     outputs.col(output).head(length).array() * units.outputs.scale(output) +
                         units.outputs.centre(output));
    };
    add_line(trial.outputs, "gray", "measured");
    add_line(simulated.predictions.front(), 0, "simulated");
  }
  const Index step_count = count_steps(simulated.data);
  return plot.build_array(
      "simulation", std::format("Simulation of the {} steps", subject),
      "The plant is driven by the inputs alone. A fit of 100% is exact, and 0% is no better than "
      "the mean." +
          (length < step_count
               ? std::format(" The first {} of {} steps are shown.", length, step_count)
               : "") +
          describe_omitted_signals(0, fits.size()));
}

Array plot_input_correlation(const SimulatedTrials& simulated, const PlantSignals& signals,
                             const std::string& subject) {
  PlantData residuals = simulated.data;
  for (std::size_t i = 0; i < residuals.size(); ++i)
    residuals[i].outputs -= simulated.predictions[i];
  const Index all_inputs = residuals.front().drive.cols() - 1;
  const Index all_outputs = residuals.front().outputs.cols();
  const Index input_count = std::min(all_inputs, kMaxPlottedInputs);
  const Index max_lag =
      std::clamp<Index>(residuals.front().get_length() / 4, 1, kMaxCorrelationLag);
  const Vector lags = make_sequence(-max_lag, 2 * max_lag + 1);
  PlotBuilder plot;
  for (Index output = 0; output < std::min(all_outputs, kMaxPlottedOutputs); ++output) {
    const auto errors = extract_centred_series(residuals, &PlantTrial::outputs, output);
    for (Index input = 0; input < input_count; ++input) {
      const auto inputs = extract_centred_series(residuals, &PlantTrial::drive, 1 + input);
      Vector correlations(lags.size());
      for (Index i = 0; i < lags.size(); ++i)
        correlations(i) = compute_lagged_correlation(errors, inputs, i - max_lag);
      // Bartlett's formula, since neither series need be white.
      double variance = 1;
      for (Index lag = 1; lag <= 2 * max_lag; ++lag) {
        variance += 2 * compute_lagged_correlation(errors, errors, lag) *
                    compute_lagged_correlation(inputs, inputs, lag);
      }
      const double limit =
          kCorrelationQuantile *
          std::sqrt(std::max(variance, 0.1) / static_cast<double>(count_steps(residuals)));
      const Vector shifted = lags.array() + static_cast<double>(signals.input_delays[input]);
      plot.add_panel(std::format("Input {}, output {}", signals.input_names[input],
                                 signals.output_names[output]),
                     {{"label", "Lag (steps)"}}, {{"label", "Correlation"}});
      plot.add_layer({{"mark", "band"}, {"color", "gray"}}, shifted,
                     Vector::Constant(lags.size(), limit));
      plot.add_layer({{"mark", "bars"}, {"color", 0}}, shifted, correlations);
    }
  }
  return plot.build_array(
      "input_correlation", "Correlation of the residuals with the input",
      std::format("The residuals are the simulation's errors on the {} steps. Chance keeps 99% of "
                  "the bars in the grey band. Bars beyond it at positive lags show a response "
                  "that the plant misses, and at negative lags they suggest feedback.{}",
                  subject, describe_omitted_signals(all_inputs, all_outputs)),
      input_count);
}

}  // namespace latdim::components
