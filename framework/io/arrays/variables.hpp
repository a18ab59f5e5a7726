#pragma once

#include <string>
#include <vector>

#include "io/arrays/container.hpp"
#include "io/arrays/orientation.hpp"
#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// Reads the array that --var names, or the only one that could be the recording.
Table read_container(Container& container, const ReadOptions& options, ArrayOrigin origin);

/// The `candidates` that --var names, directly or by their struct or group. With no --var, all
/// those that are not inputs.
std::vector<const Variable*> filter_by_variable_option(const Container& container,
                                                       std::vector<const Variable*> candidates,
                                                       const ReadOptions& options);

/// The one of those, or null if there is none. Throws InputError if there are several.
const Variable* select_recording(const Container& container,
                                 std::vector<const Variable*> candidates,
                                 const ReadOptions& options, const std::string& source);

/// Whether the user gave --var, as opposed to a saved model.
bool is_variable_requested(const ReadOptions& options);

/// Adds to `table.fields` the variables that `options` use as labels, and a struct's `condition`.
/// `kept` marks the stored trials of `selected` that are in `table`; it is empty if all are.
void add_label_fields(Container& container, const Variable& selected, const std::vector<bool>& kept,
                      const ReadOptions& options, Table& table);

/// "x" and "group/" for the `name` "group/x". A struct's fields are separated by a dot.
std::string get_base_name(const std::string& name);
std::string get_parent_prefix(const std::string& name);

/// "data.mat (x)".
std::string format_variable_source(const std::string& source, const std::string& name);

/// These return an empty list if there is no such variable.
std::vector<double> read_optional_numbers(Container& container, const std::string& name);
std::vector<std::string> read_optional_labels(Container& container, const std::string& name);

/// Reads a vector of numbers or strings as labels.
std::vector<std::string> read_labels(Container& container, const Variable& variable);

/// The length of a vector of numbers or strings, or 0 for any other `variable`.
std::size_t get_vector_length(const Variable& variable);

/// Throws InputError unless `name` is a numeric array.
Array read_required_array(Container& container, const std::string& name, const std::string& source);

}  // namespace latdim::io
