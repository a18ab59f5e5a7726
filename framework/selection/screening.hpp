#pragma once

#include <vector>

#include "core/data_view.hpp"
#include "model/plugin_info.hpp"

namespace latdim::host {

struct ScreenedView {
  DataView view;
  std::vector<SetAside> excluded;
};

/// Excludes the channels that would make a likelihood unbounded at every size: empty and constant
/// ones, copies, and exact combinations of others. Apart from copies, the result does not depend on
/// the channel order. `model.screening` can limit this. Throws InputError if no channel remains, or
/// an input is constant.
ScreenedView screen_channels(const Dataset& data, const ModelInfo& model);

/// Restricts `view` to `segments`, without the channels that are constant or nearly empty there.
DataView screen_segments(const DataView& view, Segments segments, const ModelInfo& model);

}  // namespace latdim::host
