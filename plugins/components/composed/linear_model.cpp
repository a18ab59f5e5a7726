// The preparation of a LinearModel, its plan and its parameter counts.

#include "components/composed/linear_model.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "latdim/join.hpp"

namespace latdim::components {
namespace {

constexpr Index kMaxDim = 128;
constexpr Index kMaxChannelsForAutoFull = 500;
// A first state that is estimated from a few trials says little about the start of another.
constexpr int kBurnInSteps = 12;
// With fewer trials than this, their first states say too little about where a recording can start.
constexpr Index kMinTrialsForEstimatedStart = 10;
// A diffuse first state is kept within about 1e8 times the noise variance, which limits its weight.
constexpr double kMaxDiffuseWeight = 100;
constexpr double kMaxCountDiffuseWeight = 10;
constexpr double kMaxDiffuseToNoise = 1e8;
constexpr double kMinNoiseForDiffuseStart = 1e-11;
// Data with more noise than this share of each channel's variance is not tested for exactness.
constexpr double kMaxExactVariance = 1e-5;
// Below this many steps, and with gaps, that share is not estimated well enough to rule it out.
constexpr Index kMinStepsForNoiseEstimate = 400;
// In nats for each entry. The error of an equalizer lets a spare dimension gain up to this much.
constexpr double kEqualizerGain = 0.006;
constexpr double kStepsPerChange = 2;
constexpr double kEarlyStoppingTolerance = 1;

OutputScaling choose_scaling(const ObservationFamily& family, const std::string& noise) {
  if (family.is_discrete()) return OutputScaling::kNone;
  return noise == "isotropic" ? OutputScaling::kCommon : OutputScaling::kEachChannel;
}

}  // namespace

Json describe_noise_option(bool offers_autoregressive) {
  Json option{{"name", "noise"},
              {"default", "auto"},
              {"choices", {"auto", "diagonal", "full", "isotropic"}},
              {"help", "the form of R; auto lets the criterion choose diagonal or full"}};
  if (offers_autoregressive) option["choices"].push_back("autoregressive");
  return option;
}

LinearModelCache::LinearModelCache(const kit::Host& host, const kit::View& view, Json options,
                                   const std::string& family_name, FrontEnd front_end)
    : host_(host),
      front_end_(std::move(front_end)),
      view_(view, front_end_),
      options_(std::move(options)),
      selected_(&find_observation_family(family_name, options_.value("noise", "auto"))) {
  for (const ObservationFamily* family : get_observation_families()) models_.try_emplace(family);
}

const LinearModel& LinearModelCache::get_model(const ObservationFamily& family) const {
  return models_.at(&family).get_or_create(
      [&] { return LinearModel(host_, view_.get_view(), options_, family, front_end_); });
}

LinearModel::LinearModel(const kit::Host& host, const kit::View& view, const Json& options,
                         const ObservationFamily& family, FrontEnd front_end)
    : family_(family),
      view_(view),
      front_end_(std::move(front_end)),
      initial_option_(options.value("initial", "auto")),
      noise_option_(options.value("noise", "auto")),
      newton_{options.value("posterior", "corrected") == "laplace" ? Linearization::kMode
                                                                   : Linearization::kExpected,
              options.value("newton_max_iter", NewtonOptions().max_iterations),
              options.value("newton_tol", NewtonOptions().tolerance)},
      constraints_(options, static_cast<Index>(view.side("state_inputs").width),
                   static_cast<Index>(view.side("obs_inputs").width)),
      // Centring an input moves its mean into an offset, so both offsets must be free.
      units_(view, choose_scaling(family, noise_option_),
             !constraints_.is_fixed("b") && !constraints_.is_fixed("d")),
      recording_(host, view, units_) {
  if (front_end_.equalizer.size() > 0) units_.log_gain = std::log(front_end_.equalizer(0));
  const auto reject_option = [&](std::string_view option) {
    throw InputError(std::format("{} cannot be used with {}={}", option,
                                 family.noise.empty() ? "observations" : "noise",
                                 family.noise.empty() ? family.name : family.noise));
  };
  if (!family.is_time_invariant && constraints_.has_prior("R")) reject_option("prior.R");
  if (!family.is_discrete()) {
    if (newton_.linearization == Linearization::kMode) reject_option("posterior=laplace");
    return;
  }
  if (constraints_.is_fixed("R")) reject_option("fixed.R");
  static_cast<void>(get_data());  // Validates the counts.
  standard_ = units_;
  standard_->outputs = Units(view, OutputScaling::kEachChannel, true).outputs;
}

const ObservationData& LinearModel::get_data() const {
  return data_.get_or_create([this] {
    ObservationData data(recording_.get_host(), view_, units_, family_.max_count);
    if (!constraints_.empty()) data.sparse_channels.clear();
    return data;
  });
}

const SubspaceInitializer& LinearModel::get_subspace() const {
  return subspace_.get_or_create(
      [this] { return SubspaceInitializer(InitializationSample(view_, get_standard_units())); });
}

InitialState LinearModel::get_initial_state() const {
  if (initial_option_ == "auto" && constraints_.empty() &&
      recording_.get_layout().get_step_count() == recording_.get_layout().get_trial_count()) {
    return InitialState::kStationary;
  }
  const InitialState kind =
      constraints_.resolve_initial_state(initial_option_, units_, get_subspace());
  const bool prefers_diffuse =
      !constraints_.determines_basis() &&
      recording_.get_layout().get_trial_count() < kMinTrialsForEstimatedStart &&
      estimate_least_noise() > kMinNoiseForDiffuseStart;
  return kind == InitialState::kEstimated && prefers_diffuse ? InitialState::kDiffuse : kind;
}

const ExactStructure& LinearModel::get_exact_structure() const {
  return exact_.get_or_create([this] {
    const bool is_plausible =
        family_.is_time_invariant && !constraints_.is_fixed("R") && !constraints_.has_prior("R") &&
        (get_subspace().get_unexplained_variances().minCoeff() < kMaxExactVariance ||
         recording_.has_gaps() ||
         recording_.get_layout().get_step_count() < kMinStepsForNoiseEstimate);
    return is_plausible ? find_exact_structure(view_, recording_) : ExactStructure{};
  });
}

double LinearModel::estimate_least_noise() const {
  return get_exact_structure().resolution.value_or(
      get_subspace().get_unexplained_variances().minCoeff());
}

DiffuseScale LinearModel::get_diffuse_scale() const {
  return {std::ranges::max(recording_.get_layout().get_trial_lengths()),
          std::min(family_.is_discrete() ? kMaxCountDiffuseWeight : kMaxDiffuseWeight,
                   kMaxDiffuseToNoise * estimate_least_noise())};
}

bool LinearModel::is_exact(const LinearSystem& system) const {
  const std::optional<LinearSystem>& exact = get_exact_structure().system;
  return exact && system.get_dim() >= exact->get_dim() &&
         system.observation.noise.get_variances().mean() <
             2 * exact->observation.noise.values.mean();
}

std::optional<CovarianceForm> LinearModel::get_noise_form(const Candidate& candidate) const {
  if (family_.is_discrete()) return {};
  if (!family_.is_time_invariant) return CovarianceForm::kDiagonal;
  return parse_covariance_form(candidate.options.at("noise"));
}

SystemShape LinearModel::get_shape(Index dim, std::optional<CovarianceForm> noise) const {
  const BatchLayout& layout = recording_.get_layout();
  return {dim,
          recording_.get_channel_count(),
          units_.state_inputs.size(),
          units_.obs_inputs.size(),
          layout.get_trial_count(),
          layout.get_step_count() > layout.get_trial_count(),
          get_initial_state(),
          noise};
}

Json LinearModel::compute_dim_range(std::optional<CovarianceForm> noise) const {
  if (const auto required = constraints_.find_required_dim()) return {*required, *required};
  const ConstraintOptions unconstrained(Json::object());
  const Index step_count = recording_.get_layout().get_step_count() - units_.obs_inputs.size();
  SystemShape next = get_shape(0, noise);
  for (Index previous = count_identifiable_parameters(next, unconstrained);
       ++next.dim <= kMaxDim;) {
    const Index parameters = count_identifiable_parameters(next, unconstrained);
    if (parameters == previous || static_cast<double>(parameters) >= units_.observed.sum() ||
        next.dim > step_count - 2)
      break;
    previous = parameters;
  }
  return {0, next.dim - 1};
}

std::vector<CovarianceForm> LinearModel::list_noise_forms(Json& notes) const {
  const Index p = recording_.get_channel_count();
  const auto step_count = static_cast<Index>(units_.observed.minCoeff());
  if (noise_option_ == "full" && step_count <= p + units_.obs_inputs.size() &&
      !constraints_.is_fixed("R") && !constraints_.has_prior("R")) {
    throw InputError(std::format(
        "full noise on {} channels needs more than {} steps; use noise=diagonal or a prior on R", p,
        step_count));
  }
  if (noise_option_ != "auto") return {parse_covariance_form(noise_option_)};
  if (const auto fixed = constraints_.find_required_noise(p)) return {*fixed};
  if (p == 1) return {CovarianceForm::kDiagonal};
  if (const Index required = 3 * p + 10; step_count < required) {
    notes.push_back(std::format("Full noise was not tried: {} channels need {} steps, not {}.", p,
                                required, step_count));
  } else if (p > kMaxChannelsForAutoFull) {
    notes.push_back(
        std::format("Full noise is tried on more than {} channels only with noise=full.",
                    kMaxChannelsForAutoFull));
  } else {
    return {CovarianceForm::kDiagonal, CovarianceForm::kFull};
  }
  return {CovarianceForm::kDiagonal};
}

Json LinearModel::plan() const {
  const BatchLayout& layout = recording_.get_layout();
  const bool has_memory = !family_.noise.empty();
  if (has_memory && layout.get_step_count() == layout.get_trial_count())
    throw InputError("noise=autoregressive needs trials of at least 2 steps, but each has 1");
  const InitialState initial = get_initial_state();
  const bool needs_burn_in = initial == InitialState::kEstimated ||
                             initial == InitialState::kDiffuse ||
                             front_end_.count_skipped_steps() > 0;
  Json plan{{"step", newton_.linearization == Linearization::kMode ? "approximate" : "monotone"},
            {"nested", constraints_.empty()},
            {"starts", 2},
            {"burn_in", needs_burn_in ? kBurnInSteps + front_end_.count_skipped_steps() : 0},
            {"resolved", {{"initial", get_name(initial)}}},
            {"suggested", {{"dim", get_subspace().get_order()}}},
            {"notes", Json::array()},
            {"variants", Json::array()}};
  const auto add_variant = [&](std::optional<CovarianceForm> noise) {
    Json options = Json::object();
    if (noise) options["noise"] = has_memory ? std::string(family_.noise) : get_name(*noise);
    plan["variants"].push_back({{"options", options}, {"dim", compute_dim_range(noise)}});
  };
  if (const auto& exact = get_exact_structure().system) plan["suggested"]["dim"] = exact->get_dim();
  if (family_.is_time_invariant) {
    for (const CovarianceForm noise : list_noise_forms(plan["notes"])) add_variant(noise);
    return plan;
  }
  add_variant(get_noise_form({}));
  plan["costly_from"] = kCostlyDim;
  plan["open_dim"] =
      compute_default_max_dim(layout.get_step_count(), recording_.get_channel_count());
  // The subspace order also counts each channel's own memory, and the products of latents that a
  // nonlinear link creates.
  if (has_memory) plan["suggested"]["dim"] = std::min<Index>(get_subspace().get_order(), 1);
  if (family_.is_discrete()) plan["suggested"]["dim"] = get_subspace().get_order() / 2;
  if (has_memory && recording_.has_gaps()) {
    plan["notes"].push_back(
        "A channel's noise keeps its memory across gaps of up to 3 steps, and restarts after "
        "longer ones.");
  }
  std::vector<std::string> names;
  for (const Index c : get_data().sparse_channels) names.push_back(get_channel_name(view_, c));
  if (!names.empty()) {
    plan["notes"].push_back(std::format("Units with under 10 {} have a rate but no loadings: {}.",
                                        family_.max_count == 1 ? "ones or zeros" : "spikes",
                                        join_strings(names, ", ")));
  }
  return plan;
}

Index LinearModel::count_parameters(Index dim, std::optional<CovarianceForm> noise) const {
  SystemShape shape = get_shape(dim, noise);
  const Index sparse_count = family_.is_discrete() ? std::ssize(get_data().sparse_channels) : 0;
  shape.channels -= sparse_count;
  return count_identifiable_parameters(shape, constraints_) +
         sparse_count * (1 + shape.obs_inputs) +
         (family_.shape ? recording_.get_channel_count() : 0);
}

// A piecewise constant channel is informative only at its jumps, each of which spans a few steps.
double LinearModel::count_informative_steps() const {
  return informative_step_count_.get_or_create([this] {
    double change_count = 0;
    for (const auto& [first, length] : view_.trials()) {
      for (std::size_t row = first; row < first + length; ++row) {
        for (std::size_t c = 0; c < view_.channels(); ++c) {
          if (row == first || view_(row, c) != view_(row - 1, c)) change_count += 1;
        }
      }
    }
    return std::min(units_.observed.mean(),
                    kStepsPerChange * change_count / static_cast<double>(view_.channels()));
  });
}

// As the number of coefficients in one channel's predictor nears its number of steps, the predictor
// can be made exact, and the gain from fitting noise grows without limit.
double LinearModel::compute_gain_inflation(Index dim, CovarianceForm noise) const {
  const Index p = recording_.get_channel_count();
  const Index coefficients =
      noise == CovarianceForm::kFull ? dim * (p + 1) + p : dim * (std::min(dim, p) + 1);
  const double ratio =
      std::min(static_cast<double>(coefficients) / count_informative_steps(), 0.95);
  return 1 + ratio * ratio / (1 - ratio);
}

Json LinearModel::count(const Candidate& candidate) const {
  const std::optional<CovarianceForm> noise = get_noise_form(candidate);
  const Index d = candidate.dim;
  const Index p = recording_.get_channel_count();
  const BatchLayout& layout = recording_.get_layout();
  const Index parameters = count_parameters(d, noise);
  Json reply{{"parameters", parameters}};
  if (family_.is_conjugate) {
    reply["rough_tolerance"] = kEarlyStoppingTolerance;
  } else {
    reply["tolerance"] = compute_default_tolerance(parameters, d);
  }
  if (family_.is_time_invariant) {
    // The innovations, and the covariances of one batch and at both ends of each chunk.
    const Index covariances = 2 * kLanes * layout.get_batches().front().get_length() +
                              6 * std::ssize(layout.get_chunks());
    reply["memory"] = estimate_fit_bytes(parameters, layout.get_step_count(), p) +
                      estimate_fit_bytes(0, covariances, d * d);
  } else {
    const Index size = family_.noise.empty() ? d : d * (recording_.has_gaps() ? 5 : 2);
    reply["memory"] =
        estimate_fit_bytes(parameters, layout.get_step_count(), 4 * p + 6 * size * (size + 1) + 40);
  }
  if (d == 0 || constraints_.find_required_dim()) return reply;
  const auto added =
      static_cast<double>(std::max<Index>(parameters - count_parameters(d - 1, noise), 1));
  // Counts have no noise variance to trade against a spare dimension, so it gains slightly less.
  const double mean =
      noise ? compute_gain_inflation(d, *noise) * added - 1 : added - std::sqrt(added) / 2;
  const double equalizer_gain =
      front_end_.equalizer.size() > 0 ? kEqualizerGain * units_.observed.sum() : 0;
  reply["noise_gain"] = {{"mean", mean + equalizer_gain}, {"spread", std::sqrt(added) / 2}};
  return reply;
}

}  // namespace latdim::components
