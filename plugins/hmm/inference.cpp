#include "hmm/inference.hpp"

#include <cmath>

#include "components/base/parameter_json.hpp"
#include "components/latent/hmm/hmm_sampler.hpp"

namespace latdim::hmm {
namespace {

using namespace components;

constexpr double kMinAveragedMarginal = 1e-12;
constexpr Index kForecastPathCount = 4000;
constexpr int kAutoregressiveBurnIn = 200;

Vector gather_inputs(std::initializer_list<kit::Side> sides, std::size_t row) {
  std::vector<double> values;
  for (const kit::Side& side : sides)
    values.append_range(std::span(side.values + row * side.width, side.width));
  return Eigen::Map<Vector>(values.data(), std::ssize(values));
}

/// Replaces the `means` of the entries that are NaN in `values` by their conditional means.
void condition_on_observed(const Covariance& noise, const Vector& values, Vector& means) {
  std::vector<Index> observed;
  for (Index c = 0; c < values.size(); ++c) {
    if (!std::isnan(values(c))) observed.push_back(c);
  }
  if (observed.empty() || std::ssize(observed) == values.size()) return;
  const Vector residuals = values - means;
  const FactoredCovariance factored(noise.select_coordinates(observed));
  means += multiply_matrices(Matrix(noise.values(Eigen::all, observed)),
                             factored.get_precision().multiply_by(Vector(residuals(observed))));
}

/// Paths that are drawn forward from the last step of one trial.
class ForecastPaths {
 public:
  ForecastPaths(const HmmSystem& system, const Vector& marginal, const RowMatrix& last_rows,
                RandomStream random)
      : system_(&system),
        sampler_(system),
        random_(random),
        marginal_(marginal),
        draws_(kForecastPathCount, system.get_channel_count()) {
    Vector history = sampler_.create_history(last_rows.row(0));
    for (Index t = 0; t < last_rows.rows(); ++t)
      sampler_.push_observation(last_rows.row(t), history);
    histories_.assign(kForecastPathCount, history);
    states_.resize(kForecastPathCount);
    for (Index& state : states_) state = random_.draw_categorical(marginal);
  }

  /// Advances every path by one step. Returns the mean of that step's observation.
  Vector advance_paths() {
    Vector mean = Vector::Zero(draws_.cols());
    for (Index i = 0; i < kForecastPathCount; ++i) {
      states_[i] = sampler_.draw_next_state(states_[i], histories_[i], random_);
      const Vector predictor = sampler_.compute_predictor(states_[i], {}, histories_[i]);
      const Vector values = sampler_.draw_observation(states_[i], predictor, random_);
      sampler_.push_observation(values, histories_[i]);
      draws_.row(i) = values;
      mean += sampler_.compute_mean(predictor) / kForecastPathCount;
    }
    if (system_->lag_count > 0 || system_->chain.is_recurrent()) return mean;
    // Nothing depends on earlier observations, so the mean has a closed form.
    marginal_ = multiply_transposed_left(system_->chain.transitions, marginal_);
    mean.setZero();
    for (Index k = 0; k < marginal_.size(); ++k)
      mean += marginal_(k) * sampler_.compute_mean(system_->states[k].weights.col(0));
    return mean;
  }

  /// A quantile of each channel at the last step that was drawn.
  Vector compute_quantiles(double probability) {
    const auto index = std::lround(probability * (kForecastPathCount - 1));
    for (Index c = 0; c < draws_.cols(); ++c) {
      double* const first = &draws_(0, c);
      std::nth_element(first, first + index, first + kForecastPathCount);
    }
    return draws_.row(index);
  }

 private:
  const HmmSystem* system_;
  HmmSampler sampler_;
  RandomStream random_;
  Vector marginal_;
  Matrix draws_;
  std::vector<Vector> histories_;
  std::vector<Index> states_;
};

}  // namespace

ExpectedValues::ExpectedValues(const HmmSystem& system, const kit::View& view,
                               const RowMatrix& marginals) {
  const Index p = system.get_channel_count();
  imputed = gather_rows(view, list_rows(view), {Vector::Zero(p), Vector::Ones(p)});
  means.setZero(imputed.rows(), p);
  const HmmSampler sampler(system);
  const kit::Side inputs = view.side("obs_inputs");
  const Vector channel_means = Units(view, OutputScaling::kEachChannel, true).outputs.centre;
  Index t = 0;
  for (const auto& [first_row, length] : view.trials()) {
    Vector history = sampler.create_history(channel_means);
    for (std::size_t row = first_row; row < first_row + length; ++row, ++t) {
      const Vector values = imputed.row(t);
      const Vector step_inputs = gather_inputs({inputs}, row);
      for (Index k = 0; k < system.get_state_count(); ++k) {
        if (marginals(t, k) < kMinAveragedMarginal) continue;
        Vector mean = sampler.compute_mean(sampler.compute_predictor(k, step_inputs, history));
        if (system.has_full_noise()) condition_on_observed(system.states[k].noise, values, mean);
        means.row(t) += marginals(t, k) * mean;
      }
      for (Index c = 0; c < p; ++c) {
        if (std::isnan(values(c))) imputed(t, c) = means(t, c);
      }
      sampler.push_observation(imputed.row(t), history);
    }
  }
}

void add_forecast(Answer& answer, const HmmSystem& system, const kit::View& view,
                  const RowMatrix& marginals, const RowMatrix& imputed, const Json& request) {
  const Index horizon = request.value("forecast", 0);
  if (horizon == 0) return;
  if (system.get_input_count() > 0) {
    throw InputError(
        "a forecast needs the future inputs: add rows that have the inputs and empty outputs to "
        "the data, and read the forecast from `imputed`");
  }
  const TrialOffsets trials = compute_trial_offsets(get_trial_lengths(view));
  const Index trial_count = std::ssize(trials) - 1;
  const double level = request.value("level", 0.95);
  RowMatrix mean(trial_count * horizon, imputed.cols());
  RowMatrix lower(mean.rows(), mean.cols());
  RowMatrix upper(mean.rows(), mean.cols());
  for (Index trial = 0; trial < trial_count; ++trial) {
    const Index end = trials[trial + 1];
    const Index first = std::max(end - 1 - system.lag_count, trials[trial]);
    ForecastPaths paths(system, marginals.row(end - 1).head(system.get_state_count()),
                        imputed.middleRows(first, end - first),
                        RandomStream(request.value("seed", 1UL), trial));
    for (Index row = trial * horizon; row < (trial + 1) * horizon; ++row) {
      mean.row(row) = paths.advance_paths();
      lower.row(row) = paths.compute_quantiles((1 - level) / 2);
      upper.row(row) = paths.compute_quantiles((1 + level) / 2);
    }
  }
  const auto add_array = [&](const std::string& name, const RowMatrix& values) {
    answer.arrays.push_back(make_array(name, make_shape(trial_count, horizon, values.cols()),
                                       {"trial", "ahead", "channel"}, "series", values));
  };
  add_array("forecast", mean);
  add_array("forecast_lower", lower);
  add_array("forecast_upper", upper);
}

Answer simulate_system(const HmmSystem& system, const kit::View& view, std::uint64_t seed) {
  const kit::Side inputs = view.side(view.side("obs_inputs").width > 0 ? "obs_inputs" : "inputs");
  const kit::Side conditions = view.side("condition_inputs");
  system.require_input_count(static_cast<Index>(inputs.width + conditions.width));
  HmmSampler sampler(system);
  RowMatrix values(view.steps(), system.get_channel_count());
  std::vector<Index> path;
  path.reserve(view.steps());
  for (std::size_t trial = 0; trial < view.trials().size(); ++trial) {
    RandomStream random(seed, trial);
    const auto [first_row, length] = view.trials()[trial];
    Vector history = sampler.create_history(Vector::Zero(values.cols()));
    Index state = 0;
    const auto draw_step = [&](std::size_t row, bool is_first) {
      state = is_first ? random.draw_categorical(system.chain.first)
                       : sampler.draw_next_state(state, history, random);
      Vector drawn = sampler.draw_observation(
          state,
          sampler.compute_predictor(state, gather_inputs({inputs, conditions}, row), history),
          random);
      sampler.push_observation(drawn, history);
      return drawn;
    };
    // The model conditions on a trial's first lags, so discarded steps supply them.
    for (int step = 0; system.lag_count > 0 && step < kAutoregressiveBurnIn; ++step)
      draw_step(first_row, step == 0);
    for (std::size_t row = first_row; row < first_row + length; ++row) {
      values.row(std::ssize(path)) = draw_step(row, row == first_row);
      path.push_back(state);
    }
  }
  Answer answer{Json::object(),
                {make_step_array("observations", "channel", values), make_path_array(path)}};
  if (system.family->is_discrete()) answer.facts["kind"] = "counts";
  return answer;
}

}  // namespace latdim::hmm
