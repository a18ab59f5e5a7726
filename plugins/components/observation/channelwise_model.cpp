#include "components/observation/channelwise_model.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::components {
namespace {

constexpr double kInputPriorPrecision = 0.1;
// A channel whose rates have vanished has almost no curvature, so its Newton step needs a limit.
constexpr double kMaxNewtonStep = 1e3;
constexpr int kMaxBacktracks = 8;
constexpr double kPreconditionerCovarianceWeight = 0.15;
constexpr int kMaxPreconditionerAge = 12;
constexpr double kMaxNoiseVariance = 1e6;

/// Maps an unconstrained angle onto [lower, upper] by a squared sine, so that an optimum at either
/// end is an ordinary stationary point.
struct BoundedInterval {
  double lower;
  double upper;

  [[nodiscard]] double get_radius() const { return std::sqrt(upper - lower); }
  [[nodiscard]] double compute_value(double angle) const {
    return lower + std::pow(get_radius() * std::sin(angle / get_radius()), 2);
  }
  [[nodiscard]] double compute_derivative(double angle) const {
    return get_radius() * std::sin(2 * angle / get_radius());
  }
  /// A value at an end starts slightly inside, since the gradient there is 0.
  [[nodiscard]] double compute_angle(double value) const {
    const double offset = std::max(value - lower, 1e-3 * std::abs(lower));
    return get_radius() * std::asin(std::sqrt(std::min(offset / (upper - lower), 1 - 1e-6)));
  }
  /// The curvature in the angle. Its gradient term limits a Newton step to half the distance from
  /// the nearer end.
  [[nodiscard]] double compute_curvature(double angle, double gradient, double information) const {
    return std::pow(compute_derivative(angle), 2) * information + 4 * std::abs(gradient) +
           std::sqrt(information) / 2 + 1e-300;
  }
};

auto& get_dispersion(auto& parameters, Index channel, Dispersion dispersion) {
  return dispersion == kShape ? parameters.shape.data()[channel]
                              : parameters.noise.values.data()[channel];
}

}  // namespace

template <class Visit>
void ChannelwiseModel::for_each_dispersion(const Visit& visit) const {
  const bool fits_noise = !family_->is_discrete() && !constraints_.noise_fixed;
  for (Index c = 0; c < get_channel_count(); ++c) {
    if (fits_noise) {
      const double floor = constraints_.floor.size() > 0 ? constraints_.floor(c) : 0;
      visit(c, kNoiseVariance, BoundedInterval{floor, kMaxNoiseVariance});
    }
    if (const auto& shape = family_->shape)
      visit(c, kShape, BoundedInterval{shape->fitted_range[0], shape->fitted_range[1]});
  }
}

Vector ChannelwiseModel::compute_channel_priors() const {
  if (constraints_.prior.empty()) return Vector::Zero(get_channel_count());
  return compute_prior_gradient()
             .cwiseProduct(parameters_.weights - constraints_.prior.mean)
             .rowwise()
             .sum() /
         2;
}

Matrix ChannelwiseModel::compute_prior_gradient() const {
  const Prior& prior = constraints_.prior;
  if (prior.empty()) return Matrix::Zero(get_channel_count(), parameters_.weights.cols());
  return multiply_matrices(prior.mean - parameters_.weights, prior.precision);
}

std::vector<Matrix> ChannelwiseModel::invert_information(std::vector<Matrix> information) const {
  for (Index c = 0; c < get_channel_count(); ++c) {
    Matrix& matrix = information[c];
    if (!constraints_.prior.empty()) matrix += constraints_.prior.precision;
    if (std::ranges::binary_search(data_->sparse_channels, c)) {
      matrix.topRows(get_dim()).setZero();
      matrix.leftCols(get_dim()).setZero();
    }
    matrix = invert_moments(matrix(constraints_.free_columns, constraints_.free_columns));
  }
  return information;
}

void ChannelwiseModel::update_parameters(const LatentPosterior& posterior,
                                         const Vector* step_weights) {
  const LatentMoments& moments = *posterior.moments;
  const Index p = get_channel_count();
  const ChannelDerivatives derivatives = compute_derivatives(moments, step_weights);
  const Vector before = derivatives.log_likelihoods + compute_channel_priors();
  const Matrix gradients = derivatives.weight_gradients + compute_prior_gradient();
  const std::vector<Matrix> covariances =
      invert_information(compute_weight_information(moments, step_weights, 1));
  const std::vector<Index>& free = constraints_.free_columns;
  Matrix weight_steps = Matrix::Zero(p, gradients.cols());
  for (Index c = 0; c < p; ++c) {
    weight_steps(c, free) = multiply_matrices(Matrix(gradients(c, free)), covariances[c]);
    weight_steps.row(c) /= std::max(compute_max_abs(weight_steps.row(c)) / kMaxNewtonStep, 1.0);
  }
  const ObservationParameters start = parameters_;
  Matrix dispersion_steps = Matrix::Zero(p, kDispersionCount);
  for_each_dispersion([&](Index c, Dispersion k, const BoundedInterval& interval) {
    const double value = get_dispersion(start, c, k);
    const double gradient = derivatives.dispersion_gradients(c, k);
    const double angle = interval.compute_angle(value);
    const double step =
        interval.compute_derivative(angle) * gradient /
        interval.compute_curvature(angle, gradient, derivatives.dispersion_information(c, k));
    const double change = interval.compute_value(angle + step) - interval.compute_value(angle);
    dispersion_steps(c, k) = std::clamp(value + change, interval.lower, interval.upper) - value;
  });

  Vector step_sizes = Vector::Ones(p);
  for (int attempt = 0;; ++attempt) {
    parameters_.weights = start.weights + step_sizes.asDiagonal() * weight_steps;
    for_each_dispersion([&](Index c, Dispersion k, const BoundedInterval&) {
      get_dispersion(parameters_, c, k) =
          get_dispersion(start, c, k) + step_sizes(c) * dispersion_steps(c, k);
    });
    stale_ = true;
    const Vector after =
        compute_channel_likelihoods(moments, step_weights) + compute_channel_priors();
    bool accepted = true;
    for (Index c = 0; c < p; ++c) {
      if (after(c) >= before(c) - 1e-12 * (1 + std::abs(before(c)))) continue;
      accepted = false;
      step_sizes(c) *= attempt < kMaxBacktracks ? 0.3 : 0;
    }
    if (accepted || attempt > kMaxBacktracks) return;
  }
}

void ChannelwiseModel::append_coordinates(std::vector<double>& values) const {
  for (Index c = 0; c < get_channel_count(); ++c) {
    for (const Index j : constraints_.free_columns) values.push_back(parameters_.weights(c, j));
  }
  for_each_dispersion([&](Index c, Dispersion k, const BoundedInterval& interval) {
    values.push_back(interval.compute_angle(get_dispersion(parameters_, c, k)));
  });
}

void ChannelwiseModel::read_coordinates(std::span<const double>& values) {
  stale_ = true;
  for (Index c = 0; c < get_channel_count(); ++c) {
    for (const Index j : constraints_.free_columns)
      parameters_.weights(c, j) = take_coordinates(values, 1, 1)(0);
  }
  angles_.resize(get_channel_count(), kDispersionCount);
  for_each_dispersion([&](Index c, Dispersion k, const BoundedInterval& interval) {
    angles_(c, k) = take_coordinates(values, 1, 1)(0);
    get_dispersion(parameters_, c, k) = interval.compute_value(angles_(c, k));
  });
}

void ChannelwiseModel::write_gradient(const LatentPosterior& posterior, std::span<double>& values) {
  const ChannelDerivatives derivatives = compute_derivatives(*posterior.moments, nullptr);
  const Matrix gradients = derivatives.weight_gradients + compute_prior_gradient();
  for (Index c = 0; c < get_channel_count(); ++c) {
    for (const Index j : constraints_.free_columns)
      take_coordinates(values, 1, 1)(0) = gradients(c, j);
  }
  const bool refresh = weight_covariances_.empty() ||
                       (posterior.is_best && ++preconditioner_age_ % kMaxPreconditionerAge == 0);
  if (refresh) {
    weight_covariances_ = invert_information(
        compute_weight_information(*posterior.moments, nullptr, kPreconditionerCovarianceWeight));
    angle_information_.resize(get_channel_count(), kDispersionCount);
  }
  for_each_dispersion([&](Index c, Dispersion k, const BoundedInterval& interval) {
    const double gradient = derivatives.dispersion_gradients(c, k);
    take_coordinates(values, 1, 1)(0) = gradient * interval.compute_derivative(angles_(c, k));
    if (!refresh) return;
    angle_information_(c, k) = interval.compute_curvature(angles_(c, k), gradient,
                                                          derivatives.dispersion_information(c, k));
  });
}

void ChannelwiseModel::apply_preconditioner(const LatentPosterior& /*posterior*/,
                                            std::span<double>& values) const {
  for (const Matrix& covariance : weight_covariances_) {
    auto weights = take_coordinates(values, covariance.rows(), 1);
    weights = multiply_matrices(covariance, weights);
  }
  for_each_dispersion([&](Index c, Dispersion k, const BoundedInterval&) {
    take_coordinates(values, 1, 1)(0) /= angle_information_(c, k);
  });
}

Matrix ChannelwiseModel::compute_noise_gradient(const LatentPosterior& posterior) {
  return 2 *
         compute_derivatives(*posterior.moments, nullptr).dispersion_gradients.col(kNoiseVariance);
}

void add_input_prior(Prior& prior, const Matrix& weights, Index dim) {
  const Index input_count = weights.cols() - dim - 1;
  if (input_count == 0 || !prior.empty()) return;
  prior.mean = Matrix::Zero(weights.rows(), weights.cols());
  prior.precision = Matrix::Zero(weights.cols(), weights.cols());
  prior.precision.diagonal().tail(input_count).setConstant(kInputPriorPrecision);
}

}  // namespace latdim::components
