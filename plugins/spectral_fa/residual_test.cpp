#include "spectral_fa/residual_test.hpp"

#include <algorithm>
#include <cmath>

namespace latdim::spectral_fa {
namespace {

// The 99th percentile of the Tracy-Widom law for real data.
constexpr double kTracyWidomQuantile = 2.0234;
constexpr double kGainPerBand = 1;
// Fitted by simulation, like kGainPerBand: the Tracy-Widom law is too wide for few channels.
constexpr double kChannelOffset = 2.5;
// The gain for each row of a signal that adds 4% to the noise variance in its direction. Long
// recordings would otherwise count every slight departure from the model.
constexpr double kNegligibleGainPerRow = 4e-4;
constexpr Index kLanczosSteps = 10;
constexpr int kMaxRefinements = 6;
// A gain this far above the threshold needs no variance correction, unless it is as far below the
// previous gain.
constexpr double kDecisiveRatio = 10;
constexpr Index kTimeBlockCount = 24;
constexpr Index kMaxCorrectedLag = 32;
// The variance of so few blocks is within this factor of its expectation in 95% of bands.
constexpr double kBlockVarianceMargin = 1.5;

/// The gain comes from the products of different channels' residuals. This describes their
/// variance, in units of its value for independent and identically distributed rows.
struct CrossTermVariance {
  Vector block_sums;  ///< Of the centred products over intervals of time. Their squares sum to it.
  /// The larger of that estimate, which detects that a few events hold the power, and one from the
  /// magnitudes and autocovariances of single channels, which detects that several are noisy at the
  /// same time or frequency.
  double inflation = 1;
};

/// One band in units of its private noise, with the fitted signals projected out.
class ResidualSpace {
 public:
  ResidualSpace(const Band& band, const BandModel& model, Index index)
      : band_(&band),
        scales_(model.private_variances.col(index).cwiseSqrt().cwiseInverse()),
        signal_basis_(orthonormalize(scales_.asDiagonal() * model.loadings)) {}

  [[nodiscard]] const Vector& get_scales() const { return scales_; }
  [[nodiscard]] double get_row_count() const { return band_->get_row_count(); }

  [[nodiscard]] Vector project_direction(const Vector& direction) const {
    return direction - multiply(signal_basis_, multiply_transposed_left(signal_basis_, direction));
  }
  [[nodiscard]] Vector whiten_loadings(const Vector& loadings) const {
    return project_direction(scales_.cwiseProduct(loadings));
  }
  /// The residual covariance times a projected direction.
  [[nodiscard]] Vector apply_covariance(const Vector& direction) const {
    return whiten_loadings(band_->apply_moments(scales_.cwiseProduct(direction)));
  }

  /// `direction` has been projected. `block_count` is the number of equal intervals of time.
  [[nodiscard]] CrossTermVariance measure_cross_terms(const Vector& direction, Index block_count,
                                                      Index max_lag) const {
    const Matrix signals = multiply(band_->rows, scales_.asDiagonal() * signal_basis_);
    const Index count = signals.rows();
    Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(count);
    Eigen::ArrayXd powers = Eigen::ArrayXd::Zero(count);
    Eigen::ArrayXd terms(count);
    double diagonal = 0;
    // Over channels, the sum of the autocovariances at each lag, and that of their squares.
    Eigen::ArrayXd autocovariances = Eigen::ArrayXd::Zero(max_lag + 1);
    Eigen::ArrayXd squared_autocovariances = autocovariances;
    for (Index c = 0; c < direction.size(); ++c) {
      terms = direction(c) * (scales_(c) * band_->rows.col(c) -
                              multiply_transposed_right(signals, signal_basis_.row(c)));
      sums += terms;
      for (Index lag = 0; lag <= max_lag; ++lag) {
        const double autocovariance =
            (terms.head(count - lag) * terms.tail(count - lag)).sum() / static_cast<double>(count);
        autocovariances(lag) += autocovariance;
        squared_autocovariances(lag) += autocovariance * autocovariance;
      }
      terms = terms.square();
      powers += terms;
      diagonal += terms.square().mean();
    }
    const Eigen::ArrayXd lag_terms = autocovariances.square() - squared_autocovariances;
    const double nominal = lag_terms(0);
    terms = sums.square() - powers;
    terms -= terms.mean();
    CrossTermVariance variance{Vector::Zero(block_count), 1};
    if (!(nominal > 0)) return variance;
    for (Index row = 0; row < count; ++row)
      variance.block_sums(row * block_count / count) += terms(row);
    variance.block_sums /= std::sqrt(2 * static_cast<double>(count)) * sums.square().mean();
    variance.inflation = std::max({1.0,
                                   (powers.square().mean() - diagonal) / nominal *
                                       std::max(2 * lag_terms.sum() / nominal - 1, 1.0),
                                   variance.block_sums.squaredNorm() / kBlockVarianceMargin});
    return variance;
  }

 private:
  const Band* band_;
  Vector scales_;
  Matrix signal_basis_;
};

struct Direction {
  Vector loadings;
  Vector squared_norms;    ///< Of the whitened loadings in each band.
  Vector variance_ratios;  ///< Of the residual variance along them to the noise variance.
  Vector gains;

  [[nodiscard]] double get_total_gain() const { return gains.sum(); }
};

/// Maximises the gain over loadings that all bands share.
class DirectionSearch {
 public:
  DirectionSearch(const kit::Host& host, const std::vector<Band>& bands, const BandModel& model)
      : host_(host), operation_count_(count_moment_operations(bands)) {
    spaces_.reserve(bands.size());
    for (Index b = 0; b < std::ssize(bands); ++b) spaces_.emplace_back(bands[b], model, b);
  }

  [[nodiscard]] const ResidualSpace& get_space(Index band) const { return spaces_[band]; }

  /// The best of the leading eigenvectors of the single bands.
  [[nodiscard]] Direction start_from_single_bands() const {
    std::vector<Direction> directions(spaces_.size());
    for_each_band(host_, get_band_count(), kLanczosSteps * operation_count_, [&](Index b) {
      const ResidualSpace& space = spaces_[b];
      const Vector eigenvector = find_leading_eigenvector(
          [&](const Matrix& x) -> Matrix {
            return space.apply_covariance(space.project_direction(x));
          },
          space.project_direction(make_start_vectors(space.get_scales().size(), 1)), kLanczosSteps);
      directions[b] = evaluate_direction(eigenvector.cwiseQuotient(space.get_scales()));
    });
    return std::ranges::max(directions, {}, &Direction::get_total_gain);
  }

  /// The leading eigenvector of all bands together, which finds a weak signal with a flat spectrum.
  [[nodiscard]] Direction start_from_pooled_bands() const {
    Vector weights(get_band_count());
    for (Index b = 0; b < get_band_count(); ++b)
      weights(b) = spaces_[b].get_row_count() / spaces_[b].get_scales().squaredNorm();
    return solve_stationarity(weights, Vector::Ones(get_band_count()),
                              make_start_vectors(spaces_[0].get_scales().size(), 1));
  }

  [[nodiscard]] Direction refine_direction(Direction direction, double threshold) const {
    for (int round = 0; round < kMaxRefinements; ++round) {
      Vector weights(get_band_count());
      for (Index b = 0; b < get_band_count(); ++b) {
        weights(b) = spaces_[b].get_row_count() / direction.squared_norms(b) *
                     std::max(1 - 1 / direction.variance_ratios(b), 0.0);
      }
      if (!(weights.sum() > 0)) break;
      Direction next = solve_stationarity(weights, direction.variance_ratios, direction.loadings);
      const double improvement = next.get_total_gain() - direction.get_total_gain();
      if (improvement > 0) direction = std::move(next);
      if (!(improvement > 0.005 * threshold) || direction.get_total_gain() > 2 * threshold) break;
    }
    return direction;
  }

 private:
  [[nodiscard]] Index get_band_count() const { return std::ssize(spaces_); }

  [[nodiscard]] Direction evaluate_direction(const Vector& loadings) const {
    Direction direction{loadings.normalized(), Vector(get_band_count()), Vector(get_band_count()),
                        Vector(get_band_count())};
    for (Index b = 0; b < get_band_count(); ++b) {
      const Vector whitened = spaces_[b].whiten_loadings(direction.loadings);
      const double squared_norm = std::max(whitened.squaredNorm(), 1e-100);
      const double ratio =
          std::max(whitened.dot(spaces_[b].apply_covariance(whitened)) / squared_norm, 1e-9);
      direction.squared_norms(b) = squared_norm;
      direction.variance_ratios(b) = ratio;
      direction.gains(b) = spaces_[b].get_row_count() * compute_variance_gain(ratio);
    }
    return direction;
  }

  /// The gradient of the gain is the sum over bands of weights(b) (W[b] - ratios(b) I), applied to
  /// the whitened loadings. With the weights fixed, that is an eigenvalue problem.
  [[nodiscard]] Direction solve_stationarity(const Vector& weights, const Vector& ratios,
                                             const Vector& start) const {
    Vector preconditioner = Vector::Zero(start.size());
    for (Index b = 0; b < get_band_count(); ++b)
      preconditioner += weights(b) * ratios(b) * spaces_[b].get_scales().cwiseAbs2();
    preconditioner = preconditioner.cwiseSqrt().cwiseInverse();
    Matrix terms = Matrix::Zero(start.size(), get_band_count());
    const auto apply = [&](const Matrix& x) -> Matrix {
      for_each_band(host_, get_band_count(), operation_count_, [&](Index b) {
        if (weights(b) == 0) return;
        const Vector whitened = spaces_[b].whiten_loadings(preconditioner.cwiseProduct(x));
        terms.col(b) = spaces_[b].get_scales().cwiseProduct(spaces_[b].apply_covariance(whitened) -
                                                            ratios(b) * whitened);
      });
      return preconditioner.cwiseProduct(multiply(terms, weights));
    };
    return evaluate_direction(preconditioner.cwiseProduct(
        find_leading_eigenvector(apply, start.cwiseQuotient(preconditioner), kLanczosSteps)));
  }

  const kit::Host& host_;
  double operation_count_;
  std::vector<ResidualSpace> spaces_;
};

/// The gain of `direction`, with each band's divided by its variance inflation. An abrupt event
/// appears in all bands at once, so the sum is divided by the inflation between bands too.
double correct_gain(const kit::Host& host, const DirectionSearch& search,
                    const Direction& direction, double operation_count) {
  const Index band_count = direction.gains.size();
  // Rows that are not time are blocks of their own.
  const Index block_count =
      band_count > 1 ? kTimeBlockCount : static_cast<Index>(search.get_space(0).get_row_count());
  Vector gains = direction.gains;
  Matrix block_sums = Matrix::Zero(block_count, band_count);
  for_each_band(host, band_count, operation_count, [&](Index b) {
    if (gains(b) == 0) return;
    const ResidualSpace& space = search.get_space(b);
    const CrossTermVariance variance = space.measure_cross_terms(
        space.whiten_loadings(direction.loadings), block_count,
        band_count > 1 ? std::min(kMaxCorrectedLag, static_cast<Index>(space.get_row_count()) / 8)
                       : 0);
    gains(b) /= variance.inflation;
    block_sums.col(b) = std::sqrt(gains(b)) * variance.block_sums.normalized();
  });
  const double inflation = block_sums.rowwise().sum().squaredNorm() / std::max(gains.sum(), 1e-300);
  return gains.sum() / std::max(inflation / kBlockVarianceMargin, 1.0);
}

}  // namespace

double compute_variance_gain(double ratio) {
  return ratio > 1 ? (ratio - 1 - std::log(ratio)) / 2 : 0;
}

// The largest eigenvalue of the residual noise is centred and scaled as in Johnstone (2001).
double compute_gain_threshold(double row_count, Index channel_count, Index band_count, Index dim) {
  const double rows = std::max(row_count - static_cast<double>(dim) - 1, 2.0);
  const double row_root = std::sqrt(rows - 0.5);
  // Fitting the private variances uses one entry of the residual covariance for each channel.
  const auto residual_dim = static_cast<double>(channel_count - dim);
  const double free_entry_count =
      std::max(residual_dim * (residual_dim + 1) / 2 - static_cast<double>(channel_count), 1.0);
  const double channel_root =
      std::sqrt(std::max(std::sqrt(2 * free_entry_count + 0.25) - kChannelOffset, 0.5));
  const double sum = row_root + channel_root;
  const double eigenvalue =
      sum * (sum + kTracyWidomQuantile * std::cbrt(1 / row_root + 1 / channel_root)) / rows;
  return row_count * (compute_variance_gain(eigenvalue) + kNegligibleGainPerRow) +
         kGainPerBand * static_cast<double>(band_count - 1);
}

ResidualTest test_residuals(const kit::Host& host, const std::vector<Band>& bands,
                            const BandModel& model, double previous_gain) {
  double row_count = 0;
  for (const Band& band : bands) row_count += band.get_row_count();
  ResidualTest test;
  test.threshold =
      compute_gain_threshold(row_count, model.loadings.rows(), std::ssize(bands), model.get_dim());

  const DirectionSearch search(host, bands, model);
  Direction best = search.refine_direction(search.start_from_single_bands(), test.threshold);
  if (bands.size() > 1 && best.get_total_gain() < 2 * test.threshold) {
    best = std::max(best, search.refine_direction(search.start_from_pooled_bands(), test.threshold),
                    [](const Direction& a, const Direction& b) {
                      return a.get_total_gain() < b.get_total_gain();
                    });
  }
  test.gain =
      best.get_total_gain() <
              std::max(kDecisiveRatio * test.threshold, previous_gain / kDecisiveRatio)
          ? correct_gain(host, search, best, row_count * static_cast<double>(model.loadings.size()))
          : best.get_total_gain();
  // Imputed entries have no residuals, which shrinks the gain on noise by the observed share.
  test.gain /= compute_observed_share(bands);
  test.uncorrected_gain = best.get_total_gain();
  test.loadings = best.loadings;
  test.variances = (best.variance_ratios.array() - 1).max(0.05) / best.squared_norms.array();
  return test;
}

}  // namespace latdim::spectral_fa
