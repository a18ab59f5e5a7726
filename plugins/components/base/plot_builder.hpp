#pragma once

#include <string>

#include "components/base/common.hpp"
#include "latdim/array.hpp"

namespace latdim::components {

/// Assembles an array of the kind `plot`, in which each layer has rows of its own.
class PlotBuilder {
 public:
  /// Each axis is a description such as {"label": "Lag", "log": false}.
  void add_panel(const std::string& title, const Json& x_axis, const Json& y_axis);
  /// Adds a layer to the last panel. `style` has its `mark`, and any `color`, `label` or `dashed`.
  /// A band spans -y to y.
  void add_layer(Json style, const Vector& x, const Vector& y);
  [[nodiscard]] Array build_array(const std::string& name, const std::string& title,
                                  const std::string& caption, Index column_count = 1) const;

 private:
  Json panels_ = Json::array();
  std::vector<double> values_;
  int layer_count_ = 0;
};

/// The units of time and frequency: seconds and hertz, or steps if `seconds` is not known.
struct TimeUnits {
  explicit TimeUnits(std::optional<double> seconds)
      : step(seconds.value_or(1)),
        time_label(seconds ? "Time (s)" : "Time (steps)"),
        frequency_label(seconds ? "Frequency (Hz)" : "Frequency (cycles per step)") {}

  double step;
  std::string time_label;
  std::string frequency_label;
};

/// first, first + 1, ..., with `count` entries.
Vector make_sequence(Index first, Index count);

}  // namespace latdim::components
