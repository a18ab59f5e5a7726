// y = predictor + e, where each channel's e is a stationary AR(1) process with coefficient a and
// innovation variance R. If a channel was last observed k steps earlier, then
//
//   e(t) | e(t - k) ~ N(a^k e(t - k), R (1 - a^2k) / (1 - a^2)).
//
// That is a Gaussian potential on x(t) and x(t - k), so the noise adds nothing to the state and the
// cost is linear in the number of channels. Lag 0 stands for an entry with no predecessor.

#include <cmath>
#include <cstdint>

#include "components/observation/channelwise_model.hpp"

namespace latdim::components {
namespace {

// After a longer gap the noise restarts from its stationary distribution.
constexpr Index kMaxLag = 4;
constexpr std::int16_t kMissing = -1;

/// The distribution of e(t) given e(t - lag).
struct NoiseTransition {
  NoiseTransition(double autocorrelation, Index lag)
      : coefficient(lag > 0 ? std::pow(autocorrelation, static_cast<double>(lag)) : 0),
        variance_ratio((1 - coefficient * coefficient) / (1 - autocorrelation * autocorrelation)) {}

  double coefficient;
  double variance_ratio;  ///< Its variance divided by R.
};

class AutoregressiveModel final : public ChannelwiseModel {
 public:
  explicit AutoregressiveModel(ObservationSetup setup) : ChannelwiseModel(std::move(setup)) {
    if (data_ == nullptr) return;
    lags_.setConstant(data_->get_step_count(), get_channel_count(), kMissing);
    for (std::size_t trial = 0; trial + 1 < data_->trials.size(); ++trial) {
      std::vector<Index> last_steps(get_channel_count(), -kMaxLag - 1);
      for (Index t = data_->trials[trial]; t < data_->trials[trial + 1]; ++t) {
        for (Index c = 0; c < get_channel_count(); ++c) {
          if (!data_->is_observed(t, c)) continue;
          const Index lag = t - std::exchange(last_steps[c], t);
          lags_(t, c) = static_cast<std::int16_t>(lag <= kMaxLag ? lag : 0);
          lag_count_ = std::max<Index>(lag_count_, lags_(t, c));
        }
      }
    }
  }

  [[nodiscard]] Index get_lag_count() const override { return lag_count_; }
  [[nodiscard]] Vector get_noise_autocorrelations() const override { return parameters_.shape; }

  /// Uses the stationary variance of the noise.
  [[nodiscard]] Prediction predict_entries(const RowMatrix& means, const RowMatrix& variances,
                                           double level) const override {
    RowMatrix inflated = variances;
    for (Index c = 0; c < means.cols(); ++c) {
      inflated.col(c).array() += parameters_.noise.values(c) *
                                 (NoiseTransition(parameters_.shape(c), 0).variance_ratio - 1);
    }
    return ChannelwiseModel::predict_entries(means, inflated, level);
  }

  void initialize_potentials() override {
    const Index d = get_dim();
    const Index p = get_channel_count();
    const Index stacked_dim = d * (lag_count_ + 1);
    const Index pairs = count_pairs(stacked_dim);
    // For each lag and channel: the innovation's loadings on the stacked state, and the terms of
    // its potential that do not depend on y.
    RowMatrix loadings = RowMatrix::Zero((lag_count_ + 1) * p, stacked_dim);
    RowMatrix forms = make_padded_matrix(loadings.rows(), get_moment_width(stacked_dim));
    Vector precisions(loadings.rows());
    for (Index row = 0; row < loadings.rows(); ++row) {
      const Index c = row % p;
      const NoiseTransition transition(parameters_.shape(c), row / p);
      precisions(row) = 1 / (parameters_.noise.values(c) * transition.variance_ratio);
      for (Index i = 0; i < d; ++i) {
        loadings(row, i) = parameters_.weights(c, i);
        loadings(row, row / p * d + i) -= transition.coefficient * parameters_.weights(c, i);
      }
      pack_quadratic_form(-precisions(row) / 2 * compute_gram_matrix(loadings.row(row).transpose()),
                          &forms(row, 0));
      forms(row, pairs + stacked_dim) = (std::log(precisions(row)) - kLogTwoPi) / 2;
    }
    const Eigen::RowVectorXd usual_form = forms.middleRows(p, p).colwise().sum();
    const RowMatrix innovations = compute_innovations(LatentMoments(lags_.rows(), stacked_dim));
    potentials_.coefficients.resize(lags_.rows(), forms.cols());
    for (Index t = 0; t < lags_.rows(); ++t) {
      auto coefficients = potentials_.coefficients.row(t);
      coefficients = usual_form;
      for (Index c = 0; c < p; ++c) {
        if (lags_(t, c) != 1) coefficients -= forms.row(p + c);
        if (lags_(t, c) == kMissing) continue;
        const Index row = lags_(t, c) * p + c;
        if (lags_(t, c) != 1) coefficients += forms.row(row);
        const double weighted = precisions(row) * innovations(t, c);
        for (Index i = 0; i < stacked_dim; ++i)
          coefficients(pairs + i) += weighted * loadings(row, i);
        coefficients(pairs + stacked_dim) -= weighted * innovations(t, c) / 2;
      }
    }
    stale_ = false;
  }

  Vector sample_observations(const Vector& predictor, bool starts_trial,
                             RandomStream& random) override {
    if (starts_trial) sampled_noise_.setZero(predictor.size());
    for (Index c = 0; c < predictor.size(); ++c) {
      const NoiseTransition transition(parameters_.shape(c), starts_trial ? 0 : 1);
      sampled_noise_(c) =
          transition.coefficient * sampled_noise_(c) +
          std::sqrt(parameters_.noise.values(c) * transition.variance_ratio) * random.draw_normal();
    }
    return predictor + sampled_noise_;
  }

  RowMatrix compute_residuals(const LatentMoments& moments) override {
    return compute_innovations(moments);
  }

 private:
  /// Sums of products of [y; x; 1; v] at a step, stacked on the same at an earlier step.
  struct LaggedMoments {
    double count = 0;
    Matrix products;

    /// The second moments of the current vector minus `coefficient` times the earlier one.
    [[nodiscard]] Matrix compute_differenced(double coefficient) const {
      const Index n = products.rows() / 2;
      return products.topLeftCorner(n, n) -
             coefficient * (products.topRightCorner(n, n) + products.bottomLeftCorner(n, n)) +
             coefficient * coefficient * products.bottomRightCorner(n, n);
    }
  };

  /// The means of [x; 1; v] at `step - lag`, according to the stacked state of `step`.
  void write_regressors(const LatentMoments& moments, Index step, Index lag, double* values) const {
    const Index d = get_dim();
    values = std::copy_n(&moments.moments(step, count_pairs(moments.dim) + lag * d), d, values);
    *values++ = 1;
    for (Index k = 0; k < data_->inputs.cols(); ++k) *values++ = data_->inputs(step - lag, k);
  }

  /// e(t) - a^k e(t - k) at the means of `moments`, and 0 where y is missing.
  [[nodiscard]] RowMatrix compute_innovations(const LatentMoments& moments) const {
    const RowMatrix weights = parameters_.weights;
    RowMatrix innovations = RowMatrix::Zero(lags_.rows(), lags_.cols());
    RowMatrix regressors(lag_count_ + 1, weights.cols());
    for (Index t = 0; t < lags_.rows(); ++t) {
      for (Index lag = 0; lag <= std::min(lag_count_, t); ++lag)
        write_regressors(moments, t, lag, &regressors(lag, 0));
      for (Index c = 0; c < lags_.cols(); ++c) {
        const Index lag = lags_(t, c);
        if (lag == kMissing) continue;
        innovations(t, c) = data_->values(t, c) - weights.row(c).dot(regressors.row(0));
        if (lag == 0) continue;
        double earlier = data_->values(t - lag, c) - weights.row(c).dot(regressors.row(lag));
        for (Index k = 0; k < lag; ++k) earlier *= parameters_.shape(c);
        innovations(t, c) -= earlier;
      }
    }
    return innovations;
  }

  /// Writes one step's LaggedMoments::products without y, and the means that they are made from.
  void write_step_products(const LatentMoments& moments, Index step, Index lag, Vector& means,
                           Matrix& products) const {
    const Index d = get_dim();
    const Index n = means.size() / 2;
    write_regressors(moments, step, 0, &means(1));
    write_regressors(moments, step, lag, &means(n + 1));
    for (Index j = 0; j < 2 * n; ++j) products.col(j) = means(j) * means;
    for (Index i = 0; i < 2 * d; ++i) {
      const Index source_i = i % d + i / d * lag * d;
      for (Index j = 0; j < 2 * d; ++j) {
        const Index source_j = j % d + j / d * lag * d;
        products(i / d * n + 1 + i % d, j / d * n + 1 + j % d) += moments.moments(
            step, get_pair_index(std::max(source_i, source_j), std::min(source_i, source_j)));
      }
    }
  }

  // Most entries have lag 1, so their regressors' products are summed once for all channels.
  void accumulate_moments(const LatentMoments& moments) {
    const Index p = get_channel_count();
    const Index n = parameters_.weights.cols() + 1;
    Matrix shared = Matrix::Zero(2 * n, 2 * n);
    sums_.assign(p, std::vector(lag_count_ + 1, LaggedMoments{0, shared}));
    std::vector<Vector> means(lag_count_ + 1, Vector::Zero(2 * n));
    std::vector<Matrix> products(lag_count_ + 1, shared);
    for (Index t = 0; t < lags_.rows(); ++t) {
      std::array<bool, kMaxLag + 1> is_written{};
      const auto get_products = [&](Index lag) -> const Matrix& {
        if (!std::exchange(is_written[lag], true))
          write_step_products(moments, t, lag, means[lag], products[lag]);
        return products[lag];
      };
      const bool is_shared = (lags_.row(t).array() == 1).any();
      if (is_shared) shared += get_products(1);
      for (Index c = 0; c < p; ++c) {
        const Index lag = lags_(t, c);
        if (is_shared && lag != 1) sums_[c][1].products -= products[1];
        if (lag == kMissing) continue;
        LaggedMoments& sum = sums_[c][lag];
        if (lag != 1) sum.products += get_products(lag);
        sum.count += 1;
        const std::array values{data_->values(t, c), data_->values(t - lag, c)};
        for (Index j = 0; j < 2; ++j) {
          sum.products.col(j * n) += values[j] * means[lag];
          for (Index i = 0; i < 2; ++i) sum.products(i * n, j * n) += values[i] * values[j];
        }
      }
    }
    for (auto& channel_sums : sums_) {
      channel_sums[1].products += shared;
      for (LaggedMoments& sum : channel_sums) {
        for (const Index j : {Index{0}, n}) sum.products.row(j) = Vector(sum.products.col(j));
      }
    }
  }

  /// One channel's expected log-likelihood as a regression of whitened y on whitened regressors.
  struct WhitenedRegression {
    double count = 0;
    double log_likelihood = 0;
    Matrix products;  ///< Of [y; x; 1; v].
    Vector with_residual;
    double residual_square = 0;
  };

  [[nodiscard]] WhitenedRegression whiten_channel(Index channel, double autocorrelation) const {
    const Index n = parameters_.weights.cols() + 1;
    WhitenedRegression result{0, 0, Matrix::Zero(n, n), {}};
    for (Index lag = 0; lag <= lag_count_; ++lag) {
      const LaggedMoments& sum = sums_[channel][lag];
      const NoiseTransition transition(autocorrelation, lag);
      const double variance = parameters_.noise.values(channel) * transition.variance_ratio;
      result.count += sum.count;
      result.log_likelihood -= sum.count * (kLogTwoPi + std::log(variance)) / 2;
      result.products += sum.compute_differenced(transition.coefficient) / variance;
    }
    Vector to_residual = Vector::Ones(n);
    to_residual.tail(n - 1) = -parameters_.weights.row(channel);
    result.with_residual = multiply_matrices(result.products, to_residual);
    result.residual_square = to_residual.dot(result.with_residual);
    result.log_likelihood -= result.residual_square / 2;
    return result;
  }

  ChannelDerivatives compute_derivatives(const LatentMoments& moments,
                                         const Vector* /*step_weights*/) override {
    accumulate_moments(moments);
    const Index p = get_channel_count();
    const Index width = parameters_.weights.cols();
    ChannelDerivatives result{Vector(p), Matrix(p, width), Matrix(p, kDispersionCount),
                              Matrix(p, kDispersionCount)};
    for (Index c = 0; c < p; ++c) {
      const double autocorrelation = parameters_.shape(c);
      const double variance = parameters_.noise.values(c);
      const double complement = 1 - autocorrelation * autocorrelation;
      const WhitenedRegression regression = whiten_channel(c, autocorrelation);
      const double step = 1e-4 * complement;
      result.log_likelihoods(c) = regression.log_likelihood;
      result.weight_gradients.row(c) = regression.with_residual.tail(width);
      result.dispersion_gradients(c, kNoiseVariance) =
          (regression.residual_square - regression.count) / (2 * variance);
      result.dispersion_gradients(c, kShape) =
          (whiten_channel(c, autocorrelation + step).log_likelihood -
           whiten_channel(c, autocorrelation - step).log_likelihood) /
          (2 * step);
      result.dispersion_information(c, kNoiseVariance) =
          regression.count / (2 * variance * variance);
      result.dispersion_information(c, kShape) = regression.count / complement;
    }
    return result;
  }

  [[nodiscard]] std::vector<Matrix> compute_weight_information(
      const LatentMoments& /*moments*/, const Vector* /*step_weights*/,
      double /*covariance_weight*/) const override {
    const Index width = parameters_.weights.cols();
    std::vector<Matrix> information(get_channel_count());
    for (Index c = 0; c < get_channel_count(); ++c)
      information[c] =
          whiten_channel(c, parameters_.shape(c)).products.bottomRightCorner(width, width);
    return information;
  }

  Vector compute_channel_likelihoods(const LatentMoments& /*moments*/,
                                     const Vector* /*step_weights*/) override {
    Vector log_likelihoods(get_channel_count());
    for (Index c = 0; c < get_channel_count(); ++c)
      log_likelihoods(c) = whiten_channel(c, parameters_.shape(c)).log_likelihood;
    return log_likelihoods;
  }

  /// For each entry, the number of steps since its channel was last observed.
  Eigen::Matrix<std::int16_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> lags_;
  Index lag_count_ = 1;
  std::vector<std::vector<LaggedMoments>> sums_;  ///< By channel, and then by lag.
  Vector sampled_noise_;
};

}  // namespace

extern const ObservationFamily kAutoregressiveFamily{
    .name = "gaussian",
    .noise = "autoregressive",
    .is_conjugate = true,
    .shape = ShapeParameter{.name = "noise_autocorrelation",
                            .initial = 0,
                            .fitted_range = {-0.9999, 0.9999},
                            .file_range = {-0.999999, 0.999999}},
    .create_model = create_observation_model<AutoregressiveModel>};

}  // namespace latdim::components
