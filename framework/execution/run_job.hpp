#pragma once

#include "execution/problem.hpp"

namespace latdim::host {

/// Runs `job` on the calling thread. A failure of the fit is returned in the result. Throws
/// InputError for invalid options, and Interrupted if the task is cancelled.
JobResult run_job(const Problem& problem, const Job& job);

EarlyStoppingOptions get_early_stopping(const Problem& problem, const Job& job);

/// Returns a fit at the parameters of `result`.
std::unique_ptr<Fit> restore_fit(const Problem& problem, const GridIndex& index,
                                 const JobResult& result);
/// Returns the parameters of `result` in the compact format.
std::string get_parameters(const Problem& problem, const GridIndex& index, const JobResult& result);

/// The candidate's parameter count, less the `unused_parameters` that its fit reported.
double count_fitted_parameters(const Problem& problem, const GridIndex& index,
                               const JobResult& result);

/// Such as "3 dimensions and 2 states".
std::string format_size(const GridIndex& index);

}  // namespace latdim::host
