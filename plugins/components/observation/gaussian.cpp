// y = predictor + N(0, R), with isotropic, diagonal or full R.

#include <cmath>

#include "components/observation/observation_family.hpp"

namespace latdim::components {
namespace {

/// With W = R^-1, the missing entries m have the covariance W_mm^-1 given the state. Their
/// conditional residual is -W_mm^-1 (W e)_m, where e is the residual with zeros at m.
struct MissingPattern {
  MissingPattern(const Covariance& precision, const Matrix& weighted_loadings,
                 const std::vector<Index>& missing)
      : channels(missing),
        factored(precision.select_coordinates(missing)),
        gain(factored.get_precision().multiply_by(weighted_loadings(missing, Eigen::all))) {}

  std::vector<Index> channels;
  FactoredCovariance factored;  ///< Of W_mm.
  Matrix gain;                  ///< W_mm^-1 (W C)_m.
};

/// The residuals of one block of steps.
class ResidualBlock {
 public:
  ResidualBlock(const ObservationData& data, const Regression& observation, Index dim)
      : noise(observation.noise),
        weighted_loadings(noise.get_precision().multiply_by(observation.weights.leftCols(dim))),
        regressors(make_padded_matrix(kStepsPerBlock, observation.weights.cols())),
        values(make_padded_matrix(kStepsPerBlock, data.channel_count)),
        weighted(values),
        data_(data),
        dim_(dim),
        weights_(pad_matrix(-observation.weights.transpose())),
        precision_(pad_matrix(noise.get_precision().values.transpose())) {}

  /// Sets `values` to the residuals at the posterior means, or at x = 0 if `moments` is null.
  void compute_residuals(const LatentMoments* moments, Index first, Index count) {
    if (moments != nullptr)
      regressors.topLeftCorner(count, dim_) = moments->get_means().middleRows(first, count);
    regressors.col(dim_).setOnes();
    regressors.block(0, dim_ + 1, count, data_.inputs.cols()) =
        data_.inputs.middleRows(first, count);
    values.topRows(count) = data_.values.middleRows(first, count);
    add_product(view_rows(regressors, 0, count), view_matrix(weights_),
                view_rows(values, 0, count));
    for_each_gap(first, count, [&](Index t, const MissingPattern& gap) {
      values(t, gap.channels).setZero();
      if (!noise.get_precision().is_full()) return;
      const Vector score =
          multiply_transposed_left(noise.get_precision().values(Eigen::all, gap.channels),
                                   values.row(t).head(data_.channel_count).transpose());
      values(t, gap.channels) = -gap.factored.get_precision().multiply_by(score).transpose();
    });
  }

  /// Sets `weighted` to `values` times W.
  void apply_precision(Index count) {
    if (noise.get_precision().is_full())
      return multiply_padded(view_rows(values, 0, count), view_matrix(precision_),
                             view_rows(weighted, 0, count));
    for (Index t = 0; t < count; ++t)
      weighted.row(t) = values.row(t).cwiseProduct(precision_.row(0));
  }

  template <class Visit>
  void for_each_gap(Index first, Index count, const Visit& visit) {
    for (Index t = 0; t < count && data_.has_gaps(); ++t) {
      missing_.clear();
      for (Index c = 0; c < data_.channel_count; ++c) {
        if (data_.mask(first + t, c) == 0) missing_.push_back(c);
      }
      if (missing_.empty()) continue;
      if (!pattern_ || pattern_->channels != missing_)
        pattern_.emplace(noise.get_precision(), weighted_loadings, missing_);
      visit(t, *pattern_);
    }
  }

  FactoredCovariance noise;
  Matrix weighted_loadings;
  RowMatrix regressors;
  RowMatrix values;
  RowMatrix weighted;

 private:
  const ObservationData& data_;
  Index dim_;
  RowMatrix weights_;
  RowMatrix precision_;
  std::vector<Index> missing_;
  std::optional<MissingPattern> pattern_;
};

class GaussianModel final : public ObservationModel {
 public:
  explicit GaussianModel(ObservationSetup setup) : ObservationModel(std::move(setup)) {
    potentials_.time_invariant = &parameters_;
  }

  void initialize_potentials() override {
    const Index d = get_dim();
    RowMatrix& coefficients = potentials_.coefficients;
    if (coefficients.size() == 0)
      coefficients = make_padded_matrix(data_->get_step_count(), get_moment_width(d));
    const ResidualBlock initial(*data_, parameters_, d);
    const Matrix precision =
        multiply_transposed_left(parameters_.weights.leftCols(d), initial.weighted_loadings);
    const RowMatrix loadings = pad_matrix(parameters_.weights.leftCols(d));
    Eigen::RowVectorXd form(count_pairs(d));
    pack_quadratic_form(-precision / 2, form.data());
    const double normalizer =
        initial.noise.get_log_det() + static_cast<double>(get_channel_count()) * kLogTwoPi;
    const auto visit = [&](ResidualBlock& block, Index first, Index count) {
      block.compute_residuals(nullptr, first, count);
      block.apply_precision(count);
      RowMatrix information_vectors(count, loadings.cols());
      multiply_padded(view_rows(block.weighted, 0, count), view_matrix(loadings),
                      view_matrix(information_vectors));
      for (Index t = 0; t < count; ++t) {
        double* const constant =
            std::copy_n(information_vectors.data() + t * loadings.cols(), d,
                        std::copy_n(form.data(), form.size(), &coefficients(first + t, 0)));
        *constant = -(block.values.row(t).dot(block.weighted.row(t)) + normalizer) / 2;
      }
      // The potential is a minimum over the missing rows of [C, residual]. Evaluating it there
      // makes it insensitive to the rounding error that a nearly singular R causes in those rows.
      block.for_each_gap(first, count, [&](Index t, const MissingPattern& gap) {
        Matrix columns(get_channel_count(), d + 1);
        columns << parameters_.weights.leftCols(d),
            block.values.row(t).head(get_channel_count()).transpose();
        columns(gap.channels, Eigen::seqN(0, d)) -= gap.gain;
        const Matrix whitened = block.noise.whiten_columns(columns);
        Matrix quadratic = -multiply_transposed_left(whitened, whitened) / 2;
        quadratic.col(d).head(d) *= -1;
        quadratic.row(d).head(d) *= -1;
        quadratic(d, d) += (static_cast<double>(gap.channels.size()) * kLogTwoPi -
                            gap.factored.get_log_det() - normalizer) /
                           2;
        pack_quadratic_form(quadratic, &coefficients(first + t, 0));
      });
    };
    for_each_step_block(data_->host, coefficients.rows(), estimate_step_cost(), initial, visit);
    stale_ = false;
  }

  void update_parameters(const LatentPosterior& posterior, const Vector* step_weights) override {
    run_m_step(parameters_,
               posterior.statistics != nullptr
                   ? posterior.statistics->observation
                   : accumulate_moments(*posterior.moments, step_weights),
               constraints_);
    stale_ = true;
  }

  Vector sample_observations(const Vector& predictor, bool /*starts_trial*/,
                             RandomStream& random) override {
    if (!sampled_noise_) sampled_noise_.emplace(parameters_.noise);
    return predictor + sampled_noise_->apply_root(random.draw_normal(predictor.size(), 1));
  }

  [[nodiscard]] double compute_log_prior() const override {
    return components::compute_log_prior(parameters_, constraints_.prior);
  }

  void append_coordinates(std::vector<double>& values) const override {
    coordinates_.append_coordinates(parameters_, constraints_, values);
  }

  void read_coordinates(std::span<const double>& values) override {
    coordinates_.read_coordinates(values, constraints_, parameters_);
    stale_ = true;
  }

  void write_gradient(const LatentPosterior& posterior, std::span<double>& values) override {
    RegressionGradient gradient = compute_gradient(posterior);
    if (!constraints_.prior.empty())
      gradient += compute_prior_gradient(parameters_, constraints_.prior);
    coordinates_.write_gradient(gradient, constraints_, values);
  }

  void apply_preconditioner(const LatentPosterior& posterior,
                            std::span<double>& values) const override {
    const CollapsedStatistics& statistics =
        posterior.statistics != nullptr ? *posterior.statistics : *accumulated_statistics_;
    const Moments& moments = statistics.observation;
    // The precision of the loadings depends on the innovations' covariance, and not on R alone.
    Curvature curvature{
        parameters_.noise,
        multiply_matrices(parameters_.weights.leftCols(statistics.prediction_root.rows()),
                          statistics.prediction_root),
        discount_uncertainty(moments.xx, statistics.uncertainty), moments.count};
    if (!constraints_.prior.empty()) {
      const Moments prior = compute_prior_moments(parameters_, constraints_.prior);
      curvature = {parameters_.noise, {}, moments.xx + prior.xx, moments.count + prior.count};
    }
    coordinates_.apply_preconditioner(curvature, constraints_, values);
  }

  /// With full noise, a missing entry's mean depends on the other entries of its step.
  [[nodiscard]] RowMatrix compute_expected_values(const LatentMoments& moments) const override {
    return ObservationModel::compute_expected_values(moments) + collect_residuals(moments);
  }

  RowMatrix compute_residuals(const LatentMoments& moments) override {
    RowMatrix residuals = collect_residuals(moments);
    if (data_->has_gaps()) residuals.array() *= data_->mask.leftCols(residuals.cols()).array();
    return residuals;
  }

 private:
  [[nodiscard]] Index estimate_step_cost() const {
    return parameters_.noise.values.size() + 3 * parameters_.weights.size();
  }

  Matrix compute_noise_gradient(const LatentPosterior& posterior) override {
    return compute_gradient(posterior).noise;
  }

  RegressionGradient compute_gradient(const LatentPosterior& posterior) {
    const CollapsedStatistics* statistics = posterior.statistics;
    if (statistics == nullptr) {
      const LatentMoments& path = *posterior.moments;
      accumulated_statistics_ = std::make_unique<CollapsedStatistics>(
          FactoredCovariance(parameters_.noise), accumulate_moments(path, nullptr),
          unpack_symmetric(Vector(path.moments.colwise().sum()).data(), path.dim), Matrix());
      statistics = accumulated_statistics_.get();
    }
    return convert_to_gradient(statistics->observation, statistics->noise);
  }

  [[nodiscard]] RowMatrix collect_residuals(const LatentMoments& moments) const {
    RowMatrix residuals(data_->get_step_count(), get_channel_count());
    const auto visit = [&](ResidualBlock& block, Index first, Index count) {
      block.compute_residuals(&moments, first, count);
      residuals.middleRows(first, count) = block.values.topLeftCorner(count, residuals.cols());
    };
    for_each_step_block(data_->host, residuals.rows(), estimate_step_cost(),
                        ResidualBlock(*data_, parameters_, moments.dim), visit);
    return residuals;
  }

  [[nodiscard]] Moments accumulate_moments(const LatentMoments& moments,
                                           const Vector* step_weights) const {
    const Index d = moments.dim;
    const Index p = get_channel_count();
    const Index width = parameters_.weights.cols();
    const bool full = parameters_.noise.is_full();
    struct Sums {
      ResidualBlock block;
      RowMatrix xx, xe, ee, covariance;
      Matrix missing_with_state, missing_covariance;
    };
    const auto visit = [&](Sums& sums, Index first, Index count) {
      ResidualBlock& block = sums.block;
      block.compute_residuals(&moments, first, count);
      const Vector weights = step_weights != nullptr ? Vector(step_weights->segment(first, count))
                                                     : Vector::Ones(count);
      add_transposed_product({weights.data(), count, 1}, view_rows(moments.moments, first, count),
                             view_matrix(sums.covariance));
      const RowMatrix regressors = weights.asDiagonal() * block.regressors.topRows(count);
      block.weighted.topRows(count) = weights.asDiagonal() * block.values.topRows(count);
      add_transposed_product(view_matrix(regressors), view_rows(block.regressors, 0, count),
                             view_matrix(sums.xx));
      add_transposed_product(view_matrix(regressors), view_rows(block.values, 0, count),
                             view_matrix(sums.xe));
      if (full) {
        add_transposed_product(view_rows(block.weighted, 0, count),
                               view_rows(block.values, 0, count), view_matrix(sums.ee));
      }
      for (Index t = 0; !full && t < count; ++t)
        sums.ee.row(0) += block.weighted.row(t).cwiseProduct(block.values.row(t));
      block.for_each_gap(first, count, [&](Index t, const MissingPattern& gap) {
        const Matrix with_state =
            weights(t) * multiply_matrices(gap.gain, moments.get_covariance(first + t));
        sums.missing_with_state(gap.channels, Eigen::all) += with_state;
        sums.missing_covariance(gap.channels, full ? gap.channels : std::vector<Index>{0}) +=
            parameters_.noise.compute_outer_product(with_state, gap.gain) +
            weights(t) * gap.factored.get_precision().values;
      });
    };
    Sums all{ResidualBlock(*data_, parameters_, d),
             make_padded_matrix(width, width),
             make_padded_matrix(width, p),
             make_padded_matrix(full ? p : 1, p),
             make_padded_matrix(1, get_moment_width(d)),
             Matrix::Zero(p, d),
             Matrix::Zero(p, full ? p : 1)};
    for (const Sums& sums : for_each_step_block(data_->host, data_->get_step_count(),
                                                estimate_step_cost(), all, visit)) {
      all.xx += sums.xx;
      all.xe += sums.xe;
      all.ee += sums.ee;
      all.covariance += sums.covariance;
      all.missing_with_state += sums.missing_with_state;
      all.missing_covariance += sums.missing_covariance;
    }
    Moments result{all.xx(d, d), all.xx.leftCols(width), all.xe.leftCols(p).transpose(),
                   all.ee.leftCols(p).transpose()};
    add_state_uncertainty(result, parameters_.weights, parameters_.noise,
                          unpack_symmetric(all.covariance.data(), d), &all.missing_with_state,
                          &all.missing_covariance);
    return result;
  }

  RegressionCoordinates coordinates_;
  /// Those of the last gradient, if its posterior had moments for each step.
  std::unique_ptr<CollapsedStatistics> accumulated_statistics_;
  std::optional<FactoredCovariance> sampled_noise_;
};

}  // namespace

extern const ObservationFamily kGaussianFamily{
    .name = "gaussian",
    .is_conjugate = true,
    .is_time_invariant = true,
    .create_model = create_observation_model<GaussianModel>};

}  // namespace latdim::components
