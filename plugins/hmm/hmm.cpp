#include <cmath>
#include <format>
#include <map>

#include "components/base/parameter_json.hpp"
#include "components/composed/co_smoothing.hpp"
#include "components/composed/heavy_tails.hpp"
#include "components/composed/hmm_starts.hpp"
#include "components/latent/linear/parameter_count.hpp"
#include "components/transition/recurrent.hpp"
#include "hmm/inference.hpp"
#include "latdim/kit/model.hpp"
#include "numerics/fisher_volume.hpp"

namespace latdim::hmm {
namespace {

using namespace components;

constexpr Index kMaxChannelsForAutoFull = 60;

Index get_lag_count(const Json& options) {
  const double lags = options.value("lags", 0.0);
  if (lags != std::floor(lags))
    throw InputError(std::format("lags={} must be a whole number", lags));
  return std::max<Index>(std::lround(lags),
                         options.value("noise", "auto") == "autoregressive" ? 1 : 0);
}

/// The family that the options name, or else the simplest one that suits the data.
const ObservationFamily& choose_family(const kit::View& view, const Json& options) {
  const std::string noise = options.value("noise", "auto");
  if (const std::string name = options.value("observations", "auto"); name != "auto") {
    const ObservationFamily& family = find_observation_family(name);
    return family.is_discrete() && noise != "autoregressive" ? find_observation_family(name, noise)
                                                             : family;
  }
  if (Json::parse(view.about()).at("kind") != "counts" || noise != "auto")
    return find_observation_family("gaussian");
  bool is_binary = true;
  view.for_each_row([&](std::size_t row) {
    for (std::size_t c = 0; c < view.channels(); ++c) is_binary = is_binary && !(view(row, c) > 1);
  });
  return find_observation_family(is_binary ? "bernoulli" : "poisson");
}

Json describe_kind(const EmissionKind& kind) {
  Json options{{"observations", kind.family->name}};
  if (!kind.family->is_discrete()) options["noise"] = kind.has_full_noise ? "full" : "diagonal";
  return options;
}

/// The number of parameters in one state's observation model.
Index count_state_parameters(const EmissionKind& kind, const HmmRecording& recording) {
  const Index p = recording.data.channel_count;
  Index count = p * recording.get_regressor_count();
  if (!kind.family->is_discrete()) count += kind.has_full_noise ? count_pairs(p) : p;
  if (kind.family->shape && !shares_shape(*kind.family, recording.get_regressor_count()))
    count += kind.has_full_noise ? 1 : p;
  return count;
}

/// Adds each channel's mean and standard deviation over the steps of each state.
void add_state_moments(Answer& summary, const kit::View& view, const RowMatrix& marginals,
                       Index states) {
  const auto p = static_cast<Index>(view.channels());
  const Scaling scaling = Units(view, OutputScaling::kEachChannel, true).outputs;
  const Eigen::ArrayXXd values = gather_rows(view, list_rows(view), scaling);
  const auto sum_by_state = [&](const Eigen::ArrayXXd& terms) -> Eigen::ArrayXXd {
    return multiply_transposed_left(Matrix(values.isNaN().select(0, terms)),
                                    Matrix(marginals.leftCols(states)));
  };
  const Eigen::ArrayXXd counts = sum_by_state(Eigen::ArrayXXd::Ones(values.rows(), p));
  const Eigen::ArrayXXd means = sum_by_state(values) / counts;
  const Eigen::ArrayXXd variances = sum_by_state(values.square()) / counts - means.square();
  const auto add_table = [&](const std::string& name, const std::string& title,
                             const Matrix& table) {
    summary.arrays.push_back(
        make_array(name, make_shape(p, states), {"channel", "state"}, "table", table));
    summary.arrays.back().about["title"] = title;
  };
  add_table("state_means", "Each channel's mean in each state",
            (scaling.scale.asDiagonal() * means.matrix()).colwise() + scaling.centre);
  add_table("state_deviations", "Each channel's standard deviation in each state",
            scaling.scale.asDiagonal() * variances.max(0).sqrt().matrix());
}

/// A Markov chain of states, each with its own distribution of the observations.
class Hmm {
 public:
  class Fit : public HmmEm {
   public:
    Fit(const Hmm& model, HmmEm em) : HmmEm(std::move(em)), model_(&model) {}

    Json score() {
      const HmmSystem system = get_system();
      Json reply{{"log_likelihood", compute_log_likelihood()},
                 {"objective", compute_objective()},
                 {"measure", system.family->is_discrete() ? "mass" : "density"}};
      if (system.lag_count > 0)
        reply["of"] = std::format("observations after their lags (lags={})", system.lag_count);
      return reply;
    }

    Json write(kit::WriteAs as) {
      return get_recording()
          .unstandardize_system(as.canonical ? sort_states() : get_system())
          .write_json();
    }

    Answer quantities(const Json& request) {
      const HmmSystem system = get_system();
      const Index states = system.get_state_count();
      const Index p = system.get_channel_count();
      Answer answer;
      for (const std::string name : request.at("names")) {
        if (name == "unused_parameters") {
          answer.facts[name] = count_unused_transitions(compute_posterior().counts);
        } else if (name == "state_occupancy") {
          answer.facts[name] = write_vector(compute_usage());
        } else if (name == "state_parameters") {
          answer.facts[name] =
              count_state_parameters({system.family, system.has_full_noise()}, get_recording()) +
              states - 1;
        } else if (name == "conditional_log_likelihood") {
          answer.facts[name] = compute_conditional_log_likelihood();
        } else if (name == "output_log_det") {
          answer.facts[name] = compute_output_log_det();
        } else if (name == "fisher_log_volume") {
          answer.facts[name] = compute_transition_log_volume(states) +
                               static_cast<double>(states) *
                                   compute_noise_log_volume(
                                       static_cast<double>(system.states.front().weights.size()),
                                       system.family->is_discrete() ? 0 : static_cast<double>(p),
                                       system.has_full_noise() ? static_cast<int>(p) : 0);
        } else if (name == "held_out_ratios" && system.family->is_discrete() &&
                   system.lag_count == 0 && !system.chain.is_recurrent()) {
          answer.facts[name] = compute_co_smoothing(
              get_recording().data,
              [this](const std::vector<Index>& held_out) { return predict_rates(held_out); });
        }
      }
      return answer;
    }

    Answer summarise(const Json& /*request*/) {
      // The states are numbered as in the saved model.
      Fit sorted(*model_, HmmEm(get_recording(), sort_states(), model_->prior_));
      const MarkovPosterior& posterior = sorted.compute_posterior();
      const Matrix transitions =
          compute_mean_transitions(sorted.get_system().chain, posterior.counts);
      const Index states = transitions.rows();
      Answer summary;
      add_state_table(
          summary, model_->view_, sorted.compute_usage(),
          DwellTimes(sorted.compute_viterbi_path(), get_recording().data.trials, states),
          {"stay_probability"}, transitions.diagonal());
      add_state_moments(summary, model_->view_, posterior.marginals, states);
      summary.arrays.push_back(make_array("transition_matrix", make_shape(states, states),
                                          {"state", "next state"}, "table", transitions));
      summary.arrays.back().about["title"] = "The probability of each next state";
      return summary;
    }

    Answer infer(const Json& request) {
      const kit::View& view = model_->view_;
      if (view.side("path").width > 0)
        throw InputError("hmm takes no --path, because it has no continuous latent state");
      const HmmSystem system = get_recording().unstandardize_system(get_system());
      const Index states = system.get_state_count();
      const std::vector<Index> path = compute_viterbi_path();
      const RowMatrix& marginals = compute_posterior().marginals;
      Answer answer{{{"log_likelihood", compute_log_likelihood()}}, {}};
      add_state_arrays(answer, path, marginals, states);
      add_state_table(answer, view, compute_usage(),
                      DwellTimes(path, get_recording().data.trials, states), {}, Matrix(states, 0));
      const ExpectedValues expected(system, view, marginals);
      if (system.family->is_discrete())
        answer.arrays.push_back(make_step_array("rates", "channel", expected.means));
      answer.arrays.push_back(make_step_array("imputed", "channel", expected.imputed));
      add_forecast(answer, system, view, marginals, expected.imputed, request);
      return answer;
    }

   private:
    Vector compute_usage() {
      const MarkovPosterior& posterior = compute_posterior();
      return compute_occupancy(posterior.marginals, posterior.counts.first.size());
    }
    HmmSystem sort_states() {
      return get_system().select_states(sort_by_occupancy(compute_usage()));
    }

    /// The log-determinant of each state's noise in the data's units, averaged by usage.
    double compute_output_log_det() {
      const HmmSystem system = get_recording().unstandardize_system(get_system());
      const Vector usage = compute_usage();
      double sum = 0;
      for (Index k = 0; k < usage.size(); ++k)
        sum += usage(k) * FactoredCovariance(system.states[k].noise).get_log_det();
      return sum;
    }

    /// Every unit's rate, given the units that are not `held_out`.
    RowMatrix predict_rates(const std::vector<Index>& held_out) const {
      const HmmSystem system = get_system();
      HmmSystem masked = system;
      for (ObservationParameters& state : masked.states) {
        state.weights(held_out, Eigen::all).setZero();
        if (state.shape.size() > 0) state.shape(held_out).setOnes();
      }
      HmmEm em(get_recording(), masked, model_->prior_);
      return ExpectedValues(get_recording().unstandardize_system(system), model_->view_,
                            em.compute_posterior().marginals)
          .means;
    }

    const Hmm* model_;
  };

  static Json describe() {
    const Json options = Json::array(
        {describe_observations_option(
             "auto",
             "auto compares gaussian with student, or poisson with negative-binomial for counts, "
             "and takes bernoulli for 0 and 1"),
         Json{{"name", "noise"},
              {"default", "auto"},
              {"choices", {"auto", "diagonal", "full", "autoregressive"}},
              {"help",
               "the form of each state's R; auto lets the criterion choose diagonal or full, and "
               "autoregressive is auto with at least one lag"}},
         Json{{"name", "lags"},
              {"default", 0},
              {"range", {0, kMaxHmmLags}},
              {"help", "each state regresses the observation on this many earlier steps"}},
         describe_transitions_option("the last observation"), describe_stickiness_option()});
    return {
        {"name", "hmm"},
        {"version", LATDIM_VERSION},
        {"help", "a hidden Markov model: each state has its own distribution"},
        {"methods",
         "A hidden Markov model was fitted by expectation-maximization with exact forward-backward "
         "recursions. Transitions that never occur were not counted as parameters."},
        {"kinds", {"real", "counts"}},
        {"axes", {"states"}},
        {"held_out_measures", describe_held_out_measures()},
        {"inputs", true},
        {"data_copies", 3},
        {"options", options}};
  }

  static Candidate identify(const Json& params) {
    const HmmSystem system = HmmSystem::read_json(params);
    Json options = describe_kind({system.family, system.has_full_noise()});
    options["lags"] = system.lag_count;
    options["transitions"] = system.chain.is_recurrent() ? "recurrent" : "standard";
    return {0, static_cast<int>(system.get_state_count()), options};
  }

  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    return simulate_system(HmmSystem::read_json(params), view, seed);
  }

  Hmm(const kit::Host& host, const kit::View& view, const Json& options)
      : host_(host),
        view_(view),
        options_(options),
        family_(&choose_family(view, options)),
        lag_count_(get_lag_count(options)),
        prior_{options.value("stickiness", 0.0)} {}

  [[nodiscard]] Json plan() const {
    if (view_.side("state_inputs").width > 0 && view_.side("obs_inputs").width == 0)
      throw InputError("hmm has no continuous state for --state-inputs to drive; use --obs-inputs");
    const HmmRecording& recording = get_recording(*family_, lag_count_);
    Json plan{{"step", "monotone"},
              {"nested", true},
              {"starts", 2},
              {"resolved", {{"lags", lag_count_}}},
              {"notes", Json::array()},
              {"variants", Json::array()}};
    const double value_count = recording.units.observed.sum();
    for (const EmissionKind& kind : list_kinds(recording)) {
      Json states = get_state_range(view_);
      const double limit =
          value_count / static_cast<double>(count_state_parameters(kind, recording));
      states[1] = std::clamp<Index>(static_cast<Index>(limit / 2), 1, states[1].get<Index>());
      plan["variants"].push_back({{"options", describe_kind(kind)}, {"states", states}});
    }
    const double fraction = value_count / Units(view_, OutputScaling::kNone, true).observed.sum();
    if (fraction < 0.9) {
      plan["notes"].push_back(std::format(
          "With lags={}, {:.0f}% of the values are not scored, because a lag of theirs is missing.",
          lag_count_, 100 * (1 - fraction)));
    }
    return plan;
  }

  [[nodiscard]] Json count(const Candidate& candidate) const {
    const EmissionKind kind = get_kind(candidate);
    const HmmRecording& recording = get_recording(*family_, lag_count_);
    const Index p = recording.data.channel_count;
    const auto count_parameters = [&](Index states) {
      const bool has_shared_shape =
          kind.family->shape && shares_shape(*kind.family, recording.get_regressor_count());
      return states * count_state_parameters(kind, recording) + (has_shared_shape ? p : 0) +
             prior_.count_parameters(states, std::ssize(view_.trials())) +
             (requests_recurrence(options_) ? (states - 1) * p : 0);
    };
    const Index states = candidate.states;
    const Index parameters = count_parameters(states);
    const Index values_per_step = states * (kind.family->is_conjugate ? 8 : 4 * p + 24);
    Json reply{{"parameters", parameters},
               {"tolerance", compute_default_tolerance(parameters)},
               {"memory",
                estimate_fit_bytes(parameters, recording.data.get_step_count(), values_per_step)}};
    if (states > 1)
      reply["noise_gain"] = describe_state_gain(parameters - count_parameters(states - 1));
    return reply;
  }

  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t index, std::uint64_t seed) const {
    return {*this, get_starts().create_start(get_kind(candidate), candidate.states, index, seed)};
  }

  [[nodiscard]] Fit adapt(const Candidate& candidate, const Json& params, bool explore) const {
    const HmmSystem system = HmmSystem::read_json(params);
    if (system.family->max_count != family_->max_count || system.lag_count != lag_count_) {
      throw InputError(std::format(
          "a model with observations={} and lags={} cannot be resumed with observations={} and "
          "lags={}",
          system.family->name, system.lag_count, family_->name, lag_count_));
    }
    return {*this, get_starts().adapt_system(
                       get_kind(candidate), candidate.states,
                       get_recording(*family_, lag_count_).standardize_system(system), explore)};
  }

  [[nodiscard]] Fit load(const Json& params) const {
    const HmmSystem system = HmmSystem::read_json(params);
    const HmmRecording& recording = get_recording(*system.family, system.lag_count);
    return {*this, HmmEm(recording, recording.standardize_system(system), prior_)};
  }

 private:
  /// A loaded model has its own family and lags, which need not be those of the options.
  [[nodiscard]] const HmmRecording& get_recording(const ObservationFamily& family,
                                                  Index lag_count) const {
    const std::scoped_lock lock(mutex_);
    return recordings_.try_emplace({family.max_count, lag_count}, host_, view_, family, lag_count)
        .first->second;
  }

  [[nodiscard]] const HmmStarts& get_starts() const {
    return starts_.get_or_create([this] {
      return HmmStarts(get_recording(*family_, lag_count_), prior_, requests_recurrence(options_));
    });
  }

  static EmissionKind get_kind(const Candidate& candidate) {
    return {&find_observation_family(candidate.options.at("observations").get<std::string>()),
            candidate.options.value("noise", "diagonal") == "full"};
  }

  /// The variants that the criterion chooses among, from the simplest.
  [[nodiscard]] std::vector<EmissionKind> list_kinds(const HmmRecording& recording) const {
    const Index p = recording.data.channel_count;
    const std::string noise = options_.value("noise", "auto");
    const auto step_count = std::lround(recording.units.observed.maxCoeff());
    const auto get_min_steps = [&](bool has_full_noise) {
      return 2 * recording.get_regressor_count() + 2 + (has_full_noise ? 2 * p : 0);
    };
    if (step_count < get_min_steps(noise == "full")) {
      throw InputError(std::format(
          "hmm with lags={} and noise={} on {} channels needs {} observed steps whose lags are "
          "complete, but the data has {}",
          lag_count_, noise, p, get_min_steps(noise == "full"), step_count));
    }
    std::vector<const ObservationFamily*> families{family_};
    if (options_.value("observations", "auto") == "auto") {
      if (family_->max_count > 1) families.push_back(&find_observation_family("negative-binomial"));
      if (!family_->is_discrete() && may_have_heavy_tails(recording.data))
        families.push_back(&find_observation_family("student"));
    }
    std::vector<bool> forms{noise == "full"};
    if (noise != "full" && noise != "diagonal" && !family_->is_discrete() && p > 1 &&
        p <= kMaxChannelsForAutoFull && step_count >= 2 * get_min_steps(true)) {
      forms.push_back(true);
    }
    std::vector<EmissionKind> kinds;
    kinds.reserve(forms.size() * families.size());
    for (const bool has_full_noise : forms) {
      for (const ObservationFamily* family : families) kinds.push_back({family, has_full_noise});
    }
    return kinds;
  }

  kit::Host host_;
  kit::View view_;
  Json options_;
  const ObservationFamily* family_;
  Index lag_count_;
  MarkovPrior prior_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<double, Index>, HmmRecording> recordings_;
  Lazy<HmmStarts> starts_;
};

}  // namespace
}  // namespace latdim::hmm

LATDIM_EXPORT_MODEL(latdim::hmm::Hmm)
