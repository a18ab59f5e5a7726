#pragma once

// For plugin authors: a project template, and the conformance suite.

#include "latdim/tasks.hpp"

namespace latdim {

/// Writes a new `directory` with a working model or criterion of the same name. Returns the name of
/// its source file. Throws InputError if the directory or such a plugin exists.
std::string write_plugin_template(const std::string& directory, bool criterion,
                                  const Context& context = {});

/// The same for a Python package.
std::string write_python_plugin_template(const std::string& directory, bool criterion,
                                         const Context& context = {});

struct CheckOptions {
  Json set = Json::object();  ///< The plugin's options.
  std::uint64_t seed = kDefaultSeed;
  std::optional<Dataset> data;  ///< If unset, a small sample of a kind that the model takes.
};

struct CheckResult {
  enum class Status : std::uint8_t { kPassed, kFailed, kSkipped };

  Status status = Status::kPassed;
  std::string detail;
  std::vector<std::string> checks = {};  ///< From kLoadingCheck: the other checks that apply.
};

/// The first check, which tests whether the file is a plugin.
inline constexpr const char* kLoadingCheck = "loading";

/// Runs one check in this process, which a faulty plugin may terminate or hang. Throws InputError
/// only for an invalid value in `options.set`. `file` may be that of one of the context's
/// `in_process_plugins`.
CheckResult check_plugin(const std::string& file, const std::string& check,
                         const CheckOptions& options = {}, const Context& context = {});

}  // namespace latdim
