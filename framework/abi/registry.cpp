#include "abi/registry.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>
#include <map>

#include "abi/plugin_loader.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"

namespace latdim::host {
namespace {

namespace fs = std::filesystem;

bool supports_x86_64_v3() {
#if defined(__x86_64__)
  const char* forced = std::getenv("LATDIM_INSTRUCTION_SET");
  if (forced != nullptr && std::string_view(forced) == "baseline") return false;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
#else
  return false;
#endif
}

/// One file for each plugin: NAME.x86-64-v3.so if this CPU supports it, and otherwise NAME.so.
Names list_plugin_files(const fs::path& directory, Names& problems) {
  std::map<std::string, std::array<fs::path, 2>> builds;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(directory, error)) {
    if (entry.path().extension() != ".so") continue;
    const fs::path stem = entry.path().stem();
    const bool is_v3 = stem.extension() == ".x86-64-v3";
    builds[(is_v3 ? stem.stem() : stem).string()][is_v3 ? 1 : 0] = entry.path();
  }
  if (error) problems.push_back(std::format("{}: {}", directory.string(), error.message()));
  Names files;
  for (const auto& [name, build] : builds) {
    const fs::path& chosen = build[!build[1].empty() && supports_x86_64_v3() ? 1 : 0];
    if (chosen.empty()) {
      problems.push_back(build[1].string() + " needs AVX2, and there is no baseline build of it");
    } else {
      files.push_back(fs::weakly_canonical(chosen).string());
    }
  }
  return files;
}

template <class Plugin>
void register_plugin(std::vector<const Plugin*>& plugins, const Plugin* added) {
  if (added == nullptr || std::ranges::contains(plugins, added)) return;
  for (const Plugin* plugin : plugins) {
    if (plugin->get_info().name != added->get_info().name) continue;
    throw_input_error("two plugins are called '{}': {} and {}", added->get_info().name,
                      plugin->get_info().file, added->get_info().file);
  }
  plugins.push_back(added);
}

template <class Plugin>
const Plugin& get_plugin(const std::vector<const Plugin*>& plugins, std::string_view name,
                         const char* kind) {
  Names names;
  for (const Plugin* plugin : plugins) {
    if (plugin->get_info().name == name) return *plugin;
    names.push_back(plugin->get_info().name);
  }
  throw_input_error("there is no {} called {}.{}", kind, quote_text(name),
                    format_suggestion(name, names));
}

}  // namespace

Registry::Registry(const Context& context) {
  std::vector<fs::path> search_path{get_library_directory() / "latdim" / "plugins"};
  for (const std::string& directory : context.plugin_paths) {
    if (!fs::is_directory(directory))
      throw_input_error("the plugin path {} is not a directory", directory);
    search_path.emplace_back(directory);
  }
  if (const char* variable = std::getenv("LATDIM_PLUGIN_PATH")) {
    for (const std::string& directory : split_string(variable, ':')) {
      if (!directory.empty()) search_path.emplace_back(directory);
    }
  }
  const auto add_plugin = [&](const auto& load) {
    const LoadedPlugin* plugin = nullptr;
    std::string error = capture_error([&] { plugin = &load(); });
    if (plugin == nullptr) {
      problems.push_back(std::move(error));
      return;
    }
    register_plugin<Model>(models, plugin->model.get());
    register_plugin<Criterion>(criteria, plugin->criterion.get());
  };
  for (const fs::path& directory : search_path) {
    for (const std::string& file : list_plugin_files(directory, problems))
      add_plugin([&]() -> auto& { return load_plugin(file); });
  }
  for (const InProcessPlugin& plugin : context.in_process_plugins)
    add_plugin([&]() -> auto& { return in_process_plugins_.emplace_back(adapt_plugin(plugin)); });
}

const Model& Registry::get_model(const std::string& name) const {
  return get_plugin(models, name, "model");
}

const Criterion& Registry::get_criterion(const std::string& name) const {
  return get_plugin(criteria, name, "criterion");
}

}  // namespace latdim::host
