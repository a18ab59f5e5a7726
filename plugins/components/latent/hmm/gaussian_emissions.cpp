// A Gaussian log-density is linear in the pairs of [y; 1; inputs], and a multivariate t is a
// function of the same squared distance. A step with some entries missing is handled on its own.

#include <cmath>

#include "components/latent/hmm/state_emissions.hpp"
#include "components/latent/switching/switching_regressions.hpp"
#include "components/observation/softplus.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

constexpr double kNegligibleMarginal = 1e-12;

/// The log-density of `size` entries of a multivariate t, without its log-determinant.
class StudentDensity {
 public:
  StudentDensity(double shape, Index max_size) : dof_(1 / shape), normalizers_(max_size + 1) {
    for (Index size = 0; size <= max_size; ++size) {
      const double half_size = static_cast<double>(size) / 2;
      normalizers_(size) = compute_log_gamma(dof_ / 2 + half_size) - compute_log_gamma(dof_ / 2) -
                           half_size * (std::log(dof_ / 2) + kLogTwoPi);
    }
  }

  [[nodiscard]] double compute_ratio(double distance) const { return 1 + distance / dof_; }
  [[nodiscard]] double compute_log_density(double log_ratio, Index size) const {
    return normalizers_(size) - (dof_ + static_cast<double>(size)) / 2 * log_ratio;
  }
  /// The posterior mean of the step's precision in the Gaussian scale mixture.
  [[nodiscard]] double compute_weight(double distance, Index size) const {
    return (dof_ + static_cast<double>(size)) / (dof_ + distance);
  }

 private:
  double dof_;
  Vector normalizers_;
};

/// One step under one state, with each missing entry at its conditional mean.
struct CompletedStep {
  Vector values;      ///< [y; 1; inputs].
  Matrix covariance;  ///< Of the missing entries.
  double distance;    ///< The squared Mahalanobis distance of the observed entries.
  double log_det;     ///< Of their covariance.
};

class GaussianEmissions final : public StateEmissions {
 public:
  GaussianEmissions(const HmmRecording& recording, const HmmSystem& system)
      : StateEmissions(recording, system),
        p_(data_->channel_count),
        sizes_(data_->get_step_count(), p_),
        regimes_{{{p_, recording.get_regressor_count(), 0, make_constraints(),
                   get_min_state_steps(states_.front())}},
                 {}} {
    for (Index t = 0; data_->has_gaps() && t < data_->get_step_count(); ++t)
      sizes_[t] = std::lround(data_->mask.row(t).head(p_).sum());
    if (family_->shape) distances_.resize(data_->get_step_count(), get_state_count());
  }

  double prepare_densities() override {
    regimes_.states.clear();
    noises_.clear();
    students_.clear();
    for (const ObservationParameters& state : states_) {
      regimes_.states.push_back({state});
      noises_.emplace_back(state.noise);
      if (family_->shape) students_.emplace_back(state.shape(0), p_);
    }
    forms_ = regimes_.compute_transposed_forms();
    return 0;
  }

  void write_log_densities(Index first, PaddedView densities) const override {
    multiply_padded(gather_pairs(first, densities.rows), view_matrix(forms_), densities);
    for (Index t = 0; t < densities.rows; ++t) {
      const Index size = sizes_[first + t];
      if (size == p_ && students_.empty()) continue;
      const double constant = static_cast<double>(size) * kLogTwoPi;
      const std::vector<Index> missing = list_missing(first + t);
      for (Index k = 0; k < get_state_count(); ++k) {
        double log_det = size == 0 ? 0 : noises_[k].get_log_det();
        double distance = std::max(-2 * densities[t][k] - log_det - constant, 0.0);
        if (!missing.empty()) {
          const CompletedStep step = complete_step(first + t, k, missing);
          std::tie(log_det, distance) = std::pair(step.log_det, step.distance);
        }
        if (students_.empty()) {
          densities[t][k] = -(distance + log_det + constant) / 2;
          continue;
        }
        distances_(first + t, k) = distance;
        densities[t][k] =
            students_[k].compute_log_density(std::log(students_[k].compute_ratio(distance)), size) -
            log_det / 2;
      }
    }
  }

  // Dividing a t's scatter by the sum of its weights is the parameter-expanded EM step.
  void update_parameters(const RowMatrix& marginals) override {
    const RowMatrix scaled = students_.empty() ? RowMatrix() : update_student_weights(marginals);
    const RowMatrix& weights = students_.empty() ? marginals : scaled;
    RowMatrix sums = make_padded_matrix(get_state_count(), regimes_.get_pair_count());
    const auto add_block = [&](RowMatrix& partial, Index first, Index count) {
      add_transposed_product(view_rows(weights, first, count), gather_pairs(first, count),
                             view_matrix(partial));
      for (Index t = first; t < first + count; ++t)
        add_incomplete_step(t, marginals, weights, partial);
    };
    for (const RowMatrix& partial :
         for_each_step_block(data_->host, marginals.rows(), sums.size(), sums, add_block))
      sums += partial;
    regimes_.update_parameters(sums);
    for (Index k = 0; k < get_state_count(); ++k)
      static_cast<Regression&>(states_[k]) = regimes_.states[k].front();
  }

 private:
  /// Empty if all entries of the step are observed, or none.
  [[nodiscard]] std::vector<Index> list_missing(Index step) const {
    std::vector<Index> missing;
    for (Index c = 0; sizes_[step] > 0 && sizes_[step] < p_ && c < p_; ++c) {
      if (!data_->is_observed(step, c)) missing.push_back(c);
    }
    return missing;
  }

  void write_values(Index step, double* values) const {
    std::copy_n(&data_->values(step, 0), p_, values);
    values[p_] = 1;
    std::copy_n(data_->inputs.row(step).data(), data_->inputs.cols(), values + p_ + 1);
  }

  /// The pairs of complete steps, and zeros for others. Valid until this thread's next call.
  [[nodiscard]] ConstPaddedView gather_pairs(Index first, Index count) const {
    thread_local LaneBuffer buffer;
    const PaddedView pairs = reserve_rows(buffer, count, regimes_.get_pair_count());
    Vector values(regimes_.relations.front().size());
    for (Index t = 0; t < count; ++t) {
      write_values(first + t, values.data());
      if (sizes_[first + t] < p_) values.setZero();
      write_pairs(values.data(), values.size(), pairs[t]);
    }
    return pairs;
  }

  [[nodiscard]] CompletedStep complete_step(Index step, Index state,
                                            const std::vector<Index>& missing) const {
    const Covariance& precision = noises_[state].get_precision();
    Vector values(regimes_.relations.front().size());
    write_values(step, values.data());
    const Vector means = multiply_matrices(states_[state].weights, values.tail(values.size() - p_));
    Vector residuals = values.head(p_) - means;
    for (const Index c : missing) residuals(c) = 0;
    const FactoredCovariance factored(precision.select_coordinates(missing));
    // The second pass removes the rounding error that a nearly singular R leaves in the first.
    for (int pass = 0; pass < 2; ++pass) {
      const Vector weighted = precision.multiply_by(residuals);
      const Vector corrections = factored.get_precision().multiply_by(Vector(weighted(missing)));
      for (Index i = 0; i < corrections.size(); ++i) residuals(missing[i]) -= corrections(i);
    }
    for (const Index c : missing) values(c) = means(c) + residuals(c);
    return {std::move(values), factored.get_precision().to_dense(),
            noises_[state].whiten_columns(residuals).squaredNorm(),
            noises_[state].get_log_det() + factored.get_log_det()};
  }

  void add_incomplete_step(Index step, const RowMatrix& marginals, const RowMatrix& weights,
                           RowMatrix& sums) const {
    const std::vector<Index> missing = list_missing(step);
    if (missing.empty()) return;
    Eigen::RowVectorXd pairs = Eigen::RowVectorXd::Zero(sums.cols());
    for (Index k = 0; k < get_state_count(); ++k) {
      if (marginals(step, k) < kNegligibleMarginal) continue;
      const CompletedStep completed = complete_step(step, k, missing);
      write_pairs(completed.values.data(), completed.values.size(), pairs.data());
      sums.row(k) += weights(step, k) * pairs;
      for (Index i = 0; i < std::ssize(missing); ++i) {
        for (Index j = 0; j <= i; ++j) {
          sums(k, get_pair_index(missing[i], missing[j])) +=
              marginals(step, k) * completed.covariance(i, j);
        }
      }
    }
  }

  /// Updates each state's degrees of freedom. Returns the marginals times the steps' precisions.
  RowMatrix update_student_weights(const RowMatrix& marginals) {
    RowMatrix weights = make_padded_matrix(marginals.rows(), get_state_count());
    for (Index k = 0; k < get_state_count(); ++k) {
      std::vector<Index> steps;
      for (Index t = 0; t < marginals.rows(); ++t) {
        if (marginals(t, k) >= kNegligibleMarginal) steps.push_back(t);
      }
      RowMatrix ratios = make_padded_matrix(1, std::ssize(steps));
      const auto compute_objective = [&](double shape) {
        const StudentDensity density(shape, p_);
        ratios.setOnes();
        for (Index i = 0; i < std::ssize(steps); ++i)
          ratios(0, i) = density.compute_ratio(distances_(steps[i], k));
        compute_logarithms(view_matrix(ratios));
        double sum = 0;
        for (Index i = 0; i < std::ssize(steps); ++i)
          sum +=
              marginals(steps[i], k) * density.compute_log_density(ratios(0, i), sizes_[steps[i]]);
        return sum;
      };
      Vector& shape = states_[k].shape;
      shape.setConstant(improve_shape(compute_objective, shape(0)));
      const StudentDensity density(shape(0), p_);
      for (const Index t : steps)
        weights(t, k) = marginals(t, k) * density.compute_weight(distances_(t, k), sizes_[t]);
    }
    return weights;
  }

  Index p_;
  std::vector<Index> sizes_;  ///< The number of observed entries at each step.
  SwitchingRegressions regimes_;
  std::vector<FactoredCovariance> noises_;
  std::vector<StudentDensity> students_;  ///< Empty for Gaussian noise.
  RowMatrix forms_;
  mutable RowMatrix distances_;  ///< For a t, as write_log_densities last found them.
};

}  // namespace

std::unique_ptr<StateEmissions> create_gaussian_emissions(const HmmRecording& recording,
                                                          const HmmSystem& system) {
  return std::make_unique<GaussianEmissions>(recording, system);
}

}  // namespace latdim::components
