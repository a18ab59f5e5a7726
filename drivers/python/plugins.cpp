// Plugins written in Python enter the host through the C ABI, as function tables that ctypes makes.
// Each call takes the GIL, so a thread that holds the GIL must never wait for one of the host's.

#include "plugins.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "cli/program.hpp"

namespace latdim::python {
namespace {

/// The child would deadlock if another thread held the GIL during the fork.
int fork_interpreter() {
  const nb::gil_scoped_acquire acquired;
  PyOS_BeforeFork();
  const pid_t child = fork();
  if (child == 0) {
    PyOS_AfterFork_Child();
  } else {
    PyOS_AfterFork_Parent();
  }
  return child;
}

int run_command_line(const std::vector<nb::bytes>& arguments, nb::handle export_plugins) {
  std::vector<const char*> pointers(arguments.size());
  std::ranges::transform(arguments, pointers.begin(), &nb::bytes::c_str);
  nb::object owner;
  const nb::gil_scoped_release released;
  return cli::run_program(static_cast<int>(pointers.size()), pointers.data(),
                          [&](drivers::Request& request) {
                            const nb::gil_scoped_acquire acquired;
                            owner = attach_plugins(request, export_plugins);
                          });
}

}  // namespace

std::vector<InProcessPlugin> convert_plugins(nb::handle plugins) {
  std::vector<InProcessPlugin> converted;
  converted.reserve(nb::len(plugins));
  for (const nb::handle plugin : plugins) {
    converted.push_back(
        {std::bit_cast<const latdim_plugin*>(nb::cast<std::uintptr_t>(plugin.attr("address"))),
         nb::cast<std::string>(plugin.attr("file")), nb::cast<std::string>(plugin.attr("error"))});
  }
  return converted;
}

nb::object attach_plugins(drivers::Request& request, nb::handle export_plugins) {
  Context& context = request.context;
  nb::list paths;
  for (Text path : context.plugin_paths) paths.append(to_bytes(path));
  const bool is_check = request.command == drivers::kCheckPlugin;
  nb::object plugins =
      export_plugins(paths, !context.resume.empty(), to_bytes(is_check ? request.plugin_path : ""));
  context.in_process_plugins = convert_plugins(plugins);
  request.fork_process = fork_interpreter;
  return plugins;
}

void bind_command_line(nb::module_& module) { module.def("run_command_line", run_command_line); }

}  // namespace latdim::python
