#include "plugins/random_case.hpp"

#include <cmath>
#include <numeric>

namespace latdim::testing {
namespace {

Covariance draw_covariance(RandomStream& random, Index size, double scale) {
  const Matrix shape =
      compute_gram_matrix(random.draw_normal(size, size)) / static_cast<double>(size + 1);
  return {CovarianceForm::kFull, scale * (shape + 0.3 * make_identity(size))};
}

Vector stack_regressors(const Vector& state, const RowMatrix& inputs, Index row) {
  Vector all = Vector::Ones(state.size() + 1 + inputs.cols());
  all.head(state.size()) = state;
  all.tail(inputs.cols()) = inputs.row(row);
  return all;
}

WideMatrix widen_matrix(const Matrix& a) { return a.cast<long double>(); }

}  // namespace

RandomCase::RandomCase(const CaseShape& given, std::uint64_t seed)
    : shape(given), channels_(given.channels) {
  RandomStream random(seed);
  const Index d = shape.dim;
  const Index p = shape.channels;
  system = {{{random.draw_normal(d, d + 1 + shape.state_inputs),
              draw_covariance(random, d, shape.state_noise)},
             {random.draw_normal(d, 1), draw_covariance(random, d, 1)}},
            {{random.draw_normal(p, d + 1 + shape.obs_inputs),
              draw_covariance(random, p, shape.observation_noise).convert_to(shape.noise)}}};
  if (d > 0)
    system.dynamics.get_A() *= shape.radius / compute_spectral_radius(system.dynamics.get_A());

  const Index steps = std::accumulate(shape.lengths.begin(), shape.lengths.end(), Index{0});
  u = random.draw_normal(steps, shape.state_inputs);
  v = random.draw_normal(steps, shape.obs_inputs);
  y.resize(steps, p);
  const auto draw_noise = [&](const Covariance& noise) {
    return FactoredCovariance(noise).apply_root(random.draw_normal(noise.size(), 1));
  };
  Index row = 0;
  for (const Index length : shape.lengths) {
    trials.push_back({static_cast<std::size_t>(row), static_cast<std::size_t>(length)});
    Vector x = system.dynamics.first.weights + draw_noise(system.dynamics.first.noise);
    for (const Index end = row + length; row < end; ++row) {
      y.row(row) = (multiply_matrices(system.observation.weights, stack_regressors(x, v, row)) +
                    draw_noise(system.observation.noise))
                       .transpose();
      x = multiply_matrices(system.dynamics.transition.weights, stack_regressors(x, u, row)) +
          draw_noise(system.dynamics.transition.noise);
    }
  }
  for (double& entry : y.reshaped()) {
    if (shape.max_count > 0)
      entry = std::min(std::floor(std::exp(std::tanh(entry / 4) * 2)), shape.max_count);
    if (random.draw_uniform(0, 1) < shape.missing) entry = std::nan("");
  }

  std::iota(channels_.begin(), channels_.end(), 0);
  input_shapes_ = {static_cast<std::size_t>(steps), static_cast<std::size_t>(u.cols()),
                   static_cast<std::size_t>(steps), static_cast<std::size_t>(v.cols())};
  inputs_[0] = {sizeof(latdim_array), "state_inputs", "{}", 2, input_shapes_.data(), u.data()};
  inputs_[1] = {sizeof(latdim_array), "obs_inputs", "{}", 2, &input_shapes_[2], v.data()};
  view_ = {sizeof(latdim_view),
           "{}",
           y.data(),
           channels_.size(),
           channels_.size(),
           channels_.data(),
           trials.size(),
           trials.data(),
           input_pointers_.size(),
           input_pointers_.data()};
  units = std::make_unique<Units>(get_view(), OutputScaling::kNone, false);
  units->state_inputs.scale.setOnes();
  units->obs_inputs.scale.setOnes();
  recording = std::make_unique<Recording>(kit::Host(), get_view(), *units);
}

DenseJointGaussian::DenseJointGaussian(const RandomCase& data, const LinearSystem& system,
                                       const latdim_segment& trial)
    : states(static_cast<Index>(trial.length) * system.get_dim()) {
  const auto steps = static_cast<Index>(trial.length);
  const Index d = system.get_dim();
  const Index p = system.get_channel_count();
  const GaussianChain chain = system.dynamics.make_chain();
  mean = WideMatrix::Zero(steps * (d + p), 1);
  covariance = WideMatrix::Zero(mean.rows(), mean.rows());
  // Each block is a linear function of one earlier block, plus independent noise.
  const auto add_block = [&](Index at, Index from, const Matrix& weights, const Matrix& offset,
                             const Matrix& noise) {
    const WideMatrix map = widen_matrix(weights);
    const Index size = map.rows();
    mean.middleRows(at, size) =
        map.lazyProduct(mean.middleRows(from, d)).eval() + widen_matrix(offset);
    const WideMatrix cross = map.lazyProduct(covariance.middleRows(from, d));
    covariance.middleRows(at, size) = cross;
    covariance.middleCols(at, size) = cross.transpose();
    covariance.block(at, at, size, size) =
        cross.middleCols(from, d).lazyProduct(map.transpose()) + widen_matrix(noise);
  };
  const auto first = static_cast<Index>(trial.first_row);
  add_block(0, 0, Matrix::Zero(d, d), chain.x0, chain.P0);
  for (Index t = 1; t < steps; ++t) {
    add_block(t * d, (t - 1) * d, chain.A,
              multiply_matrices(chain.drive, stack_regressors({}, data.u, first + t - 1)), chain.Q);
  }
  for (Index t = 0; t < steps; ++t) {
    add_block(states + t * p, t * d, system.get_C(),
              multiply_matrices(system.get_offsets(), stack_regressors({}, data.v, first + t)),
              system.observation.noise.to_dense());
  }
}

double DenseJointGaussian::condition_on_data(const RandomCase& data, const latdim_segment& trial) {
  long double log_density = 0;
  for (Index entry = 0; entry < mean.rows() - states; ++entry) {
    const double value = data.y.data()[static_cast<Index>(trial.first_row) * data.y.cols() + entry];
    if (std::isnan(value)) continue;
    const WideMatrix column = covariance.col(states + entry);
    const long double variance = column(states + entry);
    const long double innovation = value - mean(states + entry);
    log_density -= (kLogTwoPi + std::log(variance) + innovation * innovation / variance) / 2;
    mean += column * (innovation / variance);
    for (Index j = 0; j < covariance.cols(); ++j)
      covariance.col(j) -= column * (column(j) / variance);
  }
  return static_cast<double>(log_density);
}

}  // namespace latdim::testing
