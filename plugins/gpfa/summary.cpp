#include "gpfa/summary.hpp"

#include <format>

#include "components/base/parameter_json.hpp"
#include "components/composed/summaries.hpp"
#include "components/factors/factor_summary.hpp"
#include "latdim/join.hpp"

namespace latdim::gpfa {
namespace {

// In steps. Below this, a latent's correlation between adjacent steps is under 0.05.
constexpr double kMinResolvedSteps = 0.4;

void add_time_scales(Answer& summary, const Vector& time_scales, const kit::View& view) {
  const std::optional<double> seconds = get_time_step(view);
  const std::string unit = seconds ? "second" : "step";
  const Vector values = time_scales * seconds.value_or(1);
  summary.facts["time_unit"] = unit;
  summary.arrays.push_back(
      make_array("time_scales", make_shape(values.size()), {"dim"}, "series", values));
  summary.arrays.back().about.update(
      {{"title", "Time scale of each latent"},
       {"value_label", std::format("Time scale ({}s)", unit)},
       {"caption", "A latent's correlation with itself is 0.61 at a lag of one time scale."}});
  if (values.size() == 0) return;
  const auto longest_trial = static_cast<double>(std::ranges::max(get_trial_lengths(view)));
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (Index i = 0; i < values.size(); ++i) {
    texts.push_back(std::format("{:.3g}{}", values(i),
                                time_scales(i) < kMinResolvedSteps ? " (no memory)"
                                : time_scales(i) > longest_trial   ? " (longer than a trial)"
                                                                   : ""));
  }
  summary.facts["lines"].push_back(
      std::format("Time scales ({}s): {}", unit, join_strings(texts, ", ")));
}

}  // namespace

Answer summarise_parameters(const PreparedModel& model, const Parameters& parameters) {
  const Parameters canonical = canonicalize_latents(parameters);
  const Matrix loadings = model.export_parameters(canonical).get_loadings();
  const OrthonormalBasis basis(loadings);
  Answer summary;
  add_variance_explained(summary, compute_explained_variances(canonical));
  add_time_scales(summary, canonical.time_scales, model.get_view());
  summary.arrays.push_back(make_array("shared_variance", make_shape(basis.shares.size()), {"dim"},
                                      "shares", basis.shares));
  summary.arrays.back().about["title"] = "Shared variance, orthonormalised";
  summary.facts["participation_ratio"] = loadings.size() > 0 ? 1 / basis.shares.squaredNorm() : 0;
  factors::add_factor_summary(summary, model.get_view(),
                              {standardize_loadings(canonical), make_identity(canonical.get_dim())},
                              false);
  summary.arrays.push_back(make_array("orthonormal_loadings",
                                      make_shape(loadings.rows(), loadings.cols()),
                                      {"channel", "dim"}, "loadings", basis.loadings));
  summary.arrays.back().about.update({{"title", "Orthonormal loadings"}, {"prominence", "hidden"}});
  if (!parameters.family->is_conjugate) {
    summary.facts["methods"] = std::format(
        "The observation family was {}, and the fit maximised a variational lower bound on the "
        "likelihood.",
        parameters.family->name);
  }
  return summary;
}

}  // namespace latdim::gpfa
