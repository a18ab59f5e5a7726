#include "components/transition/markov.hpp"

#include <cmath>
#include <format>
#include <numbers>
#include <numeric>

#include "components/base/parameter_json.hpp"
#include "components/base/recording.hpp"
#include "numerics/special_functions.hpp"

namespace latdim::components {
namespace {

constexpr double kTransitionCount = 0.05;
constexpr double kFirstCount = 0.5;
constexpr double kMinUsedTransitionCount = 0.5;
constexpr Index kMinStepsPerState = 20;

Matrix normalize_rows(const Matrix& counts) {
  return counts.rowwise().sum().cwiseInverse().asDiagonal() * counts;
}

double compute_median(std::vector<Index> values) {
  if (values.empty()) return std::nan("");
  std::ranges::sort(values);
  return static_cast<double>(values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

class DirichletTransitions final : public TransitionModel {
 public:
  DirichletTransitions(MarkovChain chain, const MarkovPrior& prior)
      : chain_(std::move(chain)), prior_(prior) {}

  [[nodiscard]] const MarkovChain& get_chain() const override { return chain_; }
  void update_parameters(const MarkovPosterior& posterior) override {
    chain_ = prior_.estimate_chain(posterior.counts);
  }
  /// A loaded chain may have zeros, and is then scored without a prior.
  [[nodiscard]] double compute_log_prior() const override {
    const double value = prior_.compute_log_density(chain_);
    return std::isfinite(value) ? value : 0;
  }
  void append_coordinates(std::vector<double>& values) const override {
    append_chain(chain_, values);
  }
  void read_coordinates(std::span<const double>& values) override { read_chain(values, chain_); }

 private:
  MarkovChain chain_;
  MarkovPrior prior_;
};

}  // namespace

std::unique_ptr<TransitionModel> create_dirichlet_transitions(MarkovChain chain,
                                                              const MarkovPrior& prior) {
  return std::make_unique<DirichletTransitions>(std::move(chain), prior);
}

Json get_state_range(const kit::View& view) {
  return {1,
          std::clamp<Index>(static_cast<Index>(view.steps()) / kMinStepsPerState, 1, kMaxStates)};
}

Matrix MarkovPrior::get_transition_counts(Index states) const {
  return (stickiness * make_identity(states)).array() + kTransitionCount;
}

MarkovChain MarkovPrior::estimate_chain(const MarkovCounts& counts) const {
  const Vector first = (uniform_first ? 0.0 : 1.0) * counts.first.array() + kFirstCount;
  const Matrix transitions = counts.transitions + get_transition_counts(first.size());
  return limit_exit_probabilities({first / first.sum(), normalize_rows(transitions)});
}

MarkovChain MarkovPrior::limit_exit_probabilities(MarkovChain chain) const {
  for (Index k = 0; k < chain.get_state_count(); ++k) {
    const double exit_probability = 1 - chain.transitions(k, k);
    if (exit_probability <= max_exit_probability) continue;
    chain.transitions.row(k) *= max_exit_probability / exit_probability;
    chain.transitions(k, k) = 1 - max_exit_probability;
  }
  return chain;
}

double MarkovPrior::compute_log_density(const MarkovChain& chain) const {
  double sum = kFirstCount * chain.first.array().log().sum() +
               kTransitionCount * chain.transitions.array().log().sum();
  // From the exit probability, since the self-transition probability may round to 1.
  for (Index k = 0; stickiness > 0 && k < chain.get_state_count(); ++k) {
    const auto row = chain.transitions.row(k);
    sum += stickiness * std::log1p(-row.head(k).sum() - row.tail(row.size() - k - 1).sum());
  }
  return sum;
}

Index MarkovPrior::count_parameters(Index states, Index trials) const {
  return states * (states - 1) + (uniform_first ? 0 : std::min(states - 1, trials));
}

Index count_unused_transitions(const MarkovCounts& counts) {
  Index count = 0;
  for (const auto& row : counts.transitions.rowwise())
    count += std::min((row.array() < kMinUsedTransitionCount).count(), row.size() - 1);
  return count;
}

Json describe_stickiness_option() {
  return {{"name", "stickiness"},
          {"default", 0.0},
          {"range", {0, 1e15}},
          {"help", "a prior that adds this many steps of staying to each state"}};
}

MarkovCounts estimate_counts(const RowMatrix& marginals, Index states, const TrialOffsets& trials) {
  RowMatrix pairs = make_padded_matrix(states, states);
  Vector first = Vector::Zero(states);
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    first += marginals.row(trials[trial]).head(states);
    for (Index t = trials[trial] + 1; t < trials[trial + 1]; t += kStepsPerBlock) {
      const Index count = std::min(kStepsPerBlock, trials[trial + 1] - t);
      add_transposed_product(view_rows(marginals, t - 1, count), view_rows(marginals, t, count),
                             view_matrix(pairs));
    }
  }
  return {first, pairs.leftCols(states)};
}

MarkovChain select_chain_states(const MarkovChain& chain, const std::vector<Index>& indices) {
  Vector shares(indices.size());
  for (Index k = 0; k < shares.size(); ++k) {
    shares(k) = 1 / static_cast<double>(std::ranges::count(indices, indices[k]));
  }
  const Vector first = chain.first(indices).cwiseProduct(shares).cwiseMax(1e-20);
  Matrix transitions = chain.transitions(indices, indices) * shares.asDiagonal();
  for (Index i = 0; i < transitions.rows(); ++i) {
    for (Index j = 0; j < transitions.cols(); ++j) {
      if (indices[i] == indices[j])
        transitions(i, j) = i == j ? chain.transitions(indices[i], indices[i]) : 0;
    }
  }
  return {first / first.sum(), normalize_rows(transitions.cwiseMax(1e-25)),
          chain.is_recurrent() ? Matrix(chain.recurrence(indices, Eigen::all)) : Matrix()};
}

std::vector<Index> pad_state_indices(Index states, Index target_count) {
  std::vector<Index> indices(target_count, 0);
  std::iota(indices.begin(), indices.begin() + states, 0);
  return indices;
}

double compute_transition_log_volume(Index states) {
  const auto k = static_cast<double>(states);
  return k * (k / 2 * std::log(std::numbers::pi) - compute_log_gamma(k / 2)) -
         compute_log_factorial(k);
}

void append_chain(const MarkovChain& chain, std::vector<double>& values) {
  for (const double p : chain.first) values.push_back(std::log(p));
  for (const double p : chain.transitions.reshaped()) values.push_back(std::log(p));
}

void read_chain(std::span<const double>& values, MarkovChain& chain) {
  const Index states = chain.get_state_count();
  const Matrix all =
      Eigen::Map<const Matrix>(values.data(), states, states + 1).array().max(-60).min(10).exp();
  values = values.subspan(all.size());
  chain.first = all.col(0) / all.col(0).sum();
  chain.transitions = normalize_rows(all.rightCols(states));
}

Matrix read_transitions(const Json& params, const std::string& name, Index states) {
  const Json& rows = get_parameter(params, name);
  Matrix transitions = read_matrix(rows, name, states, states);
  for (Index k = 0; k < states; ++k) {
    transitions.row(k) =
        read_probabilities(rows[k], std::format("{} (row {})", name, k + 1), states);
  }
  return transitions;
}

MarkovChain read_chain_json(const Json& params, Index states, Index position_size) {
  MarkovChain chain{
      read_probabilities(get_parameter(params, "initial_probs"), "initial_probs", states),
      read_transitions(params, "transition_matrix", states)};
  if (!params.contains("recurrent_weights") && !params.contains("recurrent_offsets")) return chain;
  chain.recurrence.setZero(states, position_size + 1);
  chain.recurrence.leftCols(position_size) = read_matrix(
      get_parameter(params, "recurrent_weights"), "recurrent_weights", states, position_size);
  if (params.contains("recurrent_offsets")) {
    chain.recurrence.col(position_size) =
        read_vector(params["recurrent_offsets"], "recurrent_offsets", states);
  }
  return chain;
}

Json write_chain_json(const MarkovChain& chain) {
  Json params{{"initial_probs", write_vector(chain.first)},
              {"transition_matrix", write_matrix(chain.transitions)}};
  if (!chain.is_recurrent()) return params;
  params["recurrent_weights"] =
      write_matrix(chain.recurrence.leftCols(chain.recurrence.cols() - 1));
  params["recurrent_offsets"] = write_vector(chain.recurrence.rightCols(1));
  return params;
}

Matrix compute_mean_transitions(const MarkovChain& chain, const MarkovCounts& counts) {
  return chain.is_recurrent() ? MarkovPrior().estimate_chain(counts).transitions
                              : chain.transitions;
}

Vector compute_occupancy(const RowMatrix& marginals, Index states) {
  return marginals.leftCols(states).colwise().mean();
}

std::vector<Index> sort_by_occupancy(const Vector& occupancy) {
  std::vector<Index> order(occupancy.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index k) { return occupancy(k); });
  return order;
}

DwellTimes::DwellTimes(const std::vector<Index>& path, const TrialOffsets& trials, Index states)
    : medians(states), counts(states) {
  std::vector<std::vector<Index>> by_state(states);
  std::vector<Index> all;
  for (std::size_t trial = 0; trial + 1 < trials.size(); ++trial) {
    for (Index t = trials[trial], begin = t; t < trials[trial + 1]; ++t) {
      if (t + 1 < trials[trial + 1] && path[t + 1] == path[t]) continue;
      all.push_back(t + 1 - std::exchange(begin, t + 1));
      by_state[path[t]].push_back(all.back());
    }
  }
  median = compute_median(std::move(all));
  for (Index k = 0; k < states; ++k) {
    counts(k) = static_cast<double>(by_state[k].size());
    medians(k) = compute_median(std::move(by_state[k]));
  }
}

void add_state_table(Answer& answer, const kit::View& view, const Vector& usage,
                     const DwellTimes& dwell_times, const std::vector<std::string>& names,
                     const Matrix& columns) {
  const std::optional<double> seconds = get_time_step(view);
  const Index states = usage.size();
  RowMatrix rows(states, 4 + columns.cols());
  rows.leftCols(4) << Vector::LinSpaced(states, 0, static_cast<double>(states - 1)), usage,
      dwell_times.counts, dwell_times.medians * seconds.value_or(1);
  rows.rightCols(columns.cols()) = columns;
  std::vector<std::string> headings{"state", "usage", "stays", "median_duration"};
  headings.insert(headings.end(), names.begin(), names.end());
  answer.arrays.push_back(make_array("state_table", make_shape(states, rows.cols()),
                                     {"state", "column"}, "table", rows));
  answer.arrays.back().about["title"] =
      seconds ? "States (durations in seconds)" : "States (durations in steps)";
  answer.arrays.back().about["columns"] = headings;
  answer.arrays.back().about["prominence"] = "primary";
  answer.facts["median_duration"] = dwell_times.median * seconds.value_or(1);
  answer.facts["time_unit"] = seconds ? "second" : "step";
}

Array make_path_array(const std::vector<Index>& path) {
  return {"state_path",
          {path.size()},
          {{"dims", {"step"}}, {"kind", "states"}},
          {path.begin(), path.end()}};
}

void add_state_arrays(Answer& answer, const std::vector<Index>& path, const RowMatrix& marginals,
                      Index states) {
  answer.arrays.push_back(make_path_array(path));
  answer.arrays.push_back(make_step_array("state_marginals", "state", marginals.leftCols(states)));
}

}  // namespace latdim::components
