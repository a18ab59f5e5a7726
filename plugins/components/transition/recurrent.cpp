// With g(j) = exp(w(j) . [x; 1]) and Z(i) = sum_j P(i, j) g(j), the probability of state j after
// state i is P(i, j) g(j) / Z(i). Since g depends only on the new state and Z only on the old one,
// both are potentials of single steps, and the forward-backward pass keeps the constant matrix P.

#include "components/transition/recurrent.hpp"

#include <cmath>

#include "components/base/regression.hpp"
#include "components/observation/softplus.hpp"

namespace latdim::components {
namespace {

// The prior's standard deviation of a state's logit over the positions. It keeps the weights finite
// where the position determines the state.
constexpr double kLogitDeviation = 30;
constexpr double kMinRelativeLogit = -300;
constexpr int kMaxNewtonAttempts = 8;

/// g and Z for consecutive rows of regressors.
class SoftmaxBlock {
 public:
  explicit SoftmaxBlock(const MarkovChain& chain)
      : logits(make_padded_matrix(kStepsPerBlock + 1, chain.get_state_count())),
        gains(logits),
        normalizers(logits),
        log_normalizers(logits),
        weights_(pad_matrix(chain.recurrence.transpose())),
        transposed_transitions_(pad_matrix(chain.transitions.transpose())) {}

  void evaluate_rows(ConstPaddedView regressors) {
    const Index count = regressors.rows;
    const Index states = transposed_transitions_.rows();
    multiply_padded(regressors, view_matrix(weights_), view_rows(logits, 0, count));
    for (Index t = 0; t < count; ++t)
      logits.row(t).array() -= logits.row(t).head(states).maxCoeff();
    gains = logits;
    exponentiate_entries(view_rows(gains, 0, count), kMinRelativeLogit, 0);
    multiply_padded(view_rows(gains, 0, count), view_matrix(transposed_transitions_),
                    view_rows(normalizers, 0, count));
    normalizers.rightCols(normalizers.cols() - states).setOnes();
    log_normalizers = normalizers;
    compute_logarithms(view_rows(log_normalizers, 0, count));
  }

  RowMatrix logits;  ///< log g, less its maximum at each step.
  RowMatrix gains;
  RowMatrix normalizers;
  RowMatrix log_normalizers;

 private:
  RowMatrix weights_;
  RowMatrix transposed_transitions_;
};

/// Sums over all transitions, under the marginals of the states.
struct RecurrenceSums {
  double objective = 0;  ///< The terms of the expected log-probability that depend on the weights.
  RowMatrix exposures;   ///< Entry (i, j) is the sum of marginal(i) g(j) / Z(i).
  RowMatrix gradient;
  RowMatrix curvatures;  ///< A row for each pair of states, and a column for each of regressors.
};

class RecurrentTransitions final : public TransitionModel {
 public:
  RecurrentTransitions(MarkovChain chain, const MarkovPrior& prior)
      : chain_(std::move(chain)), prior_(prior) {
    chain_.transitions = chain_.transitions.cwiseMax(kMinRecurrentProbability);
  }

  [[nodiscard]] const MarkovChain& get_chain() const override { return chain_; }

  void set_positions(const RowMatrix& positions, const TrialOffsets& trials) override {
    const Index size = positions.cols();
    regressors_ = make_padded_matrix(positions.rows() + 1, size + 1);
    regressors_.block(1, 0, positions.rows(), size) = positions;
    regressors_.col(size).setOnes();
    for (const Index first : trials) regressors_.row(first).setZero();
    if (precision_.size() > 0) return;
    precision_ = compute_gram_matrix(regressors_.leftCols(size + 1).transpose()) /
                 (static_cast<double>(positions.rows()) * kLogitDeviation * kLogitDeviation);
  }

  void add_log_potentials(Index first, PaddedView log_potentials) const override {
    const Index count = log_potentials.rows;
    SoftmaxBlock block(chain_);
    block.evaluate_rows(view_rows(regressors_, first, count + 1));
    Eigen::Map<RowMatrix>(log_potentials.data, count, log_potentials.width) +=
        block.logits.topRows(count) - block.log_normalizers.middleRows(1, count);
  }

  /// A Newton step for the weights, and then an iterative scaling step for the transition matrix.
  void update_parameters(const MarkovPosterior& posterior) override {
    const RecurrenceSums before = compute_sums(posterior.marginals, true);
    const Matrix start = chain_.recurrence;
    Matrix step = compute_newton_step(before);
    RecurrenceSums after;
    for (int attempt = 1;; ++attempt) {
      chain_.recurrence = attempt < kMaxNewtonAttempts ? Matrix(start + step) : start;
      after = compute_sums(posterior.marginals, false);
      if (after.objective >= before.objective || attempt == kMaxNewtonAttempts) break;
      step *= 0.3;
    }
    const Index states = chain_.get_state_count();
    const Matrix prior_counts = prior_.get_transition_counts(states);
    const Vector prior_totals = prior_counts.rowwise().sum();
    const Matrix odds =
        (posterior.counts.transitions + prior_counts)
            .cwiseQuotient(Matrix(after.exposures.leftCols(states)).colwise() + prior_totals);
    chain_.first = prior_.estimate_chain(posterior.counts).first;
    chain_.transitions = odds.array().colwise() / odds.rowwise().sum().array();
  }

  [[nodiscard]] double compute_log_prior() const override {
    const double value = prior_.compute_log_density(chain_);
    return (std::isfinite(value) ? value : 0) + compute_weight_log_prior();
  }

  void append_coordinates(std::vector<double>& values) const override {
    append_chain(chain_, values);
    values.append_range(std::span(chain_.recurrence.data(), chain_.recurrence.size()));
  }
  void read_coordinates(std::span<const double>& values) override {
    read_chain(values, chain_);
    chain_.transitions = chain_.transitions.cwiseMax(kMinRecurrentProbability);
    chain_.recurrence =
        take_coordinates(values, chain_.recurrence.rows(), chain_.recurrence.cols());
  }

 private:
  [[nodiscard]] double compute_weight_log_prior() const {
    return precision_.size() > 0 ? -apply_congruence(chain_.recurrence, precision_).trace() / 2 : 0;
  }

  [[nodiscard]] RecurrenceSums compute_sums(const RowMatrix& marginals,
                                            bool has_derivatives) const {
    const Index states = chain_.get_state_count();
    const Index size = chain_.recurrence.cols();
    RecurrenceSums sums{compute_weight_log_prior(), make_padded_matrix(states, states),
                        make_padded_matrix(states, size),
                        make_padded_matrix(count_pairs(states), count_pairs(size))};
    SoftmaxBlock block(chain_);
    const RowMatrix transitions = pad_matrix(chain_.transitions);
    RowMatrix ratios = make_padded_matrix(kStepsPerBlock, states);
    RowMatrix predicted = ratios;
    RowMatrix state_pairs = make_padded_matrix(kStepsPerBlock, count_pairs(states));
    RowMatrix regressor_pairs = make_padded_matrix(kStepsPerBlock, count_pairs(size));
    for (Index first = 1; first < marginals.rows(); first += kStepsPerBlock) {
      const Index count = std::min(kStepsPerBlock, marginals.rows() - first);
      const ConstPaddedView regressors = view_rows(regressors_, first, count);
      const auto previous = marginals.middleRows(first - 1, count);
      const auto current = marginals.middleRows(first, count);
      block.evaluate_rows(regressors);
      sums.objective += current.cwiseProduct(block.logits.topRows(count)).sum() -
                        previous.cwiseProduct(block.log_normalizers.topRows(count)).sum();
      ratios.topRows(count) = regressors_.col(size - 1).segment(first, count).asDiagonal() *
                              previous.cwiseQuotient(block.normalizers.topRows(count));
      if (!has_derivatives) {
        add_transposed_product(view_rows(ratios, 0, count), view_rows(block.gains, 0, count),
                               view_matrix(sums.exposures));
        continue;
      }
      multiply_padded(view_rows(ratios, 0, count), view_matrix(transitions),
                      view_rows(predicted, 0, count));
      predicted.topRows(count).array() *= block.gains.topRows(count).array();
      // The covariance of the predicted state bounds its mean covariance given the previous one.
      for (Index t = 0; t < count; ++t) {
        write_pairs(regressors[t], size, &regressor_pairs(t, 0));
        write_pairs(&predicted(t, 0), states, &state_pairs(t, 0));
        for (Index j = 0; j < states; ++j) state_pairs(t, get_pair_index(j, j)) -= predicted(t, j);
      }
      add_transposed_product(view_rows(state_pairs, 0, count), view_rows(regressor_pairs, 0, count),
                             view_matrix(sums.curvatures));
      predicted.topRows(count) = current - predicted.topRows(count);
      add_transposed_product(view_rows(predicted, 0, count), regressors,
                             view_matrix(sums.gradient));
    }
    return sums;
  }

  [[nodiscard]] Matrix compute_newton_step(const RecurrenceSums& sums) const {
    const Index states = chain_.get_state_count();
    const Index size = chain_.recurrence.cols();
    Matrix information(states * size, states * size);
    for (Index j = 0; j < states; ++j) {
      for (Index k = 0; k <= j; ++k) {
        const Matrix part = -unpack_symmetric(&sums.curvatures(get_pair_index(j, k), 0), size);
        information.block(j * size, k * size, size, size) = part;
        information.block(k * size, j * size, size, size) = part;
      }
      information.block(j * size, j * size, size, size) += precision_;
    }
    const Matrix gradient =
        (sums.gradient.leftCols(size) - multiply_matrices(chain_.recurrence, precision_))
            .transpose();
    const Matrix step = multiply_matrices(
        invert_moments(information), Eigen::Map<const Matrix>(gradient.data(), gradient.size(), 1));
    return Eigen::Map<const Matrix>(step.data(), size, states).transpose();
  }

  MarkovChain chain_;
  MarkovPrior prior_;
  /// Padded. Row t is [position at step t - 1, 1], or zeros if step t starts a trial. A last row of
  /// zeros follows the final step.
  RowMatrix regressors_;
  Matrix precision_;  ///< Of each state's weights. The first positions fix it.
};

}  // namespace

std::unique_ptr<TransitionModel> create_transitions(MarkovChain chain, const MarkovPrior& prior) {
  if (!chain.is_recurrent()) return create_dirichlet_transitions(std::move(chain), prior);
  return std::make_unique<RecurrentTransitions>(std::move(chain), prior);
}

Json describe_transitions_option(const std::string& position) {
  return {{"name", "transitions"},
          {"default", "standard"},
          {"choices", {"standard", "recurrent"}},
          {"help", "recurrent lets the next state depend on " + position}};
}

bool requests_recurrence(const Json& options) {
  return options.value("transitions", "standard") == "recurrent";
}

void resize_recurrence(MarkovChain& chain, Index position_size) {
  if (position_size == 0 || chain.get_state_count() == 1) {
    chain.recurrence = Matrix();
    return;
  }
  Matrix resized = Matrix::Zero(chain.get_state_count(), position_size + 1);
  if (chain.is_recurrent()) {
    const Index kept = std::min(chain.recurrence.cols() - 1, position_size);
    resized.leftCols(kept) = chain.recurrence.leftCols(kept);
    resized.rightCols(1) = chain.recurrence.rightCols(1);
  }
  chain.recurrence = std::move(resized);
}

}  // namespace latdim::components
