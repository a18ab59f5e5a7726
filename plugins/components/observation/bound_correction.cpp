#include "components/observation/bound_correction.hpp"

#include <cmath>

namespace latdim::components {
namespace {

constexpr Index kRepeatCount = 8;
// In nats for each latent value. The expansion diverges as the variance grows, whereas a Gaussian
// approximates even a truncated posterior to about this accuracy.
constexpr double kMaxSkewnessGain = 0.25;

struct CubicTerm {
  RowMatrix loading_triples;    ///< Padded: each channel's products of three loadings.
  RowMatrix third_derivatives;  ///< Padded: by step and channel.
};

/// Calls `visit(i, j, k, index)` for each i >= j >= k.
template <class Visit>
void for_each_triple(Index dim, const Visit& visit) {
  Index index = 0;
  for (Index i = 0; i < dim; ++i) {
    for (Index j = 0; j <= i; ++j) {
      for (Index k = 0; k <= j; ++k) visit(i, j, k, index++);
    }
  }
}

/// The sum over pairs of entries a, b of f'''(a) f'''(b) Cov(a, b)^3. A tensor is a padded matrix
/// with a row for each pair of its first two indices.
class CubicVarianceSum {
 public:
  CubicVarianceSum(Index dim, const std::vector<CubicTerm>& terms)
      : dim_(dim),
        terms_(terms),
        packed_tensors_(make_padded_matrix(kStepsPerBlock, terms.front().loading_triples.cols())),
        current_(make_padded_matrix(dim * dim, dim)),
        accumulated_(current_),
        scratch_(current_) {}

  double sum_trial(const LatentMoments& moments, Index first, Index length) {
    const Index d = dim_;
    double sum = 0;
    Matrix previous_root;
    for (Index t = 0; t < length; ++t) {
      if (t % kStepsPerBlock == 0) compute_tensors(first + t, std::min(kStepsPerBlock, length - t));
      const double* const packed = &packed_tensors_(t % kStepsPerBlock, 0);
      for_each_triple(d, [&](Index i, Index j, Index k, Index index) {
        current_(i * d + j, k) = current_(j * d + i, k) = current_(i * d + k, j) = current_(
            k * d + i, j) = current_(j * d + k, i) = current_(k * d + j, i) = packed[index];
      });
      // In coordinates where each step has unit covariance, the sum is of plain dot products.
      const auto root = compute_cholesky(moments.get_covariance(first + t));
      // The covariance is then below the rounding error of the mean, and the step adds nothing.
      if (!root) {
        previous_root.resize(0, 0);
        continue;
      }
      transform_tensor(current_, pad_matrix(*root));
      sum += current_.squaredNorm();
      if (previous_root.size() == 0) {
        accumulated_ = current_;
      } else {
        const Matrix lagged =
            solve_lower_triangular(*root, moments.get_lagged_covariance(first + t - 1));
        transform_tensor(accumulated_,
                         pad_matrix(solve_lower_triangular(previous_root, lagged.transpose())));
        sum += 2 * current_.cwiseProduct(accumulated_).sum();
        accumulated_ += current_;
      }
      previous_root = *root;
    }
    return sum;
  }

 private:
  void compute_tensors(Index first, Index count) {
    packed_tensors_.setZero();
    for (const CubicTerm& term : terms_) {
      add_product(view_rows(term.third_derivatives, first, count),
                  view_matrix(term.loading_triples), view_rows(packed_tensors_, 0, count));
    }
  }

  /// Contracts the last index with the rows of `map` and rotates the axes, three times.
  void transform_tensor(RowMatrix& tensor, const RowMatrix& map) {
    for (int axis = 0; axis < 3; ++axis) {
      multiply_padded(view_matrix(tensor), view_matrix(map), view_matrix(scratch_));
      for (Index i = 0; i < dim_; ++i) {
        for (Index j = 0; j < dim_; ++j) {
          for (Index k = 0; k < dim_; ++k) tensor(k * dim_ + i, j) = scratch_(i * dim_ + j, k);
        }
      }
    }
  }

  Index dim_;
  const std::vector<CubicTerm>& terms_;
  RowMatrix packed_tensors_;
  RowMatrix current_;
  RowMatrix accumulated_;
  RowMatrix scratch_;
};

/// Systematic resampling of the columns.
Matrix resample_particles(const Matrix& particles, const Eigen::ArrayXd& weights,
                          RandomStream& random) {
  Matrix selected(particles.rows(), particles.cols());
  const double spacing = weights.mean();
  double remainder = weights(0) - random.draw_uniform(0, spacing);
  for (Index i = 0, source = 0; i < selected.cols(); ++i, remainder -= spacing) {
    while (remainder < 0 && source + 1 < selected.cols()) remainder += weights(++source);
    selected.col(i) = particles.col(source);
  }
  return selected;
}

/// One estimate for one trial. Particles are deviations from the posterior mean, a column each.
double run_particle_filter(const EntrywiseModel& observation, const LatentMoments& moments,
                           const RowMatrix& potentials, Index trial, Index particle_count,
                           RandomStream& random) {
  const ObservationData& data = observation.get_data();
  const Index d = moments.dim;
  Matrix particles = Matrix::Zero(d, particle_count);
  Eigen::ArrayXd log_weights = Eigen::ArrayXd::Zero(particle_count);
  double estimate = 0;
  for (Index t = data.trials[trial]; t < data.trials[trial + 1]; ++t) {
    if (t % kStepsPerBlock == 0) data.host.throw_if_cancelled();
    const Matrix covariance = moments.get_covariance(t);
    Matrix conditional = covariance;
    if (t > data.trials[trial]) {
      const Matrix lagged = moments.get_lagged_covariance(t - 1);
      const Matrix gain = multiply_matrices(lagged, invert_moments(moments.get_covariance(t - 1)));
      conditional -= multiply_transposed_right(gain, lagged);
      particles = multiply_matrices(gain, particles);
    }
    const auto root = compute_cholesky(conditional);
    particles += multiply_matrices(root ? *root : compute_matrix_root(conditional),
                                   random.draw_normal(d, particle_count));

    const Vector mean = moments.get_means().row(t);
    Matrix hessian = unpack_symmetric(&potentials(t, 0), d);
    hessian.diagonal() *= 2;
    const Vector gradient =
        potentials.row(t).segment(count_pairs(d), d).transpose() + multiply_matrices(hessian, mean);
    // A log-weight is f - E f. The model's current potentials give the expected log-density.
    const double offset =
        hessian.cwiseProduct(covariance).sum() / 2 -
        compute_expected_potential(&observation.get_potentials().coefficients(t, 0),
                                   &moments.moments(t, 0), d);
    const Matrix slopes = (multiply_matrices(hessian, particles) / 2).colwise() + gradient;
    log_weights += (observation.compute_log_densities(t, particles.colwise() + mean) -
                    slopes.cwiseProduct(particles).colwise().sum().transpose())
                       .array() +
                   offset;

    const double max_log_weight = log_weights.maxCoeff();
    const Eigen::ArrayXd weights = (log_weights - max_log_weight).exp();
    const bool degenerate = 2 * weights.mean() * weights.mean() < weights.square().mean();
    if (!degenerate && t + 1 < data.trials[trial + 1]) continue;
    estimate += max_log_weight + std::log(weights.mean());
    particles = resample_particles(particles, weights, random);
    log_weights.setZero();
  }
  return estimate;
}

}  // namespace

double estimate_bound_gap(const ObservationModels& observations, const LatentMoments& moments,
                          const RowMatrix* marginals) {
  const Index d = moments.dim;
  if (d == 0) return 0;
  const ObservationData& data = observations.front()->get_data();
  double gap = 0;
  std::vector<CubicTerm> terms;
  for (Index k = 0; k < std::ssize(observations); ++k) {
    auto [derivatives, step_terms] = observations[k]->compute_bound_correction(moments);
    const Vector weights =
        observations.size() > 1 ? Vector(marginals->col(k)) : Vector::Ones(data.get_step_count());
    if (step_terms.size() > 0) gap += weights.dot(step_terms);
    if (derivatives.size() == 0) continue;
    derivatives.array().colwise() *= weights.array();
    const Matrix& C = observations[k]->get_parameters().weights;
    RowMatrix triples = make_padded_matrix(C.rows(), d * (d + 1) * (d + 2) / 6);
    for_each_triple(d, [&](Index a, Index b, Index c, Index index) {
      triples.col(index) = C.col(a).cwiseProduct(C.col(b)).cwiseProduct(C.col(c));
    });
    terms.push_back({std::move(triples), std::move(derivatives)});
  }
  if (terms.empty()) return gap;
  const double cubic_variance =
      sum_over_trials(data.host, data.trials, [&](Index, Index first, Index length) {
        return CubicVarianceSum(d, terms).sum_trial(moments, first, length);
      });
  return gap + std::min(cubic_variance / 12,
                        kMaxSkewnessGain * static_cast<double>(data.get_step_count() * d));
}

MonteCarloEstimate sample_bound_gap(const EntrywiseModel& observation, const LatentMoments& moments,
                                    const RowMatrix& potentials, Index particle_count,
                                    std::uint64_t seed) {
  if (moments.dim == 0) return {};
  const ObservationData& data = observation.get_data();
  Eigen::ArrayXXd estimates(kRepeatCount, data.trials.size() - 1);
  data.host.parallel_for(estimates.size(), [&](std::size_t job) {
    RandomStream random(seed, job);
    const auto index = static_cast<Index>(job);
    estimates(index) =
        run_particle_filter(observation, moments, potentials, index / kRepeatCount,
                            (particle_count + kRepeatCount - 1) / kRepeatCount, random);
  });
  // The logarithm of a noisy mean is biased downwards by about half its variance.
  MonteCarloEstimate result;
  double error_variance = 0;
  for (const auto& repeats : estimates.colwise()) {
    const double variance = (repeats - repeats.mean()).square().sum() / (kRepeatCount - 1);
    result.value += repeats.mean() + variance / 2;
    error_variance += variance / kRepeatCount + variance * variance / (2 * (kRepeatCount - 1));
  }
  result.standard_error = std::sqrt(error_variance);
  return result;
}

}  // namespace latdim::components
