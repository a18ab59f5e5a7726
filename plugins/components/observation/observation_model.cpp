#include "components/observation/observation_model.hpp"

#include <utility>

#include "components/observation/observation_family.hpp"
#include "components/observation/sparse_noise_floor.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

constexpr double kFloorReduction = 1e-4;

}  // namespace

ObservationModel::ObservationModel(ObservationSetup setup)
    : family_(setup.family),
      data_(setup.data),
      parameters_(std::move(setup.parameters)),
      constraints_(std::move(setup.constraints)) {
  if (constraints_.floor.size() == 0) return;
  const Matrix margin = parameters_.noise.values - 0.99 * constraints_.floor;
  if (parameters_.noise.is_full() ? !compute_cholesky(margin) : margin.minCoeff() < 0)
    lower_noise_floor();
}

std::shared_ptr<ObservationModel> ObservationModel::create_with(
    ObservationParameters parameters) const {
  return family_->create_model({family_, data_, std::move(parameters), {}});
}

double ObservationModel::compute_potentials(const LatentMoments& moments,
                                            Linearization /*linearization*/) {
  if (stale_) initialize_potentials();
  double sum = 0;
  for (Index t = 0; t < moments.moments.rows(); ++t)
    sum += compute_expected_potential(&potentials_.coefficients(t, 0), &moments.moments(t, 0),
                                      moments.dim);
  return sum;
}

Prediction ObservationModel::predict_entries(const RowMatrix& means, const RowMatrix& variances,
                                             double level) const {
  const RowMatrix half_widths =
      compute_normal_quantile((1 + level) / 2) *
      (variances.rowwise() + parameters_.noise.get_variances().transpose()).cwiseMax(0).cwiseSqrt();
  return {means, means - half_widths, means + half_widths};
}

RowMatrix ObservationModel::compute_expected_values(const LatentMoments& moments) const {
  return predict_observations(*this, moments, 0).mean;
}

double ObservationModel::get_min_step_count() const {
  return static_cast<double>(3 * parameters_.weights.cols() +
                             (parameters_.noise.is_full() ? get_channel_count() : 0));
}

std::optional<Index> ObservationModel::find_noiseless_channel(const LatentPosterior& posterior,
                                                              Index step_count) {
  if (constraints_.noise_fixed || constraints_.floor_is_resolution ||
      constraints_.floor.size() == 0 || constraints_.prior.scale.size() > 0) {
    return {};
  }
  // Each residual at the floor gains half a nat when the floor falls by a factor of e. A variance
  // that only tends to 0, with state noise replacing it, gains almost nothing.
  Eigen::ArrayXXd floor = constraints_.floor;
  // Rounding can stop a falling variance before it reaches a lowered floor.
  if (floor_lowered_ && !parameters_.noise.is_full())
    floor = parameters_.noise.values.array().min(floor / kFloorReduction);
  const Vector gains =
      -(compute_noise_gradient(posterior).array() * (floor < kMinSparseNoiseFloor).select(floor, 0))
           .rowwise()
           .sum();
  if (!(gains.sum() > 0.25 + 1e-4 * static_cast<double>(step_count))) return {};
  return std::ranges::max_element(gains) - gains.begin();
}

bool ObservationModel::lower_noise_floor() {
  if (std::exchange(floor_lowered_, true)) return false;
  constraints_.floor *= kFloorReduction;
  return true;
}

PredictorMoments::PredictorMoments(const Matrix& weights, Index dim)
    : variance_weights(make_padded_matrix(count_pairs(dim), weights.rows())),
      mean_weights_(pad_matrix(weights.leftCols(dim + 1).transpose())),
      input_weights_(pad_matrix(weights.rightCols(weights.cols() - dim - 1).transpose())) {
  for (Index i = 0; i < dim; ++i) {
    for (Index j = 0; j <= i; ++j) {
      for (Index c = 0; c < weights.rows(); ++c)
        variance_weights(get_pair_index(i, j), c) =
            (i == j ? 1 : 2) * weights(c, i) * weights(c, j);
    }
  }
}

void PredictorMoments::write_means(const LatentMoments& moments, const RowMatrix& inputs,
                                   Index first, PaddedView means) const {
  ConstPaddedView rows = view_rows(moments.moments, first, means.rows);
  rows.data += count_pairs(moments.dim);
  multiply_padded(rows, view_matrix(mean_weights_), means);
  if (inputs.cols() > 0)
    add_product(view_rows(inputs, first, means.rows), view_matrix(input_weights_), means);
}

void PredictorMoments::write_variances(const LatentMoments& moments, Index first,
                                       PaddedView variances) const {
  multiply_padded(view_rows(moments.moments, first, variances.rows), view_matrix(variance_weights),
                  variances);
}

Prediction predict_observations(const ObservationModel& observation, const LatentMoments& moments,
                                double level) {
  const ObservationData& data = observation.get_data();
  const PredictorMoments predictor(observation.get_parameters().weights, moments.dim);
  RowMatrix means = make_padded_matrix(data.get_step_count(), data.channel_count);
  RowMatrix variances = means;
  predictor.write_means(moments, data.inputs, 0, view_matrix(means));
  predictor.write_variances(moments, 0, view_matrix(variances));
  return observation.predict_entries(means.leftCols(data.channel_count),
                                     variances.leftCols(data.channel_count), level);
}

}  // namespace latdim::components
