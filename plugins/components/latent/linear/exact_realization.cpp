#include "components/latent/linear/exact_realization.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "components/latent/linear/collapsed_smoother.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxHankelColumns = 72;
constexpr Index kMaxHankelLags = 24;
constexpr Index kMaxHankelRows = 4000;
// Standard deviations, as fractions of a channel's own. Coarser rounding is treated as noise.
constexpr double kMinRounding = 1e-10;
constexpr double kMaxRounding = 1e-3;
constexpr double kMaxUnexplained = 10 * kMaxRounding;
// In units of the rounding: singular values below the first are 0, and the last one of an exact
// system must exceed the second.
constexpr double kRankTolerance = 5;
constexpr double kMinSingularValue = 20;
// In units of the outputs' rounding.
constexpr double kMaxInputRounding = 30;
// The least variances that double precision carries beside a first state of unit variance.
constexpr double kMinExactNoise = 1e-10;
constexpr double kExactStateNoise = 1e-11;
constexpr double kMinResolution = 1e-9;

/// The standard deviation of the error with which a channel was stored, from the digits that its
/// values use: a fixed number of decimals, of significant digits, or single precision.
template <class Source>
double estimate_column_rounding(const kit::View& view, const Source& source, std::size_t channel) {
  constexpr int kSinglePrecisionDigits = 9;
  int max_digits = 0;
  int max_decimals = std::numeric_limits<int>::min();
  bool fits_float = true;
  double magnitude = 0;
  view.for_each_row([&](std::size_t row) {
    const double value = std::abs(source(row, channel));
    if (!(value > 0)) return;
    std::array<char, 32> text{};
    std::to_chars(text.begin(), text.end() - 1, value, std::chars_format::scientific);
    const char* const exponent = std::ranges::find(text, 'e');
    const int digits = std::max(static_cast<int>(exponent - text.data()) - 1, 1);
    max_digits = std::max(max_digits, digits);
    max_decimals =
        std::max(max_decimals, digits - 1 - static_cast<int>(std::strtol(exponent + 1, {}, 10)));
    fits_float = fits_float && static_cast<float>(value) == value;
    magnitude = std::max(magnitude, value);
  });
  if (magnitude == 0) return 0;
  const double leading = std::pow(10, std::floor(std::log10(magnitude)));
  double step = std::max(std::pow(10, -max_decimals), leading * std::pow(10, 1 - max_digits));
  if (fits_float || max_digits <= kSinglePrecisionDigits) step = std::max(step, 1e-7 * magnitude);
  return step / std::sqrt(12);
}

/// The coarsest rounding of any column in working units, apart from those that count as noise.
template <class Source>
double estimate_rounding(const kit::View& view, const Source& source, const Scaling& scaling) {
  double rounding = kMinRounding;
  for (Index c = 0; c < scaling.size(); ++c) {
    const double own = estimate_column_rounding(view, source, c) / scaling.scale(c);
    if (own <= kMaxRounding) rounding = std::max(rounding, own);
  }
  return rounding;
}

/// An upper triangular factor with the same Gram matrix as `columns`, by modified Gram-Schmidt.
Matrix compute_triangular_factor(Matrix columns) {
  Matrix factor = Matrix::Zero(columns.cols(), columns.cols());
  for (Index j = 0; j < columns.cols(); ++j) {
    factor(j, j) = columns.col(j).norm();
    if (factor(j, j) == 0) continue;
    columns.col(j) /= factor(j, j);
    for (Index k = j + 1; k < columns.cols(); ++k) {
      factor(j, k) = columns.col(j).dot(columns.col(k));
      columns.col(k) -= factor(j, k) * columns.col(j);
    }
  }
  return factor;
}

/// Singular values and right singular vectors, accurate down to the rounding of `a`.
Eigendecomposition decompose_singular(const Matrix& a) {
  const double scale = 1e3 / std::max(compute_max_abs(a), 1e-300);
  Eigendecomposition decomposition = decompose_column_gram(scale * a);
  decomposition.values = decomposition.values.cwiseSqrt() / scale;
  return decomposition;
}

/// The least-squares solution of least norm. Singular values below `cutoff` count as 0.
Matrix solve_least_squares(const Matrix& a, const Matrix& b, double cutoff) {
  constexpr int kRefinementCount = 3;
  const auto [values, vectors] = decompose_singular(a);
  const Index rank = (values.array() > cutoff).count();
  const Matrix right = vectors.leftCols(rank) * values.head(rank).cwiseInverse().asDiagonal();
  const Matrix left = multiply_matrices(a, right);
  Matrix solution = Matrix::Zero(a.cols(), b.cols());
  for (int refinement = 0; refinement < kRefinementCount; ++refinement) {
    solution += multiply_matrices(
        right, multiply_transposed_left(left, b - multiply_matrices(a, solution)));
  }
  return solution;
}

/// Windows of `lags` complete steps, reduced to a square matrix with their second moments. The
/// columns of `known` are 1, u at each lag and v at each lag; those of `outputs` are y at each lag.
struct HankelMatrix {
  Index lags = 0;
  Matrix known;
  Matrix outputs;
};

/// The first rows of the windows that have no gap.
std::vector<std::size_t> find_complete_windows(const kit::View& view, Index lags) {
  std::vector<std::size_t> starts;
  for (const auto& [first, length] : view.trials()) {
    Index run = 0;
    for (std::size_t row = first; row < first + length; ++row) {
      ++run;
      for (std::size_t c = 0; c < view.channels(); ++c) run = std::isnan(view(row, c)) ? 0 : run;
      if (run >= lags) starts.push_back(row + 1 - lags);
    }
  }
  return starts;
}

/// Takes the most lags for which the windows far outnumber their entries, so that no relation
/// among them is a coincidence.
HankelMatrix create_hankel_matrix(const kit::View& view, const Units& units) {
  const Index p = units.outputs.size();
  const Index width = p + units.state_inputs.size() + units.obs_inputs.size();
  Index lags = std::clamp<Index>(kMaxHankelColumns / width, 3, kMaxHankelLags);
  if (lags * width > 3 * kMaxHankelColumns) return {};
  std::vector<std::size_t> starts;
  for (;; lags -= std::max<Index>(lags / 5, 1)) {
    if (lags < 2) return {};
    starts = find_complete_windows(view, lags);
    if (std::ssize(starts) >= 2 * lags * width + 4) break;
  }
  // The earliest windows hold any transient, so all of them are kept.
  const std::size_t stride = 2 * starts.size() / kMaxHankelRows + 1;
  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < starts.size(); i += i < kMaxHankelRows / 2 ? 1 : stride)
    rows.push_back(starts[i]);

  Matrix windows = Matrix::Ones(std::ssize(rows), 1 + lags * width);
  Index column = 1;
  const auto append_lags = [&](const auto& source, const Scaling& scaling) {
    std::vector<std::size_t> lagged = rows;
    for (Index lag = 0; lag < lags; ++lag, column += scaling.size()) {
      windows.middleCols(column, scaling.size()) = gather_rows(source, lagged, scaling);
      for (std::size_t& row : lagged) ++row;
    }
  };
  append_lags(view.side("state_inputs"), units.state_inputs);
  append_lags(view.side("obs_inputs"), units.obs_inputs);
  append_lags(view, units.outputs);
  const Matrix factor = compute_triangular_factor(windows) / std::sqrt(windows.rows());
  return {lags, factor.leftCols(factor.cols() - lags * p), factor.rightCols(lags * p)};
}

/// The outputs of each window that follow from b, B, d and D when its first state is 0.
Matrix compute_forced_outputs(const HankelMatrix& hankel, const LinearSystem& system) {
  const Index p = system.get_channel_count();
  const Index m = system.dynamics.get_input_count();
  const Index v = system.get_obs_input_count();
  Matrix response(p * hankel.lags, hankel.known.cols());
  Matrix state = Matrix::Zero(system.get_dim(), hankel.known.cols());
  for (Index lag = 0; lag < hankel.lags; ++lag) {
    auto block = response.middleRows(lag * p, p);
    block = multiply_matrices(system.get_C(), state);
    block.col(0) += system.get_d();
    block.middleCols(1 + hankel.lags * m + lag * v, v) += system.observation.weights.rightCols(v);
    state = multiply_matrices(system.dynamics.get_A(), state);
    state.col(0) += system.dynamics.get_b();
    state.middleCols(1 + lag * m, m) += system.dynamics.get_B();
  }
  return multiply_transposed_right(hankel.known, response);
}

/// Sets b, B, d and, if `fits_feedthrough`, D, so that the outputs less their forced part vanish
/// in the directions `null_space`. Returns the root mean square of what is left there.
double fit_forcing(const HankelMatrix& hankel, const Matrix& null_space, bool fits_feedthrough,
                   double cutoff, LinearSystem& system) {
  const Index n = system.get_dim();
  Matrix& transition = system.dynamics.transition.weights;
  Matrix& observation = system.observation.weights;
  std::vector<double*> unknowns;
  for (Index i = n * n; i < transition.size(); ++i) unknowns.push_back(transition.data() + i);
  const Index end = fits_feedthrough ? observation.size() : observation.rows() * (n + 1);
  for (Index i = observation.rows() * n; i < end; ++i) unknowns.push_back(observation.data() + i);
  for (double* const unknown : unknowns) *unknown = 0;

  const Matrix target = multiply_matrices(hankel.outputs, null_space);
  Matrix design(target.size(), unknowns.size());
  for (Index i = 0; i < design.cols(); ++i) {
    *unknowns[i] = 1;
    design.col(i) =
        multiply_matrices(compute_forced_outputs(hankel, system), null_space).reshaped();
    *unknowns[i] = 0;
  }
  const Matrix solution = solve_least_squares(design, target.reshaped(), cutoff);
  for (Index i = 0; i < design.cols(); ++i) *unknowns[i] = solution(i);
  return (target.reshaped() - multiply_matrices(design, solution)).norm() /
         std::sqrt(null_space.cols());
}

/// `basis` has orthonormal columns, of which the first `n` span the observability matrix.
std::optional<LinearSystem> realize_system(const HankelMatrix& hankel, const Units& units,
                                           const Matrix& basis, Index n, double rounding) {
  const Index p = units.outputs.size();
  const double tolerance = kRankTolerance * rounding;
  const Matrix observability = basis.leftCols(n);
  const Matrix earlier = observability.topRows(basis.rows() - p);
  const Matrix later = observability.bottomRows(basis.rows() - p);
  LinearSystem system;
  system.dynamics.transition.weights.setZero(n, n + 1 + units.state_inputs.size());
  system.dynamics.get_A() = solve_least_squares(earlier, later, 1e-7);
  system.observation.weights.setZero(p, n + 1 + units.obs_inputs.size());
  system.get_C() = observability.topRows(p);
  // An input with few frequencies leaves D open, so it is 0 unless the data needs it.
  const Matrix null_space = basis.rightCols(basis.cols() - n);
  const double cutoff = std::max(tolerance, 1e-7);
  double residual = fit_forcing(hankel, null_space, false, cutoff, system);
  if (residual > tolerance) residual = fit_forcing(hankel, null_space, true, cutoff, system);
  const Matrix states =
      multiply_matrices(hankel.outputs - compute_forced_outputs(hankel, system), observability);
  const Matrix shift_error = multiply_transposed_right(
      states, multiply_matrices(earlier, system.dynamics.get_A()) - later);
  if (std::max(residual, shift_error.norm() / std::sqrt(earlier.rows())) > tolerance) return {};

  // The first row of the triangular factor holds the means, and the others the deviations.
  const double noise = std::max(2 * std::pow(std::max(rounding, residual), 2), kMinExactNoise);
  const Matrix spread = 4 * compute_gram_matrix(states.bottomRows(states.rows() - 1).transpose());
  const Matrix Q = noise / 10 * make_identity(n) + kExactStateNoise * spread;
  system.dynamics.transition.noise = {CovarianceForm::kFull, Q};
  system.dynamics.first = {states.topRows(1).transpose(), {CovarianceForm::kFull, spread + Q}};
  system.observation.noise = {CovarianceForm::kDiagonal, Vector::Constant(p, noise)};
  return system;
}

/// The Hankel matrix may hold only a sample of the steps, so the system is checked on all.
bool reproduces_recording(const LinearSystem& system, const Recording& recording) {
  constexpr double kMaxLossPerEntry = 3;
  constexpr double kMaxLossPerFirstState = 30;
  const double ideal = -0.5 * (std::log(system.observation.noise.values(0)) + kLogTwoPi);
  const auto first_states =
      static_cast<double>(recording.get_layout().get_trial_count() * system.get_dim());
  try {
    return run_collapsed_smoother(recording, system).log_likelihood >
           (ideal - kMaxLossPerEntry) * recording.get_units().observed.sum() -
               kMaxLossPerFirstState * first_states;
  } catch (const Interrupted&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

ExactStructure find_exact_structure(const kit::View& view, const Recording& recording) {
  const Units& units = recording.get_units();
  const HankelMatrix hankel = create_hankel_matrix(view, units);
  if (hankel.lags == 0) return {};
  // The diagonal of the triangular factor is what the earlier columns leave unexplained.
  const Vector unexplained = hankel.outputs.diagonal(-hankel.known.cols());
  if (unexplained.minCoeff() > kMaxUnexplained) return {};
  // An input with few digits is more likely a setting than a rounded value, so its part is limited.
  const double output_rounding = estimate_rounding(view, view, units.outputs);
  const double rounding =
      std::clamp(estimate_rounding(view, view.side("state_inputs"), units.state_inputs),
                 output_rounding, kMaxInputRounding * output_rounding);
  const auto [values, vectors] = decompose_singular(
      hankel.outputs -
      multiply_matrices(hankel.known, solve_least_squares(hankel.known, hankel.outputs, 1e-8)));
  const Index rank = (values.array() > kRankTolerance * rounding).count();
  if (rank == values.size() || (rank > 0 && values(rank - 1) < kMinSingularValue * rounding))
    return {};

  ExactStructure structure{std::max(rounding * rounding, kMinResolution), {}};
  if (rank > values.size() - units.outputs.size()) return structure;
  structure.system = realize_system(hankel, units, vectors, rank, rounding);
  if (structure.system && !reproduces_recording(*structure.system, recording))
    structure.system.reset();
  return structure;
}

}  // namespace latdim::components
