#include "numerics/switching_filter.hpp"

#include <cmath>

#include "numerics/lane_filter.hpp"

namespace latdim::numerics {
namespace {

// A state is pruned below this probability times the smallest transition probability.
constexpr double kPruningThreshold = 1e-6;
// Keeps a covariance invertible despite rounding, where unstable dynamics run through a gap.
constexpr double kVarianceInflation = 1e-13;

/// The parameters of four destination states, one per lane.
struct NextStates {
  NextStates(const SwitchingChain& chain, Index first) {
    const Index d = chain.chains.front().get_dim();
    for (auto* matrix : {&A, &Q, &P0}) matrix->resize(d * d);
    x0.resize(d);
    drive.resize(chain.chains.front().drive.size());
    for (int lane = 0; lane < kLanes; ++lane) {
      states[lane] = std::min(first + lane, chain.states.get_state_count() - 1);
      const GaussianChain& state_chain = chain.chains[states[lane]];
      set_lane(A.data(), lane, state_chain.A);
      set_lane(Q.data(), lane, state_chain.Q);
      set_lane(P0.data(), lane, state_chain.P0);
      set_lane(x0.data(), lane, state_chain.x0);
      set_lane(drive.data(), lane, state_chain.drive);
    }
  }

  std::array<Index, kLanes> states{};
  std::vector<Lanes> A, Q, P0, x0, drive;
};

class PairFilter {
 public:
  explicit PairFilter(const SwitchingChain& chain)
      : chain_(chain),
        states_(chain.states.get_state_count()),
        d_(chain.chains.front().get_dim()),
        size_(d_ + d_ * d_),
        pruning_threshold_(kPruningThreshold * (chain.states.is_recurrent()
                                                    ? kPruningThreshold
                                                    : chain.states.transitions.minCoeff())),
        transitions_(chain.states.transitions),
        merged_(states_, size_),
        weights_(make_padded_matrix(states_, states_)),
        pairs_(states_ * (weights_.cols() / kLanes) * size_),
        potentials_(count_pairs(d_ + 1)),
        scratch_(size_ + d_) {
    for (Index first = 0; first < states_; first += kLanes) next_.emplace_back(chain, first);
  }

  /// Filters `step`. Returns its log predictive density.
  double filter_step(Index step, bool starts_trial) {
    active_states_.clear();
    for (Index i = 0; i < states_; ++i) {
      if (starts_trial ? i == 0 : probabilities(i) > pruning_threshold_)
        active_states_.push_back(i);
    }
    if (chain_.states.is_recurrent() && !starts_trial) {
      for (const Index i : active_states_) {
        transitions_.row(i) =
            chain_.states.compute_next_probabilities(i, &merged_(i, 0), &merged_(i, d_));
      }
    }
    double max_log_weight = -std::numeric_limits<double>::infinity();
    for (Index block = 0; block < std::ssize(next_); ++block) {
      const NextStates& next = next_[block];
      for (int lane = 0; lane < kLanes; ++lane) {
        const double* const row = &(*chain_.log_potentials[next.states[lane]])(step, 0);
        for (std::size_t k = 0; k < potentials_.size(); ++k) potentials_[k][lane] = row[k];
      }
      for (const Index i : active_states_) {
        Lanes* const pair = get_pair(i, block);
        if (starts_trial) {
          std::ranges::copy(next.P0, std::ranges::copy(next.x0, pair).out);
        } else {
          predict_pair(next, i, step, pair);
        }
        const auto [exponent, det] = update_pair(pair);
        for (int lane = 0; lane < kLanes && block * kLanes + lane < states_; ++lane) {
          const Index j = block * kLanes + lane;
          const double prior =
              starts_trial ? chain_.states.first(j) : probabilities(i) * transitions_(i, j);
          max_log_weight = std::max(
              max_log_weight, weights_(i, j) = exponent[lane] + std::log(prior) -
                                               get_determinant_root(d_) * std::log(det[lane]) / 2);
        }
      }
    }
    if (!std::isfinite(max_log_weight)) throw Error("the log-likelihood is not finite");
    probabilities.setZero(states_);
    backward_transitions.setZero(states_, states_);
    for (const Index i : active_states_) {
      for (Index j = 0; j < states_; ++j) {
        probabilities(j) += backward_transitions(i, j) =
            std::exp(std::max(weights_(i, j) - max_log_weight, -500.0));
      }
    }
    backward_transitions *= probabilities.cwiseInverse().asDiagonal();
    merge_pairs();
    const double sum = probabilities.sum();
    probabilities /= sum;
    return max_log_weight + std::log(sum);
  }

  Vector probabilities;
  Matrix backward_transitions;  ///< Entry (i, j) is P(previous state i | current state j).

 private:
  /// Returns the mean, followed by the covariance, of one block of state pairs.
  Lanes* get_pair(Index from, Index block) {
    return pairs_.data() + (from * std::ssize(next_) + block) * size_;
  }

  void predict_pair(const NextStates& next, Index from, Index step, Lanes* pair) {
    const Index d = d_;
    const Index drives = chain_.inputs.cols() + 1;
    const double* const mean = merged_.data() + from * size_;
    Lanes* const cross_covariance = scratch_.data();
    for (Index i = 0; i < d; ++i) {
      Lanes sum = next.drive[i * drives];
      for (Index k = 1; k < drives; ++k)
        sum += next.drive[i * drives + k] * chain_.inputs(step - 1, k - 1);
      for (Index k = 0; k < d; ++k) sum += next.A[i * d + k] * mean[k];
      pair[i] = sum;
    }
    const StridedRows<Lanes> A = get_rows(next.A.data(), d, d);
    for_each_dot(StridedRows<double>{mean + d, d, d, 1}, A, d,
                 [=](Index k, Index i, Lanes v) { cross_covariance[i * d + k] = v; });
    for_each_lower_dot(get_rows(cross_covariance, d, d), A, d,
                       [=, Q = next.Q.data()](Index i, Index j, Lanes v) {
                         pair[d + i * d + j] = v + Q[i * d + j];
                       });
    for (Index i = 0; i < d; ++i) pair[d + i * d + i] *= 1 + kVarianceInflation;
  }

  /// Runs the measurement update. Returns the exponent of the predictive density and the root of
  /// its determinant, as `invert_lanes` defines it.
  std::pair<Lanes, Lanes> update_pair(Lanes* mean) {
    const Index d = d_;
    Lanes* const covariance = mean + d;
    Lanes* const gradient = scratch_.data();
    Lanes det = invert_lanes(covariance, gradient + d, d);
    Lanes* const change = gradient + d;
    Lanes* const prior_precision = change + d;
    std::copy_n(covariance, d * d, prior_precision);
    for (Index i = 0, k = 0; i < d; ++i) {
      gradient[i] = potentials_[count_pairs(d) + i];
      for (Index j = 0; j <= i; ++j, ++k) {
        const Lanes term = potentials_[k];
        covariance[i * d + j] -= i == j ? 2 * term : term;
        gradient[i] += term * mean[j];
        gradient[j] += term * mean[i];
      }
    }
    det *= invert_lanes(covariance, change, d);
    for_each_dot(get_rows(covariance, d, d), gradient, d, [=](Index i, Lanes v) { change[i] = v; });
    // The potential and the prior are evaluated at the updated mean. An error in that mean then
    // enters only at second order, and nothing cancels after a prediction far from the data.
    Lanes exponent = potentials_.back();
    for (Index i = 0, k = 0; i < d; ++i) {
      mean[i] += change[i];
      Lanes potential = potentials_[count_pairs(d) + i];
      for (Index j = 0; j <= i; ++j) potential += potentials_[k++] * mean[j];
      Lanes prior = prior_precision[i * d + i] * change[i] / 2;
      for (Index j = 0; j < i; ++j) prior += prior_precision[i * d + j] * change[j];
      exponent += potential * mean[i] - prior * change[i];
    }
    return {exponent, det};
  }

  void merge_pairs() {
    const Index d = d_;
    Lanes* const mean = scratch_.data();
    Lanes* const deviation = mean + size_;
    for (Index block = 0; block < std::ssize(next_); ++block) {
      const auto& states = next_[block].states;
      const auto get_weights = [&](Index i) {
        return Lanes{backward_transitions(i, states[0]), backward_transitions(i, states[1]),
                     backward_transitions(i, states[2]), backward_transitions(i, states[3])};
      };
      std::fill_n(mean, size_, Lanes{});
      for (const Index i : active_states_) {
        for (Index k = 0; k < d; ++k) mean[k] += get_weights(i) * get_pair(i, block)[k];
      }
      for (const Index i : active_states_) {
        const Lanes weight = get_weights(i);
        const Lanes* const pair = get_pair(i, block);
        for (Index k = 0; k < d; ++k) deviation[k] = pair[k] - mean[k];
        for (Index a = 0, k = d; a < d; ++a) {
          for (Index b = 0; b < d; ++b, ++k)
            mean[k] += weight * (pair[k] + deviation[a] * deviation[b]);
        }
      }
      for (int lane = 0; lane < kLanes; ++lane) {
        for (Index k = 0; k < size_; ++k) merged_(states[lane], k) = mean[k][lane];
      }
    }
  }

  const SwitchingChain& chain_;
  Index states_;
  Index d_;
  Index size_;
  double pruning_threshold_;
  Matrix transitions_;  ///< Of the current step.
  std::vector<NextStates> next_;
  std::vector<Index> active_states_;
  RowMatrix merged_;
  RowMatrix weights_;
  std::vector<Lanes> pairs_;
  std::vector<Lanes> potentials_;
  std::vector<Lanes> scratch_;
};

/// Computes the marginals and the Viterbi path from the backward transition matrix of each step.
void smooth_states(const Vector& last, const std::vector<Matrix>& backward_transitions, Index first,
                   SwitchingPath& path) {
  const Index length = std::ssize(backward_transitions);
  const Index states = last.size();
  Eigen::MatrixXi successors(states, length);
  Vector marginal = last;
  Vector best = last;
  for (Index t = length - 1; t >= 0; --t) {
    path.marginals.row(first + t).head(states) = marginal;
    if (t == 0) break;
    marginal = multiply_matrices(backward_transitions[t], marginal);
    const Matrix joint = backward_transitions[t] * (best / best.maxCoeff()).asDiagonal();
    for (Index i = 0; i < states; ++i) best(i) = joint.row(i).maxCoeff(&successors(i, t));
  }
  best.maxCoeff(&path.viterbi_path[first]);
  for (Index t = 1; t < length; ++t)
    path.viterbi_path[first + t] = successors(path.viterbi_path[first + t - 1], t);
}

/// Samples paths backwards in time, with systematic sampling across the draws at each step.
void draw_paths_backward(const Vector& last, const std::vector<Matrix>& backward_transitions,
                         Index first, SwitchingPath& path) {
  RandomStream random(path.seed, first);
  const auto count = static_cast<double>(path.draws.size());
  for (Index t = std::ssize(backward_transitions) - 1; t >= 0 && count > 0; --t) {
    double quantile = random.draw_uniform(0, 1);
    for (std::vector<Index>& draw : path.draws) {
      const double* const state_probabilities =
          t + 1 == std::ssize(backward_transitions)
              ? last.data()
              : &backward_transitions[t + 1](0, draw[first + t + 1]);
      Index state = 0;
      for (double remainder = quantile - state_probabilities[0];
           remainder > 0 && state + 1 < last.size();)
        remainder -= state_probabilities[++state];
      draw[first + t] = state;
      quantile = std::fmod(quantile + 1 / count, 1);
    }
  }
}

}  // namespace

double run_gpb2_filter(const kit::Host& host, const TrialOffsets& trials,
                       const SwitchingChain& chain, SwitchingPath* path) {
  if (path != nullptr) {
    path->marginals = make_padded_matrix(trials.back(), chain.states.get_state_count());
    path->viterbi_path.resize(trials.back());
    for (std::vector<Index>& draw : path->draws) draw.resize(trials.back());
  }
  return sum_over_trials(host, trials, [&](Index, Index first, Index length) {
    PairFilter filter(chain);
    std::vector<Matrix> backward_transitions;
    double log_likelihood = 0;
    for (Index t = 0; t < length; ++t) {
      if (t % 4096 == 0) host.throw_if_cancelled();
      log_likelihood += filter.filter_step(first + t, t == 0);
      if (path != nullptr) backward_transitions.push_back(filter.backward_transitions);
    }
    if (path == nullptr) return log_likelihood;
    smooth_states(filter.probabilities, backward_transitions, first, *path);
    draw_paths_backward(filter.probabilities, backward_transitions, first, *path);
    return log_likelihood;
  });
}

}  // namespace latdim::numerics
