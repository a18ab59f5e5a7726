// Syllables from heading and centroid alone: a hidden Markov model of turns and steps.

#include <cmath>
#include <format>

#include "allocentric/gibbs.hpp"
#include "allocentric/stickiness.hpp"
#include "allocentric/syllable_plots.hpp"
#include "components/base/parameter_json.hpp"
#include "components/base/recording.hpp"
#include "components/latent/linear/parameter_count.hpp"
#include "latdim/kit/model.hpp"
#include "numerics/fisher_volume.hpp"

namespace latdim::allocentric {
namespace {

constexpr double kMaxStoredDraws = 2e8;

HmmParameters read_model(const Json& params) {
  reject_unknown_parameters(params,
                            {"pi", "delta_h", "sigmasq_h", "delta_v", "sigmasq_v", "kappa"});
  HmmParameters model{{}, read_syllable_chain(params)};
  model.regimes.states.resize(model.chain.get_state_count());
  read_motion(params, model.regimes);
  return model;
}

/// Row t has the motion from frame t to t + 1. The last row of a trial is zero.
HmmData compute_motion_signals(const kit::Host& host, const kit::View& view) {
  HmmData signals{host, compute_trial_offsets(get_trial_lengths(view)),
                  RowMatrix::Zero(static_cast<Index>(view.steps()), kMotionSignals)};
  const auto get_placement = [&](std::size_t row) {
    return Placement{{view(row, 0), view(row, 1)}, view(row, 2)};
  };
  for (std::size_t trial = 0; trial < view.trials().size(); ++trial) {
    const auto [first, length] = view.trials()[trial];
    for (std::size_t t = 0; t + 1 < length; ++t) {
      write_motion(get_placement(first + t), get_placement(first + t + 1),
                   &signals.values(signals.trials[trial] + static_cast<Index>(t), 0));
    }
  }
  return signals;
}

/// Scales the steps to a root-mean-square length of 1. Returns the original length.
double standardise_steps(HmmData& signals) {
  auto steps = signals.values.middleCols(2, 2);
  const double length =
      steps.norm() > 0 ? steps.norm() / std::sqrt(signals.values.col(4).sum()) : 1;
  steps /= length;
  return length;
}

/// The variance that rounding adds to each axis of a step, if all positions are whole numbers.
double compute_rounding_variance(const kit::View& view) {
  bool is_rounded = true;
  view.for_each_row([&](std::size_t row) {
    for (const double value : {view(row, 0), view(row, 1)})
      is_rounded = is_rounded && (std::isnan(value) || value == std::round(value));
  });
  return is_rounded ? 1.0 / 6 : 0;
}

class AlloDynamics {
 public:
  class Fit {
   public:
    Fit(const AlloDynamics& model, HmmFit fit) : model_(&model), fit_(std::move(fit)) {}

    double step() {
      const double objective = get_log_likelihood() + fit_.compute_log_prior();
      fit_.update_parameters();
      log_likelihood_.reset();
      return objective;
    }

    [[nodiscard]] std::vector<double> vector() const {
      std::vector<double> values;
      append_chain(fit_.model.chain, values);
      fit_.model.regimes.append_coordinates(values);
      return values;
    }

    void set_vector(std::span<const double> values) {
      log_likelihood_.reset();
      read_chain(values, fit_.model.chain);
      fit_.model.chain = fit_.prior.limit_exit_probabilities(fit_.model.chain);
      fit_.model.regimes.read_coordinates(values);
    }

    Json score() {
      Json reply{{"log_likelihood", get_log_likelihood()},
                 {"measure", "density"},
                 {"of", "turns and steps"}};
      if (!fit_.model.regimes.relations.front().constraints.prior.empty()) {
        reply["objective"] = get_log_likelihood() + fit_.compute_log_prior();
      }
      return reply;
    }

    Json write(kit::WriteAs as) {
      const HmmParameters written =
          convert_to_data_units(as.canonical ? order_by_occupancy() : fit_.model);
      Json params{{"pi", write_matrix(written.chain.transitions)}};
      write_motion(written.regimes, params);
      params["kappa"] = fit_.prior.stickiness;
      return params;
    }

    Answer quantities(const Json& request) {
      const Index states = fit_.get_state_count();
      Answer answer;
      for (const std::string name : request.at("names")) {
        if (name == "output_log_det") {
          answer.facts[name] =
              compute_motion_log_det(convert_to_data_units(fit_.model).regimes, get_occupancy());
        } else if (name == "conditional_log_likelihood") {
          get_log_likelihood();
          answer.facts[name] =
              fit_.compute_sums().cwiseProduct(fit_.model.regimes.compute_forms()).sum() +
              model_->compute_log_jacobian();
        } else if (name == "fisher_log_volume") {
          answer.facts[name] = compute_transition_log_volume(states) +
                               static_cast<double>(states) * compute_noise_log_volume(3, 2, 0);
        } else if (name == "state_occupancy") {
          answer.facts[name] = write_vector(get_occupancy());
        } else if (name == "state_parameters") {
          answer.facts[name] = kMotionParameters + states - 1;
        }
      }
      return answer;
    }

    Answer summarise(const Json& /*request*/) {
      Answer summary;
      const kit::View& view = model_->view_;
      const auto gather_columns = [&](const auto& source, std::size_t count) {
        const auto width = static_cast<Index>(count);
        return gather_rows(source, list_rows(view), {Vector::Zero(width), Vector::Ones(width)});
      };
      Fit ordered(*model_, {model_->signals_, order_by_occupancy(), fit_.prior});
      const SyllableTracks tracks{ordered.add_syllable_table(summary), gather_columns(view, 3),
                                  gather_columns(view.side("pose"), view.side("pose").width)};
      add_syllable_plots(summary, view, tracks, ordered.get_occupancy());
      return summary;
    }

    Answer infer(const Json& request) {
      if (request.value("forecast", 0) > 0)
        throw InputError("allo-dynamics makes no forecasts; use simulate");
      Answer answer{{{"log_likelihood", get_log_likelihood()}}, {}};
      add_state_arrays(answer, add_syllable_table(answer), fit_.posterior.marginals,
                       fit_.get_state_count());
      answer.arrays.back().about["between_steps"] = true;
      if (const Index draws = model_->options_.value("draws", 0); draws > 0) {
        add_draws(answer, draws, request.value("seed", 1UL));
      }
      return answer;
    }

   private:
    double get_log_likelihood() {
      if (!log_likelihood_) log_likelihood_ = fit_.run_e_step() + model_->compute_log_jacobian();
      return *log_likelihood_;
    }

    Vector get_occupancy() {
      get_log_likelihood();
      return compute_occupancy(fit_.posterior.marginals, fit_.get_state_count());
    }

    HmmParameters order_by_occupancy() {
      return fit_.model.select_states(sort_by_occupancy(get_occupancy()));
    }

    [[nodiscard]] HmmParameters convert_to_data_units(HmmParameters model) const {
      scale_steps(model.regimes, model_->length_);
      return model;
    }

    /// Adds the state table to `answer`. Returns the Viterbi path.
    std::vector<Index> add_syllable_table(Answer& answer) {
      std::vector<Index> path = fit_.compute_viterbi_path();
      add_syllables(answer, model_->view_, convert_to_data_units(fit_.model).regimes, true,
                    get_occupancy(),
                    DwellTimes(path, fit_.get_data().trials, fit_.get_state_count()));
      return path;
    }

    void add_draws(Answer& answer, Index draws, std::uint64_t seed) const {
      const Json& options = model_->options_;
      const Index states = fit_.get_state_count();
      if (static_cast<double>(draws * states * states) > kMaxStoredDraws) {
        throw InputError(
            std::format("draws={} with {} states needs {} transition entries; the limit is {:.0f}",
                        draws, states, draws * states * states, kMaxStoredDraws));
      }
      GibbsSampler sampler(fit_, model_->motion_,
                           {options.at("hdp.alpha"), options.at("hdp.gamma"),
                            options.value("stickiness", fit_.prior.stickiness)},
                           seed);
      RowMatrix visits = RowMatrix::Zero(fit_.get_data().get_step_count(), states);
      RowMatrix motions(draws * states, kMotionParameters);
      RowMatrix transitions(draws * states, states);
      for (Index draw = -options.at("burn_in").get<Index>(); draw < draws; ++draw) {
        fit_.get_data().host.throw_if_cancelled();
        sampler.run_sweep();
        if (draw < 0) continue;
        for (Index t = 0; t < visits.rows(); ++t)
          visits(t, sampler.path[t]) += 1 / static_cast<double>(draws);
        const HmmParameters drawn = convert_to_data_units(sampler.fit.model);
        transitions.middleRows(draw * states, states) = drawn.chain.transitions;
        for (Index k = 0; k < states; ++k) {
          const auto& regressions = drawn.regimes.states[k];
          motions.row(draw * states + k) << regressions[0].weights(0),
              regressions[0].noise.values(0), regressions[1].weights(0), regressions[1].weights(1),
              regressions[1].noise.values(0);
        }
      }
      const auto add_array = [&](const std::string& name, const RowMatrix& values,
                                 const char* last) {
        std::vector<std::string> labels{"draw", "state"};
        std::vector<std::size_t> shape = make_shape(draws, states);
        if (last != nullptr) {
          labels.emplace_back(last);
          shape.push_back(values.cols());
        }
        answer.arrays.push_back(make_array(name + "_draws", shape, labels, "table", values));
      };
      add_array("delta_h", motions.col(0), nullptr);
      add_array("sigmasq_h", motions.col(1), nullptr);
      add_array("delta_v", motions.middleCols(2, 2), "axis");
      add_array("sigmasq_v", motions.col(4), nullptr);
      add_array("pi", transitions, "next");
      answer.arrays.push_back(make_step_array("sampled_state_marginals", "state", visits));
      answer.arrays.back().about["between_steps"] = true;
    }

    const AlloDynamics* model_;
    HmmFit fit_;
    std::optional<double> log_likelihood_;
  };

  static Json describe() {
    Json options = Stickiness::describe();
    for (const Json& prior : MotionPriors::describe()) options.push_back(prior);
    const auto add_option = [&](const char* name, const Json& default_value, const Json& minimum,
                                const char* help) {
      options.push_back({{"name", name},
                         {"default", default_value},
                         {"range", {minimum, 1'000'000}},
                         {"help", help}});
    };
    add_option("draws", 0, 0, "for infer: Gibbs draws of the parameters and syllables");
    add_option("burn_in", 50, 0, "sweeps before the first draw");
    add_option("hdp.alpha", 5.7, 1e-3, "how alike the rows of drawn transitions are");
    add_option("hdp.gamma", 1000.0, 1e-3, "how evenly drawn syllables are used");
    // Gibbs sampling uses the priors, so every option but `duration` also applies to infer.
    for (Json& option : options) option["for_infer"] = option["name"] != "duration";
    return {{"name", "allo-dynamics"},
            {"version", LATDIM_VERSION},
            {"help", "syllables of turning and stepping, from heading and centroid"},
            {"methods",
             "We used a hidden Markov model whose states, or syllables, each have their own "
             "distribution of turning and stepping, an allocentric extension of keypoint-MoSeq "
             "(Weinreb et al., 2024)."},
            {"references",
             Json::array({"Weinreb, C., et al. (2024). Keypoint-MoSeq: parsing behavior by linking "
                          "point tracking to pose dynamics. Nature Methods, 21, 1329-1339."})},
            {"kinds", {"placement"}},
            {"data_copies", 3},
            {"default_for", {"placement"}},
            {"axes", {"states"}},
            {"screening", "none"},
            {"options", options}};
  }

  static Candidate identify(const Json& params) {
    return {0, static_cast<int>(read_model(params).chain.get_state_count())};
  }

  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    reject_inputs(view);
    const HmmParameters model = read_model(params);
    const TrialOffsets trials = compute_trial_offsets(get_trial_lengths(view));
    RandomStream random(seed);
    const std::vector<Index> path = draw_path(trials, model.chain, random);
    RowMatrix frames(path.size(), 3);
    Placement placement;
    for (Index t = 0; t < frames.rows(); ++t) {
      if (std::ranges::binary_search(trials, t)) placement = {};
      frames.row(t) << placement.position.real(), placement.position.imag(), placement.heading;
      placement =
          placement.draw_next_placement(std::span(model.regimes.states[path[t]]).last<2>(), random);
    }
    return {{{"kind", "placement"}},
            {make_step_array("observations", "channel", frames), make_path_array(path)}};
  }

  AlloDynamics(const kit::Host& host, const kit::View& view, Json options)
      : view_(view),
        options_(std::move(options)),
        signals_(compute_motion_signals(host, view)),
        length_(standardise_steps(signals_)),
        rounding_variance_(compute_rounding_variance(view)),
        motion_(options_, signals_.values, length_) {}

  [[nodiscard]] Json plan() const {
    if (signals_.values.col(4).sum() < 2)
      throw InputError(
          std::format("allo-dynamics needs at least 2 pairs of successive frames in which the "
                      "animal is seen; the data has {:.0f}",
                      signals_.values.col(4).sum()));
    Json plan{{"step", "monotone"},
              {"nested", true},
              {"starts", 2},
              {"variants", Json::array({{{"states", get_state_range(view_)}}})}};
    get_stickiness().add_to_plan(plan);
    return plan;
  }

  [[nodiscard]] Json count(const Candidate& candidate) const {
    const Index parameters = candidate.states * kMotionParameters +
                             MarkovPrior{0, true}.count_parameters(candidate.states, 0);
    return {{"parameters", parameters},
            {"tolerance", compute_default_tolerance(parameters)},
            {"memory",
             estimate_fit_bytes(parameters, signals_.values.rows(), 6 * candidate.states + 15)}};
  }

  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t index, std::uint64_t seed) const {
    const HmmInitializer& initializer =
        initializer_.get_or_create([this] { return make_initializer(get_stickiness().prior); });
    return {*this, initializer.create_start(candidate.states, index, seed)};
  }

  [[nodiscard]] Fit adapt(const Candidate& candidate, const Json& params, bool explore) const {
    HmmParameters model = read_scaled_model(params);
    model.regimes.relations = make_single_regime().relations;
    if (!explore && candidate.states > model.chain.get_state_count())
      model =
          model.select_states(pad_state_indices(model.chain.get_state_count(), candidate.states));
    HmmFit fit(signals_, std::move(model), get_stickiness().prior);
    fit.run_e_step();
    return {*this, resize_hmm(std::move(fit), candidate.states)};
  }

  [[nodiscard]] Fit load(const Json& params) const {
    const double kappa = read_vector(Json::array({params.value("kappa", Json(0))}), "kappa", 1)(0);
    return {*this, {signals_, read_scaled_model(params), {std::max(kappa, 0.0), true}}};
  }

 private:
  [[nodiscard]] double compute_log_jacobian() const {
    return -2 * std::log(length_) * signals_.values.col(4).sum();
  }

  [[nodiscard]] HmmParameters read_scaled_model(const Json& params) const {
    HmmParameters model = read_model(params);
    scale_steps(model.regimes, 1 / length_);
    return model;
  }

  [[nodiscard]] SwitchingRegressions make_single_regime() const {
    SwitchingRegressions regimes{{}, {{}}};
    motion_.add_relations(regimes);
    // A narrower state would describe one value of the rounded step, such as 0.
    Matrix& floor = regimes.relations.back().constraints.floor;
    floor = floor.cwiseMax(rounding_variance_ / (length_ * length_));
    return regimes;
  }

  [[nodiscard]] HmmInitializer make_initializer(const MarkovPrior& prior) const {
    return {signals_, make_single_regime(), prior};
  }

  [[nodiscard]] const Stickiness& get_stickiness() const {
    return stickiness_.get_or_create([this] {
      return Stickiness(options_, view_, 1, [this] { return make_initializer({0, true}); });
    });
  }

  kit::View view_;
  Json options_;
  HmmData signals_;
  double length_;
  double rounding_variance_;
  MotionPriors motion_;
  Lazy<Stickiness> stickiness_;
  Lazy<HmmInitializer> initializer_;
};

}  // namespace
}  // namespace latdim::allocentric

LATDIM_EXPORT_MODEL(latdim::allocentric::AlloDynamics)
