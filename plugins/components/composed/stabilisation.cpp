// The stabilisation diagram, from covariance-driven stochastic subspace identification. It does not
// depend on the fitted model, and so it is a check on that model's modes.

#include <unsupported/Eigen/FFT>

#include "components/base/plot_builder.hpp"
#include "components/composed/modes.hpp"
#include "components/plant/least_squares.hpp"
#include "components/plant/plant_data.hpp"
#include "numerics/modal_parameters.hpp"
#include "numerics/whiteness.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxDiagramSteps = 50'000;
constexpr Index kMaxDiagramSeries = 6;
constexpr Index kMaxDiagramOrder = 60;
constexpr Index kMaxSpectrumWindow = 1024;
// A pole is stable if the order before has one that matches it this closely.
constexpr double kStableFrequencyChange = 0.01;
constexpr double kStableDampingChange = 0.3;
constexpr double kMinDampingTolerance = 0.002;
constexpr double kStableAssurance = 0.95;

/// The leading principal components of each trial, with 0 where values are missing.
std::vector<Matrix> compute_principal_series(const kit::View& view, const Scaling& outputs) {
  std::vector<std::size_t> rows = list_rows(view);
  rows.resize(std::min<std::size_t>(rows.size(), kMaxDiagramSteps));
  RowMatrix values = gather_rows(view, rows, outputs);
  values = values.array().isNaN().select(0, values);
  values.rowwise() -= values.colwise().mean().eval();
  const Matrix directions =
      compute_leading_directions(values, std::min(values.cols(), kMaxDiagramSeries));
  const Matrix components = multiply_transposed_left(values.transpose(), directions);
  std::vector<Matrix> trials;
  Index first = 0;
  for (const Index length : get_trial_lengths(view)) {
    const Index count = std::min(length, components.rows() - first);
    if (count > 0) trials.emplace_back(components.middleRows(first, count));
    first += count;
  }
  return trials;
}

/// The leading left singular vectors of the block Hankel matrix of the lagged covariances.
Matrix compute_observability_basis(const std::vector<Matrix>& trials, Index block_count) {
  const Index q = trials.front().cols();
  Matrix hankel(block_count * q, block_count * q);
  for (Index lag = 1; lag < 2 * block_count; ++lag) {
    Matrix covariance = Matrix::Zero(q, q);
    Index pair_count = 0;
    for (const Matrix& trial : trials) {
      const Index count = trial.rows() - lag;
      if (count <= 0) continue;
      covariance += trial.bottomRows(count).transpose().lazyProduct(trial.topRows(count));
      pair_count += count;
    }
    for (Index i = std::max<Index>(lag - block_count, 0); i < std::min(lag, block_count); ++i)
      hankel.block(i * q, (lag - 1 - i) * q, q, q) = covariance / static_cast<double>(pair_count);
  }
  return decompose_symmetric(compute_gram_matrix(hankel)).vectors;
}

bool is_matching_mode(const Mode& mode, const Mode& other) {
  return std::abs(mode.frequency - other.frequency) < kStableFrequencyChange * mode.frequency &&
         std::abs(mode.damping_ratio - other.damping_ratio) <
             std::max(kStableDampingChange * mode.damping_ratio, kMinDampingTolerance) &&
         std::norm(mode.shape.dot(other.shape)) >
             kStableAssurance * mode.shape.squaredNorm() * other.shape.squaredNorm();
}

/// Welch's estimate, summed over the series, at the frequencies k / `window` from k = 1.
Vector compute_total_spectrum(const std::vector<Matrix>& trials, Index window) {
  const Eigen::ArrayXd taper =
      (make_sequence(0, window).array() * (std::numbers::pi / static_cast<double>(window)))
          .sin()
          .square();
  Eigen::FFT<double> fft;
  Vector power = Vector::Zero(window / 2);
  Eigen::VectorXcd transform(window);
  for (const Matrix& trial : trials) {
    for (Index first = 0; first + window <= trial.rows(); first += window / 2) {
      for (Index column = 0; column < trial.cols(); ++column) {
        const Vector tapered = taper * trial.col(column).segment(first, window).array();
        fft.fwd(transform.data(), tapered.data(), window);
        power += transform.segment(1, window / 2).cwiseAbs2();
      }
    }
  }
  return power;
}

}  // namespace

void add_stabilisation_diagram(Answer& summary, const Matrix& A, const kit::View& view,
                               const Scaling& outputs) {
  std::vector<Mode> fitted = compute_modes(A, Matrix::Zero(1, A.cols()));
  if (std::ranges::none_of(fitted, &Mode::is_lightly_damped)) return;
  std::erase_if(fitted, [](const Mode& mode) { return !mode.oscillates(); });
  const std::vector<Matrix> trials = compute_principal_series(view, outputs);
  const Index q = trials.front().cols();
  const Index longest = std::ranges::max_element(trials, {}, &Matrix::rows)->rows();
  const Index target_order = std::min(2 * A.rows() + 16, kMaxDiagramOrder);
  const Index block_count = std::min(std::max<Index>(3 * target_order / q, 12), longest / 4);
  const Index max_order = std::min(target_order, (block_count - 1) * q);
  if (longest < 32 || max_order < 4) return;

  const TimeUnits time(get_time_step(view));
  const double max_frequency = std::min(0.5, 1.6 * fitted.back().frequency);
  const Matrix basis = compute_observability_basis(trials, block_count);
  std::array<std::vector<double>, 2> frequencies;
  std::array<std::vector<double>, 2> orders;
  std::vector<Mode> previous;
  for (Index order = 2; order <= max_order; order += 2) {
    Matrix shifted(basis.rows() - q, 2 * order);
    shifted << basis.topLeftCorner(shifted.rows(), order),
        basis.bottomLeftCorner(shifted.rows(), order);
    const std::vector<Mode> modes = compute_modes(
        regress_on_leading(compute_column_gram(shifted), order), basis.topLeftCorner(q, order));
    for (const Mode& mode : modes) {
      if (!mode.oscillates() || mode.frequency > max_frequency) continue;
      const bool is_stable = mode.damping_ratio > -kMinDampingTolerance &&
                             std::ranges::any_of(previous, std::bind_front(is_matching_mode, mode));
      frequencies[is_stable ? 1 : 0].push_back(mode.frequency / time.step);
      orders[is_stable ? 1 : 0].push_back(static_cast<double>(order));
    }
    previous = modes;
  }

  Index window = 32;
  while (window < kMaxSpectrumWindow && 2 * window <= longest &&
         8 * window <= static_cast<Index>(view.steps())) {
    window *= 2;
  }
  const Index shown_count =
      std::max<Index>(static_cast<Index>(max_frequency * static_cast<double>(window)), 2);
  const Vector power = compute_total_spectrum(trials, window).head(shown_count);
  const Eigen::ArrayXd level = (power.array() + 1e-10 * power.maxCoeff()).log();
  PlotBuilder plot;
  plot.add_panel("", {{"label", time.frequency_label}}, {{"label", "Order"}});
  plot.add_layer({{"mark", "line"}, {"color", "gray"}, {"label", "spectrum"}},
                 make_sequence(1, shown_count) / (static_cast<double>(window) * time.step),
                 (level - level.minCoeff()) * static_cast<double>(max_order) /
                     (level.maxCoeff() - level.minCoeff()));
  const Vector fitted_frequencies = Vector::NullaryExpr(
      std::ssize(fitted), [&](Index i) { return std::min(fitted[i].frequency, 0.5) / time.step; });
  plot.add_layer(
      {{"mark", "vertical_rule"}, {"color", 2}, {"dashed", true}, {"label", "fitted mode"}},
      fitted_frequencies, 0 * fitted_frequencies);
  for (const int stable : {0, 1}) {
    const Index count = std::ssize(orders[stable]);
    plot.add_layer({{"mark", "points"},
                    {"color", 1 - stable},
                    {"label", stable == 1 ? "stable pole" : "other pole"}},
                   Eigen::Map<const Vector>(frequencies[stable].data(), count),
                   Eigen::Map<const Vector>(orders[stable].data(), count));
  }
  summary.arrays.push_back(plot.build_array(
      "stabilisation", "Stabilisation diagram",
      "The poles of subspace models of each order, over the spectrum on a logarithmic scale. A "
      "pole "
      "is stable if its frequency, damping and shape match one at the order before. A true mode "
      "gives a column of stable poles."));
}

}  // namespace latdim::components
