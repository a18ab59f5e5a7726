#include "components/composed/summaries.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

#include "components/base/parameter_json.hpp"
#include "components/base/plot_builder.hpp"
#include "numerics/lyapunov.hpp"
#include "numerics/steady_smoother.hpp"

namespace latdim::components {
namespace {

constexpr double kWhitenessLevel = 0.01;

std::string describe_predictable_share(double share) {
  // Correlated lags count twice in the sum, so it is only accurate while it is small.
  if (share > 0.2) return "much of their variance is still predictable";
  return std::format("{} {:.2g}% of their variance is still predictable",
                     share < 0.02 ? "only" : "about", 100 * share);
}

Array plot_whiteness(const WhitenessTest& test, std::size_t step_count) {
  const auto lag_count = static_cast<double>(test.lags);
  const auto pair_count = static_cast<double>(test.series * test.series);
  const auto compute_rms = [&](double statistic) {
    return std::sqrt(statistic / (pair_count * static_cast<double>(step_count)));
  };
  const Vector lags = make_sequence(1, test.lags);
  const auto add_level = [&](PlotBuilder& plot, double statistic, Json style) {
    style["mark"] = "line";
    plot.add_layer(style, Eigen::Vector2d(0.5, lag_count + 0.5),
                   Vector::Constant(2, compute_rms(statistic / lag_count)));
  };
  PlotBuilder plot;
  plot.add_panel("", {{"label", "Lag (steps)"}}, {{"label", "Typical correlation"}});
  plot.add_layer({{"mark", "bars"}, {"color", "gray"}}, lags,
                 test.lag_statistics.unaryExpr(compute_rms));
  add_level(plot, test.statistic, {{"color", 0}, {"label", "all lags"}});
  add_level(plot, compute_chi_square_limit(test.degrees_of_freedom, kWhitenessLevel),
            {{"color", 1}, {"dashed", true}, {"label", "limit for white noise"}});
  return plot.build_array(
      "residual_correlation", "Correlation left in the prediction errors",
      std::format("Each bar is the root mean square of the correlations between {} series of "
                  "errors and their earlier values. The errors are white if the level over all "
                  "lags lies below the limit, which chance exceeds 1 time in 100.",
                  test.series));
}

}  // namespace

void append_headline(Answer& summary, const std::string& line) {
  const std::string earlier = summary.facts.value("headline", "");
  summary.facts["headline"] = earlier.empty() ? line : earlier + "\n" + line;
}

void add_variance_explained(Answer& summary, const Vector& shares) {
  summary.arrays.push_back(make_array(
      "variance_explained", {static_cast<std::size_t>(shares.size())}, {"dim"}, "shares", shares));
  summary.arrays.back().about["title"] = "Variance explained by each dimension";
}

void add_poles(Answer& summary, const std::vector<Matrix>& dynamics, const kit::View& view) {
  const std::optional<double> seconds = get_time_step(view);
  const double step = seconds.value_or(1);
  std::vector<std::string> columns{"real", "imaginary", "modulus", "time_constant", "frequency"};
  if (dynamics.size() > 1) columns.emplace_back("state");
  RowMatrix table(std::ssize(dynamics) * dynamics.front().rows(), 6);
  Index row = 0;
  for (std::size_t state = 0; state < dynamics.size(); ++state) {
    auto poles = compute_eigenvalues(dynamics[state]);
    std::ranges::sort(poles, std::greater{},
                      [](const auto& pole) { return std::pair(std::abs(pole), pole.imag()); });
    for (const auto& pole : poles) {
      table.row(row++) << pole.real(), pole.imag(), std::abs(pole),
          -step / std::log(std::abs(pole)),
          std::abs(std::arg(pole)) / (2 * std::numbers::pi * step), static_cast<double>(state);
    }
  }
  summary.arrays.push_back(make_array("poles", make_shape(row, columns.size()), {"pole", "column"},
                                      "complex", table.leftCols(std::ssize(columns))));
  Json& about = summary.arrays.back().about;
  about["title"] = seconds ? "Poles (seconds, hertz)" : "Poles (steps, cycles per step)";
  about["columns"] = columns;
  summary.facts["time_unit"] = seconds ? "second" : "step";
}

void add_whiteness(Answer& summary, const WhitenessTest& test, std::size_t step_count) {
  if (test.lags == 0) {
    summary.facts["whiteness"] = {{"not_applicable", "the trials are too short"}};
    summary.facts["lines"].push_back("Prediction errors: not tested; the trials are too short");
    summary.facts["adequate"] = false;
    return;
  }
  const bool white = test.p_value >= kWhitenessLevel;
  // The squared correlations beyond chance, summed over each series' predictors.
  const double predictable_share =
      std::clamp((test.statistic - test.degrees_of_freedom) /
                     (static_cast<double>(step_count) * static_cast<double>(test.series)),
                 0.0, 1.0);
  const std::string evidence = std::format(
      "p {}, {} lags", test.p_value < 1e-6 ? "< 1e-6" : std::format("= {:.2g}", test.p_value),
      test.lags);
  const std::string line =
      white ? std::format("Prediction errors: white, so no pattern in time is left ({})", evidence)
            : std::format("Prediction errors: not white; {} ({})",
                          describe_predictable_share(predictable_share), evidence);
  summary.facts["lines"].push_back(line);
  summary.facts["adequate"] = white;
  summary.facts["whiteness"] = {{"white", white},
                                {"p_value", test.p_value},
                                {"statistic", test.statistic},
                                {"degrees_of_freedom", test.degrees_of_freedom},
                                {"predictable_share", predictable_share},
                                {"lags", test.lags},
                                {"series", test.series}};
  summary.arrays.push_back(make_array("residual_autocorrelation",
                                      {static_cast<std::size_t>(test.lags)}, {"lag"}, "series",
                                      test.autocorrelation));
  Json& display = summary.arrays.back().about;
  display["value_label"] = "Autocorrelation";
  display["band"] =
      2 / std::sqrt(static_cast<double>(step_count) * static_cast<double>(test.series));
  display["prominence"] = "hidden";
  summary.arrays.push_back(plot_whiteness(test, step_count));
}

double compute_output_log_det(const LinearSystem& system, const Recording& recording) {
  const Index steps = recording.get_layout().get_step_count();
  // A pole slower than the recording is long cannot be told from one on the unit circle.
  const double radius = 1 - 1 / static_cast<double>(std::max<Index>(steps, 2));
  const Matrix stationary = compute_stationary_covariance(
      limit_spectral_radius(system.dynamics.get_A(), radius), system.dynamics.get_Q());
  const FactoredCovariance noise(system.observation.noise);
  const Vector signal =
      decompose_column_gram(
          multiply_matrices(noise.whiten_columns(system.get_C()), compute_matrix_root(stationary)))
          .values;
  return noise.get_log_det() + signal.array().log1p().sum() +
         2 * recording.get_units().outputs.scale.array().log().sum();
}

std::vector<std::complex<double>> compute_filter_poles(const LinearSystem& system) {
  const Matrix A = system.dynamics.get_A();
  const FilterBasis basis = compute_filter_basis(
      A, system.dynamics.get_Q(),
      FactoredCovariance(system.observation.noise).whiten_columns(system.get_C()));
  const Vector posterior_variances = (1 + basis.information.array()).inverse();
  return compute_eigenvalues(multiply_matrices(multiply_matrices(basis.to, A), basis.from) *
                             posterior_variances.asDiagonal());
}

double compute_filter_memory(const LinearSystem& system, const BatchLayout& layout) {
  // A trial cannot resolve a mode narrower than this.
  const double min_bandwidth = 2 * static_cast<double>(layout.get_trial_count()) /
                               static_cast<double>(layout.get_step_count());
  double sum = 0;
  for (const auto& pole : compute_filter_poles(system)) {
    sum -= std::log(std::min(std::max(1 - std::norm(pole), min_bandwidth), 1.0)) / 2;
  }
  return sum;
}

}  // namespace latdim::components
