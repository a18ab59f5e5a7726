#pragma once

// One function for each thing that a user does. The command line and Python call these.
// All throw InputError for a bad request, Interrupted when cancelled, and Error otherwise.

#include <vector>

#include "latdim/context.hpp"
#include "latdim/dataset.hpp"
#include "latdim/errors.hpp"
#include "latdim/options.hpp"
#include "latdim/out_of_memory.hpp"
#include "latdim/results.hpp"
#include "latdim/saved_model.hpp"

namespace latdim {

/// When cancelled or timed out after a fit has finished, it returns a result with `partial` set.
Selection select(const Dataset& data, const SelectOptions& options = {},
                 const Context& context = {});

FitResult fit(const Dataset& data, const FitOptions& options, const Context& context = {});

/// `data` should have been read with the model's `preparation`; see `with_preparation`.
Inference infer(const SavedModel& model, const Dataset& data, const InferOptions& options = {},
                const Context& context = {});

/// Computes only the log-likelihood.
double score(const SavedModel& model, const Dataset& data, const Context& context = {});

/// Checks every parameter, and returns the model's size. Throws InvalidParameter.
Candidate validate_model(const SavedModel& model, const Context& context = {});

Simulation simulate(const SavedModel& model, const SimulateOptions& options,
                    const Context& context = {});

/// Scores several fits of one size by expected marginal likelihood: the mean, over the other fits,
/// of the log-probability for each step of their latent path under this fit's parameters.
Ranking rank(const std::vector<SavedModel>& models, const Dataset& data,
             const Context& context = {});

PluginList list_plugins(const Context& context = {});

const char* get_version();

}  // namespace latdim
