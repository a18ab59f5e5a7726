#include "model/options.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/hash.hpp"
#include "core/json_text.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"

namespace latdim::host {
namespace {

/// Returns `value` in the type of the option's default. Throws InputError if it is invalid.
Json validate_value(const OptionInfo& option, Json value) {
  const std::string text = format_value(value);
  const auto reject_value = [&](const std::string& expected) {
    throw_input_error("{} must be {}, not {}", option.name, expected, quote_text(text));
  };
  if (!option.choices.empty()) {
    check_choice(option.name, text, option.choices);
    return value;
  }
  const Json default_value = option.default_value.value_or(Json());
  if (default_value.is_boolean() && !value.is_boolean()) reject_value("true or false");
  if (default_value.is_number_integer() && !value.is_number_integer()) {
    const double number = value.is_number() ? value.get<double>() : std::nan("");
    if (number != std::trunc(number) || std::abs(number) > 1e15) reject_value("a whole number");
    value = static_cast<std::int64_t>(number);
  }
  if (default_value.is_number() && !value.is_number()) reject_value("a number");
  if (option.range) {
    const auto& [minimum, maximum] = *option.range;
    if (!value.is_number() || value < minimum || value > maximum)
      reject_value(std::format("between {} and {}", minimum.dump(), maximum.dump()));
  }
  return value;
}

}  // namespace

bool PluginInfo::has_option(const std::string& key) const {
  return std::ranges::any_of(options, [&](const OptionInfo& option) {
    return key == option.name || key == name + "." + option.name;
  });
}

std::string PluginInfo::compute_fingerprint() const {
  const auto given = description.find("fingerprint");
  return given != description.end() ? serialize_json(*given) : hash_file(code_file);
}

std::pair<std::string, std::string> split_traceback(const std::string& error) {
  const std::size_t position = error.find("\n\n");
  if (position == std::string::npos) return {error, ""};
  return {error.substr(0, position), error.substr(position + 2)};
}

bool ModelInfo::has_axis(const char* axis) const { return std::ranges::contains(axes, axis); }

std::vector<Json> resolve_options(const Json& settings,
                                  const std::vector<const PluginInfo*>& plugins) {
  std::vector<Json> resolved;
  Names known_names;
  for (const PluginInfo* plugin : plugins) {
    Json& values = resolved.emplace_back(Json::object());
    for (const OptionInfo& option : plugin->options) {
      known_names.push_back(option.name);
      if (option.default_value) values[option.name] = *option.default_value;
      for (const std::string& key : {option.name, plugin->name + "." + option.name}) {
        if (settings.contains(key)) values[option.name] = validate_value(option, settings[key]);
      }
    }
  }
  for (const auto& setting : settings.items()) {
    const std::string& key = setting.key();
    if (std::ranges::any_of(plugins, [&](const auto* plugin) { return plugin->has_option(key); }))
      continue;
    throw_input_error("{} and the criteria in use have no option {}.{}", plugins.front()->name,
                      quote_text(key), format_suggestion(key, known_names));
  }
  return resolved;
}

}  // namespace latdim::host
