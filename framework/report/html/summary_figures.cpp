#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <numeric>
#include <ranges>

#include "latdim/errors.hpp"
#include "report/array_view.hpp"
#include "report/html/blocks.hpp"
#include "report/html/row_panels.hpp"

namespace latdim::report {
namespace {

constexpr std::size_t kMaxTableRows = 60;
constexpr std::size_t kMaxMatrixSide = 60;
constexpr std::size_t kMaxBars = 200;
constexpr double kMaxLinearRatio = 100;
constexpr std::size_t kMaxLoadingCells = 12'000;

void append_sentence(std::string& text, const std::string& sentence) {
  text += (text.empty() ? "" : " ") + sentence;
}

Block plot_bars(const ArrayView& array) {
  const bool has_shares = array.get_kind() == "shares";
  std::vector<double> values = get_numbers(array.values);
  Block block{array.get_title(), array.get_caption()};
  for (double& value : values) value *= has_shares ? 100 : 1;
  if (array.has_additive_shares()) {
    append_sentence(block.caption, std::format("{:.1f}% in all.",
                                               std::accumulate(values.begin(), values.end(), 0.0)));
  }
  if (values.size() > kMaxBars) {
    append_sentence(block.caption, std::format("The first {} of {}.", kMaxBars, values.size()));
    values.resize(kMaxBars);
  }
  const double band = get_number_or_nan(array.display.value("band", Json(0)));
  std::vector<double> axis_values = values;
  axis_values.insert(axis_values.end(), {-band, band});
  Axis value_axis = Axis::create_linear(
      axis_values, array.display.value("value_label", has_shares ? "Share (%)" : block.title));
  if (compute_finite_range(axis_values).first == 0) value_axis.set_limits(0, value_axis.high);
  // One large value, such as a slow time scale, would otherwise hide all the other bars.
  if (const auto [smallest, largest] = compute_finite_range(values);
      !has_shares && band == 0 && smallest > 0 && largest > kMaxLinearRatio * smallest) {
    value_axis = Axis::create_log(std::array{smallest / 2, largest}, value_axis.label);
  }

  const Strings names = array.list_index_names(0, values.size());
  if (array.has_row_names()) {
    RowPanels rows(names, 300);
    rows.draw_panels(value_axis, array.get_axis_title(0),
                     [&](Panel& panel, std::size_t first, std::size_t count) {
                       for (std::size_t i = 0; i < count; ++i) {
                         const auto y = static_cast<double>(i);
                         panel.fill_rectangle(0, y - 0.36, values[first + i], y + 0.36,
                                              get_series_color(0));
                       }
                     });
    block.figure = std::move(rows.get_figure());
    return block;
  }
  std::vector<double> indices(values.size());
  std::iota(indices.begin(), indices.end(),
            static_cast<double>(get_index_base(array.get_axis_label(0))));
  Figure& figure = block.figure.emplace(Figure::Layout{1, 360, 160});
  Panel panel =
      figure.add_panel(Axis::create_integer(indices, array.get_axis_title(0)), value_axis);
  const std::vector<double> limits{panel.get_x_axis().low, panel.get_x_axis().high};
  if (band > 0) panel.draw_band(limits, std::vector(2, -band), std::vector(2, band), kGray);
  for (std::size_t i = 0; i < values.size(); ++i) {
    panel.fill_rectangle(indices[i] - 0.35, 0, indices[i] + 0.35, values[i],
                         get_series_color(array.get_axis_label(0) == "state" ? i : 0));
  }
  if (value_axis.low < 0) panel.draw_horizontal_rule(0, {kTextColor, 0.8});
  return block;
}

Block plot_complex_plane(const ArrayView& array) {
  const auto get_part = [](const Json& point, const char* part) {
    return get_number_or_nan(point.value(part, Json()));
  };
  double radius = 1;
  for (const Json& point : array.values)
    radius = std::max(radius, std::hypot(get_part(point, "real"), get_part(point, "imaginary")));
  const std::vector<double> limits{-radius, radius};
  Figure figure({1, 260, 240});
  Panel panel = figure.add_panel(Axis::create_linear(limits, "Real part"),
                                 Axis::create_linear(limits, "Imaginary part"));
  panel.set_equal_aspect();
  std::vector<double> x;
  std::vector<double> y;
  for (int degrees = 0; degrees <= 360; degrees += 3) {
    x.push_back(std::cos(degrees * std::numbers::pi / 180));
    y.push_back(std::sin(degrees * std::numbers::pi / 180));
  }
  panel.draw_horizontal_rule(0, {kLightGray, 0.8});
  panel.draw_vertical_rule(0, {kLightGray, 0.8});
  panel.draw_line(x, y, {kGray, 1});
  for (const Json& point : array.values) {
    const double state = get_part(point, "state");
    const char* color =
        get_series_color(state > 0 ? static_cast<std::size_t>(std::min(state, 1e6)) : 0);
    if (state >= 0)
      figure.add_legend_entry(std::format("State {:g}", state), {color}, MarkType::kPoints);
    panel.draw_point(get_part(point, "real"), get_part(point, "imaginary"), color, 3.2);
  }
  const std::string title = array.get_title();
  return {title.substr(0, title.find(" (")) + " in the complex plane",
          "Modes inside the unit circle decay, and those outside it grow.", std::move(figure)};
}

/// A heat map with the first row at the top. Loadings get a scale that is symmetric about 0.
Block plot_matrix(const ArrayView& array) {
  const bool has_loadings = array.get_kind() == "loadings";
  const std::size_t column_count = array.values.front().size();
  const std::size_t row_count =
      std::clamp(kMaxLoadingCells / column_count, 1UZ, array.values.size());
  Block block{array.get_title(), array.get_caption()};
  if (row_count < array.values.size()) {
    append_sentence(block.caption,
                    std::format("The first {} of {} rows.", row_count, array.values.size()));
  }
  std::vector<std::vector<double>> values(row_count);
  for (std::size_t row = 0; row < row_count; ++row) values[row] = get_numbers(array.values[row]);
  auto [low, high] = compute_finite_range(std::vector(std::from_range, std::views::join(values)));
  const bool is_diverging = has_loadings || (low < 0 && high > 0);
  if (is_diverging) low = -(high = std::max(-low, high));
  Axis scale = Axis::create_linear(
      std::array{low, high},
      array.display.value("value_label", array.name.ends_with("loadings") ? "Loading" : "Value"));
  if (low < high) scale.set_limits(low, high);
  const Colormap colormap = is_diverging ? Colormap::kDiverging : Colormap::kSequential;

  const auto format_decimals = [](double value) { return format_fixed(value, 2); };
  const auto format_digits = [](double value) { return format_significant(value, 2); };
  HeatMap map;
  if (row_count <= 40 && column_count <= 14)
    map.format_label = high >= 0.1 && high < 10 ? +format_decimals : +format_digits;
  const bool is_wide = column_count > (map.format_label == nullptr ? 30 : 7);
  RowPanels rows(array.list_index_names(0, row_count), is_wide ? 600 : 300);
  rows.draw_panels(
      Axis::create_categorical(array.list_index_names(1, column_count), array.get_axis_title(1)),
      array.get_axis_title(0), [&](Panel& panel, std::size_t first, std::size_t count) {
        map.values.assign_range(std::span(values).subspan(first, count));
        draw_heat_map(panel, map, scale, colormap);
      });
  rows.get_figure().add_colorbar(scale, colormap);
  block.figure = std::move(rows.get_figure());
  return block;
}

bool is_drawn_as_matrix(const ArrayView& array) {
  if (!array.is_matrix()) return false;
  return array.get_kind() == "loadings" ||
         std::max(array.values.size(), array.values.front().size()) <= kMaxMatrixSide;
}

/// A block without a figure or rows is not shown.
Block plot_array(const ArrayView& array) {
  const std::string kind = array.get_kind();
  if (kind == "plot") {
    return {array.get_title(), array.get_caption(),
            create_plugin_plot(array.display.at("plot"), array.values)};
  }
  if (array.has_columns()) return kind == "complex" ? plot_complex_plane(array) : Block{};
  if (is_drawn_as_matrix(array)) return plot_matrix(array);
  return array.values.front().is_primitive() ? plot_bars(array) : Block{};
}

}  // namespace

void add_summary_figures(Blocks& blocks, const Json& result, Prominence prominence) {
  for (const ArrayView& array : list_summary_arrays(result)) {
    if (array.get_prominence() != prominence) continue;
    // The description comes from a plugin, whose mistakes must not cost the rest of the page.
    const auto add_error = [&](const std::exception& error) {
      add_table(blocks, {array.get_title(), {{"This figure cannot be drawn"}, {error.what()}}});
    };
    try {
      if (Block block = plot_array(array); block.figure) {
        block.name = array.name;
        blocks.push_back(std::move(block));
      }
      if (array.has_columns() && array.get_kind() != "plot") {
        TextTable table = array.create_table(kMaxTableRows);
        table.note = array.get_caption();
        add_table(blocks, std::move(table));
      }
    } catch (const Json::exception& error) {
      add_error(error);
    } catch (const InputError& error) {
      add_error(error);
    }
  }
}

}  // namespace latdim::report
