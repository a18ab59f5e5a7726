#pragma once

// The one table of options. The flags, the manifest keys, the Python signatures and
// docs/options.md are all generated from it.

#include <span>
#include <variant>

#include "request.hpp"

namespace latdim::drivers {

/// A switch that stores the opposite of its value.
struct NegatedSwitch {
  std::optional<bool>* target;
};

/// A number of bytes, which may have a unit, as in "4GB".
struct ByteCount {
  std::size_t* target;
};

/// A list of names, whose entries are also split at commas.
struct NameList {
  std::vector<std::string>* target;
};

/// The member of a Request that an option sets. Its type is the option's type.
using OptionTarget =
    std::variant<bool*, std::optional<bool>*, NegatedSwitch, int*, std::optional<int>*,
                 std::size_t*, std::optional<std::size_t>*, double*, std::optional<double>*,
                 std::string*, std::optional<Range>*, ByteCount, std::vector<std::string>*,
                 NameList, std::vector<double>*, std::vector<std::size_t>*, Json*>;

struct Option {
  std::string_view name;  ///< The manifest key and Python keyword.
  OptionTarget target;
  std::string_view value_name;  ///< Empty for a switch. "a|b" lists all valid values.
  unsigned commands;
  std::string_view help;
  /// What it means if `target` is unset or zero.
  std::string_view default_text = {};
  std::string_view group = {};

  [[nodiscard]] std::string get_flag() const;
  /// Whether it takes several values, so that its flag may be repeated.
  [[nodiscard]] bool is_list() const;
  /// The current value of `target`, or null if that is optional or empty.
  [[nodiscard]] Json get_value() const;
  /// `help`, followed by the default.
  [[nodiscard]] std::string format_help() const;
  /// Throws InputError, naming `label`, unless `value` converts to the option's type.
  void set_value(const Json& value, const std::string& label) const;
};

struct CommandInfo {
  Command command;
  std::string_view name;  ///< As typed, such as "plugins list".
  std::string_view help;
};

std::span<const CommandInfo> list_commands();

/// The options of any of `commands`, with their targets in `request`.
std::vector<Option> bind_options(Request& request, unsigned commands);

/// Sets the options of `command` from an object whose keys are their names. Null is ignored.
void apply_options(Request& request, Command command, const Json& options);

/// The commands and options, as input to the generator of Python signatures and documentation.
Json export_option_schema();

}  // namespace latdim::drivers
