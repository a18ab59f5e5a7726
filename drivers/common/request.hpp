#pragma once

// What the command line, a manifest or a Python call asks for.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "latdim/compare.hpp"

namespace latdim::drivers {

/// The values are bits, so that an option can name a set of commands.
enum Command : std::uint16_t {
  kSelect = 1U << 0U,
  kCompare = 1U << 1U,
  kFit = 1U << 2U,
  kInfer = 1U << 3U,
  kSimulate = 1U << 4U,
  kRank = 1U << 5U,
  kInspect = 1U << 6U,
  kListPlugins = 1U << 7U,
  kNewPlugin = 1U << 8U,
  kCheckPlugin = 1U << 9U,
  kManifestEntry = 1U << 10U,  ///< Not a command: one data set of a comparison.
};

/// One data set: files, or data in memory.
struct DataInput {
  std::vector<std::string> paths;
  decltype(ReadOptions::held) held;  ///< Data in memory that some of `paths` stand for.
  std::vector<std::string> trial_labels;

  [[nodiscard]] std::string get_name() const;
  [[nodiscard]] Dataset load_dataset(ReadOptions options) const;
};

/// Unlike the library, a driver keeps the fitted model only if an output needs it.
inline SelectOptions create_default_options() {
  SelectOptions options;
  options.model = kAutoModel;
  options.keep_model = false;
  return options;
}

/// Each command uses the members that its options are bound to; see option_schema.cpp.
struct Request {
  Command command = kSelect;
  std::string invocation;  ///< The command line or Python call, which a report shows.
  Context context;
  /// Keeps the fitted model and every array in the result, even if no output file needs them.
  bool keep_everything = false;

  DataInput data;
  ReadOptions read;
  std::vector<std::string> model_paths;
  std::vector<SavedModel> models;          ///< Models in memory, in place of `model_paths`.
  std::vector<std::string> setting_paths;  ///< The files that `--set KEY=@FILE` has read.

  /// Its ModelOptions serve every command.
  SelectOptions select = create_default_options();
  bool check_bins = false;
  std::vector<std::string> model_names{kAutoModel};
  CompareOptions compare;

  std::optional<int> dim;
  std::optional<int> states;
  std::string initial_model_path;

  std::string validation_source;  ///< A path, or a percentage such as "50%".

  InferOptions infer;
  std::string latent_path_file;

  std::vector<std::size_t> steps;
  std::optional<std::size_t> trials;
  std::map<std::string, std::string> input_paths;  ///< By the name of the side array.
  std::map<std::string, Columns> input_arrays;

  std::string plugin_path;  ///< The directory of a new plugin, or the file to check.
  bool criterion = false;
  bool python = false;
  double check_timeout = 120;
  /// If set, it gets each check's line as the check ends, and the result has no text.
  std::function<void(const std::string&)> print_check;
  /// If set, it replaces `fork` for each check, so that an interpreter can prepare for it.
  std::function<int()> fork_process;

  std::string json_path;
  std::string model_output_path;
  std::string plant_output_path;
  std::string report_path;
  std::string figure_directory;
  bool prints_full_text = false;
  bool prints_methods = false;
  std::string csv_path;
  std::string array_path;
  std::vector<std::string> array_names;

  /// Whether the fitted model is saved, validated or returned.
  [[nodiscard]] bool needs_model() const {
    return keep_everything || !model_output_path.empty() || !plant_output_path.empty() ||
           !validation_source.empty();
  }

  /// Whether an output shows plots, which need the fitted model.
  [[nodiscard]] bool has_plot_output() const {
    return !report_path.empty() || !figure_directory.empty();
  }
};

}  // namespace latdim::drivers
