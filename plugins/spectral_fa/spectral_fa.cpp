// The plugin's entry point: factor analysis in frequency bands, which counts the signals that
// channels share. docs/shared-signals.md describes the method.

#include <algorithm>
#include <format>
#include <mutex>
#include <optional>

#include "components/factors/factor_summary.hpp"
#include "components/factors/scree.hpp"
#include "latdim/kit/model.hpp"
#include "spectral_fa/analysis.hpp"
#include "spectral_fa/inference.hpp"
#include "spectral_fa/parameter_json.hpp"
#include "spectral_fa/quantities.hpp"
#include "spectral_fa/serial_dependence.hpp"
#include "spectral_fa/state_order_advice.hpp"
#include "spectral_fa/summary.hpp"

namespace latdim::spectral_fa {
namespace {

constexpr Index kMaxDim = 128;

/// A value that is computed by the first thread that needs it.
template <class Value>
class Lazy {
 public:
  template <class Compute>
  const Value& get(const Compute& compute) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_.emplace(compute());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Value> value_;
};

class SpectralFa {
 public:
  class Fit;

  static Json describe() {
    return {
        {"name", "spectral-fa"},
        {"version", LATDIM_VERSION},
        {"help", "the signals that channels share, whatever each channel's own memory and drift"},
        {"methods",
         "We used a factor model whose loadings are common to all frequency bands, while the "
         "variances of the factors and of each channel's own noise may differ between bands. For "
         "samples that have no order in time it reduces to ordinary factor analysis."},
        {"kinds", {"real", "counts"}},
        {"default_for", {"real", "counts"}},
        {"axes", {"dim"}},
        {"quantity", "shared-signals"},
        {"default_criterion", "signals"},
        {"sufficient_size", false},
        {"screening", "constant"},
        {"data_copies", 2},
        {"options",
         Json::array(
             {{{"name", "rows"},
               {"default", "auto"},
               {"choices", {"auto", "time", "unordered"}},
               {"help", "whether the rows are steps in time; auto tests for autocorrelation"}},
              factors::describe_rotation_option()})}};
  }

  static Candidate identify(const Json& params) {
    return {static_cast<int>(read_parameters(params).model.get_dim())};
  }

  static Answer simulate(const Json& params, kit::View view, std::uint64_t seed) {
    return simulate_trials(read_parameters(params), view, seed);
  }

  SpectralFa(kit::Host host, kit::View view, const Json& options)
      : host_(host),
        view_(view),
        rows_(options.value("rows", "auto")),
        rotation_(options),
        holds_integers_(Json::parse(view.about()).at("kind") == "counts") {}

  [[nodiscard]] Json plan() const {
    const Analysis& analysis = get_analysis();
    const Index channel_count = analysis.recording.get_channel_count();
    const Index max_dim =
        std::max(analysis.detection.get_dim(),
                 std::min({channel_count - 1, analysis.recording.get_step_count() / 2, kMaxDim}));
    Json plan{{"step", "closed-form"},
              {"variants", Json::array({{{"options", Json::object()}, {"dim", {0, max_dim}}}})},
              {"suggested", {{"dim", analysis.count.dim}}},
              {"resolved", {{"rows", analysis.is_time_series ? "time" : "unordered"}}},
              {"notes", describe_screening(analysis.screening,
                                           Json::parse(view_.about()).at("channel_names"))}};
    if (const auto reason = explain_unsuitability(analysis)) plan["unsuitable"] = *reason;
    return plan;
  }

  // The means, C and F up to a change of latent basis, and psi.
  [[nodiscard]] Json count(const Candidate& candidate) const {
    const Index dim = candidate.dim;
    const Index channel_count = get_analysis().recording.get_channel_count();
    const Index band_count = get_analysis().data.layout.get_band_count();
    return {{"parameters", channel_count + (channel_count - dim) * dim +
                               band_count * (dim * (dim + 1) / 2 + channel_count)}};
  }

  [[nodiscard]] Fit start(const Candidate& candidate, std::size_t index, std::uint64_t seed) const;
  [[nodiscard]] Fit load(const Json& params) const;

 private:
  [[nodiscard]] const Recording& get_recording() const {
    return recording_.get(
        [&] { return Recording(host_, view_, holds_integers_ && holds_unbounded_counts(view_)); });
  }

  [[nodiscard]] const Analysis& get_analysis() const {
    return analysis_.get([&] {
      const bool has_time_step = Json::parse(view_.about()).value("time_step", Json()).is_number();
      return Analysis(get_recording(), rows_ == "auto"
                                           ? has_serial_dependence(get_recording(), !has_time_step)
                                           : rows_ == "time");
    });
  }

  [[nodiscard]] const Vector& get_principal_variances() const {
    return principal_variances_.get(
        [&] { return factors::compute_correlation_eigenvalues(view_); });
  }

  kit::Host host_;
  kit::View view_;
  std::string rows_;
  factors::RotationOptions rotation_;
  bool holds_integers_;
  Lazy<Recording> recording_;
  Lazy<Analysis> analysis_;
  Lazy<Vector> principal_variances_;
};

/// Either the estimate at one dimension, or parameters that were loaded.
class SpectralFa::Fit {
 public:
  Fit(const SpectralFa& owner, Index dim)
      : owner_(&owner), analysis_(&owner.get_analysis()), model_(analysis_->fit_model(dim)) {}

  Fit(const SpectralFa& owner, Parameters parameters)
      : owner_(&owner),
        model_(parameters.select_fitted_channels()),
        parameters_(std::move(parameters)) {}

  double step() { return score().at("log_likelihood"); }

  Json score() {
    if (analysis_ != nullptr) return score_bands(analysis_->recording, analysis_->data);
    const Recording recording =
        center_recording().select_channels(get_parameters().fitted_channels);
    return score_bands(recording, OrthonormalBands(recording, get_parameters().band_edges));
  }

  Json write(kit::WriteAs /*flags*/) { return write_parameters(get_parameters()); }

  Answer quantities(const Json& request) {
    Answer answer;
    if (analysis_ == nullptr) return answer;
    const Index dim = model_.get_dim();
    for (const std::string name : request.at("names")) {
      if (name == "signal_gain") {
        answer.facts[name] = sum_signal_gains(*analysis_, dim);
      } else if (name == "signal_threshold") {
        answer.facts[name] = sum_gain_thresholds(*analysis_, dim);
      } else if (name == "output_log_det") {
        answer.facts[name] = compute_output_log_determinant(*analysis_, model_);
      } else if (name == "channel_count") {
        answer.facts[name] = owner_->view_.channels();
      } else if (name == "principal_variance") {
        answer.facts[name] = dim == 0 ? 0 : owner_->get_principal_variances()(dim - 1);
      } else if (name == "residual_variance") {
        const Vector& variances = owner_->get_principal_variances();
        answer.facts[name] =
            variances.tail(variances.size() - dim).sum() / static_cast<double>(variances.size());
      }
    }
    return answer;
  }

  Answer summarise(const Json& /*request*/) {
    Answer summary = summarize_fit(get_parameters(), analysis_, owner_->holds_integers_);
    factors::FactorSolution solution = get_parameters().standardize_factors();
    solution.rotation = rotation_method_;
    factors::add_factor_summary(summary, owner_->view_, solution, true);
    factors::add_scree_plot(summary, owner_->view_, model_.get_dim());
    return summary;
  }

  Answer infer(const Json& request) {
    return {score(),
            infer_arrays(center_recording().restore_empty_rows(), get_parameters(), request)};
  }

 private:
  const Parameters& get_parameters() {
    if (parameters_) return *parameters_;
    Parameters parameters = export_parameters(owner_->get_recording(), *analysis_, model_);
    const factors::Rotation rotation = factors::compute_rotation(
        parameters.standardize_factors().loadings, owner_->rotation_, !analysis_->is_time_series);
    if (rotation.method != "none") parameters.rotate_factors(rotation);
    rotation_method_ = rotation.method;
    return parameters_.emplace(std::move(parameters));
  }

  Recording center_recording() {
    return {owner_->host_, owner_->view_, get_parameters().takes_square_root,
            get_parameters().means};
  }

  [[nodiscard]] Json score_bands(const Recording& recording, const OrthonormalBands& data) const {
    Json score{{"log_likelihood", score_recording(recording, data, model_)},
               {"measure", "density"}};
    std::string subject =
        recording.takes_square_root() ? "square roots of the counts" : "observations";
    if (std::cmp_less(recording.get_channel_count(), owner_->view_.channels()))
      subject += std::format(" of {} channels", recording.get_channel_count());
    if (subject != "observations") score["of"] = subject;
    if (recording.has_gaps() && data.bands.size() > 1)
      score["estimate"] = "short gaps interpolated";
    return score;
  }

  const SpectralFa* owner_;
  const Analysis* analysis_ = nullptr;
  BandModel model_;  ///< Of the fitted channels: standardised in an estimate, and otherwise not.
  std::optional<Parameters> parameters_;
  std::string rotation_method_ = "none";
};

SpectralFa::Fit SpectralFa::start(const Candidate& candidate, std::size_t /*index*/,
                                  std::uint64_t /*seed*/) const {
  return {*this, candidate.dim};
}

SpectralFa::Fit SpectralFa::load(const Json& params) const {
  Parameters parameters = read_parameters(params);
  if (std::cmp_not_equal(parameters.means.size(), view_.channels())) {
    throw InvalidParameter("C", InvalidParameter::Cause::kShape,
                           std::format("parameter C has {} rows, but the data has {} channels",
                                       parameters.means.size(), view_.channels()));
  }
  return {*this, std::move(parameters)};
}

}  // namespace
}  // namespace latdim::spectral_fa

LATDIM_EXPORT_MODEL(latdim::spectral_fa::SpectralFa)
