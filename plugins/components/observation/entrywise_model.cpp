#include "components/observation/entrywise_model.hpp"

#include <cmath>

#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

// Rates are capped and predictors are not, so beyond this weight any counts would seem to gain.
constexpr double kMaxWeight = 1e15;
constexpr double kMaxSampledRate = 1e9;
// For a Poisson count whose predictor has the posterior variance v, the cubic term is about
// 1 + v / 10 times the true gap, as found by quadrature for v from 0.2 to 120.
constexpr double kSkewnessDamping = 0.1;
constexpr double kDifferenceStep = 1e-4;
// The first linearization shrinks a count towards its channel's mean by this pseudo-count.
constexpr double kInitialShrinkage = 10;
constexpr Index kTotalRowCount = 1 + 2 * kDispersionCount;

/// Writes [E x, 1, v] of one step, times `weight`.
void write_regressors(const ObservationData& data, const LatentMoments& moments, Index step,
                      double weight, double* row) {
  const double* const mean = &moments.moments(step, count_pairs(moments.dim));
  for (Index i = 0; i <= moments.dim; ++i) *row++ = weight * mean[i];
  for (Index k = 0; k < data.inputs.cols(); ++k) *row++ = weight * data.inputs(step, k);
}

double get_step_weight(const Vector* step_weights, Index step) {
  return step_weights != nullptr ? (*step_weights)(step) : 1;
}

void multiply_entries(ConstPaddedView factors, PaddedView target) {
#pragma omp simd
  for (Index k = 0; k < target.rows * target.width; ++k) target.data[k] *= factors.data[k];
}

}  // namespace

EntrywiseModel::Workspace::Workspace(Index row_count, Index channel_count)
    : means(make_padded_matrix(row_count, channel_count)),
      variances(means),
      log_densities(means),
      gradients(means),
      precisions(means),
      dispersion_gradients{means, means} {}

EntryBlock EntrywiseModel::Workspace::make_block(ConstPaddedView values) {
  const auto view = [&](RowMatrix& matrix) { return view_rows(matrix, 0, values.rows); };
  return {values,
          view(means),
          view(variances),
          view(log_densities),
          view(gradients),
          view(precisions),
          {view(dispersion_gradients[kNoiseVariance]), view(dispersion_gradients[kShape])}};
}

/// What one thread holds during a pass.
struct EntrywiseModel::PassState {
  const RowMatrix* loadings;
  const RowMatrix* pair_weights;  ///< From entries' precisions to minus the potentials' pairs.
  const Vector* step_weights;
  Workspace workspace;
  RowMatrix state_gradients;
  RowMatrix totals;
  double log_likelihood = 0;
};

void EntrywiseModel::evaluate_block(PassState& state, Index first, Index count, bool at_data) {
  const ObservationData& data = *data_;
  Workspace& workspace = state.workspace;
  EntryBlock block = workspace.make_block(view_rows(data.values, first, count));
  block.gradients = view_rows(gradients_, first, count);
  block.precisions = view_rows(precisions_, first, count);
  RowMatrix& offsets = workspace.gradients;
  for (Index t = 0; at_data && t < count; ++t) {
    for (Index c = 0; c < data.channel_count; ++c) {
      double predictor = block.values[t][c];
      if (family_->is_discrete()) {
        const double mean =
            std::lerp(data.mean_counts(c), predictor, predictor / (predictor + kInitialShrinkage));
        predictor = family_->expand_link(mean, 0).predictor;
      }
      offsets(t, c) = predictor - std::exchange(workspace.means(t, c), predictor);
    }
  }
  evaluate_entries(block);
  if (at_data) {
    multiply_entries(block.precisions, view_rows(offsets, 0, count));
    gradients_.middleRows(first, count) += offsets.topRows(count);
  }

  const ConstPaddedView weights{state.step_weights->data() + first, count, 1};
  const auto mask_missing = [&](PaddedView entries) {
    if (data.has_gaps()) multiply_entries(view_rows(data.mask, first, count), entries);
  };
  for (const PaddedView entries : {block.log_densities, block.gradients, block.precisions})
    mask_missing(entries);
  add_transposed_product(weights, block.log_densities, view_rows(state.totals, 0, 1));
  for (const Dispersion k : {kNoiseVariance, kShape}) {
    if (k == kShape ? !family_->shape : family_->is_discrete()) continue;
    const PaddedView entries = block.dispersion_gradients[k];
    mask_missing(entries);
    add_transposed_product(weights, entries, view_rows(state.totals, 1 + k, 1));
    multiply_entries(entries, entries);
    add_transposed_product(weights, entries, view_rows(state.totals, 1 + kDispersionCount + k, 1));
  }
}

// The potentials match the expected log-density, and its derivatives in the mean and covariance.
void EntrywiseModel::write_potentials(PassState& state, const LatentMoments& moments, Index first,
                                      Index count) {
  const Index d = moments.dim;
  const Index pairs = count_pairs(d);
  const double covariance_weight = linearization_ == Linearization::kExpected ? 1 : 0;
  multiply_padded(view_rows(precisions_, first, count), view_matrix(*state.pair_weights),
                  view_rows(potentials_.coefficients, first, count));
  multiply_padded(view_rows(gradients_, first, count), view_matrix(*state.loadings),
                  view_rows(state.state_gradients, 0, count));
  for (Index t = first; t < first + count; ++t) {
    const double* const covariance = &moments.moments(t, 0);
    const double* const mean = covariance + pairs;
    double* const coefficients = &potentials_.coefficients(t, 0);
    double* const information_vector = coefficients + pairs;
    const double log_density =
        state.workspace.log_densities.row(t - first).head(get_channel_count()).sum() -
        data_->log_factorials(t);
    double expected_terms = 0;
    for (Index i = 0; i < d; ++i) {
      information_vector[i] = state.state_gradients(t - first, i);
      expected_terms += information_vector[i] * mean[i];
    }
    for (Index i = 0, k = 0; i < d; ++i) {
      for (Index j = 0; j <= i; ++j, ++k) {
        const double curvature = coefficients[k];
        coefficients[k] = -curvature;
        information_vector[i] += curvature * mean[j];
        information_vector[j] += curvature * mean[i];
        expected_terms += curvature * (mean[i] * mean[j] - covariance_weight * covariance[k]);
      }
    }
    information_vector[d] = log_density - expected_terms;
    state.log_likelihood += log_density;
  }
}

double EntrywiseModel::run_pass(const LatentMoments& moments, const Vector* step_weights,
                                bool at_data) {
  const Index d = moments.dim;
  const Index p = get_channel_count();
  const Index step_count = data_->get_step_count();
  if (!(compute_max_abs(parameters_.weights) < kMaxWeight))
    throw Error("the loadings have diverged");
  if (gradients_.size() == 0) {
    gradients_ = precisions_ = make_padded_matrix(step_count, p);
    potentials_.coefficients = make_padded_matrix(step_count, get_moment_width(d));
  }
  if (family_->is_discrete())
    parameters_.noise = compute_equivalent_noise(*family_, *data_, parameters_.shape);
  prepare_constants();

  const PredictorMoments predictor(parameters_.weights, d);
  const RowMatrix loadings = pad_matrix(parameters_.weights.leftCols(d));
  const RowMatrix pair_weights = pad_matrix(predictor.variance_weights.leftCols(p).transpose() / 2);
  const Vector weights = step_weights != nullptr ? *step_weights : Vector::Ones(step_count);
  const auto visit = [&](PassState& state, Index first, Index count) {
    predictor.write_means(moments, data_->inputs, first,
                          view_rows(state.workspace.means, 0, count));
    if (linearization_ == Linearization::kExpected)
      predictor.write_variances(moments, first, view_rows(state.workspace.variances, 0, count));
    evaluate_block(state, first, count, at_data);
    write_potentials(state, moments, first, count);
  };
  totals_ = make_padded_matrix(kTotalRowCount, p);
  const PassState initial{&loadings,
                          &pair_weights,
                          &weights,
                          Workspace(kStepsPerBlock, p),
                          make_padded_matrix(kStepsPerBlock, d),
                          totals_};
  double sum = 0;
  for (const PassState& state : for_each_step_block(
           data_->host, step_count, p * (2 * get_moment_width(d) + 20), initial, visit)) {
    sum += state.log_likelihood;
    totals_ += state.totals;
  }
  stale_ = false;
  return sum;
}

void EntrywiseModel::initialize_potentials() {
  linearization_ = Linearization::kMode;
  run_pass(LatentMoments(data_->get_step_count(), get_dim()), nullptr, true);
}

double EntrywiseModel::compute_potentials(const LatentMoments& moments,
                                          Linearization linearization) {
  linearization_ = linearization;
  return run_pass(moments, nullptr, false);
}

Vector EntrywiseModel::compute_channel_likelihoods(const LatentMoments& moments,
                                                   const Vector* step_weights) {
  linearization_ = Linearization::kExpected;
  run_pass(moments, step_weights, false);
  return totals_.row(0).head(get_channel_count());
}

ChannelDerivatives EntrywiseModel::compute_derivatives(const LatentMoments& moments,
                                                       const Vector* step_weights) {
  if (step_weights != nullptr || linearization_ != Linearization::kExpected)
    compute_channel_likelihoods(moments, step_weights);
  const Index d = moments.dim;
  const Index p = get_channel_count();
  const Index pairs = count_pairs(d);
  const Index width = parameters_.weights.cols();
  struct Sums {
    RowMatrix features;  ///< [E x, 1, v] and then the covariance, for a block of steps.
    RowMatrix with_gradients;
    RowMatrix with_precisions;
  };
  const auto visit = [&](Sums& sums, Index first, Index count) {
    for (Index t = 0; t < count; ++t) {
      const double weight = get_step_weight(step_weights, first + t);
      double* const row = &sums.features(t, 0);
      write_regressors(*data_, moments, first + t, weight, row);
      for (Index k = 0; k < pairs; ++k) row[width + k] = weight * moments.moments(first + t, k);
    }
    ConstPaddedView features = view_rows(sums.features, 0, count);
    add_transposed_product(features, view_rows(gradients_, first, count),
                           view_matrix(sums.with_gradients));
    features.data += width;
    add_transposed_product(features, view_rows(precisions_, first, count),
                           view_matrix(sums.with_precisions));
  };
  Sums all{make_padded_matrix(kStepsPerBlock, width + pairs), make_padded_matrix(width, p),
           make_padded_matrix(pairs, p)};
  for (const Sums& sums : for_each_step_block(data_->host, data_->get_step_count(),
                                              p * (2 * width + pairs), all, visit)) {
    all.with_gradients += sums.with_gradients;
    all.with_precisions += sums.with_precisions;
  }
  Matrix gradients = all.with_gradients.leftCols(p).transpose();
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j < d; ++j) {
      const Index pair = get_pair_index(std::max(i, j), std::min(i, j));
      for (Index c = 0; c < p; ++c)
        gradients(c, i) -= all.with_precisions(pair, c) * parameters_.weights(c, j);
    }
  }
  const Matrix totals = totals_.leftCols(p).transpose();
  return {totals.col(0), gradients, totals.middleCols(1, kDispersionCount),
          totals.rightCols(kDispersionCount)};
}

std::vector<Matrix> EntrywiseModel::compute_weight_information(const LatentMoments& moments,
                                                               const Vector* step_weights,
                                                               double covariance_weight) const {
  const Index p = get_channel_count();
  const Index width = parameters_.weights.cols();
  struct Sums {
    Vector regressors;
    RowMatrix features;
    RowMatrix with_precisions;
  };
  const auto visit = [&](Sums& sums, Index first, Index count) {
    double* const z = sums.regressors.data();
    for (Index t = 0; t < count; ++t) {
      write_regressors(*data_, moments, first + t, 1, z);
      double* const row = &sums.features(t, 0);
      write_pairs(z, width, row);
      for (Index k = 0; k < count_pairs(moments.dim); ++k)
        row[k] += covariance_weight * moments.moments(first + t, k);
      if (step_weights != nullptr) sums.features.row(t) *= (*step_weights)(first + t);
    }
    add_transposed_product(view_rows(sums.features, 0, count), view_rows(precisions_, first, count),
                           view_matrix(sums.with_precisions));
  };
  Sums all{Vector(width), make_padded_matrix(kStepsPerBlock, count_pairs(width)),
           make_padded_matrix(count_pairs(width), p)};
  for (const Sums& sums : for_each_step_block(data_->host, data_->get_step_count(),
                                              p * count_pairs(width), all, visit)) {
    all.with_precisions += sums.with_precisions;
  }
  std::vector<Matrix> information(p);
  for (Index c = 0; c < p; ++c)
    information[c] = unpack_symmetric(Vector(all.with_precisions.col(c)).data(), width);
  return information;
}

RowMatrix EntrywiseModel::compute_residuals(const LatentMoments& moments) {
  compute_potentials(moments, Linearization::kExpected);
  RowMatrix residuals(data_->get_step_count(), get_channel_count());
  for (Index t = 0; t < residuals.rows(); ++t) {
    for (Index c = 0; c < residuals.cols(); ++c) {
      residuals(t, c) = gradients_(t, c) * std::sqrt(parameters_.noise.values(c)) /
                        std::sqrt(std::max(precisions_(t, c), 1e-300));
    }
  }
  return residuals;
}

void EntrywiseModel::for_each_entry_block(
    const LatentMoments& moments,
    const std::function<void(Workspace&, Index, Index)>& visit) const {
  const PredictorMoments predictor(parameters_.weights, moments.dim);
  for_each_step_block(
      data_->host, data_->get_step_count(), 100 * get_channel_count(),
      Workspace(kStepsPerBlock, get_channel_count()),
      [&](Workspace& workspace, Index first, Index count) {
        predictor.write_means(moments, data_->inputs, first, view_rows(workspace.means, 0, count));
        predictor.write_variances(moments, first, view_rows(workspace.variances, 0, count));
        visit(workspace, first, count);
      });
}

// The third derivative is minus the derivative of the precision, here by central differences.
BoundCorrection EntrywiseModel::compute_bound_correction(const LatentMoments& moments) const {
  RowMatrix derivatives = make_padded_matrix(data_->get_step_count(), get_channel_count());
  for_each_entry_block(moments, [&](Workspace& workspace, Index first, Index count) {
    for (const double shift : {-kDifferenceStep, 2 * kDifferenceStep}) {
      workspace.means.array() += shift;
      evaluate_entries(workspace.make_block(view_rows(data_->values, first, count)));
      derivatives.middleRows(first, count) -=
          std::copysign(0.5 / kDifferenceStep, shift) * workspace.precisions.topRows(count);
    }
    derivatives.middleRows(first, count).array() *=
        (1 + kSkewnessDamping * workspace.variances.topRows(count).array().max(0)).rsqrt();
  });
  if (data_->has_gaps()) multiply_entries(view_matrix(data_->mask), view_matrix(derivatives));
  return {std::move(derivatives), {}};
}

Vector EntrywiseModel::compute_log_densities(Index step, const Matrix& states) const {
  const Index p = get_channel_count();
  const Index d = states.rows();
  const Matrix& weights = parameters_.weights;
  Vector regressors = Vector::Ones(weights.cols() - d);
  regressors.tail(data_->inputs.cols()) = data_->inputs.row(step);
  const RowMatrix offsets =
      pad_matrix(multiply_matrices(weights.rightCols(regressors.size()), regressors).transpose());
  const RowMatrix loadings = pad_matrix(weights.leftCols(d).transpose());
  const Index block_size = std::min(kStepsPerBlock, states.cols());
  const RowMatrix values = data_->values.row(step).replicate(block_size, 1);
  Workspace workspace(block_size, p);
  Vector log_densities(states.cols());
  for (Index first = 0; first < states.cols(); first += block_size) {
    const Index count = std::min(block_size, states.cols() - first);
    for (Index k = 0; k < count; ++k) workspace.means.row(k) = offsets.row(0);
    add_product({states.data() + first * d, count, d}, view_matrix(loadings),
                view_rows(workspace.means, 0, count));
    evaluate_entries(workspace.make_block(view_rows(values, 0, count)));
    for (Index k = 0; k < count; ++k) {
      if (data_->has_gaps())
        multiply_entries(view_rows(data_->mask, step, 1), view_rows(workspace.log_densities, k, 1));
      log_densities(first + k) =
          workspace.log_densities.row(k).head(p).sum() - data_->log_factorials(step);
    }
  }
  return log_densities;
}

Prediction predict_rates(const RowMatrix& means, const RowMatrix& variances, double level) {
  const auto compute_rates = [&](const RowMatrix& shifts) -> RowMatrix {
    return (means + shifts).array().min(kMaxLogRate).exp();
  };
  const RowMatrix half_widths =
      compute_normal_quantile((1 + level) / 2) * variances.cwiseMax(0).cwiseSqrt();
  return {compute_rates(variances / 2), compute_rates(-half_widths), compute_rates(half_widths)};
}

double sample_count(double rate, RandomStream& random) {
  return rate < kMaxSampledRate ? random.draw_poisson(rate) : std::nan("");
}

}  // namespace latdim::components
