#pragma once

#include <string>
#include <vector>

#include "latdim/array.hpp"

namespace latdim::factors {

/// An array of the kind `plot`. `values` holds its rows end to end, and `layout` its panels.
inline Array make_plot_array(const std::string& name, const std::string& title,
                             const std::string& caption, const std::vector<std::string>& columns,
                             std::vector<double> values, const Json& layout) {
  return {name,
          {values.size() / columns.size(), columns.size()},
          {{"dims", Json::array({"row", "column"})},
           {"kind", "plot"},
           {"title", title},
           {"caption", caption},
           {"columns", columns},
           {"plot", layout}},
          std::move(values)};
}

}  // namespace latdim::factors
