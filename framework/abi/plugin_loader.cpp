#include "abi/plugin_loader.hpp"

#include <dlfcn.h>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <format>
#include <map>
#include <mutex>

#include "abi/adapters.hpp"

namespace latdim::host {
namespace {

template <class Table, class... Function>
bool has_functions(const Table* table, Function Table::*... functions) {
  return table->size >= sizeof(Table) && (... && (table->*functions != nullptr));
}

LoadedPlugin adapt_entry(const std::string& file, const latdim_plugin* entry) {
  if (entry == nullptr) throw Error(file + " gave no plugin");
  if (entry->abi_major != LATDIM_ABI_MAJOR) {
    throw Error(
        std::format("{} was built for plugin ABI version {}, but this latdim has version {}; "
                    "rebuild it against this latdim's headers",
                    file, entry->abi_major, LATDIM_ABI_MAJOR));
  }
  if (entry->size < sizeof(latdim_plugin) || entry->description == nullptr ||
      (entry->model == nullptr) == (entry->criterion == nullptr)) {
    throw Error(file + " must describe itself and be either a model or a criterion");
  }
  using M = latdim_model;
  if (entry->model != nullptr
          ? !has_functions(entry->model, &M::prepare, &M::free_prepared, &M::plan, &M::count,
                           &M::start, &M::identify, &M::load, &M::free_fit, &M::step, &M::score,
                           &M::write)
          : !has_functions(entry->criterion, &latdim_criterion::score)) {
    throw Error(file + " lacks a required function");
  }
  try {
    if (entry->model != nullptr) return {create_model_adapter(*entry, file), nullptr};
    return {nullptr, create_criterion_adapter(*entry, file)};
  } catch (const Json::exception& error) {
    throw Error(std::format("{} has an invalid description: {}", file, error.what()));
  }
}

}  // namespace

const PluginInfo& LoadedPlugin::get_info() const {
  if (model) return model->get_info();
  return criterion->get_info();
}

const LoadedPlugin& load_plugin(const std::string& file) {
  // Never freed: unloading a library while its exception unwinds, or while its thread-local storage
  // exists, would crash.
  static auto* const libraries = new std::vector<boost::dll::shared_library>();
  static auto* const plugins = new std::map<std::string, LoadedPlugin>();
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (const auto found = plugins->find(file); found != plugins->end()) return found->second;

  std::error_code error;
  boost::dll::shared_library library(
      std::filesystem::path(file), error,
      boost::dll::load_mode::rtld_now | boost::dll::load_mode::rtld_local);
  if (error) {
    const char* reason = dlerror();
    throw Error(
        std::format("{} is not a plugin: {}", file, reason != nullptr ? reason : error.message()));
  }
  if (!library.has("latdim_plugin_entry"))
    throw Error(file + " is not a plugin: it does not export latdim_plugin_entry");
  libraries->push_back(std::move(library));
  const latdim_plugin* entry = nullptr;
  try {
    entry = libraries->back().get<const latdim_plugin*()>("latdim_plugin_entry")();
  } catch (const std::exception& thrown) {
    throw Error(std::format("{} threw while describing itself: {}", file, thrown.what()));
  }
  return plugins->emplace(file, adapt_entry(file, entry)).first->second;
}

LoadedPlugin adapt_plugin(const InProcessPlugin& plugin) {
  if (!plugin.error.empty()) throw Error(plugin.error);
  return adapt_entry(plugin.file, plugin.entry);
}

std::filesystem::path get_library_directory() {
  static const std::filesystem::path directory =
      std::filesystem::weakly_canonical(boost::dll::this_line_location()).parent_path();
  return directory;
}

}  // namespace latdim::host
