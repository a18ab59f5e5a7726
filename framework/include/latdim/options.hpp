#pragma once

// The options of each task.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "latdim/dataset.hpp"
#include "latdim/json.hpp"
#include "latdim/saved_model.hpp"

namespace latdim {

inline constexpr std::uint64_t kDefaultSeed = 1;
/// The model name that lets the data choose the model.
inline constexpr const char* kAutoModel = "auto";

/// Sizes from `first` to `last`, inclusive.
struct Range {
  int first = 0;
  int last = 0;

  /// Parses "2:8" or "4". `option_name` appears in error messages.
  static Range parse(const std::string& text, const std::string& option_name);
  [[nodiscard]] bool contains(int size) const { return first <= size && size <= last; }
};

struct EmOptions {
  int max_iterations = 3000;  ///< E-steps, for each start.
  /// Stop when ten iterations gain fewer nats than this. 0 never stops. If unset, the model
  /// decides.
  std::optional<double> tolerance;
  std::optional<int> starts;  ///< For each candidate. If unset, the model decides.
  bool plain_em = false;      ///< Disables acceleration.
};

/// The options that `select` and `fit` share.
struct ModelOptions {
  std::string model;          ///< If empty or "auto", it is chosen from the data.
  Json set = Json::object();  ///< Options of the model and the criteria, by name.
  EmOptions em;
  std::uint64_t seed = kDefaultSeed;
  bool keep_model = true;  ///< False skips serializing the fitted parameters.
};

struct FitOptions : ModelOptions {
  std::optional<int> dim;  ///< Required unless `from` is set.
  std::optional<int> states;
  std::optional<SavedModel> from;  ///< The initial parameters, whose latent basis is kept.
};

struct SelectOptions : ModelOptions {
  std::optional<Range> dims;  ///< If unset, the range grows until larger sizes score worse.
  std::optional<Range> states;
  std::vector<std::string> criteria;   ///< If empty, all but those that run only when named.
  std::string by;                      ///< The deciding criterion. If empty, the model's default.
  std::string strategy = "sweep";      ///< Or "annihilate".
  int bootstrap = 0;                   ///< The number of resamples to repeat the selection on.
  std::optional<double> timeout = {};  ///< Seconds after which a partial result is returned.
};

struct InferOptions {
  int forecast = 0;         ///< Steps to predict beyond the end of each trial.
  double level = 0.95;      ///< The coverage of the intervals.
  bool covariances = true;  ///< False omits the arrays of shape steps x dim x dim.
  /// States for every step, at which to give the joint likelihood. By default, the smoothed means.
  std::optional<Columns> path;
  Json set = Json::object();
  std::uint64_t seed = kDefaultSeed;
};

struct SimulateOptions {
  std::vector<std::size_t> trial_lengths;
  std::map<std::string, Columns> side;  ///< Inputs, with a row for every step of every trial.
  std::uint64_t seed = kDefaultSeed;
};

}  // namespace latdim
