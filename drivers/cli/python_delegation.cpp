#include "python_delegation.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <ranges>

#include "latdim/tasks.hpp"

namespace latdim::cli {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

// The first argument of both scripts is the directory of the package that was built with this
// program, which need not exist. The probe fails unless the package imports, and either there are
// more arguments or a plugin is installed.
constexpr const char* kProbeScript =
    "import sys, importlib.metadata as metadata; sys.path.insert(0, sys.argv[1]); "
    "sys.argv[2:] or metadata.entry_points(group='latdim.plugins') or sys.exit(1); "
    "from latdim import ModelPlugin";
constexpr const char* kRunScript =
    "import sys; sys.path.insert(0, sys.argv.pop(1)); "
    "from latdim.__main__ import main; main()";

Arguments split_text(std::string_view text, char separator) {
  return text | std::views::split(separator) | std::ranges::to<Arguments>();
}

/// Whether `request` names a Python package's directory, or a Python file.
bool has_python_sources(const drivers::Request& request) {
  Arguments paths = request.context.plugin_paths;
  if (const char* variable = std::getenv("LATDIM_PLUGIN_PATH"))
    paths.append_range(split_text(variable, ':'));
  if (request.command == drivers::kCheckPlugin) {
    if (request.plugin_path.ends_with(".py") || request.plugin_path.contains(".py:")) return true;
    paths.push_back(request.plugin_path);
  }
  return std::ranges::any_of(paths, [](const std::string& path) {
    std::error_code ignored;
    return !path.empty() && fs::exists(fs::path(path) / "pyproject.toml", ignored);
  });
}

/// The plugins that `request` names, itself or through a saved model.
Arguments list_named_plugins(const drivers::Request& request) {
  Arguments lists{request.select.model, request.select.by};
  lists.append_range(request.select.criteria);
  lists.append_range(request.model_names);
  Arguments paths = request.model_paths;
  paths.push_back(request.initial_model_path);
  for (const std::string& path : paths) {
    // A pipe can be read only once.
    if (std::error_code ignored; fs::is_regular_file(path, ignored))
      lists.push_back(SavedModel::load(path).model);
  }
  Arguments names;
  for (const std::string& list : lists) names.append_range(split_text(list, ','));
  std::erase(names, kAutoModel);
  return names;
}

bool may_need_installed_plugin(const drivers::Request& request) {
  if (request.command == drivers::kListPlugins) return true;
  if (std::error_code ignored; request.command == drivers::kCheckPlugin)
    return !fs::is_regular_file(request.plugin_path, ignored);
  // A manifest may name any plugin.
  const auto is_manifest = [](const std::string& path) { return path.ends_with(".json"); };
  if (request.command == drivers::kCompare && std::ranges::any_of(request.data.paths, is_manifest))
    return true;
  const Arguments names = list_named_plugins(request);
  if (names.empty()) return false;
  const PluginList native = list_plugins(request.context);
  return std::ranges::any_of(names, [&](const std::string& name) {
    return !std::ranges::contains(native.models, name, &PluginList::Entry::name) &&
           !std::ranges::contains(native.criteria, name, &PluginList::Entry::name);
  });
}

/// The result points into `arguments`.
std::vector<char*> make_argument_pointers(Arguments& arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(),
                         [](std::string& text) { return text.data(); });
  return pointers;
}

/// Runs a command with no input or output, and returns whether its exit status is 0.
bool run_probe(Arguments command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                                 make_argument_pointers(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  return error == 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

void delegate_to_python(const drivers::Request& request, const Arguments& arguments) {
  const bool has_sources = has_python_sources(request);
  if (!has_sources && !may_need_installed_plugin(request)) return;
  std::error_code ignored;
  const fs::path build_directory =
      fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  for (const std::string interpreter : {"python3", LATDIM_PYTHON_EXECUTABLE}) {
    // With -P, no module is imported from the working directory.
    const auto make_command = [&](const char* script) {
      return Arguments{interpreter, "-P", "-c", script, (build_directory / "python").string()};
    };
    Arguments probe = make_command(kProbeScript);
    if (has_sources) probe.emplace_back("sources");
    if (interpreter.empty() || !run_probe(probe)) continue;
    Arguments command = make_command(kRunScript);
    command.append_range(arguments);
    execvp(interpreter.c_str(), make_argument_pointers(command).data());
  }
  if (has_sources && request.command == drivers::kCheckPlugin) {
    throw InputError(request.plugin_path +
                     " is a Python plugin, but the python3 on the PATH cannot import latdim");
  }
}

}  // namespace latdim::cli
