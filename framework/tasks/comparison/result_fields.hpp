#pragma once

// The fields of a Comparison, for the binary serialization of execution/serialization.hpp.

#include "execution/serialization.hpp"
#include "latdim/compare.hpp"

namespace latdim {

LATDIM_TIE_FIELDS(Range, first, last)
LATDIM_TIE_FIELDS(ModelOptions, model, set, em, seed, keep_model)
LATDIM_TIE_FIELDS(RunInfo, seconds, threads)
LATDIM_TIE_FIELDS(Array, name, shape, about, values)
LATDIM_TIE_FIELDS(Answer, facts, arrays)
LATDIM_TIE_FIELDS(SavedModel::Channels, names, positions, offered)
LATDIM_TIE_FIELDS(SavedModel, model, params, options, preparation, channels, time_step, source)
LATDIM_TIE_FIELDS(CandidateResult, candidate, log_likelihood, standard_error, parameters, converged,
                  iterations, stopped, error, scores, standard_errors, quantities, traceback,
                  has_parameter_count)
LATDIM_TIE_FIELDS(MethodDescription, text, references)
LATDIM_TIE_FIELDS(ModelResult, data, model_name, axes, options, summary, notes, model, run,
                  model_method)
LATDIM_TIE_FIELDS(Pick, criterion, candidate, at_limit, per_nat, ranks_models, margins)
LATDIM_TIE_FIELDS(RunnerUp, candidate, margin)
LATDIM_TIE_FIELDS(HeldOutMeasure, name, title, unit)
LATDIM_TIE_FIELDS(BootstrapResult::Frequency, dim, states, at_limit, count)
LATDIM_TIE_FIELDS(BootstrapResult, draws, failed, picks)
LATDIM_TIE_FIELDS(BinCheck, bin, pick, error)
LATDIM_TIE_FIELDS(AlternativeEstimate, model_name, quantity, dim, at_limit)
LATDIM_TIE_FIELDS(ModelPreview::Series, name, title, axis, column_count, column_names, columns)
LATDIM_TIE_FIELDS(ModelPreview::Channel, name, observed, predicted, lower, upper, generated)
LATDIM_TIE_FIELDS(ModelPreview::Condition, label, trial_count, means, standard_errors, examples)
LATDIM_TIE_FIELDS(ModelPreview, data_name, data_hash, step_count, channel_count, trial_offsets,
                  time_step, series, state_sequences, channels, notes, has_ordered_rows, time_name,
                  times, has_dates, trial_count, averaged_array, conditions)
LATDIM_TIE_FIELDS(ComparisonEntry, dataset, condition, fraction, model_name, is_automatic,
                  data_hash, true_dim, true_states, selection, preview, error)
LATDIM_TIE_FIELDS(Comparison, results, run)

// A structured binding cannot decompose a derived struct, so add each new member of these by hand.

/// Omits `timeout`, which does not affect a complete selection.
inline auto tie_fields(SelectOptions& tied) {
  return std::tie(static_cast<ModelOptions&>(tied), tied.dims, tied.states, tied.criteria, tied.by,
                  tied.strategy, tied.bootstrap);
}

inline auto tie_fields(Selection& tied) {
  return std::tie(static_cast<ModelResult&>(tied), tied.strategy, tied.seed, tied.likelihood,
                  tied.held_out_measures, tied.selected, tied.criterion_method, tied.quantity,
                  tied.model_reason, tied.alternative, tied.partial, tied.picks,
                  tied.not_applicable, tied.candidates, tied.path, tied.runners_up, tied.sufficient,
                  tied.bootstrap, tied.bin_check);
}

}  // namespace latdim
