// A new plugin is one of the examples, renamed.

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <format>

#include "abi/plugin_loader.hpp"
#include "abi/registry.hpp"
#include "core/files.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "latdim/authoring.hpp"
#include "latdim/write.hpp"

namespace latdim {
namespace {

constexpr std::size_t kMaxPluginNameLength = 60;

void check_plugin_name(const std::string& name, const host::Registry& registry) {
  const auto is_allowed = [](char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '_';
  };
  if (name.empty() || name.size() > kMaxPluginNameLength || !is_letter(name.front()) ||
      !std::ranges::all_of(name, is_allowed)) {
    throw_input_error(
        "a plugin's name is a letter and then up to {} letters, digits, - or _, not {}",
        kMaxPluginNameLength - 1, quote_text(name));
  }
  const auto check_unused = [&](const host::PluginInfo& plugin) {
    if (plugin.name == name) throw_input_error("{} is already called '{}'", plugin.file, name);
  };
  for (const host::Model* model : registry.models) check_unused(model->get_info());
  for (const host::Criterion* criterion : registry.criteria) check_unused(criterion->get_info());
}

/// Copies the example `starter` to a new `directory`, with the directory's name for `starter_name`.
/// Returns the plugin's name as a Python module's.
std::string copy_starter(const std::string& directory, const std::string& starter,
                         const std::string& starter_name, const Context& context) {
  namespace fs = std::filesystem;
  const fs::path target = (fs::path(directory) / "").parent_path();
  const std::string name = target.filename();
  check_plugin_name(name, host::Registry(context));
  const auto make_module_name = [](const std::string& plugin_name) {
    return "latdim_" + boost::replace_all_copy(plugin_name, "-", "_");
  };
  const auto rename_module = [&](const std::string& text) {
    if (!starter.starts_with("python")) return text;
    return boost::replace_all_copy(text, make_module_name(starter_name), make_module_name(name));
  };
  const fs::path library = host::get_library_directory();
  const fs::directory_iterator files(library / "latdim" / "starters" / starter);
  if (std::error_code error; !fs::create_directory(target, error))
    throw_input_error("cannot make {}: {}", directory,
                      error ? error.message() : "it exists already");
  for (const fs::directory_entry& file : files) {
    // pip compiles the Python files of a wheel, which leaves a __pycache__ directory here.
    if (file.is_directory()) continue;
    std::string text(FileBytes(file.path()).view());
    boost::replace_all(text, starter_name, name);
    boost::replace_all(text, "find_package(latdim REQUIRED",
                       std::format("find_package(latdim REQUIRED HINTS [[{}]]",
                                   (library / "cmake" / "latdim").string()));
    write_file_atomically(target / rename_module(file.path().filename()), rename_module(text));
  }
  return make_module_name(name);
}

}  // namespace

std::string write_plugin_template(const std::string& directory, bool criterion,
                                  const Context& context) {
  copy_starter(directory, criterion ? "aicc" : "factor_analysis",
               criterion ? "aicc" : "factor-analysis", context);
  return criterion ? "criterion.cpp" : "model.cpp";
}

std::string write_python_plugin_template(const std::string& directory, bool criterion,
                                         const Context& context) {
  return copy_starter(directory, criterion ? "python_criterion" : "python_model",
                      criterion ? "hannan-quinn" : "factor-analysis", context) +
         ".py";
}

}  // namespace latdim
