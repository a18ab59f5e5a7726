#include "components/latent/linear/collapsed_smoother.hpp"

#include <deque>

#include "components/latent/linear/collapsed_potentials.hpp"
#include "latdim/errors.hpp"

namespace latdim::components {
namespace {

// Residual sums normally come from the data's moments by subtraction, at no cost for each step. The
// error is this fraction of the total signal-to-noise ratio. If that is too large, residuals are
// formed first.
constexpr double kRounding = 2e-16;
// Subtracting a missing channel from a larger precision than this leaves only rounding error.
constexpr double kMaxInformationAtGaps = 1e12;
// If P0 exceeds the steady-state covariance by more than this factor, the likelihood is inaccurate.
constexpr double kMaxInitialVariance = 1e12;

/// Sums over the smoothed means of a group of batches.
struct MeanSums {
  MeanSums(const Recording& recording, Index dim, bool residuals, bool full)
      : states(dim, recording.get_drive_width()),
        with_state(
            Matrix::Zero(recording.get_channel_count() + recording.get_offset_width(), dim)) {
    if (!residuals) return;
    with_offsets = Matrix::Zero(recording.get_channel_count(), recording.get_offset_width());
    squares = Matrix::Zero(recording.get_channel_count(), full ? recording.get_channel_count() : 1);
  }

  MeanSums& operator+=(const MeanSums& other) {
    states += other.states;
    with_state += other.with_state;
    with_offsets += other.with_offsets;
    squares += other.squares;
    return *this;
  }

  /// True if residuals replace y in `with_state`.
  [[nodiscard]] bool has_residuals() const { return squares.size() > 0; }

  StateSums states;
  Matrix with_state;    ///< [y; 1; v] x'.
  Matrix with_offsets;  ///< Residual times [1; v]'.
  Matrix squares;       ///< Residual squares; the lower triangle for full noise.
};

const Lanes* compute_residual_columns(const Recording& recording, const Matrix& weights,
                                      Index steps, const Lanes* columns, const Lanes* means) {
  const Index p = recording.get_channel_count();
  const Index width = recording.get_batch_columns().get_width();
  const Index d = weights.cols() - recording.get_offset_width();
  thread_local LaneBuffer buffer;
  Lanes* const out = buffer.reserve(steps * width);
  std::copy_n(columns, steps * width, out);
  const auto subtract = [out, width](Index c, Index t, Lanes v) { out[t * width + c] -= v; };
  for_each_dot(StridedRows<double>{weights.data() + p * d, p, 1, p},
               get_rows(columns + p, steps, width), recording.get_offset_width(), subtract);
  for_each_dot(get_rows(weights), get_rows(means, steps, 2 * d), d, subtract);
  return out;
}

void add_batch(const Recording& recording, const Matrix& weights, const SimdBatch& batch,
               const Lanes* columns, const Lanes* means, MeanSums& sums) {
  const Index p = recording.get_channel_count();
  const Index d = sums.with_state.cols();
  const Index width = recording.get_batch_columns().get_width();
  const Index steps = batch.get_length();
  sums.states.add_batch(recording.get_chain_data(), batch, means);
  if (sums.has_residuals()) {
    columns = compute_residual_columns(recording, weights, steps, columns, means);
    add_cross_products(get_columns(columns, p, width),
                       get_columns(columns + p, recording.get_offset_width(), width), steps,
                       sums.with_offsets);
    if (sums.squares.cols() > 1) {
      add_lower_products(get_columns(columns, p, width), steps, sums.squares);
    } else {
      std::vector<Lanes> squares(p);
      for (const Lanes* step = columns; step < columns + steps * width; step += width) {
        for (Index c = 0; c < p; ++c) squares[c] += step[c] * step[c];
      }
      for (Index c = 0; c < p; ++c) sums.squares(c) += sum_lanes(squares[c]);
    }
  }
  add_cross_products(get_columns(columns, sums.with_state.rows(), width),
                     get_columns(means, d, 2 * d), steps, sums.with_state);
}

/// The same sums as those of add_batch over every batch, with residuals.
MeanSums convert_filter_sums(const Recording& recording, const CollapsedObservation& observation,
                             const FilterSums& filter_sums, const Matrix& mean_map) {
  const Index p = recording.get_channel_count();
  const Index d = mean_map.rows() / 2;
  const Index offsets = recording.get_offset_width();
  const Index drive_width = recording.get_drive_width();
  const Index drive_index = 2 * d + recording.get_drive_column();
  const Matrix& gram = filter_sums.gram;
  MeanSums sums(recording, d, true, observation.noise.is_full());
  const Matrix with_means = multiply_matrices(mean_map, gram);
  sums.states.products = multiply_transposed_right(with_means, mean_map);
  sums.states.with_drive = with_means.middleCols(drive_index, drive_width);
  Matrix last(d + drive_width, filter_sums.last.cols());
  last << multiply_matrices(mean_map.topRows(d), filter_sums.last),
      filter_sums.last.middleRows(drive_index, drive_width);
  sums.states.last = compute_gram_matrix(last);

  Matrix residual_map = -multiply_matrices(observation.weights.leftCols(d), mean_map.topRows(d));
  residual_map.middleCols(2 * d, p).diagonal().array() += 1;
  residual_map.middleCols(2 * d + p, offsets) -= observation.weights.rightCols(offsets);
  const Matrix with_residuals = multiply_matrices(residual_map, gram);
  sums.with_state << multiply_transposed_right(with_residuals, mean_map.topRows(d)),
      with_means.block(0, 2 * d + p, d, offsets).transpose();
  sums.with_offsets = with_residuals.middleCols(2 * d + p, offsets);
  sums.squares = observation.noise.compute_outer_product(with_residuals, residual_map);
  return sums;
}

/// The observations' moments as if the smoothed means were the states.
Moments compute_mean_moments(const Recording& recording, const CollapsedObservation& observation,
                             const MeanSums& sums, const GapSums* gaps) {
  const Index p = recording.get_channel_count();
  const Index d = sums.with_state.cols();
  const Index offsets = recording.get_offset_width();
  const bool full = observation.noise.is_full();
  Moments moments{static_cast<double>(recording.get_layout().get_step_count()),
                  Matrix(d + offsets, d + offsets),
                  Matrix(p, d + offsets),
                  {}};
  moments.xx.topLeftCorner(d, d) = sums.states.products.topLeftCorner(d, d);
  moments.xx.bottomLeftCorner(offsets, d) = sums.with_state.bottomRows(offsets);
  moments.xx.bottomRightCorner(offsets, offsets) = recording.get_offset_moments();
  moments.xx = Matrix(moments.xx.selfadjointView<Eigen::Lower>());
  moments.ex.leftCols(d) = sums.with_state.topRows(p);
  if (sums.has_residuals()) {
    moments.ex.rightCols(offsets) = sums.with_offsets;
    moments.ee = full ? Matrix(sums.squares.selfadjointView<Eigen::Lower>()) : sums.squares;
    return moments;
  }
  moments.ex.rightCols(offsets) = recording.get_output_offset_moments();
  moments.ee = recording.get_output_moments(full);
  if (gaps != nullptr && full) {
    moments.ex.rightCols(offsets) += gaps->imputed.bottomRows(offsets).transpose();
    moments.ee += 2 * symmetrise_matrix(gaps->imputed.topRows(p));
  }
  return shift_moments(moments, observation.noise, observation.weights);
}

struct Smoothed {
  ChainPosterior chain;
  MeanSums means;
  std::optional<GapSums> gaps;
};

Smoothed run_smoother(const Recording& recording, const GaussianChain& chain,
                      const CollapsedObservation& observation, StepTrace* trace, double nats) {
  const Index d = chain.get_dim();
  const Index p = recording.get_channel_count();
  const bool full = observation.noise.is_full();
  const FilterBasis& basis = observation.basis;
  if (recording.has_gaps() && compute_max_abs(basis.information) > kMaxInformationAtGaps) {
    throw Error("R is too small beside Q for the gaps to be filled accurately");
  }
  const bool steady = basis.steady && !recording.has_gaps() && trace == nullptr;
  const double signal = observation.factored_noise.get_precision().get_variances().sum() *
                        static_cast<double>(recording.get_layout().get_step_count());
  const bool residuals = signal * kRounding > nats || (recording.has_gaps() && !full);
  const std::size_t groups =
      recording.get_layout().choose_group_count(2 * d * (p + 2 * d + (steady ? 0 : 3 * d * d)));

  std::vector<MeanSums> parts(groups, MeanSums(recording, d, residuals, full));
  std::deque<CollapsedPotentials> observers;
  const MeanSink sink = [&](std::size_t group, const SimdBatch& batch, const Lanes* means) {
    const Lanes* columns = observers.empty() ? recording.get_batch_columns().get_step(batch)
                                             : observers[group].get_imputed_columns();
    add_batch(recording, observation.weights, batch, columns, means, parts[group]);
  };
  std::optional<ChainPosterior> posterior;
  if (steady) {
    const LaggedShortcut shortcut{
        recording.get_lagged_moments(), nats, [&](const FilterSums& sums, const Matrix& mean_map) {
          parts.assign(1, convert_filter_sums(recording, observation, sums, mean_map));
        }};
    posterior = run_steady_state_smoother(recording.get_host(), recording.get_chain_data(), chain,
                                          basis.information, observation.projection, groups, sink,
                                          nats > kReportedPrecision ? &shortcut : nullptr);
  }
  std::optional<GapSums> gaps;
  if (!posterior) {
    if (compute_max_abs(chain.P0) > kMaxInitialVariance) {
      throw InvalidParameter("Q", InvalidParameter::Cause::kNumericallyUnusable,
                             "parameter Q is numerically unusable: it is too small beside P0; keep "
                             "it above 1e-12 of P0");
    }
    std::vector<StepObserver*> pointers;
    pointers.reserve(groups);
    for (std::size_t group = 0; group < groups; ++group) {
      pointers.push_back(&observers.emplace_back(recording, observation, trace));
    }
    posterior = run_time_varying_smoother(recording.get_host(), recording.get_chain_data(), chain,
                                          pointers, sink);
    gaps = observers.front().get_sums();
    for (std::size_t group = 1; group < groups; ++group) *gaps += observers[group].get_sums();
  }
  for (std::size_t group = 1; group < parts.size(); ++group) parts.front() += parts[group];
  return {std::move(*posterior), std::move(parts.front()), std::move(gaps)};
}

}  // namespace

CollapsedPosterior run_collapsed_smoother(const Recording& recording, const LinearSystem& system,
                                          StepTrace* trace, double nats) {
  CollapsedPosterior result{{FactoredCovariance(system.observation.noise), {}, {}, {}}, {}};
  const GaussianChain model_chain = system.dynamics.make_chain();
  const FilterBasis basis = compute_filter_basis(model_chain.A, model_chain.Q,
                                                 result.noise.whiten_columns(system.get_C()));
  const GaussianChain chain = model_chain.change_basis(basis.to, basis.from);
  const CollapsedObservation observation(system, result.noise, basis);
  const Smoothed smoothed = run_smoother(recording, chain, observation, trace, nats);
  const GapSums* gaps = smoothed.gaps ? &*smoothed.gaps : nullptr;

  // log p(y) = log p(y, E x) - log p(E x | y), which errors in E x disturb only at second order.
  Moments moments = compute_mean_moments(recording, observation, smoothed.means, gaps);
  result.conditional_log_likelihood = compute_expected_log_density(moments, result.noise) -
                                      0.5 * (recording.get_units().observed.sum() * kLogTwoPi +
                                             (gaps != nullptr ? gaps->log_det : 0));
  result.dynamics = compute_dynamics_statistics(
      recording.get_chain_data(), chain, smoothed.chain, smoothed.means.states,
      recording.get_drive_moments(), basis.to, basis.from);
  result.log_likelihood = result.conditional_log_likelihood + result.dynamics.log_density;
  if (!std::isfinite(result.log_likelihood)) {
    throw Error("the log-likelihood is not finite: the parameters do not suit the data's scale");
  }

  const Matrix gaps_with_state = gaps != nullptr ? Matrix(gaps->with_state) : Matrix();
  add_state_uncertainty(moments, observation.weights, observation.noise, smoothed.chain.covariance,
                        &gaps_with_state, gaps != nullptr ? &gaps->squares : nullptr);
  Matrix from = make_identity(moments.xx.rows());
  from.topLeftCorner(system.get_dim(), system.get_dim()) = basis.from;
  moments.xx = apply_congruence(from, moments.xx);
  moments.ex = multiply_transposed_right(moments.ex, from);
  result.observation = std::move(moments);
  result.uncertainty = apply_congruence(basis.from, smoothed.chain.covariance);
  result.prediction_root = basis.from;
  result.posterior_log_det = smoothed.chain.log_det;
  return result;
}

RowMatrix compute_innovations(const Recording& recording, const LinearSystem& system) {
  StepTrace trace;
  trace.innovations.resize(recording.get_layout().get_step_count(), recording.get_channel_count());
  run_collapsed_smoother(recording, system, &trace);
  return std::move(trace.innovations);
}

}  // namespace latdim::components
