// A long ARX model shows for how many lags an output ignores an input. A smooth response of high
// order begins as slowly, and a step or a sine fits any lag, so the lag is then chosen by fitting
// transfer functions of low order to the data, after the ARX model has whitened its noise.

#include "components/latent/linear/dead_time.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "components/latent/linear/initialization_sample.hpp"
#include "numerics/whiteness.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxDelayLag = 200;
constexpr Index kMaxNoiseLags = 12;
constexpr Index kMaxArxColumns = 400;
constexpr Index kMaxDelayRows = 6000;
constexpr Index kMaxDelayOutputs = 4;
constexpr Index kMaxTransferOrder = 4;
// A response can stay within the noise for this many steps after it has begun.
constexpr Index kMaxHiddenOnset = 12;
constexpr int kTransferIterations = 8;
// In nats: the cost of a coefficient of the ARX model, and the least gains that show a response, a
// small one just before it, and a delay.
constexpr double kCoefficientCost = 1.5;
constexpr double kMinOnsetGain = 6;
constexpr double kMinEarlyResponseGain = 2.2;
constexpr double kMinDelayGain = 4;
constexpr double kClearResponseGain = 3 * kMinOnsetGain;
// Relative to the output's variance, so that exact fits tie.
constexpr double kMinResidualVariance = 1e-10;

using Segments = std::vector<InitializationSample::Segment>;

/// `values` delayed by `lag` within each segment, whose first value stands for earlier ones.
Vector delay_series(const Vector& values, const Segments& segments, Index lag) {
  Vector delayed(values.size());
  for (const auto& segment : segments) {
    for (Index t = 0; t < segment.length; ++t)
      delayed(segment.first + t) = values(segment.first + std::max<Index>(t - lag, 0));
  }
  return delayed;
}

double compute_deviance(double square_sum, Index count) {
  const auto rows = static_cast<double>(count);
  return rows / 2 * std::log(std::max(square_sum / rows, kMinResidualVariance));
}

Vector regress_vector(const Matrix& regressors, const Vector& target) {
  return multiply_matrices(invert_moments(compute_gram_matrix(regressors.transpose())),
                           multiply_transposed_left(regressors, target));
}

/// The regression of one output on a constant, its own past and every lag of every input.
class LongArx {
 public:
  LongArx(const Vector& output, const Matrix& inputs, const Segments& segments, Index noise_lags,
          Index input_lags)
      : noise_lags_(noise_lags),
        input_lags_(input_lags),
        columns_(output.size(), 2 + noise_lags + inputs.cols() * input_lags) {
    columns_.col(0).setOnes();
    for (Index lag = 1; lag <= noise_lags; ++lag)
      columns_.col(lag) = delay_series(output, segments, lag);
    for (Index input = 0; input < inputs.cols(); ++input) {
      for (Index lag = 0; lag < input_lags; ++lag)
        columns_.col(find_column(input, lag)) = delay_series(inputs.col(input), segments, lag);
    }
    columns_.rightCols(1) = output;
    std::vector<Index> rows;
    for (const auto& segment : segments) {
      for (Index t = noise_lags; t < segment.length; ++t) rows.push_back(segment.first + t);
    }
    row_count_ = std::ssize(rows);
    moments_ = compute_gram_matrix(columns_(rows, Eigen::all).transpose());
    moments_.diagonal().array() += 0.01 * kMinResidualVariance * static_cast<double>(row_count_);
  }

  /// The number of leading lags of `input` that have no effect. Nothing if no lag has one.
  [[nodiscard]] std::optional<Index> count_silent_lags(Index input) const {
    // With the early lags last, the Cholesky factor gives the residual of each nested regression.
    std::vector<Index> order;
    const Index target = moments_.rows() - 1;
    for (Index c = 0; c < target; ++c) {
      if (c < find_column(input, 0) || c >= find_column(input, input_lags_)) order.push_back(c);
    }
    for (Index lag = input_lags_; lag-- > 0;) order.push_back(find_column(input, lag));
    order.push_back(target);
    const auto root = compute_cholesky(moments_(order, order));
    if (!root) return 0;
    // Entry k + 1 is what lag k explains beyond the later lags, and entry 0 is the residual.
    const Vector parts = root->row(target).tail(input_lags_ + 1).reverse();
    Vector costs(input_lags_ + 1);
    for (Index silent = 0; silent <= input_lags_; ++silent) {
      costs(silent) = compute_deviance(parts.head(silent + 1).squaredNorm(), row_count_ - target) -
                      kCoefficientCost * static_cast<double>(silent);
    }
    // The scan ends at the first clear response. Otherwise the cost of many idle lags after a short
    // response could outweigh it.
    Index onset = 0;
    double min_cost = costs(0);
    while (onset < input_lags_ && costs(onset) <= min_cost + kClearResponseGain)
      min_cost = std::min(min_cost, costs(++onset));
    while (costs(onset) > min_cost + kMinOnsetGain) --onset;
    if (onset == input_lags_) return {};
    // A delay between two steps gives a small response of the same sign one step earlier.
    const bool starts_earlier =
        onset > 0 && parts(onset) * parts(onset + 1) > 0 &&
        costs(onset) - costs(onset - 1) + kCoefficientCost > kMinEarlyResponseGain;
    return starts_earlier ? onset - 1 : onset;
  }

  /// The output less the other inputs' effects, and `input`, both under the whitening filter.
  [[nodiscard]] std::pair<Vector, Vector> whiten_pair(Index input, Index lag_count) const {
    const Index target = moments_.rows() - 1;
    std::vector<Index> kept;
    for (Index c = 0; c < target; ++c) {
      if (c < find_column(input, lag_count) || c >= find_column(input, input_lags_))
        kept.push_back(c);
    }
    Vector weights = Vector::Zero(target + 1);
    weights(kept) =
        -multiply_matrices(invert_moments(moments_(kept, kept)), moments_(kept, target));
    weights(target) = 1;
    Vector filter = weights.head(noise_lags_ + 1);
    filter(0) = 1;
    weights.segment(find_column(input, 0), input_lags_).setZero();
    return {multiply_matrices(columns_, weights),
            multiply_matrices(columns_.middleCols(find_column(input, 0), filter.size()), filter)};
  }

 private:
  [[nodiscard]] Index find_column(Index input, Index lag) const {
    return 1 + noise_lags_ + input * input_lags_ + lag;
  }

  Index noise_lags_;
  Index input_lags_;
  Index row_count_ = 0;
  Matrix columns_;
  Matrix moments_;
};

/// Column j is `values` under the filter 1 / (1 - sum of feedback(k) q^-(k+1)), delayed by j.
Matrix filter_lags(Vector values, const Vector& feedback, Index lag_count) {
  Matrix lags = Matrix::Zero(values.size(), lag_count);
  for (Index t = 0; t < values.size(); ++t) {
    for (Index k = 0; k < std::min(feedback.size(), t); ++k)
      values(t) += feedback(k) * values(t - 1 - k);
  }
  for (Index lag = 0; lag < std::min(lag_count, values.size()); ++lag)
    lags.col(lag).tail(values.size() - lag) = values.head(values.size() - lag);
  return lags;
}

/// Scales the roots of the filter into the unit disc.
void stabilize_feedback(Vector& feedback) {
  Matrix companion = Matrix::Zero(feedback.size(), feedback.size());
  companion.row(0) = feedback;
  companion.diagonal(-1).setOnes();
  const double radius = std::max(compute_spectral_radius(companion), 1.0);
  for (Index k = 0; k < feedback.size(); ++k) feedback(k) /= std::pow(radius, k + 1);
}

/// The least sum of squared output errors that Steiglitz and McBride's iteration reaches. Each
/// segment has its own initial condition.
double fit_transfer_function(const Vector& output, const Vector& input, const Segments& segments,
                             Index order) {
  // The first filter has all its poles at 0.7.
  Vector feedback(order);
  double coefficient = -1;
  for (Index k = 0; k < order; ++k) {
    coefficient *= -0.7 * static_cast<double>(order - k) / static_cast<double>(k + 1);
    feedback(k) = coefficient;
  }
  double best = std::numeric_limits<double>::infinity();
  for (int iteration = 0; iteration < kTransferIterations; ++iteration) {
    // The columns are the filtered constant, input lags and output lags, and the output itself.
    Matrix columns = Matrix::Zero(output.size(), 2 * order + 3);
    for (const auto& [first, length, starts_trial] : segments) {
      auto block = columns.middleRows(first, length);
      block.col(0) = filter_lags(Vector::Ones(length), feedback, 1);
      block.middleCols(1, order) = filter_lags(input.segment(first, length), feedback, order);
      block.middleCols(order + 1, order + 1) =
          filter_lags(output.segment(first, length), feedback, order + 1).rowwise().reverse();
      block.rightCols(1) = output.segment(first, length);
      const Matrix transients = filter_lags(Vector::Unit(length, 0), feedback, order);
      block -= multiply_matrices(
          transients, multiply_matrices(invert_moments(compute_gram_matrix(transients.transpose())),
                                        multiply_transposed_left(transients, block)));
    }
    const Matrix forced = columns.leftCols(order + 1);
    const Vector target = columns.rightCols(1);
    best = std::min(
        best, (target - multiply_matrices(forced, regress_vector(forced, target))).squaredNorm());
    feedback = regress_vector(columns.leftCols(2 * order + 1), columns.col(2 * order + 1))
                   .tail(order)
                   .reverse();
    stabilize_feedback(feedback);
  }
  return best;
}

/// The first lag at which the output responds, or 1 if a longer one does not fit clearly better.
Index choose_lag(const LongArx& arx, Index input, Index silent_lags, Index noise_lags,
                 const Segments& segments) {
  const auto [output, whitened] = arx.whiten_pair(input, silent_lags + noise_lags + 3);
  const Index skipped = noise_lags + silent_lags + 1;
  Segments scored;
  Index row_count = 0;
  for (const auto& segment : segments) {
    // The first steps depend on unknown earlier inputs. In a step test, those that follow the step
    // are kept all the same.
    Index constant_steps = 1;
    while (constant_steps < std::min(skipped, segment.length) &&
           whitened(segment.first + constant_steps) == whitened(segment.first))
      ++constant_steps;
    const Index unknown = constant_steps >= noise_lags ? constant_steps : skipped;
    if (segment.length <= unknown + kMaxTransferOrder) continue;
    scored.push_back({segment.first + unknown, segment.length - unknown, true});
    row_count += scored.back().length;
  }
  if (row_count == 0) return 1;
  std::set<Index> lags{1};
  for (Index lag = std::max<Index>(silent_lags - kMaxHiddenOnset, 2); lag <= silent_lags; ++lag)
    lags.insert(lag);
  // A pole and a zero each cost half the log of the rows, and so does each initial condition.
  const double order_cost =
      (1 + 0.5 * static_cast<double>(scored.size())) * std::log(static_cast<double>(row_count));
  std::pair<double, Index> best{std::numeric_limits<double>::infinity(), 1};
  for (const Index lag : lags) {
    const Vector delayed = delay_series(whitened, segments, lag);
    for (Index order = 1; order <= kMaxTransferOrder; ++order) {
      const double cost =
          compute_deviance(fit_transfer_function(output, delayed, scored, order), row_count) +
          order_cost * static_cast<double>(order) + (lag > 1 ? kMinDelayGain : 0);
      best = std::min(best, {cost, lag});
    }
  }
  return best.second;
}

/// Completes the shifts of the state inputs with those of the observation inputs.
InputDelays complete_delays(const kit::View& view, const std::vector<Index>& shifts) {
  if (std::ranges::count(shifts, 0) == std::ssize(shifts)) return {};
  const kit::Side u = view.side("state_inputs");
  const kit::Side v = view.side("obs_inputs");
  InputDelays delays{shifts, std::vector<Index>(v.width)};
  for (std::size_t i = 0; i < v.width; ++i) {
    for (std::size_t j = 0; j < u.width; ++j) {
      bool is_same = true;
      view.for_each_row([&](std::size_t row) { is_same = is_same && v(row, i) == u(row, j); });
      if (is_same) delays.obs_inputs[i] = shifts[j];
    }
  }
  return delays;
}

}  // namespace

InputDelays create_uniform_delays(const kit::View& view, Index shift) {
  return complete_delays(view, std::vector<Index>(view.side("state_inputs").width, shift));
}

InputDelays estimate_input_delays(const kit::View& view) {
  const auto input_count = static_cast<Index>(view.side("state_inputs").width);
  if (input_count == 0) return {};
  const InitializationSample sample(view, Units(view, OutputScaling::kEachChannel, true));
  const Index row_count = std::min(sample.outputs.rows(), kMaxDelayRows);
  Segments segments;
  Index longest = 0;
  for (auto segment : sample.segments) {
    segment.length = std::min(segment.length, row_count - segment.first);
    if (segment.length > 0) segments.push_back(segment);
    longest = std::max(longest, segment.length);
  }
  const Index noise_lags = std::min({kMaxNoiseLags, row_count / 25, longest / 8});
  const Index input_lags = std::min({kMaxDelayLag + noise_lags, longest / 4 + noise_lags,
                                     std::min(kMaxArxColumns, row_count / 3) / input_count});
  if (noise_lags < 1 || input_lags < noise_lags + 3 ||
      std::ssize(segments) * noise_lags > row_count / 4)
    return {};

  Matrix outputs = sample.outputs.topRows(row_count);
  if (outputs.cols() > kMaxDelayOutputs)
    outputs = multiply_matrices(outputs, compute_leading_directions(outputs, kMaxDelayOutputs));
  const Matrix inputs = sample.state_inputs.topRows(row_count);
  std::vector<LongArx> models;
  models.reserve(outputs.cols());
  for (Index c = 0; c < outputs.cols(); ++c)
    models.emplace_back(outputs.col(c), inputs, segments, noise_lags, input_lags);

  std::vector<Index> shifts(input_count);
  for (Index input = 0; input < input_count; ++input) {
    // The output that responds first sets the delay.
    const LongArx* earliest = nullptr;
    Index silent_lags = input_lags;
    for (const LongArx& model : models) {
      const Index own = model.count_silent_lags(input).value_or(input_lags);
      if (own >= silent_lags) continue;
      silent_lags = own;
      earliest = &model;
    }
    if (earliest != nullptr && silent_lags >= 2)
      shifts[input] = choose_lag(*earliest, input, silent_lags, noise_lags, segments) - 1;
  }
  return complete_delays(view, shifts);
}

}  // namespace latdim::components
