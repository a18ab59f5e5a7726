#pragma once

// The parts of a result that `select` and `fit` share.

#include "selection/screening.hpp"
#include "selection/search.hpp"

namespace latdim::host {

/// `result` is null for a candidate that is not feasible.
CandidateResult describe_candidate(const Problem& problem, const GridIndex& index,
                                   const JobResult* result);

/// Throws InputError unless one of `indices` is feasible. `subject` names them in the message.
void require_feasible(const Problem& problem, const std::vector<GridIndex>& indices,
                      const char* subject);

/// Sets the members of a result that describe the data, the model and its options.
ModelResult describe_model(const Problem& problem, const std::vector<SetAside>& excluded,
                           const GridIndex& index);

/// The model's summary of a fit. A failure is appended to `notes`, since the fit is still valid.
/// The held-out part, which refits the model, is computed only if `criteria` is set.
Summary summarize_fit(const Problem& problem, const CriterionSet* criteria, const GridIndex& index,
                      const JobResult& result, std::vector<std::string>& notes);

SavedModel create_saved_model(const Problem& problem, const GridIndex& index,
                              const JobResult& result, ParameterFormat format);

}  // namespace latdim::host
