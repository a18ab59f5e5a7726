#include "components/latent/linear/dynamics.hpp"

namespace latdim::components {
namespace {

// In the filter's basis the information about one step's noise lies between 0 and 1. This much is
// assumed even for a direction that nothing observes, so that steps along it stay bounded.
constexpr double kMinInformation = 0.1;

}  // namespace

StateSums::StateSums(Index dim, Index drive_width)
    : products(Matrix::Zero(2 * dim, 2 * dim)),
      with_drive(Matrix::Zero(2 * dim, drive_width)),
      last(Matrix::Zero(dim + drive_width, dim + drive_width)) {}

void StateSums::add_batch(const ChainData& data, const SimdBatch& batch, const Lanes* means) {
  const Index width = products.rows();
  const Index d = width / 2;
  const Index drive_width = with_drive.cols();
  const StridedRows<Lanes> states = get_columns(means, width, width);
  add_lower_products(states, batch.get_length(), products);
  add_cross_products(states,
                     get_columns(data.columns.get_step(batch) + data.drive_column, drive_width,
                                 data.columns.get_width()),
                     batch.get_length(), with_drive);
  Vector regressors(d + drive_width);
  for (int lane = 0; lane < kLanes; ++lane) {
    const TrialChunk& chunk = batch.lanes[lane];
    if (chunk.length == 0 || !chunk.ends_trial) continue;
    const Index t = chunk.length - 1;
    const Lanes* drive = data.columns.get_step(batch, t) + data.drive_column;
    for (Index i = 0; i < regressors.size(); ++i) {
      regressors(i) = i < d ? means[t * width + i][lane] : drive[i - d][lane];
      for (Index j = 0; j <= i; ++j) last(i, j) += regressors(i) * regressors(j);
    }
  }
}

StateSums& StateSums::operator+=(const StateSums& other) {
  products += other.products;
  with_drive += other.with_drive;
  last += other.last;
  return *this;
}

Matrix estimate_noise_uncertainty(const Matrix& noise_information, double transitions,
                                  const Matrix& from) {
  const Matrix floor = kMinInformation * make_identity(from.cols());
  const Matrix information = noise_information / std::max(transitions, 1.0);
  return apply_congruence(from,
                          invert_moments(apply_covariance_floor(information + floor, floor / 2)));
}

DynamicsStatistics compute_dynamics_statistics(const ChainData& data, const GaussianChain& chain,
                                               const ChainPosterior& posterior,
                                               const StateSums& sums, const Matrix& drive_moments,
                                               const Matrix& to, const Matrix& from) {
  const Index d = chain.get_dim();
  const Index drive_width = drive_moments.rows();
  const Matrix products = sums.products.selfadjointView<Eigen::Lower>();
  const auto scores = products.bottomRightCorner(d, d);
  const Matrix first_scatter = compute_gram_matrix(posterior.first_scores);
  const Matrix uncertainty = posterior.covariance - posterior.last_covariance;

  DynamicsStatistics statistics;
  statistics.trials = static_cast<double>(data.layout.get_trial_count());
  statistics.transitions = static_cast<double>(data.layout.get_step_count()) - statistics.trials;
  statistics.log_density = -0.5 * (posterior.log_det + chain.Q.cwiseProduct(scores).sum() +
                                   chain.P0.cwiseProduct(first_scatter).sum());

  Matrix regressors(d + drive_width, d + drive_width);
  regressors.topLeftCorner(d, d) = products.topLeftCorner(d, d) + uncertainty;
  regressors.topRightCorner(d, drive_width) = sums.with_drive.topRows(d);
  regressors.bottomLeftCorner(drive_width, d) = sums.with_drive.topRows(d).transpose();
  regressors.bottomRightCorner(drive_width, drive_width) = drive_moments;
  regressors -= Matrix(sums.last.selfadjointView<Eigen::Lower>());
  Matrix gradient(d, d + drive_width);
  gradient.leftCols(d) = products.bottomLeftCorner(d, d) + posterior.noise_state;
  gradient.rightCols(drive_width) = sums.with_drive.bottomRows(d);
  if (statistics.transitions == 0) {
    regressors.setZero();
    gradient.setZero();
  }

  Matrix regressors_from = Matrix::Zero(from.rows() + drive_width, d + drive_width);
  regressors_from.topLeftCorner(from.rows(), d) = from;
  regressors_from.bottomRightCorner(drive_width, drive_width).setIdentity();
  const Matrix to_transposed = to.transpose();
  statistics.regressors = apply_congruence(regressors_from, regressors);
  statistics.uncertainty = apply_congruence(from, uncertainty);
  statistics.transition = {
      multiply_transposed_right(multiply_matrices(to_transposed, gradient), regressors_from),
      apply_congruence(to_transposed, scores - posterior.noise_information)};
  statistics.first = {multiply_matrices(to_transposed, posterior.first_scores.rowwise().sum()),
                      apply_congruence(to_transposed, first_scatter - posterior.first_information)};
  statistics.noise_uncertainty =
      estimate_noise_uncertainty(posterior.noise_information, statistics.transitions, from);
  return statistics;
}

}  // namespace latdim::components
