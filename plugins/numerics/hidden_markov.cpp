#include "numerics/hidden_markov.hpp"

#include <cmath>
#include <cstdint>
#include <numbers>

#include "latdim/errors.hpp"

namespace latdim::numerics {
namespace {

// Lower bound on the relative log-potentials if all transitions have positive probability. It
// avoids slow subnormal arithmetic and does not affect the result.
constexpr double kNegligibleLogPotential = -200;
constexpr double kMinLogPotential = -700;
constexpr double kMinPositiveProbability = 1e-30;
constexpr Index kMaxTrialGroups = 4;

template <int kVectors>
inline void sum_weighted_rows(const double* weights, const Lanes* rows, Index count, Index width,
                              Lanes* out) {
  // Two accumulators hide the latency of the multiply-add.
  Lanes even[kVectors] = {};
  Lanes odd[kVectors] = {};
  for (Index k = 0; k < count; k += 2, rows += 2 * width) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      even[v] += weights[k] * rows[v];
      odd[v] += weights[k + 1] * rows[width + v];
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) out[v] = even[v] + odd[v];
}

/// The message recursion in one direction. Each message is normalised by the sum of the previous
/// one, which takes the division off the critical path.
class Messages {
 public:
  explicit Messages(const Matrix& transitions)
      : states_(transitions.rows()),
        transitions_(make_padded_matrix(get_padded_width(states_), states_)),
        width_(transitions_.cols() / kLanes),
        rows_(make_padded_matrix(2, states_)),
        left_(make_padded_matrix(kStepsPerBlock, states_)),
        right_(left_),
        pairs_(make_padded_matrix(states_, states_)) {
    transitions_.topLeftCorner(states_, states_) = transitions;
  }

  double* get_message() { return &rows_(0, 0); }
  [[nodiscard]] const double* get_prediction() const { return &rows_(1, 0); }

  /// Multiplies the message by the transition matrix. Returns the normalisation factor applied.
  double propagate_message() {
    Lanes* const out = cast_to_lanes(&rows_(1, 0));
    for (Index v = 0; v < width_; v += 6) {
      const Lanes* const rows = cast_to_lanes(transitions_.data()) + v;
      switch (std::min<Index>(width_ - v, 6)) {
        case 1:
          sum_weighted_rows<1>(get_message(), rows, states_, width_, out + v);
          break;
        case 2:
          sum_weighted_rows<2>(get_message(), rows, states_, width_, out + v);
          break;
        case 3:
          sum_weighted_rows<3>(get_message(), rows, states_, width_, out + v);
          break;
        case 4:
          sum_weighted_rows<4>(get_message(), rows, states_, width_, out + v);
          break;
        case 5:
          sum_weighted_rows<5>(get_message(), rows, states_, width_, out + v);
          break;
        default:
          sum_weighted_rows<6>(get_message(), rows, states_, width_, out + v);
      }
    }
    const double scale = 1 / sum_message();
    for (Index v = 0; v < width_; ++v) out[v] *= scale;
    return scale;
  }

  void set_prediction(const Vector& values) { rows_.row(1).head(states_) = values; }
  void apply_likelihoods(const double* likelihoods) {
    multiply_elementwise(get_prediction(), likelihoods, get_message());
  }

  double sum_message() {
    Lanes lane_sums{};
    for (Index v = 0; v < width_; ++v) lane_sums += cast_to_lanes(get_message())[v];
    return check_probability(sum_lanes(lane_sums));
  }

  /// Sets `out` to the elementwise product of `a` and `b`. Returns its sum.
  double multiply_elementwise(const double* a, const double* b, double* out) const {
    Lanes lane_sums{};
    for (Index v = 0; v < width_; ++v)
      lane_sums += cast_to_lanes(out)[v] = cast_to_lanes(a)[v] * cast_to_lanes(b)[v];
    return sum_lanes(lane_sums);
  }
  void copy_scaled(const double* a, double factor, double* out) const {
    for (Index v = 0; v < width_; ++v) cast_to_lanes(out)[v] = cast_to_lanes(a)[v] * factor;
  }
  /// Replaces `other` by the normalised product of `message` and `other`, which is the marginal.
  /// Returns the normalisation factor.
  double compute_marginal(const double* message, double* other) const {
    const double scale = 1 / check_probability(multiply_elementwise(message, other, other));
    copy_scaled(other, scale, other);
    return scale;
  }

  /// Returns two buffer rows, whose outer product is later added to the transition sums.
  std::pair<double*, double*> reserve_pair() {
    if (pending_count_ == kStepsPerBlock) flush_pair_sums();
    ++pending_count_;
    return {&left_(pending_count_ - 1, 0), &right_(pending_count_ - 1, 0)};
  }
  const RowMatrix& flush_pair_sums() {
    add_transposed_product(view_rows(left_, 0, pending_count_),
                           view_rows(right_, 0, pending_count_), view_matrix(pairs_));
    pending_count_ = 0;
    return pairs_;
  }

  void accumulate_likelihood() {
    likelihood_ *= sum_message();
    if (likelihood_ < 1e-15) log_likelihood_ += std::log(std::exchange(likelihood_, 1));
  }
  [[nodiscard]] double get_log_likelihood() const {
    return log_likelihood_ + std::log(likelihood_);
  }

 private:
  static double check_probability(double probability) {
    if (probability > 1e-280) return probability;
    throw Error("the data have probability 0 under every state path that the transitions allow");
  }

  Index states_;
  RowMatrix transitions_;
  Index width_;
  RowMatrix rows_;
  RowMatrix left_;
  RowMatrix right_;
  RowMatrix pairs_;
  Index pending_count_ = 0;
  double likelihood_ = 1;
  double log_likelihood_ = 0;
};

/// In the first phase each direction stores its messages up to the midpoint of a trial. In the
/// second (`combining`) it continues past the midpoint and multiplies by the stored messages.
class ForwardBackward {
 public:
  ForwardBackward(const MarkovChain& chain, const TrialOffsets& trials, MarkovPosterior& posterior)
      : chain_(chain),
        trials_(trials),
        likelihoods_(posterior.log_potentials),
        stored_(posterior.marginals),
        midpoint_messages_(make_padded_matrix(2 * std::ssize(trials), chain.get_state_count())) {}

  void run_forward(Messages& messages, Index trial, bool combining) {
    const Index first = trials_[trial];
    const Index midpoint = get_midpoint(trial);
    if (combining)
      messages.copy_scaled(&midpoint_messages_(2 * trial, 0), 1, messages.get_message());
    for (Index t = combining ? midpoint : first; t < (combining ? trials_[trial + 1] : midpoint);
         ++t) {
      double* left = nullptr;
      if (t == first) {
        messages.set_prediction(chain_.first);
      } else if (const double scale = messages.propagate_message(); t > midpoint) {
        const auto ends = messages.reserve_pair();
        messages.copy_scaled(messages.get_message(), scale, left = ends.first);
        messages.multiply_elementwise(&likelihoods_(t, 0), &stored_(t, 0), ends.second);
      }
      messages.apply_likelihoods(&likelihoods_(t, 0));
      messages.accumulate_likelihood();
      if (!combining) {
        messages.copy_scaled(messages.get_message(), 1, &stored_(t, 0));
      } else if (const double scale =
                     messages.compute_marginal(messages.get_message(), &stored_(t, 0));
                 left != nullptr) {
        messages.copy_scaled(left, scale, left);
      }
    }
    if (!combining)
      messages.copy_scaled(messages.get_message(), 1, &midpoint_messages_(2 * trial, 0));
  }

  void run_backward(Messages& messages, Index trial, bool combining) {
    if (!combining) {
      messages.set_prediction(Vector::Ones(chain_.get_state_count()));
      for (Index t = trials_[trial + 1] - 1; t >= get_midpoint(trial); --t) {
        if (t + 1 < trials_[trial + 1]) messages.propagate_message();
        messages.copy_scaled(messages.get_prediction(), 1, &stored_(t, 0));
        messages.apply_likelihoods(&likelihoods_(t, 0));
      }
      return messages.copy_scaled(messages.get_message(), 1, &midpoint_messages_(2 * trial + 1, 0));
    }
    messages.copy_scaled(&midpoint_messages_(2 * trial + 1, 0), 1, messages.get_message());
    for (Index t = get_midpoint(trial) - 1; t >= trials_[trial]; --t) {
      const auto [left, right] = messages.reserve_pair();
      messages.copy_scaled(messages.get_message(), messages.propagate_message(), right);
      messages.copy_scaled(&stored_(t, 0), 1, left);
      messages.copy_scaled(
          left, messages.compute_marginal(messages.get_prediction(), &stored_(t, 0)), left);
      messages.apply_likelihoods(&likelihoods_(t, 0));
    }
  }

 private:
  [[nodiscard]] Index get_midpoint(Index trial) const {
    return (trials_[trial] + trials_[trial + 1]) / 2;
  }

  const MarkovChain& chain_;
  const TrialOffsets& trials_;
  const RowMatrix& likelihoods_;
  RowMatrix& stored_;
  RowMatrix midpoint_messages_;
};

}  // namespace

Vector MarkovChain::compute_next_probabilities(Index from, const double* position,
                                               const double* covariance) const {
  if (!is_recurrent()) return transitions.row(from);
  const Index states = get_state_count();
  const Index size = recurrence.cols() - 1;
  const auto weights = recurrence.leftCols(size);
  Vector logits(states);
  for (Index j = 0; j < states; ++j) {
    logits(j) = std::log(std::max(transitions(from, j), kMinRecurrentProbability)) +
                weights.row(j).dot(Eigen::Map<const Vector>(position, size)) + recurrence(j, size);
  }
  const Matrix logit_covariance =
      covariance != nullptr
          ? apply_congruence(weights, Eigen::Map<const Matrix>(covariance, size, size))
          : Matrix(Matrix::Zero(states, states));
  // The probit approximation: a Gaussian error flattens each pairwise logistic function.
  Vector odds = Vector::Ones(states);
  for (Index j = 0; j < states; ++j) {
    for (Index k = 0; k < j; ++k) {
      const double variance = std::max(
          logit_covariance(j, j) + logit_covariance(k, k) - 2 * logit_covariance(j, k), 0.0);
      const double ratio = std::exp(std::clamp(
          (logits(k) - logits(j)) / std::sqrt(1 + std::numbers::pi / 8 * variance), -50.0, 50.0));
      odds(j) += ratio;
      odds(k) += 1 / ratio;
    }
  }
  return odds.cwiseInverse() / odds.cwiseInverse().sum();
}

MarkovPosterior::MarkovPosterior(Index steps, Index states)
    : log_potentials(make_padded_matrix(steps, states)),
      marginals(make_padded_matrix(steps, states)) {}

double MarkovPosterior::exponentiate_potentials(const kit::Host& host, const MarkovChain& chain,
                                                const PotentialWriter& fill) {
  const Index states = chain.get_state_count();
  const bool all_possible =
      std::min(chain.first.minCoeff(), chain.transitions.minCoeff()) > kMinPositiveProbability;
  const auto visit = [&](double& sum, Index first, Index count) {
    const PaddedView rows = view_rows(log_potentials, first, count);
    if (fill) fill(first, rows);
    for (Index t = 0; t < count; ++t) {
      std::fill(rows[t] + states, rows[t] + rows.width, rows[t][0]);
      Lanes* const row = cast_to_lanes(rows[t]);
      Lanes lane_maxima = row[0];
      for (Index v = 1; v < rows.width / kLanes; ++v)
        lane_maxima = row[v] > lane_maxima ? row[v] : lane_maxima;
      const double row_maximum = std::max(std::max(lane_maxima[0], lane_maxima[1]),
                                          std::max(lane_maxima[2], lane_maxima[3]));
      for (Index v = 0; v < rows.width / kLanes; ++v) row[v] -= row_maximum;
      sum += row_maximum;
    }
    exponentiate_entries(rows, all_possible ? kNegligibleLogPotential : kMinLogPotential, 0);
  };
  double sum = 0;
  for (const double partial_sum :
       for_each_step_block(host, log_potentials.rows(), 30 * states, 0.0, visit))
    sum += partial_sum;
  if (!std::isfinite(sum)) throw Error("the states' likelihoods are not finite");
  return sum;
}

double MarkovPosterior::run_forward_backward(const kit::Host& host, const TrialOffsets& trials,
                                             const MarkovChain& chain,
                                             const PotentialWriter& fill) {
  double log_likelihood = exponentiate_potentials(host, chain, fill);
  const Index states = chain.get_state_count();
  const Index count = std::ssize(trials) - 1;
  const Index groups = std::min(count, kMaxTrialGroups);
  std::vector<Messages> tasks;
  for (Index group = 0; group < groups; ++group) {
    tasks.emplace_back(chain.transitions);
    tasks.emplace_back(chain.transitions.transpose());
  }
  ForwardBackward passes(chain, trials, *this);
  const kit::Host threads = log_potentials.size() > 20'000 ? host : kit::Host();
  for (const bool combining : {false, true}) {
    threads.parallel_for(tasks.size(), [&](std::size_t task) {
      Messages messages = std::move(tasks[task]);  // Avoids false sharing.
      for (auto trial = static_cast<Index>(task / 2); trial < count; trial += groups) {
        task % 2 == 0 ? passes.run_forward(messages, trial, combining)
                      : passes.run_backward(messages, trial, combining);
      }
      tasks[task] = std::move(messages);
    });
  }
  counts = {Vector::Zero(states), Matrix::Zero(states, states)};
  for (Messages& task : tasks) {
    counts.transitions += task.flush_pair_sums().leftCols(states).cwiseProduct(chain.transitions);
    log_likelihood += task.get_log_likelihood();
  }
  for (Index trial = 0; trial < count; ++trial)
    counts.first += marginals.row(trials[trial]).head(states);
  return log_likelihood;
}

std::vector<Index> MarkovPosterior::draw_posterior_path(const kit::Host& host,
                                                        const TrialOffsets& trials,
                                                        const MarkovChain& chain,
                                                        const PotentialWriter& fill,
                                                        RandomStream& random) {
  exponentiate_potentials(host, chain, fill);
  Messages messages(chain.transitions);
  std::vector<Index> path(log_potentials.rows());
  Vector weights(chain.get_state_count());
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    messages.set_prediction(chain.first);
    for (Index t = trials[trial]; t < trials[trial + 1]; ++t) {
      if (t > trials[trial]) messages.propagate_message();
      messages.apply_likelihoods(&log_potentials(t, 0));
      messages.copy_scaled(messages.get_message(), 1, &log_potentials(t, 0));
    }
    for (Index t = trials[trial + 1] - 1; t >= trials[trial]; --t) {
      weights = log_potentials.row(t).head(chain.get_state_count());
      if (t + 1 < trials[trial + 1]) weights.array() *= chain.transitions.col(path[t + 1]).array();
      path[t] = random.draw_categorical(weights);
    }
  }
  return path;
}

std::vector<Index> compute_viterbi_path(const TrialOffsets& trials, const MarkovChain& chain,
                                        const RowMatrix& log_potentials) {
  const Index states = chain.get_state_count();
  const auto log = [](double p) { return std::log(p); };
  const RowMatrix log_transitions = chain.transitions.unaryExpr(log);
  std::vector<Index> path(log_potentials.rows());
  RowMatrix path_scores = log_potentials.leftCols(states);
  Eigen::RowVectorXd predecessor_maxima(states);
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    path_scores.row(trials[trial]) += chain.first.unaryExpr(log);
    for (Index t = trials[trial] + 1; t < trials[trial + 1]; ++t) {
      predecessor_maxima = log_transitions.row(0).array() + path_scores(t - 1, 0);
      for (Index k = 1; k < states; ++k) {
        predecessor_maxima =
            predecessor_maxima.array().max(log_transitions.row(k).array() + path_scores(t - 1, k));
      }
      path_scores.row(t) += predecessor_maxima;
    }
    path_scores.row(trials[trial + 1] - 1).maxCoeff(&path[trials[trial + 1] - 1]);
    for (Index t = trials[trial + 1] - 2; t >= trials[trial]; --t) {
      (path_scores.row(t) + log_transitions.col(path[t + 1]).transpose()).maxCoeff(&path[t]);
    }
  }
  return path;
}

std::vector<Index> draw_path(const TrialOffsets& trials, const MarkovChain& chain,
                             RandomStream& random) {
  const Matrix next = chain.transitions.transpose();
  std::vector<Index> path;
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    path.push_back(random.draw_categorical(chain.first));
    while (std::ssize(path) < trials[trial + 1])
      path.push_back(random.draw_categorical(next.col(path.back())));
  }
  return path;
}

}  // namespace latdim::numerics
