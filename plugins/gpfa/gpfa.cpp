// Gaussian-process factor analysis, as the plugin kit asks for it.

#include <map>

#include "components/composed/co_smoothing.hpp"
#include "gpfa/inference.hpp"
#include "gpfa/summary.hpp"
#include "latdim/kit/model.hpp"

namespace latdim::gpfa {
namespace {

class GpfaFit : public ComposedEm {
 public:
  GpfaFit(const PreparedModel& model, std::unique_ptr<GaussianProcess> process)
      : ComposedEm(std::move(process), model.get_view(), model.get_units()), model_(&model) {}

  /// Adds a step in the directions of [C, d] that mix and shift the latents.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the kit calls this type.
  void precondition(std::span<double> values) {
    const GaussianProcess& process = get_gaussian_process();
    const Matrix& weights = process.get_observation().get_parameters().weights;
    const Index dim = process.get_time_scales().size();
    // The weights follow the time scales: by column for Gaussian noise, and otherwise by channel.
    using Stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    Eigen::Map<Matrix, 0, Stride> block(values.data() + dim, weights.rows(), dim + 1,
                                        process.get_family().is_time_invariant
                                            ? Stride(weights.rows(), 1)
                                            : Stride(1, weights.cols()));
    const Matrix mixing_step = process.get_information().compute_mixing_step(
        multiply_transposed_left(weights.leftCols(dim), Matrix(block)));
    ComposedEm::precondition(values);
    block += multiply_matrices(weights.leftCols(dim), mixing_step);
  }

  Json write(kit::WriteAs as) {
    const Parameters parameters = get_parameters(get_gaussian_process());
    return write_parameters(
        model_->export_parameters(as.canonical ? canonicalize_latents(parameters) : parameters));
  }

  Answer quantities(const Json& request) {
    const Parameters parameters = get_parameters(get_gaussian_process());
    Answer answer;
    for (const std::string name : request.at("names")) {
      if (name == "output_log_det") {
        const FactoredCovariance noise(parameters.observation.noise);
        const Matrix whitened = noise.whiten_columns(parameters.get_loadings());
        answer.facts[name] = noise.get_log_det() +
                             decompose_column_gram(whitened).values.array().log1p().sum() +
                             2 * model_->get_units().outputs.scale.array().log().sum();
      } else if (name == "conditional_log_likelihood") {
        const LatentMoments means = get_gaussian_process().compute_path().extract_means();
        answer.facts[name] = model_->get_units().compute_log_jacobian() +
                             model_->create_process(parameters)
                                 ->get_observation()
                                 .compute_potentials(means, Linearization::kExpected);
      } else if (name == "held_out_ratios" && parameters.family->is_discrete()) {
        const auto predict_rates = [&](const std::vector<Index>& held_out) {
          Parameters masked = parameters;
          for (const Index c : held_out) masked.get_loadings().row(c).setZero();
          return get_gaussian_process().get_observation().compute_expected_values(
              model_->create_process(masked)->compute_path());
        };
        answer.facts[name] = compute_co_smoothing(model_->get_data(), predict_rates);
      }
    }
    return answer;
  }

  Answer summarise(const Json& /*request*/) {
    return summarise_parameters(*model_, get_parameters(get_gaussian_process()));
  }

  Answer infer(const Json& request) {
    const double log_likelihood = compute_log_likelihood();
    Answer answer = infer_latents(*model_, get_gaussian_process(), request);
    answer.facts["log_likelihood"] = log_likelihood;
    return answer;
  }

 private:
  [[nodiscard]] GaussianProcess& get_gaussian_process() const {
    return dynamic_cast<GaussianProcess&>(get_process());
  }

  const PreparedModel* model_;
};

class GpfaPlugin {
 public:
  using Fit = GpfaFit;

  static Json describe() {
    return {{"name", "gpfa"},
            {"version", LATDIM_VERSION},
            {"help", "Gaussian-process factor analysis: smooth latents, each with a time scale"},
            {"methods",
             "We used Gaussian-process factor analysis (Yu et al., 2009), in which each latent has "
             "a squared-exponential kernel with its own time scale and 0.1% white variance."},
            {"references",
             Json::array({"Yu, B. M., Cunningham, J. P., Santhanam, G., Ryu, S. I., Shenoy, K. V., "
                          "& Sahani, M. (2009). Gaussian-process factor analysis for "
                          "low-dimensional single-trial analysis of neural population activity. "
                          "Journal of Neurophysiology, 102(1), 614-635."})},
            {"kinds", {"real", "counts"}},
            {"axes", {"dim"}},
            {"quantity", "shared-signals"},
            {"held_out_measures", describe_held_out_measures()},
            {"inputs", true},
            {"data_copies", 3},
            {"options", Json::array({describe_observations_option(
                            "auto",
                            "the distribution of y given the latents; auto is poisson for counts, "
                            "and otherwise gaussian")})}};
  }

  static Candidate identify(const Json& params) {
    const Parameters parameters = read_parameters(params);
    return {static_cast<int>(parameters.get_dim()), 1, {{"observations", parameters.family->name}}};
  }

  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    return simulate_trials(read_parameters(params), view, seed);
  }

  GpfaPlugin(const kit::Host& host, const kit::View& view, const Json& options)
      : host_(host), view_(view), selected_family_(&select_family(view, options)) {
    for (const ObservationFamily* family : get_observation_families()) models_.try_emplace(family);
  }

  [[nodiscard]] Json plan() const { return get_model(*selected_family_).plan(); }
  [[nodiscard]] Json count(const Candidate& candidate) const {
    return get_model(*selected_family_).count(candidate);
  }

  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t index, std::uint64_t seed) const {
    const PreparedModel& model = get_model(*selected_family_);
    return {model, model.create_free_process(model.create_start(candidate.dim, index, seed))};
  }

  [[nodiscard]] Fit adapt(const Candidate& candidate, const Json& params, bool explore) const {
    const PreparedModel& model = get_model(*selected_family_);
    const Parameters parent = model.import_parameters(read_parameters(params));
    return {model, model.create_free_process(model.resize_latents(parent, candidate.dim, explore))};
  }

  /// A loaded model names its own family, which need not be the one that the options select.
  [[nodiscard]] Fit load(const Json& params) const {
    const Parameters parameters = read_parameters(params);
    const PreparedModel& model = get_model(*parameters.family);
    return {model, model.create_process(model.import_parameters(parameters))};
  }

 private:
  static const ObservationFamily& select_family(const kit::View& view, const Json& options) {
    const std::string name = options.value("observations", "auto");
    if (name != "auto") return find_observation_family(name);
    return find_observation_family(Json::parse(view.about()).at("kind") == "counts" ? "poisson"
                                                                                    : "gaussian");
  }

  [[nodiscard]] const PreparedModel& get_model(const ObservationFamily& family) const {
    return models_.at(&family).get_or_create([&] { return PreparedModel(host_, view_, family); });
  }

  kit::Host host_;
  kit::View view_;
  const ObservationFamily* selected_family_;
  std::map<const ObservationFamily*, Lazy<PreparedModel>> models_;
};

}  // namespace
}  // namespace latdim::gpfa

LATDIM_EXPORT_MODEL(latdim::gpfa::GpfaPlugin)
