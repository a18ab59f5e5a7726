#include "shell_help.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <format>
#include <ranges>
#include <set>

#include "latdim/join.hpp"
#include "latdim/tasks.hpp"

namespace latdim::cli {
namespace {

std::string escape_roff(const std::string& text) {
  return "\\&" + CLI::detail::find_and_replace(CLI::detail::find_and_replace(text, "\\", "\\e"),
                                               "-", "\\-");
}

/// Appends each leaf command, with its full name.
void collect_commands(const CLI::App& app, const std::string& path,
                      std::vector<std::pair<std::string, const CLI::App*>>& commands) {
  if (app.get_subcommands({}).empty()) commands.emplace_back(path, &app);
  for (const CLI::App* child : app.get_subcommands({}))
    collect_commands(*child, path + " " + child->get_name(), commands);
}

std::string format_option_entry(const CLI::Option& option) {
  const bool takes_value = option.nonpositional() && option.get_expected_max() > 0;
  return std::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", escape_roff(option.get_name()),
                     takes_value ? escape_roff(option.get_type_name()) : "",
                     escape_roff(option.get_description()));
}

/// The valid values of `flag`, if they are a fixed set or the names of plugins or their options.
std::vector<std::string> list_flag_values(const CLI::App& command, const std::string& flag,
                                          const std::vector<std::string>& words) {
  const CLI::Option* option = flag.starts_with("--") ? command.get_option_no_throw(flag) : nullptr;
  if (option == nullptr) return {};
  if (option->get_type_name().contains('|'))
    return CLI::detail::split(option->get_type_name(), '|');
  const bool takes_models = flag == "--model" || flag == "--set";
  const bool takes_criteria = flag == "--by" || flag == "--criteria" || flag == "--set";
  if (!takes_models && !takes_criteria) return {};
  Context context;
  for (const auto& [word, next_word] : std::views::pairwise(words)) {
    if (word == "--plugin-path") context.plugin_paths.push_back(next_word);
  }
  PluginList plugins = list_plugins(context);
  if (!takes_models) plugins.models.clear();
  if (takes_criteria) plugins.models.append_range(plugins.criteria);
  std::vector<std::string> values;
  if (flag == "--model") values.emplace_back(kAutoModel);
  for (const PluginList::Entry& plugin : plugins.models) {
    if (flag != "--set") {
      values.push_back(plugin.name);
    } else {
      for (const std::string& name : plugin.option_names) values.push_back(name + "=");
    }
  }
  return values;
}

}  // namespace

std::string format_manual_page(const CLI::App& app) {
  std::vector<std::pair<std::string, const CLI::App*>> commands;
  collect_commands(app, "latdim", commands);
  std::string synopsis;
  std::string details;
  // The reading, fitting and general options are the same in every command, and are listed once.
  const std::set<std::string> command_groups{"Options", "Command options", "Selection", "Output"};
  std::map<std::string, std::string> shared_groups;
  std::set<std::string> listed_flags;
  for (const auto& [path, command] : commands) {
    std::string operands;
    std::set<std::string> groups;
    details += std::format(".SS {}\n{}.\n", path, escape_roff(command->get_description()));
    for (const CLI::Option* option : command->get_options()) {
      if (option == command->get_help_ptr()) continue;
      if (!option->nonpositional())
        operands += " " + option->get_name() + (option->get_items_expected_max() > 1 ? "..." : "");
      if (command_groups.contains(option->get_group())) {
        details += format_option_entry(*option);
        continue;
      }
      groups.insert(option->get_group());
      if (listed_flags.insert(option->get_name()).second)
        shared_groups[option->get_group()] += format_option_entry(*option);
    }
    details += std::format(".PP\nAlso the options under: {}.\n", join_strings(groups, "; "));
    synopsis += std::format("\\fB{}\\fR\\fI{}\\fR [\\fIoptions\\fR]\n.br\n", path, operands);
  }
  std::string options;
  for (const auto& [group, entries] : shared_groups)
    options += std::format(".SS {}\n{}", group, entries);
  return std::format(R"(.TH LATDIM 1 "" "latdim {}" "User Commands"
.SH NAME
latdim \- how many latent dimensions do my data have?
.SH SYNOPSIS
{}.SH DESCRIPTION
latdim fits a latent-variable model at every plausible size, scores the fits by several criteria,
and says how sure the answer is. Rows of the data are time, and columns are channels.
.SH COMMANDS
{}.SH OPTIONS
{}.SH ENVIRONMENT
.TP
.B LATDIM_PLUGIN_PATH
Further directories of plugins, separated by colons.
.TP
.B LATDIM_INSTRUCTION_SET
Set to baseline, it keeps the models from using AVX2.
.SH EXIT STATUS
0 when done, 1 when the run failed, 2 for bad usage or bad input, and 130 when interrupted.
.SH EXAMPLES
.nf
latdim select recording.csv \-\-report result.html
latdim compare sessions/ \-\-csv picks.csv \-\-resume work
.fi
.SH SEE ALSO
The manual, in share/doc/latdim under the installation's prefix.
)",
                     get_version(), synopsis, details, options);
}

std::string list_completions(const CLI::App& app, const std::vector<std::string>& words) {
  if (words.empty()) return "";
  const CLI::App* command = &app;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    for (const CLI::App* child : command->get_subcommands({})) {
      if (child->get_name() == words[i]) command = child;
    }
  }
  const std::string& prefix = words.back();
  std::set<std::string> choices;
  if (prefix.starts_with('-')) {
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) choices.insert("--" + name);
    }
  } else if (words.size() > 1) {
    const std::string list_prefix = prefix.substr(0, prefix.rfind(',') + 1);
    for (const std::string& value : list_flag_values(*command, words[words.size() - 2], words))
      choices.insert(list_prefix + value);
  }
  for (const CLI::App* child : command->get_subcommands({})) choices.insert(child->get_name());
  std::string lines;
  for (const std::string& choice : choices) {
    if (choice.starts_with(prefix)) lines += choice + "\n";
  }
  return lines;
}

}  // namespace latdim::cli
