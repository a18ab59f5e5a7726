// The figure that a selection leads with. All its scales are linear, so a close call looks close.

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <numeric>
#include <ranges>

#include "report/html/blocks.hpp"
#include "report/selection_view.hpp"

namespace latdim::report {
namespace {

constexpr std::size_t kMaxMarginBars = 9;
constexpr double kMinMarginRange = 4 * kCloseMargin;

/// The log-likelihood along `axis`, through the selected candidate, as a share of its rise over
/// both axes, so that an axis that adds little looks flat.
void add_elbow_panel(Figure& figure, const SelectionView& view, const std::string& axis) {
  const Json& selected = view.get_selected();
  const char* other_axis = axis == "dim" ? "states" : "dim";
  std::map<double, double> likelihoods;
  std::vector<double> all_likelihoods;
  for (const Json& candidate : view.get_candidates()) {
    if (candidate.at("options") != selected.at("options") || candidate.contains("error")) continue;
    all_likelihoods.push_back(get_number_or_nan(candidate.at("log_likelihood")));
    if (candidate.at(other_axis) == selected.at(other_axis))
      likelihoods[candidate.at(axis)] = all_likelihoods.back();
  }
  const std::vector x(std::from_range, std::views::keys(likelihoods));
  std::vector y(std::from_range, std::views::values(likelihoods));
  const auto [lowest, highest] = compute_finite_range(all_likelihoods);
  for (double& value : y)
    value = highest > lowest ? 100 * (value - lowest) / (highest - lowest) : 0;
  Panel panel =
      figure.add_panel(Axis::create_integer(x, get_axis_name(axis)),
                       Axis::create_linear(std::array{0.0, 100.0}, "Likelihood gain (% of best)"),
                       "How the fit improves");
  panel.draw_line(x, y, {get_series_color(0)});
  for (const auto& [position, percent] : std::views::zip(x, y)) {
    panel.draw_point(position, percent, get_series_color(0), x.size() > 40 ? 1.5 : 2.6);
    if (position == selected.at(axis)) panel.draw_pick_marker(position, percent);
  }
}

struct Margin {
  const Json* candidate;
  double value;
  double standard_error;
};

/// The best-scoring candidates, each at its best options, in the order of the grid.
std::vector<Margin> list_smallest_margins(const SelectionView& view, std::size_t max_count) {
  const std::string criterion = view.get_deciding_criterion();
  const double per_nat = view.get_picks().at(criterion).value("per_nat", 1.0);
  const SelectionView::Grid grid =
      view.create_grid([&](const Json& c) { return view.get_score_gap(c, criterion); }, true);
  std::vector<Margin> margins;
  for (const auto& [candidate, gap] :
       std::views::zip(std::views::join(grid.candidates), std::views::join(grid.values))) {
    if (!std::isfinite(gap)) continue;
    margins.push_back({candidate, gap / per_nat,
                       SelectionView::get_standard_error(*candidate, criterion) / per_nat});
  }
  while (margins.size() > max_count)
    margins.erase(std::ranges::max_element(margins, {}, &Margin::value));
  return margins;
}

/// Returns sentences for the caption.
std::string add_margin_panel(Figure& figure, const SelectionView& view) {
  const std::vector<Margin> margins =
      list_smallest_margins(view, view.is_2d_search() ? 5 : kMaxMarginBars);
  const std::string selected = view.format_size(view.get_selected());
  Strings names;
  double smallest = HUGE_VAL;
  for (const Margin& margin : margins) {
    names.push_back(view.format_size(*margin.candidate));
    if (names.back() != selected) smallest = std::min(smallest, margin.value);
  }
  const double top = std::max(kMinMarginRange, std::isfinite(smallest) ? 2.5 * smallest : 0);
  Axis y = Axis::create_linear(std::array{0.0, top}, "Score behind the best");
  y.set_limits(-0.05 * top, 1.12 * top);
  Panel panel = figure.add_panel(Axis::create_categorical(names, view.get_axis_title()), y,
                                 "How close the call is");
  shade_close_calls(panel);
  std::string caption = std::format(
      " Right: how much worse {} scores the best alternatives, in log-likelihood units. A bar that "
      "ends in the shaded zone "
      "is a close call.",
      view.get_deciding_criterion());
  for (std::size_t i = 0; i < margins.size(); ++i) {
    const auto x = static_cast<double>(i);
    const auto [candidate, value, error] = margins[i];
    if (names[i] == selected) {
      panel.draw_point(x, value, get_series_color(0));
      panel.draw_pick_marker(x, value);
      continue;
    }
    const double height = std::min(value, top);
    panel.fill_rectangle(x - 0.33, 0, x + 0.33, height,
                         value > top ? "#c4c4c4" : get_series_color(0));
    if (value <= top) panel.draw_segment(x, value - error, x, std::min(value + error, top), {});
    panel.draw_label(x, std::min(height + std::fmax(error, 0), top), format_margin(value),
                     kTextColor, 8);
  }
  if (std::ranges::any_of(margins, [&](const Margin& margin) { return margin.value > top; }))
    caption += " Grey bars run off the scale.";
  if (std::ranges::any_of(margins, [](const Margin& margin) { return margin.standard_error > 0; }))
    caption += " Black lines span one standard error each way.";
  return caption;
}

/// For a count that follows from a rule on the shared variance. Returns sentences for the caption.
std::string add_shared_variance_panel(Figure& figure, const Json& summary) {
  std::vector<double> percents = get_numbers(summary.at("shared_variance"));
  percents.insert(percents.begin(), 0);
  std::inclusive_scan(percents.begin(), percents.end(), percents.begin());
  for (double& value : percents) value *= 100;
  std::vector<double> dims(percents.size());
  std::iota(dims.begin(), dims.end(), 0.0);
  const bool has_gap = summary.value("has_gap", true);
  const auto interval = summary.value("shared_variance_interval", std::array{0.0, 0.0});
  Panel panel = figure.add_panel(
      Axis::create_integer(std::array{0.0, std::max(dims.back(), has_gap ? 0 : interval[1])},
                           get_axis_name("dim")),
      Axis::create_linear(std::array{0.0, 100.0}, "Shared variance held (%)"),
      has_gap ? "What the dimensions hold" : "No gap: the count is a convention");
  if (!has_gap) {
    const Axis& y = panel.get_y_axis();
    panel.draw_band(interval, std::array{y.low, y.low}, std::array{y.high, y.high},
                    get_series_color(4));
    panel.draw_horizontal_rule(95, {kGray, 0.9, true});
  }
  panel.draw_line(dims, percents, {get_series_color(0)});
  for (const auto& [dim, percent] : std::views::zip(dims, percents))
    panel.draw_point(dim, percent, get_series_color(0), dims.size() > 40 ? 1.5 : 2.6);
  panel.draw_pick_marker(dims.back(), percents.back());
  return std::string(" Right: the share of the shared variance that the first dimensions hold.") +
         (has_gap ? ""
                  : " The dashed line is at 95%. Any level from 90% to 99% gives a count in the "
                    "shaded range.");
}

}  // namespace

void shade_close_calls(Panel& panel) {
  panel.draw_band(std::array{panel.get_x_axis().low, panel.get_x_axis().high}, std::array{0.0, 0.0},
                  std::array{kCloseMargin, kCloseMargin}, get_series_color(4));
}

void add_evidence_figure(Blocks& blocks, const Json& selection) {
  const SelectionView view(selection);
  Figure figure({view.is_2d_search() ? 3UZ : 2UZ, 300, 195});
  if (view.is_2d_search()) add_elbow_panel(figure, view, "dim");
  add_elbow_panel(figure, view, view.get_searched_axis());
  std::string caption =
      "The answer is ringed. Even a needlessly large model improves the fit a little, so look for "
      "the elbow, "
      "after which the curve flattens.";
  const Json& summary = selection.at("summary");
  if (view.are_margins_evidence())
    caption += add_margin_panel(figure, view);
  else if (view.is_rule_based(view.get_deciding_criterion()) && summary.contains("shared_variance"))
    caption += add_shared_variance_panel(figure, summary);
  blocks.push_back({"The evidence", caption, std::move(figure), "evidence"});
}

}  // namespace latdim::report
