// Without regressors, the log-density of an entry is linear in y, y^2 and 1 for Gaussian noise, and
// in y and 1 for counts. The states share the dispersion of negative-binomial counts, so its gamma
// functions are the same for all of them.

#include <cmath>
#include <map>

#include "components/latent/hmm/state_emissions.hpp"
#include "components/latent/switching/switching_regressions.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

// A state's rate is at least this fraction of the channel's mean, so that new data stay possible.
constexpr double kMinRelativeRate = 1e-3;

class MomentEmissions final : public StateEmissions {
 public:
  MomentEmissions(const HmmRecording& recording, const HmmSystem& system)
      : StateEmissions(recording, system),
        p_(data_->channel_count),
        mask_offset_(family_->is_discrete() ? p_ : 2 * p_),
        feature_count_(mask_offset_ + (data_->has_gaps() ? p_ : 1)),
        histograms_(family_->shape ? p_ : 0) {
    for (Index t = 0; family_->shape && t < data_->get_step_count(); ++t) {
      for (Index c = 0; c < p_; ++c) {
        if (data_->values(t, c) > 0) histograms_[c][data_->values(t, c)] += 1;
      }
    }
  }

  double prepare_densities() override {
    forms_ = make_padded_matrix(feature_count_, get_state_count());
    double common = -data_->log_factorials.sum();
    for (Index c = 0; c < p_; ++c) {
      const double dispersion = family_->shape ? states_.front().shape(c) : 0;
      if (family_->shape) common += sum_gamma_terms(c, dispersion);
      for (Index k = 0; k < get_state_count(); ++k) {
        const double predictor = states_[k].weights(c, 0);
        double& constant = forms_(get_mask_index(c), k);
        if (family_->is_discrete()) {
          const CountForm form = compute_count_form(predictor, dispersion);
          forms_(c, k) = form.slope;
          constant += form.constant;
          continue;
        }
        const double variance = states_[k].noise.values(c);
        forms_(c, k) = predictor / variance;
        forms_(p_ + c, k) = -0.5 / variance;
        constant -= (predictor * predictor / variance + std::log(variance) + kLogTwoPi) / 2;
      }
    }
    return common;
  }

  void write_log_densities(Index first, PaddedView densities) const override {
    multiply_padded(gather_features(first, densities.rows), view_matrix(forms_), densities);
  }

  void update_parameters(const RowMatrix& marginals) override {
    RowMatrix sums = make_padded_matrix(get_state_count(), feature_count_);
    const auto add_block = [&](RowMatrix& partial, Index first, Index count) {
      add_transposed_product(view_rows(marginals, first, count), gather_features(first, count),
                             view_matrix(partial));
    };
    for (const RowMatrix& partial :
         for_each_step_block(data_->host, marginals.rows(), sums.size(), sums, add_block))
      sums += partial;
    for (Index c = 0; c < p_; ++c) {
      for (Index k = 0; k < get_state_count(); ++k) {
        const double count = sums(k, get_mask_index(c));
        if (count <= get_min_state_steps(states_[k])) continue;
        const double mean = sums(k, c) / count;
        if (family_->is_discrete()) {
          const double overall = data_->mean_counts(c);
          const double bounded =
              std::clamp(mean, kMinRelativeRate * overall,
                         std::lerp(family_->max_count, overall, kMinRelativeRate));
          states_[k].weights(c, 0) = family_->expand_link(bounded, 0).predictor;
        } else {
          states_[k].weights(c, 0) = mean;
          states_[k].noise.values(c) =
              std::max(sums(k, p_ + c) / count - mean * mean, (*noise_floor_)(c));
        }
      }
      if (family_->shape) update_dispersion(c, sums);
    }
  }

 private:
  /// The log-probability of a count y is slope y + constant, and terms that no state affects.
  struct CountForm {
    double slope;
    double constant;
  };

  [[nodiscard]] CountForm compute_count_form(double predictor, double dispersion) const {
    const double odds = std::exp(predictor);
    if (family_->max_count == 1) return {predictor, -std::log1p(odds)};
    if (dispersion == 0) return {predictor, -odds};
    const double softplus = std::log1p(dispersion * odds);
    return {predictor - softplus, -softplus / dispersion};
  }

  /// The sum over a channel's counts of log Gamma(y + r) - log Gamma(r) - y log r, for r = 1 / a.
  [[nodiscard]] double sum_gamma_terms(Index channel, double dispersion) const {
    const double size = 1 / dispersion;
    const double log_gamma = compute_log_gamma(size);
    double sum = 0;
    for (const auto& [count, frequency] : histograms_[channel])
      sum += frequency * (compute_log_gamma(count + size) - log_gamma - count * std::log(size));
    return sum;
  }

  void update_dispersion(Index channel, const RowMatrix& sums) {
    const auto compute_objective = [&](double dispersion) {
      double sum = sum_gamma_terms(channel, dispersion);
      for (Index k = 0; k < get_state_count(); ++k) {
        const CountForm form = compute_count_form(states_[k].weights(channel, 0), dispersion);
        sum += form.slope * sums(k, channel) + form.constant * sums(k, get_mask_index(channel));
      }
      return sum;
    };
    const double dispersion = improve_shape(compute_objective, states_.front().shape(channel));
    for (ObservationParameters& state : states_) state.shape(channel) = dispersion;
  }

  [[nodiscard]] Index get_mask_index(Index channel) const {
    return mask_offset_ + (data_->has_gaps() ? channel : 0);
  }

  /// Rows of [y, y^2 unless they are counts, the mask or 1], valid until this thread's next call.
  [[nodiscard]] ConstPaddedView gather_features(Index first, Index count) const {
    thread_local LaneBuffer buffer;
    const PaddedView features = reserve_rows(buffer, count, feature_count_);
    for (Index t = 0; t < count; ++t) {
      const double* const values = &data_->values(first + t, 0);
      double* const row = features[t];
      // For counts the offset is 0, so the values replace their squares.
      const Index square_offset = mask_offset_ - p_;
#pragma omp simd
      for (Index c = 0; c < p_; ++c) row[square_offset + c] = values[c] * values[c];
#pragma omp simd
      for (Index c = 0; c < p_; ++c) row[c] = values[c];
      if (data_->has_gaps()) {
        std::copy_n(&data_->mask(first + t, 0), p_, row + mask_offset_);
      } else {
        row[mask_offset_] = 1;
      }
    }
    return features;
  }

  Index p_;
  Index mask_offset_;
  Index feature_count_;
  std::vector<std::map<double, double>> histograms_;  ///< Each channel's positive counts.
  RowMatrix forms_;  ///< Padded: each state's coefficient on each feature.
};

}  // namespace

std::unique_ptr<StateEmissions> create_moment_emissions(const HmmRecording& recording,
                                                        const HmmSystem& system) {
  return std::make_unique<MomentEmissions>(recording, system);
}

}  // namespace latdim::components
