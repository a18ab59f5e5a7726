#include "spectral_fa/band_cleaning.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace latdim::spectral_fa {
namespace {

// In standard deviations, which are estimated from the mean absolute residual.
constexpr double kClipThreshold = 3;
constexpr double kDeviationPerMeanAbsolute = 1.2533;

constexpr double kMinRowVariance = 0.1;
constexpr int kCleaningPasses = 2;
constexpr Index kBlockSize = 16;
constexpr int kMaxImputationRounds = 16;

/// The posterior of the latents in rows that lack some channels.
struct GapPosterior {
  GapPosterior(const BandPosterior& complete, const BandModel& model, Index index,
               const GapPattern& gap)
      : private_variances(model.private_variances(gap.channels, index)),
        loadings(multiply(model.loadings(gap.channels, Eigen::all), complete.prior_factor)),
        precision_factor(factor_semidefinite(
            complete.whitened_precision -
            compute_gram(private_variances.cwiseSqrt().cwiseInverse().asDiagonal() * loadings))) {}

  Vector private_variances;
  Matrix loadings;  ///< Of the missing channels, on latents with the covariance I.
  Matrix precision_factor;
};

void fill_gaps(Band& band, const BandModel& model, const Matrix& means) {
  for (const auto& [channels, rows] : band.gaps) {
    band.rows(rows, channels) =
        multiply_transposed_right(means(rows, Eigen::all), model.loadings(channels, Eigen::all));
  }
}

void update_expected_moments(Band& band, const BandModel& model, Index index) {
  band.update_moments();
  if (band.gaps.empty()) return;
  const BandPosterior complete(model, index);
  for (const GapPattern& gap : band.gaps) {
    const GapPosterior posterior(complete, model, index, gap);
    const double share = static_cast<double>(gap.rows.size()) / band.get_row_count();
    const Matrix factor =
        solve_triangular(posterior.precision_factor, posterior.loadings.transpose());
    band.add_covariance(gap.channels, std::sqrt(share) * factor.transpose(),
                        share * posterior.private_variances);
  }
}

std::vector<std::vector<Index>> list_missing_rows(const Band& band) {
  std::vector<std::vector<Index>> missing_rows(band.rows.cols());
  for (const auto& [channels, rows] : band.gaps) {
    for (const Index c : channels) missing_rows[c].append_range(rows);
  }
  return missing_rows;
}

}  // namespace

Matrix compute_latent_means(const Band& band, const BandModel& model, Index index) {
  const BandPosterior complete(model, index);
  Matrix means = multiply(band.rows, complete.gain);
  if (band.gaps.empty() || model.get_dim() == 0) return means;
  const Matrix weights = model.private_variances.col(index).cwiseInverse().asDiagonal() *
                         multiply(model.loadings, complete.prior_factor);
  for (const GapPattern& gap : band.gaps) {
    const GapPosterior posterior(complete, model, index, gap);
    Matrix observed = band.rows(gap.rows, Eigen::all);
    observed(Eigen::all, gap.channels).setZero();
    means(gap.rows, Eigen::all) =
        multiply(complete.prior_factor, solve_cholesky(posterior.precision_factor,
                                                       multiply(observed, weights).transpose()))
            .transpose();
  }
  return means;
}

void impute_gaps(Band& band, const BandModel& model, Index index) {
  fill_gaps(band, model, compute_latent_means(band, model, index));
  update_expected_moments(band, model, index);
}

// p(observed) = p(observed, missing) / p(missing | observed), at the posterior mean of the missing.
double compute_observed_log_likelihood(Band band, const BandModel& model, Index index) {
  fill_gaps(band, model, compute_latent_means(band, model, index));
  band.update_moments();
  double log_likelihood = compute_log_likelihood(band, model, index);
  const BandPosterior complete(model, index);
  for (const GapPattern& gap : band.gaps) {
    const GapPosterior posterior(complete, model, index, gap);
    log_likelihood +=
        static_cast<double>(gap.rows.size()) / 2 *
        ((2 * std::numbers::pi * posterior.private_variances.array()).log().sum() +
         complete.log_determinant - compute_log_determinant(posterior.precision_factor));
  }
  return log_likelihood;
}

double clean_band(Band& band, const Eigen::MatrixXf& unclipped_rows, const BandModel& model,
                  Index index, bool centers_rows) {
  const Index row_count = unclipped_rows.rows();
  const Index channel_count = unclipped_rows.cols();
  const std::vector<std::vector<Index>> missing_rows = list_missing_rows(band);
  Eigen::ArrayXd observed_counts =
      Eigen::ArrayXd::Constant(row_count, static_cast<double>(channel_count));
  for (const auto& [channels, rows] : band.gaps)
    observed_counts(rows) -= static_cast<double>(channels.size());

  band.rows = unclipped_rows.cast<double>();
  Eigen::ArrayXd row_scales = Eigen::ArrayXd::Ones(row_count);
  Eigen::ArrayXd residuals(row_count);
  for (int pass = 0; pass < kCleaningPasses; ++pass) {
    const Matrix means = compute_latent_means(band, model, index);
    const Eigen::ArrayXd inverse_scales = row_scales.inverse();
    Eigen::ArrayXd powers = Eigen::ArrayXd::Zero(row_count);
    double independent_variance = 0;
    for (Index first = 0; first < channel_count; first += kBlockSize) {
      const Index count = std::min(kBlockSize, channel_count - first);
      band.rows.middleCols(first, count) =
          multiply_transposed_right(means, model.loadings.middleRows(first, count));
      for (Index c = first; c < first + count; ++c) {
        residuals = unclipped_rows.col(c).cast<double>() - band.rows.col(c);
        residuals(missing_rows[c]).setZero();
        const auto observed_count = static_cast<double>(row_count - std::ssize(missing_rows[c]));
        const double deviation =
            kDeviationPerMeanAbsolute * (residuals.abs() * inverse_scales).sum() / observed_count;
        if (!(deviation > 0)) continue;
        const auto limits = kClipThreshold * deviation * row_scales;
        residuals = residuals.min(limits).max(-limits);
        band.rows.col(c).array() += residuals;
        // Each channel adds its squared residuals, scaled to a mean of 1 and then centred.
        residuals = residuals.square() * (observed_count / residuals.square().sum()) - 1;
        residuals(missing_rows[c]).setZero();
        powers += residuals;
        independent_variance += residuals.square().sum();
      }
    }
    // The best linear predictor of each row's noise variance. It is 1 if the channels' squared
    // residuals are uncorrelated.
    const double reliability =
        std::max(1 - independent_variance / std::max(powers.square().sum(), 1e-300), 0.0);
    row_scales = (1 + reliability * powers / observed_counts.max(1)).max(kMinRowVariance).sqrt();
  }
  band.rows.array().colwise() *= Eigen::ArrayXd(row_scales.inverse());
  if (centers_rows) {
    for (auto column : band.rows.colwise()) column.array() -= column.mean();
  }
  update_expected_moments(band, model, index);
  return (row_scales.square() - 1).square().mean();
}

// Imputation holds back a share of each update equal to the missing share.
int count_imputation_rounds(double max_missing_share) {
  if (max_missing_share <= 0) return 1;
  return std::clamp(
      static_cast<int>(std::ceil(std::log(0.02) / std::log(std::min(max_missing_share, 0.99)))), 1,
      kMaxImputationRounds);
}

}  // namespace latdim::spectral_fa
