#include "components/latent/linear/subspace.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "numerics/whiteness.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxSeries = 48;
constexpr Index kWindowEntries = 40;
constexpr Index kMaxWindow = 24;
constexpr Index kStepsPerWindowEntry = 7;
constexpr Index kMaxChannelsForFullStart = 200;
constexpr double kRankCutoff = 1e-14;
constexpr double kInputRidge = 1e-10;
// A normal deviate that stationary data exceeds with probability 1e-4.
constexpr double kMaxStartDeviate = 3.9;

using Indices = std::vector<Index>;

void append_range(Indices& indices, Index first, Index count) {
  for (Index i = 0; i < count; ++i) indices.push_back(first + i);
}

/// The outputs, or their leading principal components where they are many, and the inputs.
struct Series {
  explicit Series(const InitializationSample& signals) {
    const RowMatrix centred = signals.outputs.rowwise() - signals.outputs.colwise().mean();
    const Index max_count = std::clamp<Index>(centred.rows() / 8, 1, kMaxSeries);
    directions = compute_leading_directions(centred, std::min(max_count, centred.cols()));
    outputs = directions.cols();
    values.resize(outputs + signals.state_inputs.cols() + signals.obs_inputs.cols(),
                  centred.rows());
    values.topRows(outputs) = multiply_transposed_left(directions, centred.transpose());
    values.middleRows(outputs, signals.state_inputs.cols()) = signals.state_inputs.transpose();
    values.bottomRows(signals.obs_inputs.cols()) = signals.obs_inputs.transpose();
  }

  /// Column j holds `steps` consecutive steps, starting at the segment's step j.
  [[nodiscard]] auto view_windows(const InitializationSample::Segment& segment, Index steps) const {
    return Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>(
        &values(0, segment.first), steps * values.rows(),
        std::max<Index>(segment.length - steps + 1, 0), Eigen::OuterStride<>(values.rows()));
  }

  Matrix directions;
  Index outputs = 0;
  Matrix values;  ///< A column for each step.
};

Index choose_window_length(const InitializationSample& signals, const Series& series) {
  double typical = 0;  // The length-weighted mean of the segment lengths.
  for (const auto& segment : signals.segments) typical += std::pow(segment.length, 2);
  const Index steps = series.values.cols();
  typical /= static_cast<double>(steps);
  if (typical < 2 || steps < 4 * series.values.rows() + 8) return 0;
  const Index window = std::min({(kWindowEntries + series.outputs - 1) / series.outputs,
                                 steps / (kStepsPerWindowEntry * series.values.rows()),
                                 static_cast<Index>(typical / 5), kMaxWindow});
  return std::max<Index>(window, 1);
}

Matrix compute_scaled_whitener(const Matrix& covariance) {
  const Vector scale = covariance.diagonal().cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
  return scale.asDiagonal() *
         compute_whitening_matrix(scale.asDiagonal() * covariance * scale.asDiagonal(),
                                  kRankCutoff);
}

/// The covariance of `targets` once `given` is known. An input can be among `given` twice, so an
/// inverse would lose all precision.
Matrix compute_partial_covariance(const Matrix& covariance, const Indices& targets,
                                  const Indices& given) {
  return covariance(targets, targets) -
         compute_gram_matrix(multiply_matrices(covariance(targets, given),
                                               compute_scaled_whitener(covariance(given, given))));
}

struct CanonicalVariates {
  Matrix to_state;  ///< From a window of the past.
  Index order = 0;
  Matrix innovations;  ///< Covariance of the series given that window.
};

CanonicalVariates compute_canonical_variates(const InitializationSample& signals,
                                             const Series& series, Index window) {
  const Index width = series.values.rows();
  const Index half = window * width;
  Index count = 0;
  for (const auto& segment : signals.segments)
    count += series.view_windows(segment, 2 * window).cols();
  if (count < 2 * half) return {};
  Matrix stacked(2 * half, count);
  count = 0;
  for (const auto& segment : signals.segments) {
    const auto windows = series.view_windows(segment, 2 * window);
    stacked.middleCols(std::exchange(count, count + windows.cols()), windows.cols()) = windows;
  }
  stacked.colwise() -= Vector(stacked.rowwise().mean());
  const Matrix covariance = compute_gram_matrix(stacked) / static_cast<double>(count);

  Indices past_and_future;
  Indices future_inputs;
  append_range(past_and_future, 0, half);
  for (Index lag = 0; lag < window; ++lag) {
    append_range(past_and_future, half + lag * width, series.outputs);
    append_range(future_inputs, half + lag * width + series.outputs, width - series.outputs);
  }
  Matrix joint = compute_partial_covariance(covariance, past_and_future, future_inputs);
  // A smooth input's future can determine its past, whose rounding error must not be whitened.
  for (Index i = 0; i < half; ++i) {
    if (i % width >= series.outputs) joint(i, i) += kInputRidge * covariance(i, i);
  }
  const Index future = window * series.outputs;
  const Matrix past_whitener = compute_scaled_whitener(joint.topLeftCorner(half, half));
  const Matrix future_whitener = compute_scaled_whitener(joint.bottomRightCorner(future, future));
  const Matrix predicted = multiply_matrices(joint.bottomLeftCorner(future, half), past_whitener);
  const Eigendecomposition squared = decompose_symmetric(
      compute_gram_matrix(multiply_transposed_left(future_whitener, predicted).transpose()));

  const Index variates = std::min(past_whitener.cols(), future_whitener.cols());
  const double edge =
      std::pow(std::sqrt(past_whitener.cols()) + std::sqrt(future_whitener.cols()), 2);
  const double threshold = 1 - std::exp(-(1.1 * edge + 8) / static_cast<double>(count));
  Matrix innovations = joint.block(half, half, series.outputs, series.outputs) -
                       compute_gram_matrix(predicted.topRows(series.outputs));
  if (!future_inputs.empty()) {
    // Under feedback, later inputs reveal the outputs, so only the present ones are given.
    Indices present;
    Indices given;
    append_range(present, half, series.outputs);
    append_range(given, 0, half);
    append_range(given, half + series.outputs, width - series.outputs);
    innovations = compute_partial_covariance(covariance, present, given);
  }
  return {multiply_matrices(past_whitener, squared.vectors.leftCols(variates)).transpose(),
          (squared.values.head(variates).array() > threshold).count(), innovations};
}

/// The state at step t is `to_state` times the `window` steps that end `delay` steps before t.
SubspaceInitializer::StateMoments compute_state_moments(const InitializationSample& signals,
                                                        const Series& series,
                                                        const Matrix& to_state, Index window,
                                                        Index delay) {
  const Index dim = to_state.rows();
  const Index nu = signals.state_inputs.cols();
  const Index nv = signals.obs_inputs.cols();
  const Index max_count = signals.outputs.rows();
  Matrix regressors(dim + 1 + nv, max_count);
  Matrix outputs(signals.outputs.cols(), max_count);
  Matrix transition(2 * dim + 1 + nu, max_count);
  Index steps = 0;
  Index transitions = 0;
  Indices firsts;
  for (const auto& segment : signals.segments) {
    const Matrix states = multiply_matrices(to_state, Matrix(series.view_windows(segment, window)));
    for (Index j = 0; j + delay < states.cols(); ++j, ++steps) {
      const Index row = segment.first + j + window - 1 + delay;
      regressors.col(steps) << states.col(j), 1, signals.obs_inputs.row(row).transpose();
      if (j == 0 && segment.starts_trial) firsts.push_back(steps);
      outputs.col(steps) = signals.outputs.row(row);
      if (j + 1 == states.cols()) continue;
      transition.col(transitions++) << states.col(j), 1, signals.state_inputs.row(row).transpose(),
          states.col(j + 1);
    }
  }
  Covariance output_products{CovarianceForm::kDiagonal,
                             outputs.leftCols(steps).rowwise().squaredNorm()};
  if (outputs.rows() <= kMaxChannelsForFullStart) {
    output_products = {CovarianceForm::kFull, compute_gram_matrix(outputs.leftCols(steps))};
  }
  return {dim,
          static_cast<double>(steps),
          static_cast<double>(transitions),
          compute_gram_matrix(regressors.leftCols(steps)),
          multiply_transposed_right(outputs.leftCols(steps), regressors.leftCols(steps)),
          output_products,
          compute_gram_matrix(transition.leftCols(transitions)),
          regressors(Eigen::seqN(0, dim), firsts)};
}

/// Wilson and Hilferty's normal deviate for a chi-squared value.
double compute_chi_squared_deviate(double value, double dof) {
  const double variance = 2 / (9 * dof);
  return (std::cbrt(value / dof) - 1 + variance) / std::sqrt(variance);
}

/// The first step of each trial, whitened by the covariance of all steps.
Matrix whiten_first_steps(const InitializationSample& signals, const Series& series) {
  const auto components = series.values.topRows(series.outputs);
  const Matrix whiten = compute_whitening_matrix(
      compute_gram_matrix(components) / static_cast<double>(components.cols()), kRankCutoff);
  Indices starts;
  for (const auto& segment : signals.segments) {
    if (segment.starts_trial) starts.push_back(segment.first);
  }
  return multiply_transposed_left(whiten, components(Eigen::all, starts));
}

bool has_stationary_starts(const Matrix& first) {
  const auto trials = static_cast<double>(first.cols());
  // One outlying component would be diluted by many others, so the leading ones are also tested
  // alone.
  for (const Index count : {Index{1}, Index{4}, first.rows()}) {
    const auto tested = first.topRows(std::min(count, first.rows()));
    const auto dof = static_cast<double>(tested.rows());
    if (dof == 0) continue;
    if (compute_chi_squared_deviate(tested.rowwise().sum().squaredNorm() / trials, dof) >
            kMaxStartDeviate ||
        std::abs(compute_chi_squared_deviate(tested.squaredNorm(), trials * dof)) >
            kMaxStartDeviate) {
      return false;
    }
  }
  return true;
}

/// Detects a decaying transient, whose first state is typical of its later values but is far
/// outside the stationary distribution that Q implies.
bool is_start_within_noise(const Dynamics& dynamics, const Matrix& first_states) {
  const Index d = dynamics.get_dim();
  const Vector mean = solve_lu(make_identity(d) - dynamics.get_A(), dynamics.get_b()).solution;
  const Matrix deviations = first_states.topRows(d).colwise() - mean;
  const Matrix precision =
      invert_moments(compute_stationary_covariance(dynamics.get_A(), dynamics.get_Q()));
  return multiply_matrices(precision, deviations).cwiseProduct(deviations).sum() <
         2 * static_cast<double>(deviations.size()) + 40;
}

}  // namespace

SubspaceInitializer::SubspaceInitializer(const InitializationSample& signals) {
  const Series series(signals);
  const Index channels = signals.outputs.cols();
  const auto steps = static_cast<double>(series.values.cols());
  const Vector variances = series.values.topRows(series.outputs).rowwise().squaredNorm() / steps;
  const Index rank = (variances.array() > kRankCutoff * compute_max_abs(variances)).count();
  Matrix to_components = Matrix::Zero(rank, series.values.rows());
  to_components.diagonal() = variances.head(rank).cwiseSqrt().cwiseInverse();
  principal_ = compute_state_moments(signals, series, to_components, 1, 0);

  unexplained_variances_ = Vector::Ones(channels);
  if (series.outputs < channels)
    unexplained_variances_ =
        create_start(Source::kPrincipal, rank).observation.noise.get_variances();
  const Index window = choose_window_length(signals, series);
  const CanonicalVariates canonical =
      window > 0 ? compute_canonical_variates(signals, series, window) : CanonicalVariates{};
  if (canonical.to_state.rows() > 0) {
    order_ = canonical.order;
    canonical_ = compute_state_moments(signals, series, canonical.to_state, window, 1);
    const Vector precisions =
        multiply_matrices(series.directions, invert_moments(canonical.innovations))
            .cwiseProduct(series.directions)
            .rowwise()
            .sum();
    unexplained_variances_ = unexplained_variances_.cwiseMin(precisions.cwiseMax(1).cwiseInverse());
    if ((canonical.innovations.diagonal().array() <= 0).any()) unexplained_variances_.setZero();
  }
  unexplained_variances_ = unexplained_variances_.cwiseMax(kRankCutoff);
  for (const Index length : {1, 2, 3, 4, 6, 8, 12}) {
    if (2 * length > window || signals.state_inputs.cols() == 0) break;
    const Matrix to_state = compute_canonical_variates(signals, series, length).to_state;
    if (to_state.rows() > 0)
      short_windows_.push_back(compute_state_moments(signals, series, to_state, length, 1));
  }

  const Matrix first = whiten_first_steps(signals, series);
  const Vector first_spread =
      compute_symmetric_eigenvalues(compute_gram_matrix(first.colwise() - first.rowwise().mean()));
  has_varied_starts_ = first.cols() >= 2 * channels + 10 &&
                       (first_spread.array() > 1e-6 * static_cast<double>(first.cols())).all();
  const Dynamics preliminary =
      create_start(Source::kCanonical, std::max<Index>(order_, 1)).dynamics;
  is_stationary_ =
      has_stationary_starts(first) &&
      compute_spectral_radius(preliminary.get_A()) < std::max(1 - 2 / steps, 0.9) &&
      is_start_within_noise(preliminary, (canonical_.dim > 0 ? canonical_ : principal_).first);
}

LinearSystem SubspaceInitializer::create_start(Source source, Index dim) const {
  const bool canonical = source != Source::kPrincipal && canonical_.dim > 0 && dim > 0;
  const auto shortest =
      std::ranges::find_if(short_windows_, [dim](const auto& own) { return own.dim >= dim; });
  const bool is_short = source == Source::kShortWindow && shortest != short_windows_.end();
  const StateMoments& moments = is_short ? *shortest : canonical ? canonical_ : principal_;
  const Index d = std::min(dim, moments.dim);
  const Index drive = moments.transition.rows() - 2 * moments.dim;
  const auto list_columns = [&](Index known) {
    Indices columns;
    append_range(columns, 0, d);
    append_range(columns, moments.dim, known);
    return columns;
  };

  const Indices past = list_columns(drive);
  Indices next;
  append_range(next, moments.dim + drive, d);
  Matrix weights = multiply_matrices(moments.transition(next, past),
                                     invert_moments(moments.transition(past, past)));
  Matrix Q = compute_partial_covariance(moments.transition, next, past) /
             std::max(moments.transitions, 1.0);
  if (moments.transitions < static_cast<double>(2 * past.size())) {
    weights = 0.3 * Matrix::Identity(d, d + drive);
    Q = make_identity(d);
  }
  // A state built from a window of the past has a Q whose rank is at most the number of channels,
  // and EM cannot leave a singular Q.
  const Vector state_variances = Q.diagonal().cwiseMax(kRankCutoff);
  Q = apply_covariance_floor(Q, (0.05 * state_variances).asDiagonal());

  const Indices present = list_columns(moments.regressors.rows() - moments.dim);
  const Matrix cross = moments.outputs(Eigen::all, present);
  const Matrix loadings =
      multiply_matrices(cross, invert_moments(moments.regressors(present, present)));
  Covariance noise = moments.output_products;
  noise.values = (noise.values - noise.compute_outer_product(loadings, cross)) / moments.steps;
  Vector floor = 0.05 * noise.get_variances().cwiseMax(kRankCutoff);
  if (canonical) {
    noise.values *= 0.7;  // The rest of the innovation belongs to the state.
  } else if (d == loadings.rows()) {
    floor += 0.1 * apply_congruence(loadings.leftCols(d), Q).diagonal();
  }
  noise = apply_noise_floor(
      noise, Covariance{CovarianceForm::kDiagonal, floor}.convert_to(noise.form).values);

  // The variates have unit variance only once the future inputs are known.
  Covariance first{CovarianceForm::kFull, make_identity(d) + Q};
  if (drive > 1) first.values += moments.regressors.topLeftCorner(d, d) / moments.steps;
  return {{{weights, {CovarianceForm::kFull, Q}}, {Vector::Zero(d), first}}, {{loadings, noise}}};
}

}  // namespace latdim::components
