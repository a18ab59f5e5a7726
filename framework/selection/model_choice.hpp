#pragma once

// The policy of `--model auto`. It uses only what models declare.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "latdim/results.hpp"
#include "model/model.hpp"

namespace latdim::host {

inline constexpr const char* kSharedSignals = "shared-signals";

/// One model's selection, as far as the choice depends on it.
struct ModelTrial {
  std::string unsuitable_reason = {};  ///< If set, nothing was fitted.
  int dim = 0;
  bool at_limit = false;
  bool is_partial = false;
  Summary summary = {};
};

/// Runs a selection with `model`, up to `max_dim` if that is set and the user gave no --dims. A
/// model whose search space is unsuitable is fitted only if it `is_required`.
using TrialRunner =
    std::function<ModelTrial(const Model& model, std::optional<int> max_dim, bool is_required)>;

struct ModelChoice {
  const Model* model;  ///< The result is that of its last trial.
  std::string reason;
  std::optional<AlternativeEstimate> alternative = {};
};

/// The default models for the kind of `data`, with one that counts shared signals last. Throws
/// InputError if there is none.
std::vector<const Model*> find_default_models(const std::vector<const Model*>& models,
                                              const Dataset& data);

/// Chooses among the default `models`. `settings` are the user's options of models.
ModelChoice choose_model(const std::vector<const Model*>& models, const Dataset& data,
                         const Names& settings, const TrialRunner& run_trial);

}  // namespace latdim::host
