#pragma once

// Checks for data that parses, but would give a wrong result if it were modelled as it is.

#include <string>
#include <string_view>
#include <vector>

#include "io/recording.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

// The checks that need the layout of the file, and so run before the tables are concatenated.
inline constexpr std::string_view kAbsentRowsCheck = "absent-rows";
inline constexpr std::string_view kLongTableCheck = "long-table";
// This one also drops the rows whose time repeats.
inline constexpr std::string_view kRepeatedRowsCheck = "repeated-rows";

/// Throws InputError if `options.skip_checks` has an unknown name.
void validate_check_names(const ReadOptions& options);

bool is_check_enabled(const ReadOptions& options, std::string_view name);

/// Runs each enabled check on `recording`, which repairs it and adds a note, or throws InputError.
/// `trial_names` has a name for each trial, for messages.
void run_checks(Recording& recording, std::vector<std::string> trial_names,
                const ReadOptions& options);

}  // namespace latdim::io
