#include "components/composed/modes.hpp"

#include <format>

#include "components/base/parameter_json.hpp"
#include "components/base/plot_builder.hpp"
#include "components/latent/linear/collapsed_smoother.hpp"
#include "numerics/modal_parameters.hpp"

namespace latdim::components {
namespace {

// A harmonic lasts for some cycles, and its amplitude is constant. That of a mode driven by noise
// has a coefficient of variation of 0.52.
constexpr double kMinHarmonicCycles = 3;
constexpr double kMaxHarmonicVariation = 0.1;
// The number of time constants in the recording, with and without the amplitude to check.
constexpr double kMaxCheckedDecay = 10;
constexpr double kMaxUncheckedDecay = 0.5;

enum class ModeKind : std::uint8_t { kMode, kHarmonic, kRealPole };

/// The coefficient of variation, within trials, of the amplitude of the mode with this `pole`.
double compute_amplitude_variation(std::complex<double> pole, const Matrix& A, const Matrix& states,
                                   const std::vector<Index>& trial_lengths) {
  const std::vector<Eigenpair> pairs = compute_projected_eigenpairs(A.transpose(), states);
  const Eigenpair& pair = *std::ranges::min_element(
      pairs, {}, [&](const Eigenpair& other) { return std::abs(other.value - pole); });
  const Vector amplitudes = (pair.vector.array() - pair.vector.mean()).abs();
  double deviations = 0;
  Index first = 0;
  for (const Index length : trial_lengths) {
    const auto trial = amplitudes.segment(first, length).array();
    if (length > 0) deviations += (trial - trial.mean()).square().sum();
    first += length;
  }
  return std::sqrt(deviations) / amplitudes.norm();
}

ModeKind classify_mode(const Mode& mode, const Matrix& A, const kit::View& view,
                       const std::function<RowMatrix()>& compute_states) {
  if (!mode.oscillates()) return ModeKind::kRealPole;
  const std::vector<Index> lengths = get_trial_lengths(view);
  const double decay = std::abs(std::log(std::abs(mode.pole))) * static_cast<double>(view.steps());
  if (mode.frequency * static_cast<double>(std::ranges::max(lengths)) < kMinHarmonicCycles ||
      decay > (compute_states ? kMaxCheckedDecay : kMaxUncheckedDecay)) {
    return ModeKind::kMode;
  }
  return !compute_states || compute_amplitude_variation(mode.pole, A, compute_states(), lengths) <
                                kMaxHarmonicVariation
             ? ModeKind::kHarmonic
             : ModeKind::kMode;
}

/// Rotates `shape` to be as nearly real as it can, with 1 as its largest real part.
Eigen::VectorXcd normalize_shape(Eigen::VectorXcd shape) {
  shape *= std::polar(1.0, -std::arg(shape.array().square().sum()) / 2);
  Index largest = 0;
  if (shape.real().cwiseAbs().maxCoeff(&largest) > 0) shape *= 1 / shape(largest).real();
  return shape;
}

}  // namespace

void add_modes(Answer& summary, const std::vector<LinearSystem>& systems, const kit::View& view,
               const Scaling& outputs, const std::function<RowMatrix()>& compute_states) {
  const TimeUnits time(get_time_step(view));
  const Index max_count = std::ssize(systems) * systems.front().get_dim();
  if (max_count == 0) return;
  RowMatrix table(max_count, 6);
  Eigen::MatrixXcd shapes(outputs.size(), max_count);
  Index count = 0;
  bool has_resonance = false;
  for (std::size_t state = 0; state < systems.size(); ++state) {
    const Matrix A = systems[state].dynamics.get_A();
    for (const Mode& mode : compute_modes(A, outputs.scale.asDiagonal() * systems[state].get_C())) {
      has_resonance = has_resonance || mode.is_lightly_damped();
      shapes.col(count) = normalize_shape(mode.shape);
      table.row(count) << static_cast<double>(count + 1), mode.frequency / time.step,
          mode.damping_ratio, 100 * mode.damping_ratio,
          static_cast<double>(classify_mode(mode, A, view, compute_states)),
          static_cast<double>(state);
      ++count;
    }
  }
  Json columns{"mode", "frequency", "damping_ratio", "damping_percent", "kind", "state"};
  Json titles{"Mode",          "Natural f" + time.frequency_label.substr(1),
              "Damping ratio", "Damping (%)",
              "Kind",          "State"};
  if (systems.size() == 1) {
    columns.erase(columns.size() - 1);
    titles.erase(titles.size() - 1);
  }
  summary.arrays.push_back(
      make_array("modes", make_shape(count, columns.size()), {"mode", "column"}, "table",
                 table.topLeftCorner(count, static_cast<Index>(columns.size()))));
  Json& about = summary.arrays.back().about;
  about.update({{"title", "Modes"}, {"columns", columns}, {"column_titles", titles}});
  about["column_labels"]["kind"] = {"mode", "harmonic", "real pole"};
  about["caption"] =
      "A harmonic has a constant amplitude, as from a rotating machine, so it is not a mode of the "
      "structure.";
  const bool is_prominent = has_resonance && systems.size() == 1;
  if (is_prominent) about["prominence"] = "primary";

  const auto add_shapes = [&](const std::string& name, const RowMatrix& values, bool is_shown) {
    summary.arrays.push_back(make_array(name, make_shape(values.rows(), count), {"channel", "mode"},
                                        "loadings", values));
    if (!is_shown) summary.arrays.back().about["prominence"] = "hidden";
  };
  add_shapes("mode_shapes", shapes.leftCols(count).real(), is_prominent);
  summary.arrays.back().about.update(
      {{"title", "Mode shapes"},
       {"caption",
        "How far each channel moves in each mode, relative to the one that moves most."}});
  add_shapes("mode_shapes_imaginary", shapes.leftCols(count).imag(), false);
}

void add_modal_analysis(Answer& summary, const LinearSystem& system, const LinearModel& model) {
  const kit::View& view = model.get_view();
  std::function<RowMatrix()> compute_states;
  if (model.get_family().is_time_invariant) {
    compute_states = [&] {
      StepTrace trace;
      trace.smoothed_means.resize(static_cast<Index>(view.steps()), system.get_dim());
      run_collapsed_smoother(model.get_recording(), system, &trace);
      return trace.smoothed_means;
    };
  }
  add_modes(summary, {system}, view, model.get_units().outputs, compute_states);
  if (!model.get_family().is_discrete())
    add_stabilisation_diagram(summary, system.dynamics.get_A(), view, model.get_units().outputs);
}

}  // namespace latdim::components
