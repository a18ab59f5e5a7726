#pragma once

// The result of each task. docs/results.md describes the documents that `to_json` returns.
// A member of type Json holds values that only a plugin interprets.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "latdim/array.hpp"
#include "latdim/candidate.hpp"
#include "latdim/dataset.hpp"
#include "latdim/options.hpp"
#include "latdim/saved_model.hpp"

namespace latdim {

struct RunInfo {
  double seconds = 0;
  int threads = 0;
};

struct CandidateResult {
  Candidate candidate;
  std::optional<double> log_likelihood;  ///< At the returned parameters. Unset after an error.
  std::optional<double> standard_error;  ///< Set if the likelihood is a sampled estimate.
  std::int64_t parameters = 0;           ///< The number of identifiable parameters.
  bool converged = false;
  int iterations = 0;
  std::string stopped;  ///< The reason that the fit ended.
  std::string error;
  std::map<std::string, double> scores;  ///< By criterion. Lower is better.
  std::map<std::string, double> standard_errors;
  Json quantities = Json::object();  ///< The values that the model gave to the criteria.
  std::string traceback;             ///< Of `error`, if the model gave one.
  bool has_parameter_count = true;   ///< False for a model that cannot count its parameters.
};

/// How a plugin describes its method for a paper.
struct MethodDescription {
  std::string text;
  std::vector<std::string> references;

  /// From the keys `methods` and `references` of a plugin's description or summary.
  static MethodDescription from_json(const Json& description);
};

/// The members that the results of `select` and `fit` share.
struct ModelResult {
  DataDescription data;
  std::string model_name;
  std::vector<std::string> axes;  ///< Those of "dim" and "states" that the model has.
  Json options;                   ///< The model's options, with automatic values resolved.
  Answer summary;                 ///< Of the returned model.
  std::vector<std::string> notes;
  std::optional<SavedModel> model;
  RunInfo run;
  MethodDescription model_method;
};

struct FitResult : CandidateResult, ModelResult {
  std::vector<double> trace;  ///< The objective at the start and after each iteration.

  [[nodiscard]] Json to_json() const;
};

/// The candidate with the lowest score under one criterion.
struct Pick {
  std::string criterion;
  Candidate candidate;
  bool at_limit = false;  ///< No larger size was scored, so the size is a lower bound.
  double per_nat = 1;     ///< The criterion's units in one nat.
  /// The score depends only on the likelihood and the parameter count, so it compares models.
  bool ranks_models = false;
  /// Empty if differences between scores measure evidence, in units of log-likelihood. Otherwise
  /// "rule" if they only encode a pick that a rule made, or "unscaled" if they have other units.
  std::string margins = {};
};

struct RunnerUp {
  Candidate candidate;
  double margin = 0;  ///< Nats behind the selected candidate.
};

/// What a model's log-likelihood measures. Only equal `measure` and `of` can be compared.
struct LikelihoodInfo {
  std::string measure = "density";  ///< Or "mass".
  std::string of = "observations";
  std::optional<std::string> estimate;  ///< The approximation method, if it is not exact.
};

/// A ratio that the model computes on held-out data, stored in `CandidateResult::quantities`.
struct HeldOutMeasure {
  std::string name;
  std::string title;
  std::string unit;
};

struct BootstrapResult {
  struct Frequency {
    int dim = 0;
    int states = 1;
    bool at_limit = false;
    int count = 0;
  };

  int draws = 0;
  int failed = 0;
  std::vector<Frequency> picks;
};

/// The selection at one bin width: either `pick` or `error`.
struct BinCheck {
  std::string bin;
  std::optional<Pick> pick;
  std::string error;
};

/// Another model's estimate of a different quantity, from the same automatic choice.
struct AlternativeEstimate {
  std::string model_name;
  std::string quantity;
  int dim = 0;
  bool at_limit = false;
};

struct Selection : ModelResult {
  std::string strategy;
  std::uint64_t seed = kDefaultSeed;
  LikelihoodInfo likelihood;
  std::vector<HeldOutMeasure> held_out_measures;

  Pick selected;
  MethodDescription criterion_method;  ///< Of the criterion of `selected`.
  /// What `dim` counts, such as "shared-signals" or "state-order". Empty if the model does not say.
  std::string quantity;
  std::string model_reason;  ///< Why the model was chosen. Empty if the user named it.
  std::optional<AlternativeEstimate> alternative;
  /// Empty for a complete search. Otherwise "timeout" or "interrupted", and `selected` is the best
  /// of the fits that had finished.
  std::string partial;

  std::vector<Pick> picks;
  std::map<std::string, std::string> not_applicable;  ///< Criteria that could not score, and why.
  std::vector<CandidateResult> candidates;
  std::vector<Candidate> path;  ///< The order in which annihilation visited sizes.

  std::vector<RunnerUp> runners_up;
  /// The smallest size with 95% of the best gain in likelihood over the smallest model.
  std::optional<Candidate> sufficient;
  std::optional<BootstrapResult> bootstrap;
  std::vector<BinCheck> bin_check;

  [[nodiscard]] int dim() const { return selected.candidate.dim; }
  [[nodiscard]] int states() const { return selected.candidate.states; }
  [[nodiscard]] Json to_json() const;
};

/// Arrays over the steps of all trials, concatenated.
struct TrialArrays : Answer {
  std::vector<std::size_t> trial_offsets;
  std::vector<std::string> channel_names;
  // An inference has those of the next five that its data has. The others are empty.
  std::vector<std::string> trial_labels;  ///< The condition of each trial.
  std::vector<std::string> trial_ids;     ///< As in Dataset, unless they only count from 1.
  std::string row_label_name;
  std::vector<std::string> row_labels;    ///< The date, time or name of each step.
  std::vector<std::int64_t> source_rows;  ///< As in RowIndex.

  /// Throws InputError, listing the available names, if no array has this `name`.
  [[nodiscard]] const Array& array(const std::string& name) const;
};

struct Inference : TrialArrays {
  DataDescription data;
  std::string model_name;
  double log_likelihood = 0;
  std::vector<double> trial_log_likelihoods;
  RunInfo run;

  [[nodiscard]] Json to_json() const;
};

struct Simulation : TrialArrays {
  std::string kind = "real";
  std::vector<std::string> conditions;  ///< A label for each trial, or empty.
  std::map<std::string, Columns> side;
  std::optional<double> time_step;

  /// The observations and inputs, ready for another task.
  [[nodiscard]] Dataset to_dataset() const;
  [[nodiscard]] Json to_json() const;
};

struct Ranking {
  struct Entry {
    std::string source;
    double score = 0;  ///< Nats for each step. Higher is better.
    std::optional<double> standard_error;
  };

  DataDescription data;
  std::string best;  ///< The `source` with the highest score.
  std::vector<Entry> models;

  [[nodiscard]] Json to_json() const;
};

struct PluginList {
  struct Entry {
    std::string name;
    std::string file;
    std::vector<std::string> option_names;
    std::vector<std::string> capabilities;  ///< The ids of the extensions that it has.
    Json description;                       ///< As the plugin wrote it.
  };

  std::vector<Entry> models;
  std::vector<Entry> criteria;
  std::vector<std::string> problems;  ///< The files that could not be loaded, and why.

  [[nodiscard]] Json to_json() const;
};

}  // namespace latdim
