#include "spectral_fa/detection.hpp"

#include <algorithm>
#include <cmath>

#include "spectral_fa/band_cleaning.hpp"
#include "spectral_fa/band_decomposition.hpp"
#include "spectral_fa/residual_test.hpp"

namespace latdim::spectral_fa {
namespace {

constexpr Index kMaxDetectedDim = 64;
// Each added signal also advances the fit of the earlier ones, so large models need few iterations.
constexpr Index kMaxSmallDim = 8;
constexpr int kMaxEmIterations = 40;
constexpr int kMaxLargeEmIterations = 6;
constexpr Index kMinDimToStopEarly = 12;
// Of the shared variance outside the first dimension.
constexpr double kNegligibleShare = 0.002;
// As a share of the gain of the last added signal, or of the threshold if that is larger.
constexpr double kRelativeTolerance = 0.004;
// Below this cost of a pass over the rows, they are cleaned again after every added signal.
constexpr double kCheapCleaningOperations = 2e7;

/// The largest dim at which the model has no more parameters than the covariances have entries
/// (Ledermann's bound). Several bands identify at least half the channels.
Index compute_identifiable_dim(Index channel_count, bool has_several_bands) {
  Index dim = 0;
  while ((channel_count - dim - 1) * (channel_count - dim - 1) >= channel_count + dim + 1) ++dim;
  return has_several_bands ? std::max(dim, channel_count / 2) : dim;
}

class Detector {
 public:
  Detector(const Recording& recording, bool is_time_series, bool is_average_referenced)
      : recording_(recording),
        is_time_series_(is_time_series),
        data_(recording, is_time_series),
        model_(initialize_model(data_.bands, Matrix(recording.get_channel_count(), 0))) {
    if (is_average_referenced) reference_ = recording.get_scales().cwiseInverse();
  }

  Detection run() {
    Detection detection;
    detection.spike_share = data_.spike_share;
    const Index max_dim =
        std::min({compute_identifiable_dim(recording_.get_channel_count(), data_.bands.size() > 1),
                  kMaxDetectedDim, recording_.get_step_count() / 3});
    fit(0);
    if (reference_.size() > 0)
      add_signal(test_residuals(recording_.get_host(), data_.bands, model_, 0));
    while (!(detection.is_saturated = model_.get_dim() >= max_dim)) {
      const ResidualTest test =
          test_residuals(recording_.get_host(), data_.bands, model_,
                         detection.test_gains.empty() ? 0 : detection.test_gains.back());
      detection.test_gains.push_back(test.gain);
      detection.test_thresholds.push_back(test.threshold);
      detection.last_uncorrected_gain = test.uncorrected_gain;
      if (!test.is_significant()) break;
      add_signal(test);
      if (has_negligible_signal()) break;
    }
    detection.volatility = volatilities_.dot(compute_band_weights(data_.bands));
    describe_signals(detection);
    return detection;
  }

 private:
  void clean_bands() {
    volatilities_.resize(std::ssize(data_.bands));
    for_each_band(
        recording_.get_host(), std::ssize(data_.bands), count_cleaning_operations(), [&](Index b) {
          volatilities_(b) =
              clean_band(data_.bands[b], data_.unclipped_rows[b], model_, b, !is_time_series_);
          if (reference_.size() > 0) data_.bands[b].add_dominant_signal(reference_);
        });
    cleaned_dim_ = model_.get_dim();
  }

  [[nodiscard]] double count_cleaning_operations() const {
    const auto channel_count = static_cast<double>(recording_.get_channel_count());
    return static_cast<double>(recording_.get_step_count()) * channel_count * channel_count;
  }

  void fit(double tolerance) {
    const bool is_small = model_.get_dim() <= kMaxSmallDim;
    const EmOptions options{model_.get_dim() == 0 ? 1
                            : is_small            ? kMaxEmIterations
                                                  : kMaxLargeEmIterations,
                            tolerance};
    run_em(recording_.get_host(), data_.bands, options, model_);
    const bool is_cheap = is_small && count_cleaning_operations() < kCheapCleaningOperations;
    if (!is_cheap && 2 * model_.get_dim() < 3 * cleaned_dim_) return;
    const int round_count =
        is_small ? count_imputation_rounds(recording_.get_missing_fractions().maxCoeff()) : 1;
    for (int round = 1; round <= round_count; ++round) {
      clean_bands();
      run_em(recording_.get_host(), data_.bands,
             round == round_count ? options : EmOptions{kIterationsPerImputation, tolerance},
             model_);
    }
  }

  /// Whether further dimensions would be too small to change a count by shared variance.
  [[nodiscard]] bool has_negligible_signal() const {
    if (model_.get_dim() < kMinDimToStopEarly) return false;
    Vector weights = data_.band_powers;
    for (Index b = 0; b < weights.size(); ++b) weights(b) /= data_.bands[b].get_variances().sum();
    const Vector variances =
        BandModel(model_).diagonalize(weights, Vector::Ones(recording_.get_channel_count()));
    return variances.minCoeff() < kNegligibleShare * variances.tail(variances.size() - 1).sum();
  }

  void add_signal(const ResidualTest& test) {
    model_.append_signal(test.loadings, test.variances);
    fit(kRelativeTolerance * std::clamp(test.gain, test.threshold, 4 * test.threshold));
    order_by_signal_to_noise();
  }

  /// Factors the private variances into a scale for each band and one for each channel, and
  /// diagonalises the signal covariance in those units.
  Vector order_by_signal_to_noise() {
    const Vector weights = compute_band_weights(data_.bands);
    Matrix log_precisions = -model_.private_variances.array().log();
    const Vector band_terms = log_precisions.colwise().mean();
    log_precisions.rowwise() -= band_terms.transpose();
    return model_.diagonalize(weights.array() * band_terms.array().exp(),
                              multiply(log_precisions, weights).array().exp());
  }

  void describe_signals(Detection& detection) {
    Index dim = model_.get_dim();
    if (reference_.size() > 0) {
      // Subtracting the average from the loadings leaves the reference's dimension empty.
      const Matrix averages = multiply_transposed_left(recording_.get_scales(), model_.loadings) /
                              static_cast<double>(recording_.get_channel_count());
      model_.loadings -= multiply(reference_, averages);
      --dim;
    }
    detection.signal_to_noise = order_by_signal_to_noise().head(dim);
    detection.loadings = model_.loadings.leftCols(dim);
  }

  const Recording& recording_;
  bool is_time_series_;
  EqualizedBands data_;
  BandModel model_;
  Vector reference_;  ///< The loadings of a signal that is equal in all channels, or empty.
  Vector volatilities_;
  Index cleaned_dim_ = 0;
};

}  // namespace

Detection detect_signals(const Recording& recording, bool is_time_series,
                         bool is_average_referenced) {
  return Detector(recording, is_time_series, is_average_referenced).run();
}

Detection detect_exact_signals(const Recording& recording, Index rank) {
  Matrix values = recording.read_channels(0, recording.get_channel_count());
  for (auto row : values.rowwise()) {
    if (row.hasNaN()) row.setZero();
  }
  const Matrix basis = find_leading_subspace(
      [&](const Matrix& x) { return multiply_transposed_left(values, multiply(values, x)); },
      values.cols(), rank);
  const Eigenpairs pairs = decompose_symmetric(compute_gram(multiply(values, basis)));
  const auto row_count = static_cast<double>(values.rows());
  const Vector variances = pairs.values.cwiseMax(1e-12 * pairs.values(0)) / row_count;
  Detection detection;
  detection.loadings = multiply(basis, pairs.vectors) * variances.cwiseSqrt().asDiagonal();
  detection.signal_to_noise = variances / kMinPrivateShare;

  for (Index k = 0; k < rank; ++k) {
    detection.test_gains.push_back(row_count * std::log1p(detection.signal_to_noise(k)) / 2);
    detection.test_thresholds.push_back(0);
  }
  return detection;
}

}  // namespace latdim::spectral_fa
