#include "components/base/plot_builder.hpp"

namespace latdim::components {

void PlotBuilder::add_panel(const std::string& title, const Json& x_axis, const Json& y_axis) {
  panels_.push_back({{"title", title}, {"x", x_axis}, {"y", y_axis}, {"layers", Json::array()}});
}

void PlotBuilder::add_layer(Json style, const Vector& x, const Vector& y) {
  const bool is_band = style["mark"] == "band";
  style["x"] = "x";
  style["y"] = "y";
  style["where"]["layer"] = layer_count_;
  if (is_band) style["y2"] = "y2";
  panels_.back()["layers"].push_back(std::move(style));
  for (Index i = 0; i < x.size(); ++i)
    values_.insert(values_.end(),
                   {static_cast<double>(layer_count_), x(i), y(i), is_band ? -y(i) : 0});
  ++layer_count_;
}

Array PlotBuilder::build_array(const std::string& name, const std::string& title,
                               const std::string& caption, Index column_count) const {
  const Json about{{"dims", Json::array({"point", "column"})},
                   {"kind", "plot"},
                   {"title", title},
                   {"caption", caption},
                   {"columns", {"layer", "x", "y", "y2"}},
                   {"plot", {{"columns", column_count}, {"panels", panels_}}}};
  return {name, {values_.size() / 4, 4}, about, values_};
}

Vector make_sequence(Index first, Index count) {
  return Vector::NullaryExpr(count, [first](Index i) { return static_cast<double>(first + i); });
}

}  // namespace latdim::components
