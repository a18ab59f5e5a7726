#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <format>
#include <print>
#include <set>

#include "common/option_schema.hpp"
#include "latdim/json_file.hpp"
#include "latdim/names.hpp"
#include "latdim/report.hpp"
#include "shell_help.hpp"

namespace latdim::cli {
namespace {

using drivers::Command;
using drivers::Request;

std::string quote_shell_word(const std::string& word) {
  const auto is_safe = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./:,=+@%").contains(static_cast<char>(c));
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  return "'" + CLI::detail::find_and_replace(word, "'", R"('\'')") + "'";
}

/// Adds the arguments that Python gives as objects, and so are not in the option schema.
void add_operands(CLI::App& parser, Command command, Request& request) {
  const auto add_operand = [&](const char* name, auto& target, const char* help) {
    return parser.add_option(name, target, help)->required();
  };
  switch (command) {
    case Command::kListPlugins:
      return;
    case Command::kNewPlugin:
      add_operand("NAME", request.plugin_path, "The name of the plugin and of its directory");
      return;
    case Command::kCheckPlugin:
      add_operand("FILE", request.plugin_path,
                  "The plugin's .so file, or a Python plugin's directory, .py file or name");
      return;
    case Command::kCompare:
      add_operand("DATA", request.data.paths, "Data sets: files, directories, or JSON manifests");
      return;
    case Command::kRank:
      add_operand("--models", request.model_paths, "Saved fits of one dimension")
          ->type_name("FILE...");
      break;
    case Command::kInfer:
    case Command::kSimulate:
      parser
          .add_option_function<std::string>(
              "MODEL", [&](const std::string& path) { request.model_paths = {path}; },
              "A saved or hand-written model")
          ->required();
      if (command == Command::kSimulate) return;
      break;
    default:
      break;
  }
  add_operand("DATA", request.data.paths, "Files of one or more trials; - is standard input");
}

void add_flag(CLI::App& parser, const drivers::Option& option) {
  const std::string help = option.format_help();
  CLI::Option* flag = option.value_name.empty()
                          ? parser.add_flag(option.get_flag(), help)
                          : parser.add_option(option.get_flag(), CLI::callback_t{}, help);
  flag->group(std::string(option.group))->type_name(std::string(option.value_name));
  // Each occurrence takes one value, so that a list never consumes the data files after it.
  if (option.is_list()) flag->take_all();
}

/// Returns the parser of each command.
std::map<const CLI::App*, Command> add_commands(CLI::App& app, Request& request) {
  app.name("latdim")->description("How many latent dimensions do my data have?");
  app.set_version_flag("--version", std::string("latdim ") + get_version());
  app.require_subcommand(0, 1)->allow_extras();
  app.get_formatter()->column_width(32);
  std::map<const CLI::App*, Command> commands;
  CLI::App* parent = &app;
  for (const auto& [command, name, help] : drivers::list_commands()) {
    if (name.starts_with("plugins ") && parent == &app)
      parent = app.add_subcommand("plugins", "Work with model and criterion plugins");
    CLI::App& parser =
        *parent->add_subcommand(std::string(name.substr(name.find(' ') + 1)), std::string(help));
    add_operands(parser, command, request);
    for (const drivers::Option& option : bind_options(request, command)) add_flag(parser, option);
    commands[&parser] = command;
  }
  return commands;
}

/// The innermost subcommand on the command line.
const CLI::App& get_active_parser(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : get_active_parser(*app.get_subcommands().front());
}

void reject_unknown_arguments(const CLI::App& app) {
  const CLI::App& parser = get_active_parser(app);
  const std::vector<std::string> unknown = app.remaining(true);
  if (unknown.empty()) return;
  const std::string argument = unknown.front().substr(0, unknown.front().find('='));
  const bool is_flag = argument.starts_with('-');
  std::vector<std::string> names;
  for (const CLI::Option* option : parser.get_options()) {
    if (is_flag && option->nonpositional()) names.push_back(option->get_name());
  }
  for (const CLI::App* child : parser.get_subcommands({})) names.push_back(child->get_name());
  throw InputError(std::format("{} has no {} '{}'.{}", parser.get_name(),
                               is_flag ? "option" : "command", argument,
                               format_suggestion(argument, names)));
}

/// The value is JSON if it parses as JSON, and otherwise a string.
Json parse_setting_value(const std::string& text, Request& request) {
  if (text.starts_with('@'))
    return read_json(request.setting_paths.emplace_back(text.substr(1)), "JSON value");
  if (text.starts_with('[') || text.starts_with('{'))
    return parse_json(text, "the value of --set", "JSON value (quote it against the shell)");
  const Json value = Json::parse(text, nullptr, false);
  return value.is_discarded() || value.is_structured() ? Json(text) : value;
}

Json parse_settings(const std::vector<std::string>& settings, Request& request) {
  Json object = Json::object();
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos)
      throw InputError("--set takes KEY=VALUE, not '" + setting + "'");
    object[setting.substr(0, equals)] = parse_setting_value(setting.substr(equals + 1), request);
  }
  return object;
}

void apply_flags(const CLI::App& parser, Request& request) {
  const std::vector<drivers::Option> options = bind_options(request, request.command);
  std::set<const CLI::Option*> applied;
  // In the order given, so that the later of --header and --no-header takes effect.
  for (const CLI::Option* flag : parser.parse_order()) {
    const std::string name = flag->get_name();
    const auto option = std::ranges::find(options, name, &drivers::Option::get_flag);
    if (option == options.end() || !applied.insert(flag).second) continue;
    const std::vector<std::string>& values = flag->results();
    option->set_value(name == "--set"     ? parse_settings(values, request)
                      : option->is_list() ? Json(values)
                                          : Json(values.back()),
                      name);
  }
}

/// Handles the hidden commands that the build and the shell use. Returns false for any other.
bool print_generated_text(const CLI::App& app, std::span<const char* const> arguments) {
  const std::string_view name = arguments.empty() ? "" : arguments.front();
  if (name == "__manual") {
    std::print("{}", format_manual_page(app));
  } else if (name == "__complete") {
    std::print("{}", list_completions(app, {arguments.begin() + 1, arguments.end()}));
  } else if (name == "__schema") {
    std::print("{}", format_json(drivers::export_option_schema()));
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::optional<Request> parse_command_line(int argc, const char* const* argv) {
  const std::span arguments(argv + 1, argv + argc);
  Request request;
  CLI::App app;
  const std::map<const CLI::App*, Command> commands = add_commands(app, request);
  if (print_generated_text(app, arguments)) return {};
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    app.exit(success);
    return {};
  } catch (const CLI::ParseError& error) {
    // A misspelt flag is the usual cause of any other error.
    reject_unknown_arguments(app);
    throw InputError(std::format("{}; see --help", error.what()));
  }
  reject_unknown_arguments(app);
  const CLI::App& parser = get_active_parser(app);
  if (!commands.contains(&parser)) throw InputError("a command is needed\n\n" + app.help());
  request.command = commands.at(&parser);
  apply_flags(parser, request);
  if (request.command == Command::kSimulate && request.array_path.empty() &&
      request.json_path.empty()) {
    throw InputError("simulate needs --out FILE");
  }
  request.invocation = "latdim";
  for (const char* argument : arguments) request.invocation += " " + quote_shell_word(argument);
  return request;
}

}  // namespace latdim::cli
