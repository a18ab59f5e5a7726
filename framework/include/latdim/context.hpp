#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

struct latdim_plugin;

namespace latdim {

struct FitBatch;

struct Progress {
  std::string stage;
  std::size_t done = 0;
  std::size_t total = 0;  ///< Fits planned so far. It grows as a search finds more to do.
};

/// A plugin that the calling program implements itself, as the Python package does.
struct InProcessPlugin {
  const latdim_plugin* entry = nullptr;  ///< It must outlive the task. Null if loading failed.
  std::string file;                      ///< Where it is defined, for messages.
  std::string error;                     ///< Why `entry` is null.
};

/// How a task runs, as opposed to what it computes. No result depends on anything here but the
/// plugins found.
struct Context {
  int threads = 0;  ///< 0 uses every core.
  /// Searched after the built-in plugins, and before those in LATDIM_PLUGIN_PATH.
  std::vector<std::string> plugin_paths;
  /// These two are called from worker threads, one call at a time.
  std::function<void(const Progress&)> progress;
  std::function<void(const std::string&)> log;
  /// Polled from worker threads, several at once. True cancels the task.
  std::function<bool()> cancelled;
  /// A directory that stores each finished fit, so that an interrupted run does only the rest.
  std::string resume;
  /// Runs a round of fits in other processes; see remote.hpp. Several threads may call it at once.
  std::function<void(const FitBatch&)> run_elsewhere;
  /// Registered after the plugins in files. For `resume`, each must describe its `fingerprint`.
  std::vector<InProcessPlugin> in_process_plugins;
};

}  // namespace latdim
