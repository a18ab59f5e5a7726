// The latents apart from the order of the rows: by condition, and against each other.

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "core/messages.hpp"
#include "report/html/blocks.hpp"
#include "report/html/time_axis.hpp"

namespace latdim::report {
namespace {

using Condition = ModelPreview::Condition;

constexpr std::size_t kPanelsPerRow = 3;
constexpr std::size_t kMaxScatterColumns = 4;
constexpr std::size_t kMaxScatterPoints = 1000;
constexpr std::size_t kHistogramBinCount = 20;
constexpr std::size_t kMaxConditionNameLength = 30;

/// Every pair of the first `count` columns, with the leading ones first.
std::vector<std::pair<std::size_t, std::size_t>> list_column_pairs(std::size_t count) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t second = 1; second < count; ++second) {
    for (std::size_t first = 0; first < second; ++first) pairs.emplace_back(first, second);
  }
  return pairs;
}

std::vector<double> add_errors(const Condition& condition, std::size_t column, double sign) {
  std::vector<double> values = condition.means[column];
  for (std::size_t t = 0; t < values.size(); ++t)
    values[t] += sign * condition.standard_errors[column][t];
  return values;
}

/// Adds the legend, and returns the caption's sentence about the trials.
std::string label_conditions(Figure& figure, const ModelPreview& preview) {
  std::size_t averaged_count = 0;
  for (std::size_t k = 0; k < preview.conditions.size(); ++k) {
    const Condition& condition = preview.conditions[k];
    averaged_count += condition.trial_count;
    if (condition.label.empty()) continue;
    figure.add_legend_entry(sanitize_text(condition.label, kMaxConditionNameLength),
                            {get_series_color(k), 2});
  }
  return averaged_count < preview.trial_count
             ? std::format(" It uses {} of the {} trials.", averaged_count, preview.trial_count)
             : std::format(" It uses all {} trials.", averaged_count);
}

std::string describe_average(const ModelPreview& preview) {
  return std::format("The selected model's {}, averaged over {}", preview.averaged_array,
                     preview.conditions.size() > 1 ? "the trials of each condition" : "trials");
}

Block plot_trajectories_in_time(const ModelPreview& preview) {
  const std::vector<Condition>& conditions = preview.conditions;
  const std::size_t column_count = conditions.front().means.size();
  std::size_t length = 0;
  for (const Condition& condition : conditions)
    length = std::max(length, condition.means.front().size());
  const std::vector<double> times = list_step_times(preview, length);
  const Axis x =
      Axis::create_linear(times, preview.time_step ? "Time in trial (s)" : "Step in trial");
  Figure figure({column_count == 4 ? 2 : std::min(column_count, kPanelsPerRow), 240, 150});
  for (std::size_t c = 0; c < column_count; ++c) {
    std::vector<double> extremes;
    for (const Condition& condition : conditions) {
      for (const double sign : {-1, 1}) extremes.append_range(add_errors(condition, c, sign));
      extremes.append_range(condition.means[c]);
    }
    Panel panel =
        figure.add_panel(x, Axis::create_linear(extremes, std::format("Dimension {}", c + 1)));
    for (std::size_t k = 0; k < conditions.size(); ++k) {
      const auto own_times = std::span(times).first(conditions[k].means[c].size());
      panel.draw_band(own_times, add_errors(conditions[k], c, -1), add_errors(conditions[k], c, 1),
                      get_series_color(k));
      panel.draw_line(own_times, conditions[k].means[c], {get_series_color(k), 1.6});
    }
  }
  const std::string caption = describe_average(preview) +
                              ", with a band of one standard error on each side." +
                              label_conditions(figure, preview);
  return {"Trajectories in time", caption, std::move(figure), "trajectories"};
}

Block plot_trajectory_planes(const ModelPreview& preview) {
  const std::vector<Condition>& conditions = preview.conditions;
  const auto create_axis = [&](std::size_t column) {
    std::vector<double> values;
    for (const Condition& condition : conditions) {
      values.append_range(condition.means[column]);
      values.append_range(condition.examples[column]);
    }
    return Axis::create_linear(values, std::format("Dimension {}", column + 1));
  };
  const auto pairs = list_column_pairs(conditions.front().examples.size());
  Figure figure({pairs.size(), 240, pairs.size() > 1 ? 210.0 : 290.0});
  for (const auto& [i, j] : pairs) {
    Panel panel = figure.add_panel(create_axis(i), create_axis(j));
    for (std::size_t k = 0; k < conditions.size(); ++k) {
      panel.draw_line(conditions[k].examples[i], conditions[k].examples[j],
                      {shade_color(get_series_color(k), 0.1), 0.6});
    }
    for (std::size_t k = 0; k < conditions.size(); ++k) {
      const auto& means = conditions[k].means;
      panel.draw_line(means[i], means[j], {get_series_color(k), 2.2});
      panel.draw_point(means[i].front(), means[j].front(), get_series_color(k), 3.6);
    }
  }
  const std::string caption =
      describe_average(preview) +
      ", in the planes of the leading dimensions. A dot marks the start, and thin lines are a few "
      "single trials." +
      label_conditions(figure, preview);
  return {"Trajectories in the leading planes", caption, std::move(figure), "trajectory_planes"};
}

void add_histogram(Figure& figure, const std::vector<double>& values, const std::string& label) {
  const Axis x = Axis::create_linear(values, label);
  std::vector<double> counts(kHistogramBinCount + 1);
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const auto bin = static_cast<std::size_t>(x.normalize_value(value) * kHistogramBinCount);
    counts[std::min(bin, kHistogramBinCount - 1)] += 1;
  }
  Panel panel = figure.add_panel(x, Axis::create_linear(counts, "Rows"));
  const double width = (x.high - x.low) / kHistogramBinCount;
  for (std::size_t bin = 0; bin < kHistogramBinCount; ++bin) {
    const double left = x.low + static_cast<double>(bin) * width;
    if (counts[bin] > 0)
      panel.fill_rectangle(left, 0, left + 0.92 * width, counts[bin], get_series_color(0));
  }
}

void add_scatter_panel(Figure& figure, const std::vector<double>& x, const std::string& x_label,
                       const std::vector<double>& y, const std::string& y_label,
                       const std::string& title = "") {
  Panel panel =
      figure.add_panel(Axis::create_linear(x, x_label), Axis::create_linear(y, y_label), title);
  for (std::size_t row = 0; row < std::min({x.size(), y.size(), kMaxScatterPoints}); ++row) {
    if (std::isfinite(x[row] + y[row])) panel.draw_point(x[row], y[row], get_series_color(0), 1.7);
  }
}

std::string describe_rows(const ModelPreview& preview, std::size_t row_count) {
  row_count = std::min(row_count, kMaxScatterPoints);
  return row_count < preview.step_count
             ? std::format(" The first {} of {} rows.", row_count, preview.step_count)
             : "";
}

Block plot_factor_scores(const ModelPreview& preview, const ModelPreview::Series& scores) {
  const auto format_factor = [](std::size_t column) {
    return std::format("Factor {}", column + 1);
  };
  const auto pairs = list_column_pairs(std::min(scores.columns.size(), kMaxScatterColumns));
  Figure figure({std::clamp(pairs.size(), 1UZ, kPanelsPerRow), 240, 210});
  for (const auto& [i, j] : pairs) {
    add_scatter_panel(figure, scores.columns[i], format_factor(i), scores.columns[j],
                      format_factor(j));
  }
  std::vector<double> first = scores.columns.front();
  first.resize(std::min(first.size(), kMaxScatterPoints));
  if (pairs.empty()) add_histogram(figure, first, format_factor(0));
  return {"Factor scores",
          std::format("The selected model's {}{}.{}", scores.name,
                      pairs.empty() ? "" : ", with a point for each row",
                      describe_rows(preview, first.size())),
          std::move(figure)};
}

Block plot_predicted_against_observed(const ModelPreview& preview) {
  Figure figure({preview.channels.size(), 180, 150});
  for (const ModelPreview::Channel& channel : preview.channels) {
    add_scatter_panel(figure, channel.observed, "Data", channel.predicted, "Prediction",
                      channel.name);
  }
  return {"Data and prediction",
          "Each value is hidden, and predicted from the other channels of its row. The parameters "
          "were fitted to all the data." +
              describe_rows(preview, preview.channels.front().observed.size()),
          std::move(figure)};
}

}  // namespace

void add_trajectory_figures(Blocks& blocks, const ModelPreview& preview) {
  if (preview.conditions.empty()) return;
  blocks.push_back(plot_trajectories_in_time(preview));
  if (preview.conditions.front().means.size() > 1)
    blocks.push_back(plot_trajectory_planes(preview));
}

void add_unordered_figures(Blocks& blocks, const ModelPreview& preview) {
  const auto scores = std::ranges::find(preview.series, "dim", &ModelPreview::Series::axis);
  if (scores != preview.series.end()) blocks.push_back(plot_factor_scores(preview, *scores));
  if (!preview.channels.empty() && !preview.channels.front().predicted.empty())
    blocks.push_back(plot_predicted_against_observed(preview));
}

}  // namespace latdim::report
