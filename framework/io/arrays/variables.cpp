#include "io/arrays/variables.hpp"

#include <algorithm>
#include <cstring>
#include <format>
#include <set>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/arrays/encoding.hpp"
#include "io/recording.hpp"
#include "io/selectors.hpp"

namespace latdim::io {
namespace {

using Kind = Variable::Kind;
using Variables = std::vector<const Variable*>;

std::string format_variable(const Variable& variable) {
  const std::string shape = format_shape(variable.shape);
  switch (variable.kind) {
    case Kind::kNumbers:
      return std::format("{} ({})", variable.name, shape);
    case Kind::kTrials:
      return std::format("{} ({}, the first {})", variable.name,
                         format_count(variable.trials, "trial"), shape);
    case Kind::kTexts:
      return variable.name + " (text)";
    default:
      return std::format("{} ({})", variable.name,
                         variable.type.substr(0, variable.type.find('.')));
  }
}

std::string format_variables(const Variables& variables, std::size_t max_count) {
  std::vector<std::string> lines;
  for (const Variable* variable : variables) lines.push_back(format_variable(*variable));
  return format_list(lines, max_count);
}

/// Keeps one name of each variable that links give several names.
void remove_aliases(Variables& variables) {
  std::set<std::string> targets;
  for (const Variable* variable : variables) {
    if (variable->link_target.empty()) targets.insert(variable->name);
  }
  std::erase_if(variables, [&](const Variable* variable) {
    return !variable->link_target.empty() && !targets.insert(variable->link_target).second;
  });
}

Variables list_variables(const Container& container) {
  Variables all;
  for (const Variable& variable : container.get_variables()) all.push_back(&variable);
  return all;
}

[[noreturn]] void throw_ambiguous_variables(const Variables& candidates,
                                            const std::string& source) {
  throw_input_error("{}: several arrays could be the recording: {}. Choose one with --var", source,
                    format_variables(candidates, 24));
}

std::size_t get_max_axis_length(const Variable& variable) {
  return variable.shape.empty() ? 1 : std::ranges::max(variable.shape);
}

std::size_t count_variable_trials(const Variable& variable) {
  return variable.kind == Kind::kTrials ? variable.trials
         : variable.shape.size() == 3   ? variable.shape[0]
                                        : 0;
}

/// Keeps the `variables` that satisfy `predicate`, unless none does.
template <typename Predicate>
void filter_variables_if_any_match(Variables& variables, Predicate predicate) {
  if (std::ranges::none_of(variables, predicate)) return;
  std::erase_if(variables, [&](const Variable* variable) { return !predicate(variable); });
}

/// Excludes the variables that cannot be the recording: settings, time axes and trial labels.
Variables filter_candidates(Variables variables, const ReadOptions& options) {
  constexpr std::size_t kMinSteps = 10;
  std::erase_if(variables, [](const Variable* variable) {
    return variable->kind == Kind::kTexts || variable->kind == Kind::kOther ||
           variable->shape.empty() || variable->shape.size() > 3 ||
           std::ranges::count(variable->shape, 0) > 0;
  });
  std::vector<std::string> reserved_names = get_label_selectors(options);
  if (options.inputs_files.empty()) reserved_names.push_back(options.inputs_variable);
  filter_variables_if_any_match(variables, [&](const Variable* v) {
    return std::ranges::count(reserved_names, v->name) == 0;
  });

  // DataHigh and GPFA give the recording a fixed name among the fields of a trial.
  std::vector<std::string> known_structs;
  const auto is_known_field = [](const Variable* v) {
    return v->struct_field && v->kind == Kind::kTrials &&
           is_one_of(get_base_name(v->name), {"data", "spikes"});
  };
  std::vector<std::size_t> trial_counts;
  for (const Variable* variable : variables) {
    if (is_known_field(variable)) known_structs.push_back(get_parent_prefix(variable->name));
    if (count_variable_trials(*variable) > 0)
      trial_counts.push_back(count_variable_trials(*variable));
  }
  filter_variables_if_any_match(variables, [&](const Variable* v) {
    return is_known_field(v) || std::ranges::count(known_structs, get_parent_prefix(v->name)) == 0;
  });
  filter_variables_if_any_match(variables, [&](const Variable* v) {
    return v->kind == Kind::kTrials || std::ranges::count(trial_counts, get_vector_length(*v)) == 0;
  });
  filter_variables_if_any_match(variables, [](const Variable* v) {
    const bool vector = std::ranges::count_if(v->shape, [](std::size_t n) { return n > 1; }) <= 1;
    return !vector ||
           !is_one_of(to_lower(get_base_name(v->name)), {"t", "time", "times", "timestamps"});
  });
  filter_variables_if_any_match(variables, [](const Variable* v) {
    return get_max_axis_length(*v) >= kMinSteps ||
           (v->kind == Kind::kTrials && get_vector_length(*v) == 0 &&
            is_one_of(get_base_name(v->name), {"data", "spikes"}));
  });
  return variables;
}

/// Resolves `name` as a full path, else as a struct or group, else as the last component of a path.
Variables find_variables(const Variables& all, std::string name) {
  if (name.starts_with('/')) name.erase(0, 1);
  const auto filter_by_name = [&](auto test) {
    Variables found = all;
    std::erase_if(found, [&](const Variable* variable) { return !test(variable->name); });
    return found;
  };
  Variables found = filter_by_name([&](const std::string& other) { return other == name; });
  if (found.empty()) {
    found = filter_by_name([&](const std::string& other) {
      return other.starts_with(name + ".") || other.starts_with(name + "/");
    });
  }
  return found.empty() ? filter_by_name(
                             [&](const std::string& other) { return get_base_name(other) == name; })
                       : found;
}

/// A `pattern` such as "trial_*" matches one array for each trial, sorted with trial_2 before
/// trial_10.
Variables match_pattern(Variables all, const std::string& pattern) {
  const std::size_t star = pattern.find('*');
  const std::string start = pattern.substr(0, star).substr(pattern.starts_with('/') ? 1 : 0);
  std::erase_if(all, [&](const Variable* v) {
    return v->kind != Kind::kNumbers || !v->name.starts_with(start) ||
           !v->name.ends_with(pattern.substr(star + 1));
  });
  std::ranges::sort(all, [](const Variable* a, const Variable* b) {
    return ::strverscmp(a->name.c_str(), b->name.c_str()) < 0;
  });
  return all;
}

Variables select_variables(const Variables& all, const ReadOptions& options,
                           const std::string& source) {
  const std::string& name = options.variable;
  const bool pattern = name.find('*') != std::string::npos;
  Variables matches = name.empty() ? all
                      : pattern    ? match_pattern(all, name)
                                   : find_variables(all, name);
  if (pattern && !matches.empty()) return matches;
  if (matches.empty() && options.inherited.contains("variable")) matches = all;
  remove_aliases(matches);
  if (all.empty()) throw_input_error("{}: there are no arrays in it", source);
  if (matches.empty()) {
    throw_input_error("{}: there is no array {}. It holds {}", source, quote_text(name),
                      format_variables(all, 24));
  }
  if (matches.size() == 1 && matches[0]->kind == Kind::kOther) {
    throw_input_error("{}: {} holds {}", source, quote_text(matches[0]->name), matches[0]->type);
  }
  if (matches.size() == 1 && matches[0]->kind != Kind::kTexts) return matches;
  Variables candidates = filter_candidates(matches, options);
  if (candidates.empty()) {
    throw_input_error("{}: no array of numbers could be the recording. It holds {}", source,
                      format_variables(matches, 24));
  }
  std::ranges::copy_if(matches, std::back_inserter(candidates), &Variable::may_be_recording);
  if (candidates.size() > 1) throw_ambiguous_variables(candidates, source);
  return candidates;
}

void reject_spike_times(const std::vector<Array>& trials, const std::string& source) {
  const auto is_sorted_vector = [](const Array& trial) {
    return std::ranges::count(trial.shape, trial.values.size()) > 0 &&
           std::ranges::is_sorted(trial.values);
  };
  if (trials.size() < 2 || !std::ranges::all_of(trials, is_sorted_vector)) return;
  throw_input_error(
      "{}: each cell is an increasing vector, like spike times. Save those as a table with the "
      "columns "
      "unit and time (seconds). If they are signals, give --no-transpose",
      source);
}

/// Reads the non-empty trials, and marks them in `kept`.
Table read_trials(Container& container, const Variables& selected, const ReadOptions& options,
                  const ArrayOrigin& origin, std::vector<bool>& kept) {
  std::vector<Array> trials;
  for (const Variable* variable : selected) {
    for (Array& trial : container.read_arrays(*variable)) {
      kept.push_back(!trial.values.empty());
      if (kept.back()) trials.push_back(std::move(trial));
    }
  }
  if (trials.empty()) throw_input_error("{}: every trial is empty", origin.source);
  if (!options.transpose) reject_spike_times(trials, origin.source);
  const std::size_t empty = kept.size() - trials.size();
  Table table = convert_trials_to_table(std::move(trials), options, origin);
  if (empty > 0) table.notes.push_back("left out " + format_count(empty, "empty trial"));
  return table;
}

}  // namespace

std::string get_base_name(const std::string& name) {
  return name.substr(name.find_last_of("./") + 1);
}
std::string get_parent_prefix(const std::string& name) {
  return name.substr(0, name.find_last_of("./") + 1);
}

void add_label_fields(Container& container, const Variable& selected, const std::vector<bool>& kept,
                      const ReadOptions& options, Table& table) {
  const Variables all = list_variables(container);
  const std::size_t trials = kept.empty() ? table.count_trials() : kept.size();
  const auto has_label_length = [&](const Variable* v) {
    return v != &selected &&
           (get_vector_length(*v) == trials || get_vector_length(*v) == table.rows);
  };
  std::vector<std::string> selectors = get_label_selectors(options);
  const Variable* condition = container.find(get_parent_prefix(selected.name) + "condition");
  if (condition != nullptr && get_vector_length(*condition) == trials)
    selectors.emplace_back("condition");
  for (const std::string& selector : selectors) {
    if (table.fields.contains(selector) || (table.named && has_label(table, selector))) continue;
    const Variable* sibling = container.find(get_parent_prefix(selected.name) + selector);
    const Variables found = sibling != nullptr ? Variables{sibling} : find_variables(all, selector);
    if (found.size() != 1) {
      if (parse_unsigned(selector) || !options.trained.empty()) continue;
      Variables lists = all;
      std::erase_if(lists, [&](const Variable* v) { return !has_label_length(v); });
      throw_input_error("{}: there are no labels {}. {}", table.source, quote_text(selector),
                        lists.empty()
                            ? "No list has the right length"
                            : "Lists with the right length: " + format_variables(lists, 24));
    }
    std::vector<std::string> labels;
    if (has_label_length(found[0])) labels = read_labels(container, *found[0]);
    if (labels.size() != trials && labels.size() != table.rows) {
      throw_input_error("{}: {} cannot label {} or {}", table.source, format_variable(*found[0]),
                        format_count(trials, "trial"), format_count(table.rows, "row"));
    }
    if (labels.size() == kept.size()) {
      std::vector<std::string> kept_labels;
      for (std::size_t trial = 0; trial < kept.size(); ++trial) {
        if (kept[trial]) kept_labels.push_back(labels[trial]);
      }
      labels = std::move(kept_labels);
    }
    table.fields[selector] = std::move(labels);
  }
}

std::vector<const Variable*> filter_by_variable_option(const Container& container,
                                                       std::vector<const Variable*> candidates,
                                                       const ReadOptions& options) {
  if (!options.variable.empty()) {
    const Variables named = find_variables(list_variables(container), options.variable);
    Variables matches = candidates;
    std::erase_if(matches, [&](const Variable* variable) {
      const std::string prefix = get_parent_prefix(variable->name);
      return !std::ranges::contains(named, variable) &&
             !prefix.ends_with("/" + options.variable + "/");
    });
    if (!matches.empty() || !named.empty() || !options.inherited.contains("variable"))
      candidates = std::move(matches);
  } else if (options.inputs_files.empty() && !options.inputs_variable.empty()) {
    ReadOptions input_options;
    input_options.variable = options.inputs_variable;
    const Variables inputs = filter_by_variable_option(container, candidates, input_options);
    filter_variables_if_any_match(
        candidates, [&](const Variable* v) { return !std::ranges::contains(inputs, v); });
  }
  remove_aliases(candidates);
  return candidates;
}

const Variable* select_recording(const Container& container,
                                 std::vector<const Variable*> candidates,
                                 const ReadOptions& options, const std::string& source) {
  candidates = filter_by_variable_option(container, std::move(candidates), options);
  if (candidates.size() > 1) throw_ambiguous_variables(candidates, source);
  return candidates.empty() ? nullptr : candidates.front();
}

bool is_variable_requested(const ReadOptions& options) {
  return !options.variable.empty() && !options.inherited.contains("variable");
}

std::string format_variable_source(const std::string& source, const std::string& name) {
  return std::format("{} ({})", source, sanitize_text(name));
}

std::vector<double> read_optional_numbers(Container& container, const std::string& name) {
  const Variable* variable = container.find(name);
  if (variable == nullptr || variable->kind != Kind::kNumbers) return {};
  return std::move(container.read_arrays(*variable).front().values);
}

std::vector<std::string> read_optional_labels(Container& container, const std::string& name) {
  const Variable* variable = container.find(name);
  return variable == nullptr ? std::vector<std::string>() : read_labels(container, *variable);
}

std::size_t get_vector_length(const Variable& variable) {
  if (variable.kind != Kind::kNumbers && variable.kind != Kind::kTexts) return 0;
  if (std::ranges::count_if(variable.shape, [](std::size_t size) { return size != 1; }) > 1)
    return 0;
  return get_max_axis_length(variable);
}

std::vector<std::string> read_labels(Container& container, const Variable& variable) {
  if (variable.kind == Kind::kTexts) return container.read_texts(variable);
  std::vector<std::string> labels;
  if (variable.kind != Kind::kNumbers) return labels;
  const std::vector<Array> arrays = container.read_arrays(variable);
  for (const double value : arrays.front().values) labels.push_back(format_label(value));
  return labels;
}

Array read_required_array(Container& container, const std::string& name,
                          const std::string& source) {
  const Variable* variable = container.find(name);
  if (variable == nullptr || variable->kind != Kind::kNumbers) {
    throw_input_error("{}: it has no array of numbers {}", source, quote_text(name));
  }
  return std::move(container.read_arrays(*variable).front());
}

Table read_container(Container& container, const ReadOptions& options, ArrayOrigin origin) {
  Variables all = list_variables(container);
  const Variables selected = select_variables(all, options, origin.source);
  const Variable& first = *selected.front();
  const std::string name = selected.size() > 1 ? options.variable : first.name;
  origin.source = format_variable_source(origin.source, name);
  origin.time_in_columns = first.struct_field && is_one_of(get_base_name(name), {"data", "spikes"});
  origin.suite2p = origin.matlab && is_one_of(name, {"F", "Fneu", "spks"}) &&
                   container.find("iscell") != nullptr;

  std::vector<bool> kept;
  std::vector<std::string> notes;
  Table table =
      first.kind == Kind::kTrials || selected.size() > 1
          ? read_trials(container, selected, options, origin, kept)
          : convert_array_to_table(read_decoded_array(container, first, notes), options, origin);
  table.variable = name;
  table.notes.append_range(notes);
  add_label_fields(container, first, kept, options, table);
  remove_aliases(all);
  if (options.variable.empty() && all.size() > 1) {
    Variables others = all;
    std::erase(others, &first);
    table.notes.insert(table.notes.begin(),
                       std::format("read {}; the file also holds {}", sanitize_text(name),
                                   format_variables(others, 6)));
  }
  return table;
}

}  // namespace latdim::io
