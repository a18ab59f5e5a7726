#include "components/factors/factor_summary.hpp"

#include <algorithm>
#include <format>

#include "components/factors/plots.hpp"
#include "latdim/kit/eigen.hpp"

namespace latdim::factors {
namespace {

constexpr Index kMaxProfileChannels = 24;
constexpr Index kMaxProfileDim = 6;
constexpr double kMinReportedCorrelation = 1e-6;

Array make_factor_array(const std::string& name, const Matrix& values, const Json& about) {
  Array array = kit::series(name, "dim", values);
  array.about = about;
  array.shape.resize(about.at("dims").size());
  return array;
}

/// One panel for each factor, so that the shape of a weak factor is as visible as a strong one's.
Array make_loading_profiles(const kit::View& view, const Matrix& loadings) {
  const Json names = Json::parse(view.about()).at("channel_names");
  std::vector<double> values;
  Json panels = Json::array();
  for (Index k = 0; k < loadings.cols(); ++k) {
    for (Index c = 0; c < loadings.rows(); ++c)
      values.insert(values.end(), {static_cast<double>(k), static_cast<double>(c), loadings(c, k)});
    const Json bars{{"mark", "bars"},
                    {"x", "channel"},
                    {"y", "loading"},
                    {"where", {{"factor", k}}},
                    {"color", k}};
    panels.push_back({{"title", std::format("Factor {}", k + 1)},
                      {"x", {{"label", ""}, {"tick_labels", names}}},
                      {"y", {{"label", "Loading"}}},
                      {"layers", Json::array({bars})}});
  }
  return make_plot_array("loading_profiles", "Loadings of each factor",
                         "Standardised loadings. Each panel has its own vertical scale.",
                         {"factor", "channel", "loading"}, std::move(values),
                         {{"columns", loadings.cols() > 3 ? 2 : 1}, {"panels", panels}});
}

}  // namespace

void add_factor_summary(Answer& summary, const kit::View& view, const FactorSolution& solution,
                        bool is_primary) {
  const auto& [loadings, correlations, rotation] = solution;
  const Index dim = loadings.cols();
  const bool is_rotated = rotation != "none";
  const bool is_oblique = numerics::compute_max_abs(correlations - numerics::make_identity(dim)) >
                          kMinReportedCorrelation;
  const auto add_array = [&](const std::string& name, const Matrix& values, Json about,
                             bool can_be_primary) {
    if (is_primary && can_be_primary) about["prominence"] = "primary";
    if (dim == 0) about["prominence"] = "hidden";
    summary.arrays.push_back(make_factor_array(name, values, about));
  };
  summary.facts["rotation"] = rotation;
  add_array(
      "loadings", loadings,
      {{"dims", Json::array({"channel", "dim"})},
       {"kind", "loadings"},
       {"title", std::format("Standardised loadings ({})",
                             is_rotated ? rotation + " rotation" : std::string("unrotated"))},
       {"caption", is_oblique ? "The change in each channel, in standard deviations, when one "
                                "factor rises by one standard deviation and the others are fixed."
                              : "The correlation of each channel with each factor."}},
      true);
  add_array("communalities",
            numerics::multiply_matrices(loadings, correlations)
                .cwiseProduct(loadings)
                .rowwise()
                .sum()
                .cwiseMin(1),
            {{"dims", Json::array({"channel"})},
             {"kind", "shares"},
             {"title", "Communalities (R²)"},
             {"caption", "The share of each channel's variance that the factors explain."}},
            true);
  if (is_oblique) {
    std::vector<std::string> labels(dim);
    for (Index k = 0; k < dim; ++k) labels[k] = std::to_string(k + 1);
    add_array("factor_correlations", correlations,
              {{"dims", Json::array({"dim", "dim"})},
               {"kind", "loadings"},
               {"title", "Correlations between the factors"},
               {"row_labels", labels}},
              true);
  }
  if (is_rotated) {
    std::string methods = summary.facts.value("methods", "");
    if (!methods.empty()) methods += ' ';
    summary.facts["methods"] =
        methods +
        (rotation == "varimax"
             ? "The standardised loadings were rotated by varimax, with Kaiser's normalisation."
             : "The standardised loadings were rotated by direct oblimin, with gamma = 0.");
    for (Array& array : summary.arrays) {
      if (array.name == "variance_explained" || array.name == "shared_variance")
        array.about["title"] = array.about.value("title", array.name) + ", before rotation";
    }
    add_array("factor_variance", compute_factor_variances(solution),
              {{"dims", Json::array({"dim"})},
               {"kind", "shares"},
               {"title", "Variance explained by each rotated factor"}},
              false);
  }
  if (is_primary && dim > 0 && dim <= kMaxProfileDim && loadings.rows() <= kMaxProfileChannels)
    summary.arrays.push_back(make_loading_profiles(view, loadings));
}

std::string describe_exact_fit(Index rank) {
  return std::format("The fit is exact: the data has rank {}, to within rounding.", rank);
}

}  // namespace latdim::factors
