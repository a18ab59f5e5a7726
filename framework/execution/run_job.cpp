#include "execution/run_job.hpp"

#include <algorithm>
#include <format>

#include "core/messages.hpp"
#include "optimize/em_loop.hpp"

namespace latdim::host {
namespace {

constexpr const char* kUnusedParameters = "unused_parameters";
constexpr double kDefaultTolerance = 0.01;
// A candidate's first fit may be its only one, so it runs longer before it may stop early.
constexpr std::size_t kMinFirstIterations = 50;
constexpr std::size_t kMinLaterIterations = 20;
// Most restarts approach the optimum that is already known, and need not reach it.
constexpr double kRestartToleranceShare = 0.25;

std::unique_ptr<Fit> initialize_fit(const Problem& problem, const Job& job) {
  const Candidate candidate = problem.space.get_candidate(job.index);
  if (job.start != Job::Start::kFresh)
    return problem.prepared->adapt_fit(candidate, *job.params, job.start == Job::Start::kExplore);
  // The seed depends only on the job, so that no result depends on what else was fitted.
  const auto offset = static_cast<std::uint64_t>(job.index.dim) * 1000 + job.index.states;
  return problem.prepared->create_fit(candidate, job.start_index,
                                      problem.settings.seed * 0x9E3779B97F4A7C15ULL + offset);
}

/// Iterates until the fit stops, and sets the likelihood, trace and stop reason of `result`.
void optimize_fit(const Problem& problem, const Job& job, Fit& fit, JobResult& result) {
  if (problem.space.is_closed_form()) {
    result.stop_reason = StopReason::kClosedForm;
    result.likelihood = fit.compute_likelihood();
    return;
  }
  if (problem.space.step == StepKind::kInternal) {
    result.likelihood = fit.compute_likelihood();
    result.stop_reason =
        result.likelihood.continues ? StopReason::kIterationLimit : StopReason::kConverged;
    return;
  }
  EmOptions em = problem.settings.em;
  if (!em.tolerance)
    em.tolerance = problem.count_parameters(job.index).tolerance.value_or(kDefaultTolerance);
  em.max_iterations =
      std::clamp(job.max_iterations.value_or(em.max_iterations), 0, em.max_iterations);
  // Only a model whose likelihood is exact allows early stopping.
  const bool has_exact_steps = problem.space.step == StepKind::kMonotone && fit.has_gradient() &&
                               problem.supports_early_stopping(job.index);
  do {
    const EmResult run = run_em(fit, em, get_early_stopping(problem, job), has_exact_steps,
                                problem.environment.runtime);
    result.trace.append_range(run.trace);
    result.stop_reason = run.stop_reason;
    em.max_iterations -= static_cast<int>(run.trace.size());
    result.likelihood = fit.compute_likelihood();
  } while (result.likelihood.continues && result.is_converged());
}

JobResult compute_result(const Problem& problem, const Job& job) {
  problem.environment.runtime.throw_if_cancelled();
  const std::string& count_error = problem.count_parameters(job.index).error;
  if (!count_error.empty()) throw Error(count_error);
  const std::unique_ptr<Fit> fit = initialize_fit(problem, job);
  JobResult result{JobResult::Status::kSucceeded, ""};
  optimize_fit(problem, job, *fit, result);
  if (const std::string& reason = result.likelihood.unbounded_reason; !reason.empty())
    return {JobResult::Status::kUnbounded, "the likelihood is unbounded: " + reason};
  result.trace.push_back(result.likelihood.bound);
  Names quantities = problem.settings.quantities;
  if (job.index.states > 1 && !std::ranges::contains(quantities, kUnusedParameters))
    quantities.emplace_back(kUnusedParameters);
  result.quantities = fit->compute_quantities(quantities);
  if (!problem.space.is_closed_form()) {
    result.params =
        std::make_shared<const std::string>(fit->serialize_parameters(ParameterFormat::kCompact));
  }
  return result;
}

}  // namespace

JobResult run_job(const Problem& problem, const Job& job) {
  try {
    return compute_result(problem, job);
  } catch (const Interrupted&) {
    throw;
  } catch (const InputError& error) {
    // A fresh start fails only on invalid options, unless its parameters diverge. Other jobs also
    // read the parameters of an earlier fit.
    const auto* invalid = dynamic_cast<const InvalidParameter*>(&error);
    const bool diverged =
        invalid != nullptr && invalid->cause() == InvalidParameter::Cause::kNumericallyUnusable;
    if (job.start == Job::Start::kFresh && !diverged) throw;
    return {JobResult::Status::kInvalidInput, error.what()};
  } catch (const std::bad_alloc&) {
    const OutOfMemory error(
        std::format("fitting {} to {}", format_size(job.index), problem.view.data->name));
    return {JobResult::Status::kFailed, error.what()};
  } catch (const std::exception& error) {
    return {JobResult::Status::kFailed, error.what()};
  }
}

EarlyStoppingOptions get_early_stopping(const Problem& problem, const Job& job) {
  if (problem.settings.em.tolerance || !problem.supports_early_stopping(job.index)) return {};
  const bool is_first = job.start == Job::Start::kFresh && job.start_index == 0;
  EarlyStoppingOptions options{
      job.objective_threshold,
      problem.count_parameters(job.index).early_stopping_tolerance.value_or(0),
      is_first ? kMinFirstIterations : kMinLaterIterations};
  if (job.index.dim >= problem.space.min_expensive_dim) options.min_iterations = 0;
  if (job.start != Job::Start::kResume)
    options.min_tolerance = kRestartToleranceShare * options.max_tolerance;
  return options;
}

std::unique_ptr<Fit> restore_fit(const Problem& problem, const GridIndex& index,
                                 const JobResult& result) {
  return result.params ? problem.prepared->load_fit(*result.params)
                       : initialize_fit(problem, {index});
}

std::string get_parameters(const Problem& problem, const GridIndex& index,
                           const JobResult& result) {
  if (result.params) return *result.params;
  return restore_fit(problem, index, result)->serialize_parameters(ParameterFormat::kCompact);
}

double count_fitted_parameters(const Problem& problem, const GridIndex& index,
                               const JobResult& result) {
  const double count = problem.count_parameters(index).parameters;
  const auto unused = result.quantities.find(kUnusedParameters);
  if (unused == result.quantities.end() || !unused->is_number()) return count;
  return count - std::clamp(unused->get<double>(), 0.0, count);
}

std::string format_size(const GridIndex& index) {
  std::string states = format_count(index.states, "state");
  if (index.dim == 0) return states;
  return format_count(index.dim, "dimension") + (index.states > 1 ? " and " + states : "");
}

}  // namespace latdim::host
