#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <set>

#include "report/comparison_view.hpp"
#include "report/html/blocks.hpp"
#include "report/html/row_panels.hpp"
#include "report/selection_view.hpp"

namespace latdim::report {
namespace {

constexpr std::size_t kMaxTrends = 20;

Axis create_percent_axis(const std::string& label) {
  Axis axis = Axis::create_linear(std::vector{0.0, 100.0}, label);
  axis.low = 0;
  return axis;
}

/// One row of the figure of picks. The vectors have an entry for each column.
struct PickRow {
  std::vector<double> values;
  Strings labels;
  double deciding_column = std::nan("");
};

PickRow create_pick_row(const Json& result, const Strings& criteria, bool has_truth) {
  const std::size_t column_count = criteria.size() + (has_truth ? 1 : 0);
  PickRow row{std::vector(column_count, std::nan("")), Strings(column_count, "-")};
  if (result.contains("error")) return row;
  const SelectionView view(result);
  const char* axis = view.has_dim ? "dim" : "states";
  for (std::size_t c = 0; c < criteria.size(); ++c) {
    if (!view.get_picks().contains(criteria[c])) continue;
    const Json& pick = view.get_picks()[criteria[c]];
    row.values[c] = pick.at(axis);
    row.labels[c] = view.format_size(pick) + (pick.at("at_limit") ? "+" : "");
    if (criteria[c] == view.get_deciding_criterion()) row.deciding_column = static_cast<double>(c);
  }
  if (const Json truth = result.value("truth", Json::object()); truth.contains(axis)) {
    row.values.back() = truth[axis];
    row.labels.back() = format_value(truth[axis]);
  }
  return row;
}

/// A heat map with a row for each data set and model, and a column for each criterion.
void add_pick_figure(Blocks& blocks, const Json& comparison) {
  constexpr std::size_t kMaxRowCount = 600;
  const Strings criteria = get_criteria(comparison);
  if (criteria.empty()) return;
  std::vector<const Json*> results;
  std::set<std::string> models;
  bool has_truth = false;
  bool has_dim = false;
  for (const Json& result : comparison.at("results")) {
    if (!is_whole(result) || results.size() == kMaxRowCount) continue;
    results.push_back(&result);
    has_truth = has_truth || result.contains("truth");
    if (result.contains("error")) continue;
    models.insert(result.value("model", ""));
    has_dim = has_dim || SizeFormatter(result.at("axes")).has_dim;
  }
  if (results.empty()) return;
  const std::size_t prefix_length = measure_common_directory(comparison);
  Strings names;
  std::vector<PickRow> rows;
  std::vector<double> all_values{0};
  for (const Json* result : results) {
    names.push_back(format_value(result->at("dataset")).substr(prefix_length) +
                    (models.size() > 1 ? ", " + result->value("model", "") : ""));
    all_values.append_range(
        rows.emplace_back(create_pick_row(*result, criteria, has_truth)).values);
  }
  Axis scale =
      Axis::create_integer(all_values, get_axis_name(has_dim ? "dim" : "states") + " picked");
  scale.set_limits(0, std::max(compute_finite_range(all_values).second, 1.0));
  Strings columns = criteria;
  if (has_truth) columns.emplace_back("(truth)");
  RowPanels panels(names, 600, 30);
  panels.draw_panels(
      Axis::create_categorical(columns, "Criterion"), "Data set",
      [&](Panel& panel, std::size_t first, std::size_t count) {
        HeatMap map;
        for (const PickRow& row : std::span(rows).subspan(first, count))
          map.values.push_back(row.values);
        draw_heat_map(panel, map, scale, Colormap::kSequentialReversed);
        for (std::size_t i = 0; i < count && rows.size() <= RowPanels::kMaxNamedRows; ++i) {
          const auto& [values, labels, deciding_column] = rows[first + i];
          const auto y = static_cast<double>(i);
          panel.draw_outline(deciding_column - 0.47, y - 0.45, deciding_column + 0.47, y + 0.45);
          for (std::size_t c = 0; c < values.size(); ++c) {
            const std::string background =
                std::isnan(values[c]) ? kWhite
                                      : get_colormap_color(Colormap::kSequentialReversed,
                                                           scale.normalize_value(values[c]));
            panel.draw_label(static_cast<double>(c), y, labels[c], get_label_color(background));
          }
        }
      });
  panels.get_figure().add_colorbar(scale, Colormap::kSequentialReversed);
  blocks.push_back({"Picks by data set and criterion",
                    "A row of one colour means that the criteria agree, and a column of one colour "
                    "that the data sets do. The criterion that decides is outlined; + is \"at "
                    "least\", and - was not scored.",
                    std::move(panels.get_figure()), "picks"});
}

Block plot_hit_rates(const Json& rates) {
  Json by_model = Json::object();
  for (const Json& rate : rates) by_model[rate.at("model").get<std::string>()].push_back(rate);
  Figure figure({2, 380, 170});
  for (const auto& item : by_model.items()) {
    std::vector<std::string> names;
    for (const Json& rate : item.value()) names.push_back(rate.at("criterion"));
    Axis y_axis = create_percent_axis("Right answers (%)");
    y_axis.high = 112;
    Panel panel =
        figure.add_panel(Axis::create_categorical(names, "Criterion"), y_axis, item.key());
    double x = 0;
    for (const Json& rate : item.value()) {
      const double percent = 100 * rate.at("rate").get<double>();
      panel.fill_rectangle(x - 0.35, 0, x + 0.35, percent, get_series_color(0));
      panel.draw_label(x++, percent, format_value(rate["hits"]) + "/" + format_value(rate["known"]),
                       kTextColor, 9);
    }
  }
  return {"Hit rates", "Over the data sets whose true dimension is known.", std::move(figure)};
}

Block plot_agreement(const Json& agreement) {
  const std::vector<std::string> names = agreement.at("criteria");
  HeatMap map{{}, [](double percent) { return std::format("{:.0f}", percent); }};
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::vector<double>& row = map.values.emplace_back();
    for (std::size_t j = 0; j < names.size(); ++j) {
      const double compared = i == j ? 0.0 : agreement["compared"][i][j].get<double>();
      row.push_back(compared > 0 ? 100 * agreement["same"][i][j].get<double>() / compared
                                 : std::nan(""));
    }
  }
  Axis scale = create_percent_axis("Same pick (%)");
  scale.high = 100;
  Figure figure({1, 380, 160});
  Panel panel = figure.add_panel(Axis::create_categorical(names, "Criterion"),
                                 Axis::create_categorical(names, "Criterion"));
  draw_heat_map(panel, map, scale, Colormap::kSequential);
  figure.add_colorbar(scale, Colormap::kSequential);
  return {"Agreement", "How often two criteria make the same pick.", std::move(figure)};
}

Block plot_trend(const Json& trend) {
  const SizeFormatter formatter(trend.at("axes"));
  const std::vector<double> fractions = get_numbers(trend.at("fractions"));
  const auto get_values = [](const Json& points, const char* key) {
    std::vector<double> values;
    for (const Json& point : points)
      values.push_back(point.is_null() ? std::nan("") : get_number_or_nan(point.at(key)));
    return values;
  };
  Figure figure({3, 230, 120});
  for (const char* axis : {"dim", "states"}) {
    const bool is_dim = std::string_view(axis) == "dim";
    if (!(is_dim ? formatter.has_dim : formatter.has_states)) continue;
    std::vector<double> all_sizes;
    for (const Json& points : trend.at("picks"))
      std::ranges::copy(get_values(points, axis), std::back_inserter(all_sizes));
    for (const auto& item : trend["picks"].items()) {
      const std::vector<double> sizes = get_values(item.value(), axis);
      Panel panel = figure.add_panel(
          Axis::create_linear(fractions, "Data used (%)"),
          Axis::create_integer(all_sizes, is_dim ? "Dimension picked" : "States picked"),
          item.key());
      panel.draw_line(fractions, sizes, {get_series_color(0)});
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        panel.draw_point(fractions[i], sizes[i], get_series_color(0), 3.4);
        if (!std::isnan(sizes[i]) && item.value()[i].at("at_limit"))
          panel.draw_point(fractions[i], sizes[i], kWhite, 2.1);
      }
    }
  }
  const std::string title = create_trend_table(trend).title;
  return {title, "A hollow point is only a lower bound.", std::move(figure), "trend"};
}

}  // namespace

void add_comparison_figures(Blocks& blocks, const Json& comparison) {
  add_pick_figure(blocks, comparison);
  TextTable picks = create_pick_table(comparison, Detail::kFull);
  picks.title = "Table of picks";
  add_table(blocks, std::move(picks));
  add_table(blocks, create_ranking_table(comparison));
  if (!comparison.at("hit_rates").empty())
    blocks.push_back(plot_hit_rates(comparison["hit_rates"]));
  add_table(blocks, create_hit_rate_table(comparison));
  if (TextTable table = create_agreement_table(comparison); !table.rows.empty()) {
    blocks.push_back(plot_agreement(comparison["agreement"]));
    add_table(blocks, std::move(table));
  }
  std::size_t trend_count = 0;
  for (const Json& trend : comparison.at("trends")) {
    if (trend_count++ == kMaxTrends) {
      blocks.back().caption += "\nThe trends of further data sets are in the JSON and the CSV.";
      break;
    }
    blocks.push_back(plot_trend(trend));
    add_table(blocks, create_trend_table(trend));
    blocks.back().title = "Picks and normalised scores";
  }
}

}  // namespace latdim::report
