#pragma once

// What models and criteria declare about themselves. docs/plugins.md explains each member.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "latdim/json.hpp"
#include "latdim/results.hpp"

namespace latdim::host {

using Names = std::vector<std::string>;

/// Splits a plugin's error at its first blank line, into the message and the traceback.
std::pair<std::string, std::string> split_traceback(const std::string& error);

struct OptionInfo {
  std::string name;
  std::optional<Json> default_value;
  Names choices;
  std::optional<std::pair<Json, Json>> range;
  bool for_infer = false;
  /// For each of its values, the kind of sample that the conformance suite uses.
  std::map<std::string, std::string> sample_kinds;
};

struct PluginInfo {
  std::string name;
  std::string version;
  std::string file;
  std::string code_file;  ///< The library that holds its code, to which `file` may only forward.
  std::vector<OptionInfo> options;
  Names capabilities;  ///< The ids of its extensions.
  Json description;    ///< As the plugin wrote it, for `plugins list`.

  /// `key` is an option's name, alone or after the plugin's name, as in "cv.folds".
  [[nodiscard]] bool has_option(const std::string& key) const;
  /// Identifies its code: the description's `fingerprint`, or else the hash of `code_file`.
  [[nodiscard]] std::string compute_fingerprint() const;
};

/// Which channels are removed before a model is prepared.
enum class Screening : std::uint8_t { kDependent, kConstant, kNone };

struct ModelInfo : PluginInfo {
  Names axes;
  Names kinds;
  Names default_for;
  std::string quantity;
  std::string default_criterion;
  std::string path_array;  ///< The posterior array that `rank` exchanges between fits.
  std::vector<HeldOutMeasure> held_out_measures;
  Screening screening = Screening::kDependent;
  double data_copies = 0;
  bool counts_parameters = true;  ///< If false, its counts only order the candidates.
  bool takes_inputs = false;
  bool keeps_average_reference = false;
  bool has_slow_steps = false;  ///< An interrupted search should not wait for further steps.
  bool keeps_exact_mixture = false;
  bool reports_sufficient_size = true;

  [[nodiscard]] bool has_axis(const char* axis) const;
};

struct CriterionInfo : PluginInfo {
  Names required_quantities;
  Names optional_quantities;
  Json example_quantities;  ///< The values that the conformance suite gives it.
  bool requires_held_out = false;
  double per_nat = 1;
  bool only_when_named = false;
  bool is_default = false;
};

}  // namespace latdim::host
