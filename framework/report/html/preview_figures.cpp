#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "report/html/blocks.hpp"
#include "report/html/time_axis.hpp"

namespace latdim::report {
namespace {

/// An axis that covers every one of `series`, with few enough ticks for a short panel.
Axis create_compact_axis(std::initializer_list<std::vector<double>> series,
                         const std::string& label) {
  Axis axis = Axis::create_linear(std::vector(std::from_range, std::views::join(series)), label);
  if (axis.ticks.size() < 5) return axis;
  const auto zero = std::ranges::find(axis.ticks, 0.0, &std::pair<double, std::string>::first);
  std::size_t index = zero == axis.ticks.end() ? 0 : zero - axis.ticks.begin();
  std::erase_if(axis.ticks, [&](const auto& /*tick*/) { return index++ % 2 == 1; });
  return axis;
}

Block plot_series(const ModelPreview& preview, const ModelPreview::Series& series) {
  const std::string default_title =
      series.axis == "dim" ? "Latent paths" : format_title(series.name);
  const std::size_t shown_count = series.columns.size();
  const TimeAxis time(preview, series.columns.front().size());
  Figure figure({1, 850, 64});
  // Series over states are probabilities, and take the colors of the state sequence.
  const bool is_over_states = series.axis == "state";
  for (std::size_t c = 0; c < shown_count; ++c) {
    std::string label = default_title;
    if (series.column_names.size() == series.column_count)
      label = series.column_names[c];
    else if (!series.axis.empty())
      label = std::format("{} {}", format_title(series.axis), c + get_index_base(series.axis));
    Axis y = create_compact_axis(
        {series.columns[c], is_over_states ? std::vector{0.0, 1.0} : std::vector<double>{}}, label);
    if (is_over_states) y.ticks = {{0, "0"}, {1, "1"}};
    Panel panel = time.add_panel(figure, y, c + 1 == shown_count);
    time.draw_series(panel, series.columns[c], {get_series_color(is_over_states ? c : 0), 1.2});
  }
  const std::string title = series.title.empty() ? default_title : series.title;
  std::string caption = "The selected model's " + series.name;
  if (series.column_count > shown_count)
    caption += std::format(": the first {} columns of {}", shown_count, series.column_count);
  return {title, caption + "." + time.describe_range(), std::move(figure)};
}

Block plot_state_sequence(const ModelPreview& preview, const ModelPreview::Series& sequence) {
  const std::vector<double>& states = sequence.columns.front();
  const TimeAxis time(preview, states.size());
  const Axis y = Axis::create_integer(states, "State");
  Figure figure({1, 850, std::clamp(16 * (y.high - y.low), 70.0, 320.0)});
  Panel panel = time.add_panel(figure, y, true);
  for (std::size_t first = 0, end = 0; first < states.size(); first = end) {
    const double state = states[first];
    end = first + 1;
    while (end < states.size() && states[end] == state) ++end;
    if (!std::isfinite(state)) continue;
    panel.fill_rectangle(time.get_time(static_cast<double>(first) - 0.5), state - 0.4,
                         time.get_time(static_cast<double>(end) - 0.5), state + 0.4,
                         get_series_color(static_cast<std::size_t>(std::clamp(state, 0.0, 1e6))));
  }
  return {"State sequence",
          std::format("The selected model's {}.{}", sequence.name, time.describe_range()),
          std::move(figure)};
}

std::string describe_channels(const ModelPreview& preview) {
  if (preview.channels.size() >= preview.channel_count) return "";
  return std::format(" The {} of {} channels that vary most here.", preview.channels.size(),
                     preview.channel_count);
}

Block plot_predictions(const ModelPreview& preview, const TimeAxis& time) {
  const Stroke data_stroke{kTextColor, 0.8};
  const Stroke prediction_stroke{get_series_color(1), 1.3};
  Figure figure({1, 850, 92});
  for (const ModelPreview::Channel& channel : preview.channels) {
    const Axis y = create_compact_axis(
        {channel.observed, channel.predicted, channel.lower, channel.upper}, channel.name);
    Panel panel = time.add_panel(figure, y, &channel == &preview.channels.back());
    time.draw_interval(panel, channel, get_series_color(1));
    time.draw_series(panel, channel.observed, data_stroke);
    time.draw_series(panel, channel.predicted, prediction_stroke);
  }
  figure.add_legend_entry("Data", data_stroke);
  figure.add_legend_entry("Prediction", prediction_stroke);
  return {"Data and prediction",
          std::format("Each value is hidden, and predicted from the other channels and the steps "
                      "around it{}. The parameters were fitted to all the data.{}{}",
                      preview.channels.front().lower.empty() ? "" : ", with a 95% interval",
                      describe_channels(preview), time.describe_range()),
          std::move(figure)};
}

Block plot_generated_data(const ModelPreview& preview, const TimeAxis& time) {
  Figure figure({2, 384, 92});
  for (const ModelPreview::Channel& channel : preview.channels) {
    const Axis y = create_compact_axis({channel.observed, channel.generated}, channel.name);
    const bool is_first_row = &channel == &preview.channels.front();
    const bool is_last_row = &channel == &preview.channels.back();
    Panel left = time.add_panel(figure, y, is_last_row, is_first_row ? "Data" : "");
    time.draw_series(left, channel.observed, {kTextColor, 0.8});
    Panel right = time.add_panel(figure, y, is_last_row, is_first_row ? "Generated" : "");
    time.draw_series(right, channel.generated, {get_series_color(0), 0.8});
  }
  return {"Data and generated sequences",
          "One draw from the selected model, with any inputs of the data. It should resemble the "
          "data in character, not step by step." +
              describe_channels(preview) + time.describe_range(),
          std::move(figure)};
}

}  // namespace

void add_preview_figures(Blocks& blocks, const ModelPreview& preview) {
  if (!preview.has_ordered_rows) return add_unordered_figures(blocks, preview);
  add_trajectory_figures(blocks, preview);
  const auto add_series = [&](bool is_latent) {
    for (const ModelPreview::Series& series : preview.series) {
      if ((series.axis == "dim") == is_latent) blocks.push_back(plot_series(preview, series));
    }
  };
  add_series(true);
  for (const ModelPreview::Series& sequence : preview.state_sequences)
    blocks.push_back(plot_state_sequence(preview, sequence));
  add_series(false);
  if (preview.channels.empty()) return;
  const ModelPreview::Channel& first = preview.channels.front();
  const TimeAxis time(preview, first.observed.size());
  if (!first.predicted.empty()) blocks.push_back(plot_predictions(preview, time));
  if (!first.generated.empty()) blocks.push_back(plot_generated_data(preview, time));
}

}  // namespace latdim::report
