#include "allocentric/stickiness.hpp"

#include <cmath>
#include <format>

#include "components/base/recording.hpp"

namespace latdim::allocentric {
namespace {

constexpr Index kMaxReferenceStates = 12;
constexpr double kMaxStickiness = 1e22;
constexpr double kDurationTolerance = 1.5;
constexpr double kMinDwellFraction = 0.5;
constexpr int kMinBisections = 4;
// The median dwell time can triple within 10% of the stickiness, so bisection continues while it
// exceeds the target by more than the factor kMaxOvershoot.
constexpr int kMaxBisections = 9;
constexpr double kMaxOvershoot = 1.1;
// Without a sample rate, only median dwell times under kMinDwellFrames are tuned. The target is
// then 400 ms at 30 frames per second.
constexpr double kMinDwellFrames = 4;
constexpr double kFallbackFrames = 12;

double compute_median_dwell(const HmmFit& fit) {
  return DwellTimes(fit.compute_viterbi_path(), fit.get_data().trials, fit.get_state_count())
      .median;
}

/// Returns the reference fit for tuning. Superfluous states have short dwell times on any data, so
/// states are added only while each new parameter gains at least `penalty` nats.
HmmFit select_reference_fit(const HmmInitializer& initializer, Index max_states, double penalty) {
  HmmFit best = initializer.fit_on_sample(1);
  double likelihood = best.run_e_step();
  for (Index states = 2; states <= std::min(max_states, kMaxReferenceStates);
       states += states < 6 ? 1 : 2) {
    HmmFit next = initializer.fit_on_sample(states);
    Index parameter_count = 2 * states;
    for (const RegressionSpec& relation : next.model.regimes.relations)
      parameter_count += relation.targets * relation.regressors + count_pairs(relation.targets);
    const double previous_likelihood = std::exchange(likelihood, next.run_e_step());
    if (likelihood - previous_likelihood <
        penalty * static_cast<double>(parameter_count * (states - best.get_state_count())))
      break;
    best = std::move(next);
  }
  return best;
}

/// Returns the smallest tested stickiness at which the median dwell time reaches `frames`, and that
/// dwell time. If none does, returns the smallest within kDurationTolerance of the longest dwell
/// time.
std::pair<double, double> tune_stickiness(HmmFit fit, double frames) {
  const auto steps = static_cast<double>(fit.get_data().get_step_count());
  double upper_bound = kMaxStickiness;
  std::map<double, double> dwell_times{{0, compute_median_dwell(fit)}};
  // Each trial fit starts from the last one below the target, since EM cannot recover an empty
  // state.
  const auto evaluate_stickiness = [&](double stickiness) {
    HmmFit trial = fit;
    trial.prior.stickiness = stickiness;
    trial.update_parameters();
    trial.run_em(30, 3e-5 * steps);
    dwell_times[stickiness] = compute_median_dwell(trial);
    if (dwell_times[stickiness] >= frames) {
      upper_bound = stickiness;
    } else {
      fit = std::move(trial);
    }
  };
  for (double stickiness = steps / 30; stickiness < upper_bound;)
    evaluate_stickiness(std::exchange(stickiness, stickiness * 30));
  const auto is_overshooting = [&] {
    return dwell_times.contains(upper_bound) &&
           dwell_times.at(upper_bound) > kMaxOvershoot * frames;
  };
  for (int i = 0; i < kMinBisections || (i < kMaxBisections && is_overshooting()); ++i)
    evaluate_stickiness(std::sqrt(upper_bound * std::max(fit.prior.stickiness, steps / 1000)));
  double longest = 0;
  for (const auto& [stickiness, dwell_time] : dwell_times) longest = std::max(longest, dwell_time);
  const double threshold = longest >= frames ? frames : longest / kDurationTolerance;
  return *std::ranges::find_if(dwell_times,
                               [&](const auto& entry) { return entry.second >= threshold; });
}

}  // namespace

Json Stickiness::describe() {
  return {{{"name", "duration"},
           {"default", 0.4},
           {"range", {1e-3, 1e4}},
           {"help",
            "the median syllable, in seconds, that stickiness is tuned to; needs --sample-rate"}},
          {{"name", "stickiness"},
           {"range", {0, kMaxStickiness}},
           {"help", "frames of staying that the prior adds to each state, in place of tuning"}}};
}

Stickiness::Stickiness(const Json& options, const kit::View& view, double penalty,
                       const std::function<HmmInitializer()>& make_initializer) {
  if (options.contains("stickiness")) {
    prior.stickiness = options["stickiness"];
    return;
  }
  const std::optional<double> seconds = get_time_step(view);
  const double duration = options.value("duration", 0.4);
  if (!seconds && duration != describe()[0]["default"]) {
    throw InputError(std::format(
        "duration={:g} is in seconds, so it needs the frame rate; give --sample-rate", duration));
  }
  const double frames = seconds ? duration / *seconds : kFallbackFrames;
  // Bounds the exit probability, since a state beyond the reference fit's could model tracking
  // noise.
  prior.max_exit_probability =
      std::min(seconds ? 1 / (kMinDwellFraction * frames) : 1 / kMinDwellFrames, 1.0);
  const HmmInitializer initializer = make_initializer();
  const HmmFit reference_fit = select_reference_fit(initializer, get_state_range(view)[1], penalty);
  const double median = compute_median_dwell(reference_fit);
  if (median >= (seconds ? frames / kDurationTolerance : kMinDwellFrames)) return;
  const double scale = static_cast<double>(view.steps()) /
                       static_cast<double>(reference_fit.get_data().get_step_count());
  const auto [stickiness, dwell_time] = tune_stickiness(reference_fit, frames);
  prior.stickiness = std::min(scale * stickiness, kMaxStickiness);
  note = dwell_time >= frames
             ? std::format(
                   "Stickiness was tuned so that {} syllables would last about {:.3g} frames, not "
                   "{:g}.",
                   reference_fit.get_state_count(), frames, median)
             : std::format(
                   "No stickiness makes {} syllables last {:.3g} frames; they last about {:g}.",
                   reference_fit.get_state_count(), frames, dwell_time);
  if (!seconds) note += " Give --sample-rate to aim for a duration in seconds.";
}

void Stickiness::add_to_plan(Json& plan) const {
  plan["resolved"]["stickiness"] = prior.stickiness;
  if (!note.empty()) plan["notes"].push_back(note);
}

}  // namespace latdim::allocentric
