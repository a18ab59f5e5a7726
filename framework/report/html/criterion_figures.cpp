#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <ranges>

#include "report/html/blocks.hpp"
#include "report/html/figure.hpp"
#include "report/selection_view.hpp"

namespace latdim::report {
namespace {

constexpr std::size_t kMaxPoints = 60;
constexpr Figure::Layout kSmallPanels{3, 230, 150};
constexpr const char* kGapLabel = "Score behind the pick";

Stroke get_variant_stroke(std::size_t variant) {
  return {get_series_color(variant), 1.4, variant % 2 > 0};
}

std::string format_pick_title(const SelectionView& view, const std::string& criterion) {
  return std::format("{}: {}", criterion, view.format_pick(view.get_picks().at(criterion)));
}

CandidateMetric create_gap_metric(const SelectionView& view, const std::string& criterion) {
  return [&view, criterion](const Json& candidate) {
    return view.get_score_gap(candidate, criterion) /
           view.get_picks().at(criterion).value("per_nat", 1.0);
  };
}

/// One curve for each set of options, along the one axis that varies.
class CurvePlotter {
 public:
  CurvePlotter(const SelectionView& view, Figure& figure)
      : view_(view), figure_(figure), axis_(view.get_searched_axis()) {
    for (const Json& candidate : view.get_candidates()) {
      const Json& options = candidate.at("options");
      if (std::ranges::find(variants_, options) == variants_.end()) variants_.push_back(options);
    }
    for (std::size_t v = 0; variants_.size() > 1 && v < variants_.size(); ++v) {
      figure.add_legend_entry(host::format_options(variants_[v]), get_variant_stroke(v));
    }
  }

  void add_panel(const CandidateMetric& metric, Axis (*create_axis)(Panel::Values, std::string),
                 const std::string& label, const std::string& title, const std::string& criterion,
                 bool shows_gaps) {
    std::vector<double> sizes;
    std::vector<double> values;
    for (const Json& candidate : view_.get_candidates()) {
      sizes.push_back(candidate.at(axis_));
      values.push_back(metric(candidate));
    }
    Panel panel = figure_.add_panel(Axis::create_integer(sizes, get_axis_name(axis_)),
                                    create_axis(values, label), title);
    if (shows_gaps && view_.are_margins_evidence(criterion)) shade_close_calls(panel);
    for (std::size_t v = 0; v < variants_.size(); ++v) {
      std::vector<double> curve = values;
      for (std::size_t i = 0; i < curve.size(); ++i) {
        const Json& candidate = view_.get_candidates()[i];
        if (candidate.at("options") != variants_[v]) curve[i] = std::nan("");
        if (sizes.size() <= kMaxPoints * variants_.size())
          panel.draw_point(sizes[i], curve[i], get_series_color(v));
        if (const double error = view_.get_standard_error(candidate, criterion);
            shows_gaps && error > 0) {
          const double nats = error / view_.get_picks()[criterion].value("per_nat", 1.0);
          panel.draw_segment(sizes[i], std::max(curve[i] - nats, 0.0), sizes[i], curve[i] + nats,
                             {get_series_color(v), 0.8});
        }
      }
      panel.draw_line(sizes, curve, get_variant_stroke(v));
    }
    const Json& pick = view_.find_candidate(view_.get_picks().at(criterion));
    panel.draw_pick_marker(pick.at(axis_), metric(pick));
  }

 private:
  const SelectionView& view_;
  Figure& figure_;
  std::string axis_;
  std::vector<Json> variants_;
};

double get_log_likelihood(const Json& candidate) {
  return get_number_or_nan(candidate.at("log_likelihood"));
}

void add_curves(Blocks& blocks, const SelectionView& view) {
  Figure criteria(kSmallPanels);
  CurvePlotter curves(view, criteria);
  bool has_errors = false;
  for (const auto& pick : view.get_picks().items()) {
    curves.add_panel(create_gap_metric(view, pick.key()), Axis::create_log1p, kGapLabel,
                     format_pick_title(view, pick.key()), pick.key(), true);
    for (const Json& candidate : view.get_candidates())
      has_errors = has_errors || view.get_standard_error(candidate, pick.key()) > 0;
  }
  blocks.push_back(
      {"Every criterion",
       std::string("How far each criterion scores each candidate behind its own pick "
                   "(ringed), in log-likelihood units. The scale is logarithmic, which makes every "
                   "minimum look sharp, so compare the neighbours with the shaded zone of close "
                   "calls. A criterion without that zone has other units, or follows a rule.") +
           (has_errors ? " Bars are one standard error of that distance." : ""),
       std::move(criteria), "criteria"});

  Figure fit({2, 360, 160});
  CurvePlotter fit_curves(view, fit);
  fit_curves.add_panel(get_log_likelihood, Axis::create_linear, "Log-likelihood", "",
                       view.get_deciding_criterion(), false);
  std::string caption = "The log-likelihood of the data that was fitted, with the answer ringed.";
  for (const auto& [title, unit, get_value] : view.list_held_out_measures()) {
    fit_curves.add_panel(get_value, Axis::create_linear, title, "", view.get_deciding_criterion(),
                         false);
    caption += std::format(" {} is in {}.", title, unit);
  }
  blocks.push_back({"The likelihood", caption, std::move(fit), "likelihood"});
}

std::vector<std::string> format_sizes(const std::vector<int>& sizes) {
  std::vector<std::string> names;
  names.reserve(sizes.size());
  for (const int size : sizes) names.push_back(std::to_string(size));
  return names;
}

void add_heat_map_panel(Figure& figure, const SelectionView::Grid& grid, const Json& pick,
                        const Axis& scale, bool lower_is_better, const std::string& title) {
  Panel panel = figure.add_panel(
      Axis::create_categorical(format_sizes(grid.states), get_axis_name("states")),
      Axis::create_categorical(format_sizes(grid.dims), get_axis_name("dim")), title);
  const auto format_measure = [](double value) { return std::format("{:.3f}", value); };
  HeatMap map{grid.values};
  if (grid.states.size() <= 6 && grid.dims.size() <= 22)
    map.format_label = lower_is_better ? format_margin : +format_measure;
  draw_heat_map(panel, map, scale,
                lower_is_better ? Colormap::kSequentialReversed : Colormap::kSequential);
  const auto find_index = [](const std::vector<int>& sizes, int size) {
    return static_cast<double>(std::ranges::find(sizes, size) - sizes.begin());
  };
  const double x = find_index(grid.states, pick.at("states"));
  const double y = find_index(grid.dims, pick.at("dim"));
  panel.draw_outline(x - 0.5, y - 0.5, x + 0.5, y + 0.5);
}

void add_heat_maps(Blocks& blocks, const SelectionView& view) {
  std::vector<double> all_values;
  std::vector<SelectionView::Grid> grids;
  for (const auto& pick : view.get_picks().items()) {
    grids.push_back(view.create_grid(create_gap_metric(view, pick.key()), true));
    all_values.append_range(std::views::join(grids.back().values));
  }
  Axis scale = Axis::create_log1p(all_values, kGapLabel);
  scale.low = 0;
  const double height =
      std::clamp(20 * static_cast<double>(grids.front().dims.size()), 130.0, 320.0);
  Figure figure({3, 245, height});
  auto grid = grids.begin();
  for (const auto& pick : view.get_picks().items())
    add_heat_map_panel(figure, *grid++, pick.value(), scale, true,
                       format_pick_title(view, pick.key()));
  figure.add_colorbar(scale, Colormap::kSequentialReversed);
  blocks.push_back({"Every criterion",
                    "How far each criterion scores each pair, at its best options, behind its own "
                    "pick (outlined). Blank pairs were not fitted, or failed.",
                    std::move(figure), "criteria"});

  for (const auto& [title, unit, get_value] : view.list_held_out_measures()) {
    const SelectionView::Grid held_out = view.create_grid(get_value, false);
    scale =
        Axis::create_linear(std::vector(std::from_range, std::views::join(held_out.values)), title);
    Figure map({1, 400, height});
    add_heat_map_panel(map, held_out, view.get_selected(), scale, false, "");
    map.add_colorbar(scale, Colormap::kSequential);
    blocks.push_back(
        {title, std::format("In {}, with the answer outlined.", unit), std::move(map)});
  }
}

void add_annihilation_path(Blocks& blocks, const SelectionView& view, const Json& path) {
  const CandidateMetric get_gap = create_gap_metric(view, view.get_deciding_criterion());
  std::vector<std::string> sizes;
  std::vector<double> order;
  std::vector<double> values;
  for (const Json& step : path) {
    order.push_back(static_cast<double>(sizes.size()));
    sizes.push_back(view.format_size(step));
    values.push_back(get_gap(view.find_candidate(step)));
  }
  Figure figure({1, std::clamp(46 * static_cast<double>(sizes.size()), 360.0, 860.0), 170});
  Panel panel = figure.add_panel(
      Axis::create_categorical(sizes, view.get_axis_title() + ", in the order visited"),
      Axis::create_log1p(values, kGapLabel));
  panel.draw_line(order, values, {get_series_color(0)});
  for (std::size_t i = 0; i < order.size(); ++i) {
    panel.draw_point(order[i], values[i], get_series_color(0));
    if (sizes[i] == view.format_size(view.get_picks().at(view.get_deciding_criterion())))
      panel.draw_pick_marker(order[i], values[i]);
  }
  blocks.push_back({"Annihilation path",
                    std::format("The score by {} as the least useful part is removed and the rest "
                                "refitted, with the answer ringed.",
                                view.get_deciding_criterion()),
                    std::move(figure)});
}

}  // namespace

void add_criterion_figures(Blocks& blocks, const Json& selection) {
  const SelectionView view(selection);
  (view.is_2d_search() ? add_heat_maps : add_curves)(blocks, view);
  if (selection.contains("path")) add_annihilation_path(blocks, view, selection["path"]);
}

void add_convergence_figure(Blocks& blocks, const Json& fit) {
  std::vector<double> gains = get_numbers(fit.at("trace"));
  if (gains.size() < 3) return;
  const double start = compute_finite_range(std::span(gains).first(1)).first;
  for (double& value : gains) value -= start;
  // The axis spans at least one nat, so that a negligible gain looks flat.
  const auto [lowest, highest] = compute_finite_range(gains);
  const std::array limits{lowest, std::max(highest, lowest + 1)};
  std::vector<double> iterations(gains.size());
  std::iota(iterations.begin(), iterations.end(), 0.0);
  Figure figure({1, 360, 160});
  figure
      .add_panel(Axis::create_integer(iterations, "Iteration"),
                 Axis::create_linear(limits, "Gain in the objective"))
      .draw_line(iterations, gains, {get_series_color(0)});
  blocks.push_back({"Convergence",
                    "The objective is the log-likelihood, plus the log-density of any prior. A fit "
                    "that has converged ends flat.",
                    std::move(figure)});
}

}  // namespace latdim::report
