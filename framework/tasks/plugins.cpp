#include "abi/registry.hpp"
#include "latdim/tasks.hpp"

namespace latdim {
namespace {

template <class Plugin>
std::vector<PluginList::Entry> describe_plugins(const std::vector<const Plugin*>& plugins) {
  std::vector<PluginList::Entry> entries;
  for (const Plugin* plugin : plugins) {
    const host::PluginInfo& info = plugin->get_info();
    entries.push_back({info.name, info.file, {}, info.capabilities, info.description});
    for (const host::OptionInfo& option : info.options)
      entries.back().option_names.push_back(option.name);
  }
  return entries;
}

}  // namespace

PluginList list_plugins(const Context& context) {
  const host::Registry registry(context);
  return {describe_plugins(registry.models), describe_plugins(registry.criteria),
          registry.problems};
}

const char* get_version() { return LATDIM_VERSION; }

}  // namespace latdim
