#include <cmath>

#include "components/base/parameter_json.hpp"
#include "components/composed/independent_model.hpp"
#include "components/composed/principal_components.hpp"
#include "components/composed/summaries.hpp"
#include "components/latent/linear/parameter_count.hpp"
#include "components/observation/sparse_noise_floor.hpp"
#include "latdim/kit/model.hpp"

namespace latdim {
namespace {

using namespace components;

constexpr Index kMaxDim = 128;
// These are fractions of a channel's variance. A Heywood case ends at the floor.
constexpr double kNoiseFloor = kExactNoiseVariance;
constexpr double kMinStartingNoise = 0.01;

/// Factor analysis: the independent process, with Gaussian observations and diagonal noise.
class FactorAnalysis {
 public:
  class Fit : public ComposedEm {
   public:
    Fit(const FactorAnalysis& model, const LinearSystem& system, Matrix noise_floor,
        Matrix correlations = {})
        : ComposedEm(
              create_independent_em(model.view_, model.recording_, system, std::move(noise_floor))),
          model_(&model),
          correlations_(std::move(correlations)) {}

    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the kit calls this type.
    Json score() {
      Json reply = ComposedEm::score();
      // For exact data, the floor on the noise is a valid boundary.
      if (!reply.contains("unbounded") || !model_->get_exact_factors()) return reply;
      return {{"log_likelihood", compute_log_likelihood()}, {"measure", "density"}};
    }

    Json write(kit::WriteAs as) {
      const LinearSystem system = unstandardize_system(get_system(), model_->units_);
      Json params = get_factors().write_parameters(model_->rotation_, as.canonical, model_->units_);
      params["mean"] = write_vector(system.get_d());
      params["noise_variances"] = write_vector(system.observation.noise.values);
      return params;
    }

    Answer quantities(const Json& request) {
      Answer answer;
      for (const std::string name : request.at("names")) {
        if (name == "output_log_det") {
          answer.facts[name] = compute_output_log_det(get_system(), model_->recording_);
        } else if (name == "fisher_log_volume") {
          answer.facts[name] = compute_fisher_log_volume(model_->get_shape(get_system().get_dim()),
                                                         ConstraintOptions(Json::object()));
        } else if (name == "conditional_log_likelihood") {
          answer.facts[name] =
              get_linear_process().get_collapsed_posterior().conditional_log_likelihood +
              model_->units_.compute_log_jacobian();
        }
      }
      return answer;
    }

    Answer summarise(const Json& /*request*/) {
      const LinearSystem system = get_system();
      Answer summary;
      add_variance_explained(summary, decompose_column_gram(system.get_C()).values /
                                          static_cast<double>(system.get_channel_count()));
      get_factors().add_to_summary(summary, model_->rotation_, model_->view_,
                                   model_->get_exact_factors());
      add_whiteness(summary, model_->get_components().test_independence(), model_->view_.steps());
      return summary;
    }

    Answer infer(const Json& request) {
      return infer_independent(model_->view_, model_->recording_, get_system(), correlations_,
                               request);
    }

   private:
    [[nodiscard]] LinearSystem get_system() const { return get_linear_process().get_system(); }

    [[nodiscard]] ReportedFactors get_factors() const {
      const LinearSystem system = get_system();
      const Vector variances =
          system.get_C().rowwise().squaredNorm() + system.observation.noise.get_variances();
      return {system.get_C(), variances.cwiseSqrt(), correlations_, true};
    }

    const FactorAnalysis* model_;
    Matrix correlations_;
  };

  static Json describe() {
    return {{"name", "fa"},
            {"version", LATDIM_VERSION},
            {"help", "factor analysis: independent rows, and a noise variance for each channel"},
            {"methods",
             "We used maximum-likelihood factor analysis (Lawley & Maxwell, 1971), which treats "
             "the samples as independent and gives each channel its own noise variance."},
            {"references", Json::array({"Lawley, D. N., & Maxwell, A. E. (1971). Factor Analysis "
                                        "as a Statistical Method (2nd ed.). Butterworths."})},
            {"kinds", {"real", "counts"}},
            {"axes", {"dim"}},
            {"quantity", "shared-signals"},
            {"independent_rows", true},
            {"keeps_exact_mixture", true},
            {"data_copies", 1},
            {"options", Json::array({factors::describe_rotation_option()})}};
  }

  static Candidate identify(const Json& params) {
    return {static_cast<int>(read_factors(params).get_dim())};
  }

  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    return simulate_independent(read_factors(params), read_factor_correlations(params), view, seed);
  }

  FactorAnalysis(const kit::Host& host, const kit::View& view, const Json& options)
      : view_(view),
        rotation_(options),
        units_(view, OutputScaling::kEachChannel, true),
        recording_(host, view, units_) {}

  [[nodiscard]] Json plan() const {
    if (const auto& exact = get_exact_factors()) return make_exact_plan(*exact, kMaxDim);
    Index max_dim = std::min({get_components().get_max_dim(), kMaxDim,
                              compute_ledermann_bound(recording_.get_channel_count())});
    while (max_dim > 0 && static_cast<double>(count_parameters(max_dim)) >= units_.observed.sum())
      --max_dim;
    return {{"step", "monotone"},
            {"nested", true},
            {"starts", 2},
            {"variants", Json::array({{{"options", Json::object()}, {"dim", {0, max_dim}}}})}};
  }

  [[nodiscard]] Json count(const Candidate& candidate) const {
    const Index d = candidate.dim;
    const Index parameters = count_parameters(d);
    Json reply{{"parameters", parameters},
               {"memory", estimate_fit_bytes(parameters, recording_.get_layout().get_step_count(),
                                             recording_.get_channel_count())}};
    if (d == 0) return reply;
    // Each noise variance is estimated from the rows that the channel's d + 1 weights leave free,
    // and it is underestimated when those are few.
    const double used = std::min(2 * static_cast<double>(d + 1) / units_.observed.mean(), 0.95);
    const auto added = static_cast<double>(parameters - count_parameters(d - 1));
    reply["noise_gain"] = {{"mean", added / (1 - used)}, {"spread", std::sqrt(added) / 2}};
    return reply;
  }

  /// Start 0 is probabilistic PCA of the standardized channels. The others are random.
  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t index, std::uint64_t seed) const {
    const Index p = recording_.get_channel_count();
    if (const auto& exact = get_exact_factors(); exact && candidate.dim >= exact->get_rank()) {
      const Vector noise = Vector::Constant(p, kNoiseFloor);
      return {*this,
              make_exact_system(*exact, units_, candidate.dim, {CovarianceForm::kDiagonal, noise}),
              noise};
    }
    const Matrix loadings = index == 0 ? get_components().compute_loadings(candidate.dim)
                                       : RandomStream(seed, index).draw_normal(p, candidate.dim) /
                                             std::sqrt(candidate.dim + 1);
    return {*this, make_factor_start(loadings, index == 0 ? kMinStartingNoise : 0.5),
            get_noise_floor()};
  }

  [[nodiscard]] Fit adapt(const Candidate& candidate, const Json& params, bool explore) const {
    if (const auto& exact = get_exact_factors(); exact && candidate.dim >= exact->get_rank())
      return start(candidate, 0, 0);
    const LinearSystem parent = match_to_data(read_factors(params), units_);
    LinearSystem system = resize_factors(parent, recording_, candidate.dim, explore);
    // The noise takes the variance of dropped factors. A variance at 0 could not grow again.
    Matrix& noise = system.observation.noise.values;
    if (candidate.dim < parent.get_dim())
      noise += (parent.get_C().rowwise().squaredNorm() - system.get_C().rowwise().squaredNorm())
                   .cwiseMax(0);
    if (explore) noise = noise.cwiseMax(1e-4);
    return {*this, system, get_noise_floor()};
  }

  [[nodiscard]] Fit load(const Json& params) const {
    return {
        *this, match_to_data(read_factors(params), units_), {}, read_factor_correlations(params)};
  }

 private:
  static LinearSystem read_factors(const Json& params) {
    reject_unknown_parameters(params, {"W", "mean", "noise_variances", "factor_correlations"});
    return read_independent_system(params, [&](Index channel_count) {
      return Covariance{CovarianceForm::kDiagonal,
                        read_variances(params, "noise_variances", channel_count)};
    });
  }

  [[nodiscard]] const PrincipalComponents& get_components() const {
    return components_.get_or_create(
        [this] { return PrincipalComponents(recording_.get_host(), view_, units_, 0); });
  }

  [[nodiscard]] const std::optional<ExactFactors>& get_exact_factors() const {
    return exact_factors_.get_or_create([this] { return find_exact_factors(view_); });
  }

  [[nodiscard]] Vector get_noise_floor() const {
    return compute_sparse_noise_floor(units_).cwiseMax(kNoiseFloor);
  }

  [[nodiscard]] SystemShape get_shape(Index dim) const {
    return {.dim = dim,
            .channels = recording_.get_channel_count(),
            .has_transitions = false,
            .noise = CovarianceForm::kDiagonal};
  }

  [[nodiscard]] Index count_parameters(Index dim) const {
    // Only exact data is fitted beyond Ledermann's bound, and it determines all the loadings.
    if (const Index p = recording_.get_channel_count(); dim > compute_ledermann_bound(p))
      return p * dim - dim * (dim - 1) / 2 + 2 * p;
    return count_identifiable_parameters(get_shape(dim), ConstraintOptions(Json::object()));
  }

  kit::View view_;
  factors::RotationOptions rotation_;
  Units units_;
  Recording recording_;
  Lazy<PrincipalComponents> components_;
  Lazy<std::optional<ExactFactors>> exact_factors_;
};

}  // namespace
}  // namespace latdim

LATDIM_EXPORT_MODEL(latdim::FactorAnalysis)
