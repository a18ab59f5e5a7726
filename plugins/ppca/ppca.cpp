#include <cmath>
#include <format>

#include "components/base/parameter_json.hpp"
#include "components/composed/independent_model.hpp"
#include "components/composed/principal_components.hpp"
#include "components/composed/summaries.hpp"
#include "components/composed/unequal_noise.hpp"
#include "latdim/kit/model.hpp"
#include "numerics/fisher_volume.hpp"

namespace latdim {
namespace {

using namespace components;

constexpr Index kMaxDimForEm = 128;
constexpr double kNoiseFloor = 1e-12;
// Gaps cannot be filled accurately below 1e-12, and a fit that reaches its floor lowers it once.
constexpr double kNoiseFloorWithGaps = 1e-7;
constexpr double kFloorBelowStart = 1e-4;
// The mean and standard deviation of the Tracy-Widom law for real data.
constexpr double kTracyWidomMean = -1.2065;
constexpr double kTracyWidomDeviation = 1.2680;

/// The gain for each step from taking the largest of `channels` noise eigenvalues, if it lies
/// `deviate` Tracy-Widom units above the edge of their bulk (Johnstone, 2001).
double compute_noise_gain(double steps, double channels, double deviate) {
  const double sum = std::sqrt(steps - 0.5) + std::sqrt(channels - 0.5);
  const double scale = sum * std::cbrt(1 / std::sqrt(steps - 0.5) + 1 / std::sqrt(channels - 0.5));
  const double top = std::clamp((sum * sum + deviate * scale) / steps, 1.0, 0.99 * channels);
  return -(std::log(top) + (channels - 1) * std::log((channels - top) / (channels - 1))) / 2;
}

Covariance make_isotropic_noise(Index channel_count, double variance) {
  return {CovarianceForm::kIsotropic, Vector::Constant(channel_count, variance)};
}

LinearSystem read_ppca(const Json& params) {
  reject_unknown_parameters(params,
                            {"W", "mean", "sigma2", "average_referenced", "factor_correlations"});
  return read_independent_system(params, [&](Index channel_count) {
    const Covariance noise =
        read_covariance(Json::array({get_parameter(params, "sigma2")}), "sigma2", 1);
    return make_isotropic_noise(channel_count, noise.values(0));
  });
}

/// The number of directions in which the data is exactly 0.
Index read_nullity(const Json& params) {
  return params.value("average_referenced", Json()) == true ? 1 : 0;
}

/// Probabilistic PCA: the independent process, with Gaussian observations and isotropic noise.
/// Complete data has a closed form, and needs no EM.
class Ppca {
 public:
  class Fit {
   public:
    /// The closed form. Its loadings are computed only if they are needed.
    Fit(const Ppca& model, Index dim) : model_(&model), dim_(dim), nullity_(model.nullity_) {}
    Fit(const Ppca& model, const LinearSystem& system, Index nullity, Matrix correlations = {})
        : model_(&model),
          dim_(system.get_dim()),
          nullity_(nullity),
          correlations_(std::move(correlations)),
          em_(create_em(system)) {}

    double step() { return em_ ? em_->step() : compute_log_likelihood(); }
    std::vector<double> vector() { return get_em().vector(); }
    void set_vector(std::span<const double> values) { get_em().set_vector(values); }
    double evaluate(std::span<double> gradient) { return get_em().evaluate(gradient); }
    void precondition(std::span<double> values) { get_em().precondition(values); }

    Json score() {
      // For exact data, the floor on the noise is a valid boundary.
      if (em_ && nullity_ == 0 && !model_->get_exact_factors()) return em_->score();
      return {{"log_likelihood", compute_log_likelihood()}, {"measure", "density"}};
    }

    Json write(kit::WriteAs as) {
      const double scale = model_->get_scale();
      Json params = get_factors().write_parameters(model_->rotation_, as.canonical, model_->units_);
      params["mean"] = write_vector(model_->units_.outputs.centre + scale * get_system().get_d());
      params["sigma2"] = get_noise_variance() * (scale * scale);
      if (nullity_ > 0) params["average_referenced"] = true;
      return params;
    }

    Answer quantities(const Json& request) {
      const auto steps = static_cast<double>(model_->view_.steps());
      const auto channels = static_cast<double>(model_->count_free_channels());
      const Eigen::ArrayXd ratios = compute_signal_variances() / get_noise_variance();
      const double noise_log_det =
          channels * (std::log(get_noise_variance()) + 2 * std::log(model_->get_scale()));
      Answer answer;
      for (const std::string name : request.at("names")) {
        if (name == "output_log_det") {
          answer.facts[name] = noise_log_det + ratios.log1p().sum();
        } else if (name == "fisher_log_volume") {
          answer.facts[name] = model_->get_log_volumes().at(dim_);
        } else if (name == "conditional_log_likelihood" && em_) {
          answer.facts[name] =
              em_->get_linear_process().get_collapsed_posterior().conditional_log_likelihood +
              model_->units_.compute_log_jacobian();
        } else if (name == "conditional_log_likelihood") {
          const double residual = channels - (ratios / (1 + ratios)).sum();
          answer.facts[name] = -0.5 * steps * (channels * kLogTwoPi + noise_log_det + residual);
        }
      }
      return answer;
    }

    Answer summarise(const Json& /*request*/) {
      const Vector signal = compute_signal_variances();
      const double noise =
          get_noise_variance() * static_cast<double>(model_->count_free_channels());
      Answer summary;
      add_variance_explained(summary, signal / (signal.sum() + noise));
      get_factors().add_to_summary(summary, model_->rotation_, model_->view_,
                                   model_->get_exact_factors());
      if (nullity_ == 0 && !model_->get_exact_factors()) add_noise_check(summary);
      add_whiteness(summary, model_->get_components().test_independence(), model_->view_.steps());
      return summary;
    }

    Answer infer(const Json& request) {
      Answer answer = infer_independent(model_->view_, model_->get_recording(), get_system(),
                                        correlations_, request);
      for (const char* name : {"log_likelihood", "joint_log_likelihood", "elbo"})
        answer.facts[name] = answer.facts[name].get<double>() - compute_null_log_density();
      return answer;
    }

   private:
    [[nodiscard]] ReportedFactors get_factors() const {
      const Matrix loadings = get_system().get_C();
      return {loadings, model_->get_deviations().cwiseMax(loadings.rowwise().norm()),
              correlations_};
    }

    void add_noise_check(Answer& summary) {
      const kit::View& view = model_->view_;
      if (dim_ > model_->get_components().get_max_dim()) return;
      const std::optional<UnequalNoise> found =
          detect_unequal_noise(model_->host_, view, model_->units_, model_->get_components(), dim_,
                               compute_log_likelihood());
      summary.facts["equal_noise"] = !found;
      if (!found) return;
      const double ratio = found->variance_ratio;
      summary.facts["noise_variance_ratio"] = ratio;
      summary.facts["headline"] = std::format(
          "The noise variances differ: that of channel {} is {} times that of {}. ppca assumes "
          "that they are equal, and takes the differences for extra dimensions. Use --model fa, "
          "which gives each channel its own noise variance.",
          get_channel_name(view, found->max_channel),
          ratio > 1000 ? "over 1000" : std::format("about {:.0f}", ratio),
          get_channel_name(view, found->min_channel));
    }

    [[nodiscard]] ComposedEm create_em(LinearSystem system) const {
      Covariance& noise = system.observation.noise;
      noise.form = CovarianceForm::kIsotropic;
      if (const auto& exact = model_->get_exact_factors()) {
        return create_independent_em(model_->view_, model_->get_recording(), system,
                                     noise.values.cwiseMin(model_->compute_exact_noise(*exact)));
      }
      // A given model's noise can be any fraction of the variance of the steps that it scores.
      const double floor = model_->get_recording().has_gaps() ? kNoiseFloorWithGaps : kNoiseFloor;
      return create_independent_em(model_->view_, model_->get_recording(), system,
                                   (kFloorBelowStart * noise.values).cwiseMin(floor));
    }

    ComposedEm& get_em() {
      if (!em_) em_ = create_em(get_system());
      return *em_;
    }

    [[nodiscard]] LinearSystem get_system() const {
      if (em_) return em_->get_linear_process().get_system();
      return model_->make_system(model_->get_components().compute_loadings(dim_));
    }

    [[nodiscard]] double get_noise_variance() const {
      return em_ ? get_system().observation.noise.values(0)
                 : model_->get_components().compute_noise_variance(dim_);
    }

    /// The variance that each dimension adds to the noise.
    [[nodiscard]] Vector compute_signal_variances() const {
      if (em_) return decompose_column_gram(get_system().get_C()).values;
      return model_->get_components().get_variances().head(dim_).array() - get_noise_variance();
    }

    /// The log-density that isotropic noise gives to the directions in which the data is 0.
    [[nodiscard]] double compute_null_log_density() const {
      return -0.5 * static_cast<double>(model_->view_.steps() * nullity_) *
             (kLogTwoPi + std::log(get_noise_variance() * std::pow(model_->get_scale(), 2)));
    }

    double compute_log_likelihood() {
      if (em_) return em_->compute_log_likelihood() - compute_null_log_density();
      const auto entries =
          static_cast<double>(model_->view_.steps() * model_->count_free_channels());
      return model_->get_components().compute_log_likelihood(dim_) -
             entries * std::log(model_->get_scale());
    }

    const Ppca* model_;
    Index dim_;
    Index nullity_;
    Matrix correlations_;
    std::optional<ComposedEm> em_;
  };

  static Json describe() {
    const Json method{{"name", "method"},
                      {"default", "auto"},
                      {"choices", {"auto", "em"}},
                      {"help", "auto uses the closed form unless the data has gaps"}};
    return {
        {"name", "ppca"},
        {"version", LATDIM_VERSION},
        {"help", "probabilistic PCA: independent steps, equal noise on every channel"},
        {"methods",
         "We used probabilistic principal component analysis (Tipping & Bishop, 1999), which "
         "treats the samples as independent and gives every channel the same noise variance."},
        {"references",
         Json::array(
             {"Tipping, M. E., & Bishop, C. M. (1999). Probabilistic principal component analysis. "
              "Journal of the Royal Statistical Society, Series B, 61(3), 611-622."})},
        {"kinds", {"real", "counts"}},
        {"axes", {"dim"}},
        {"quantity", "shared-signals"},
        {"keeps_average_reference", true},
        {"keeps_exact_mixture", true},
        {"independent_rows", true},
        {"options", Json::array({method, factors::describe_rotation_option()})}};
  }

  static Candidate identify(const Json& params) {
    return {static_cast<int>(read_ppca(params).get_dim()), 1, {{"method", "em"}}};
  }

  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    const LinearSystem system = read_ppca(params);
    Answer answer = simulate_independent(system, read_factor_correlations(params), view, seed);
    if (read_nullity(params) > 0) {
      Eigen::Map<Matrix> steps(answer.arrays.front().values.data(), system.get_channel_count(),
                               static_cast<Index>(view.steps()));
      steps.rowwise() -= Eigen::RowVectorXd(steps.colwise().mean().array() - system.get_d().mean());
    }
    return answer;
  }

  Ppca(kit::Host host, kit::View view, const Json& options)
      : host_(host),
        view_(view),
        units_(view, OutputScaling::kCommon, true),
        nullity_(read_nullity(Json::parse(view.about()))),
        rotation_(options),
        allows_closed_form_(options.value("method", "auto") == "auto" &&
                            units_.observed.sum() ==
                                static_cast<double>(view.steps() * view.channels())) {}

  [[nodiscard]] Json plan() const {
    if (const auto& exact = get_exact_factors()) return make_exact_plan(*exact, kMaxDimForEm);
    if (nullity_ > 0 && !is_closed_form()) {
      throw InputError(
          "the channels sum to a constant, as average-referenced ones do, and ppca can allow for "
          "that only on complete data and without method=em; use gaussian-lds");
    }
    Index max_dim = get_components().get_max_dim();
    if (!is_closed_form()) max_dim = std::min(max_dim, kMaxDimForEm);
    while (max_dim > 0 && compute_residual_fraction(max_dim, units_.observed.sum()) <= 0) --max_dim;
    return {{"step", is_closed_form() ? "closed-form" : "monotone"},
            {"nested", true},
            {"starts", 1},
            {"variants", Json::array({{{"options", Json::object()}, {"dim", {0, max_dim}}}})}};
  }

  [[nodiscard]] Json count(const Candidate& candidate) const {
    const Index d = candidate.dim;
    const Index p = count_free_channels();
    Json reply{{"parameters", p * d - d * (d - 1) / 2 + 1 + p}};
    if (!is_closed_form())
      reply["memory"] = estimate_fit_bytes(p * d, static_cast<Index>(view_.steps()), 2 * p);
    if (d == 0) return reply;
    const auto steps = static_cast<double>(view_.steps());
    // Gaps leave fewer residuals to estimate the noise from, so it is underestimated further.
    const double inflation =
        compute_residual_fraction(d, steps * static_cast<double>(view_.channels())) /
        compute_residual_fraction(d, units_.observed.sum());
    const auto compute_gain = [&](double deviate) {
      return inflation * steps *
             compute_noise_gain(std::max(steps - static_cast<double>(d), 2.0),
                                static_cast<double>(p - d + 1), deviate);
    };
    // Dividing by the estimated noise narrows the law, and more so for fewer channels.
    const double narrowing = std::max(0.9 - 2.5 / static_cast<double>(p), 0.5);
    const double mean = compute_gain(kTracyWidomMean);
    reply["noise_gain"] = {
        {"mean", mean},
        {"spread", narrowing * (compute_gain(kTracyWidomMean + kTracyWidomDeviation) - mean)}};
    return reply;
  }

  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t index, std::uint64_t seed) const {
    const Index dim = candidate.dim;
    if (is_closed_form()) return {*this, dim};
    const std::optional<ExactFactors>& exact = get_exact_factors();
    if (exact && dim >= exact->get_rank()) {
      const Covariance noise =
          make_isotropic_noise(units_.outputs.size(), compute_exact_noise(*exact));
      return {*this, make_exact_system(*exact, units_, dim, noise), 0};
    }
    const Matrix loadings =
        (exact || get_recording().has_gaps()) && index == 0
            ? get_components().compute_loadings(dim)
            : RandomStream(seed, index).draw_normal(units_.outputs.size(), dim) /
                  std::sqrt(dim + 1);
    return {*this, make_system(loadings), 0};
  }

  [[nodiscard]] Fit adapt(const Candidate& candidate, const Json& params, bool explore) const {
    const std::optional<ExactFactors>& exact = get_exact_factors();
    if (is_closed_form() || (exact && candidate.dim >= exact->get_rank()))
      return start(candidate, 0, 0);
    return {*this,
            resize_factors(match_to_data(read_ppca(params), units_), get_recording(), candidate.dim,
                           explore),
            0};
  }

  [[nodiscard]] Fit load(const Json& params) const {
    return {*this, match_to_data(read_ppca(params), units_), read_nullity(params),
            read_factor_correlations(params)};
  }

 private:
  [[nodiscard]] double get_scale() const { return units_.outputs.scale(0); }
  [[nodiscard]] Index count_free_channels() const { return units_.outputs.size() - nullity_; }

  [[nodiscard]] bool is_closed_form() const { return allows_closed_form_ && !get_exact_factors(); }

  [[nodiscard]] const std::optional<ExactFactors>& get_exact_factors() const {
    return exact_factors_.get_or_create(
        [this] { return nullity_ == 0 ? find_exact_factors(view_) : std::nullopt; });
  }

  /// The noise variance of an exact fit, in working units. It is far below the weakest factor's.
  [[nodiscard]] double compute_exact_noise(const ExactFactors& exact) const {
    return std::min(
        kExactNoiseVariance,
        kFloorBelowStart * decompose_column_gram(exact.loadings / get_scale()).values.minCoeff());
  }

  /// The standard deviation of each channel, in working units.
  [[nodiscard]] const Vector& get_deviations() const {
    return deviations_.get_or_create([this]() -> Vector {
      return Units(view_, OutputScaling::kEachChannel, true).outputs.scale / get_scale();
    });
  }

  [[nodiscard]] const PrincipalComponents& get_components() const {
    return components_.get_or_create(
        [this] { return PrincipalComponents(host_, view_, units_, nullity_); });
  }

  [[nodiscard]] const Recording& get_recording() const {
    return recording_.get_or_create([this] { return Recording(host_, view_, units_); });
  }

  /// The system with these loadings, and the closed-form noise of their dimension.
  [[nodiscard]] LinearSystem make_system(const Matrix& loadings) const {
    const double variance = get_components().compute_noise_variance(loadings.cols());
    return make_independent_system(loadings, Vector::Zero(loadings.rows()),
                                   make_isotropic_noise(loadings.rows(), variance));
  }

  /// The fraction of `entries` that are left as degrees of freedom by a fit of rank `dim`.
  [[nodiscard]] double compute_residual_fraction(Index dim, double entries) const {
    const Index used = dim * (static_cast<Index>(view_.steps()) + units_.outputs.size() - dim);
    return 1 - static_cast<double>(used) / entries;
  }

  /// The Fisher log-volume of each dimension.
  [[nodiscard]] const std::vector<double>& get_log_volumes() const {
    return log_volumes_.get_or_create([this] {
      const auto p = static_cast<double>(count_free_channels());
      std::vector<double> volumes{compute_noise_log_volume(p, 1, 0)};
      const Index max_dim =
          get_exact_factors() ? count_free_channels() - 1 : get_components().get_max_dim();
      for (Index d = 1; d <= max_dim; ++d) {
        const auto mode = static_cast<double>(d);
        volumes.push_back(volumes.back() - std::log(mode) +
                          compute_mode_log_volume(kMaxSignalPerChannel * p, p - mode, false));
      }
      return volumes;
    });
  }

  kit::Host host_;
  kit::View view_;
  Units units_;
  Index nullity_;
  factors::RotationOptions rotation_;
  bool allows_closed_form_;
  Lazy<std::optional<ExactFactors>> exact_factors_;
  Lazy<Vector> deviations_;
  Lazy<PrincipalComponents> components_;
  Lazy<Recording> recording_;
  Lazy<std::vector<double>> log_volumes_;
};

}  // namespace
}  // namespace latdim

LATDIM_EXPORT_MODEL(latdim::Ppca)
