#pragma once

#include "common/request.hpp"
#include "conversions.hpp"

namespace latdim::python {

/// Reads a list of the `ExportedPlugin` objects of latdim/_abi.py, which must outlive the result.
std::vector<InProcessPlugin> convert_plugins(nb::handle plugins);

/// Adds the plugins that `export_plugins` returns for `request`, and returns their owner. The
/// caller holds the GIL.
nb::object attach_plugins(drivers::Request& request, nb::handle export_plugins);

void bind_command_line(nb::module_& module);

}  // namespace latdim::python
