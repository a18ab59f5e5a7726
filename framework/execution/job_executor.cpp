#include "execution/job_executor.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/memory.hpp"
#include "execution/result_store.hpp"
#include "execution/run_job.hpp"
#include "execution/serialization.hpp"
#include "latdim/remote.hpp"

namespace latdim::host {
namespace {

class LocalExecutor final : public JobExecutor {
 public:
  explicit LocalExecutor(const Problem& problem) : problem_(problem) {}

  void run_jobs(std::span<const Job> jobs, const Callback& on_finished) const override {
    if (jobs.empty()) return;
    const AvailableMemory available = get_available_memory();
    double largest_bytes = 1;
    for (const Job& job : jobs) {
      const double bytes = problem_.count_parameters(job.index).memory;
      if (bytes <= available.bytes) largest_bytes = std::max(largest_bytes, bytes);
    }
    const auto run_position = [&](std::size_t i) {
      const double bytes = problem_.count_parameters(jobs[i].index).memory;
      if (bytes <= available.bytes) return on_finished(i, run_job(problem_, jobs[i]));
      on_finished(i, {JobResult::Status::kFailed, "it " + available.format_shortfall(bytes)});
    };
    parallel_for(jobs.size(), run_position,
                 static_cast<std::size_t>(std::max(available.bytes / largest_bytes, 1.0)));
  }

 private:
  const Problem& problem_;
};

class RemoteExecutor final : public JobExecutor {
 public:
  explicit RemoteExecutor(const Problem& problem)
      : problem_(problem),
        data_hash_(hash_dataset(*problem.view.data)),
        problem_bytes_(serialize_value(describe_problem(problem))) {}

  void run_jobs(std::span<const Job> jobs, const Callback& on_finished) const override {
    if (jobs.empty()) return;
    std::vector<char> delivered(jobs.size());
    const auto deliver_result = [&](std::size_t position, const std::string& bytes) {
      delivered.at(position) = 1;
      on_finished(position, deserialize_value<JobResult>(bytes));
    };
    FitBatch batch{*problem_.view.data, data_hash_, problem_bytes_, {}, deliver_result};
    for (const Job& job : jobs) batch.fits.push_back(serialize_value(job));
    problem_.environment.runtime.throw_if_cancelled();
    problem_.environment.runtime.get_context().run_elsewhere(batch);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (delivered[i] == 0)
        on_finished(i, {JobResult::Status::kFailed, "no worker gave a result"});
    }
  }

 private:
  const Problem& problem_;
  std::string data_hash_;
  std::string problem_bytes_;
};

class ResumingExecutor final : public JobExecutor {
 public:
  ResumingExecutor(const Problem& problem, ResultStore& store, std::unique_ptr<JobExecutor> inner)
      : store_(store),
        inner_(std::move(inner)),
        problem_hash_(hash_bytes(serialize_value(describe_problem(problem)) +
                                 hash_dataset(*problem.view.data) +
                                 problem.model.get_info().compute_fingerprint())) {}

  void run_jobs(std::span<const Job> jobs, const Callback& on_finished) const override {
    std::vector<Job> pending;
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (const auto bytes = store_.load_entry(create_key(jobs[i]), "fit")) {
        on_finished(i, deserialize_value<JobResult>(*bytes));
      } else {
        pending.push_back(jobs[i]);
        positions.push_back(i);
      }
    }
    inner_->run_jobs(pending, [&](std::size_t i, JobResult result) {
      // Any other failure may be transient, like a lack of memory, so that job runs again.
      if (result.is_ok() || result.is_unbounded())
        store_.save_entry(create_key(pending[i]), serialize_value(result));
      on_finished(positions[i], std::move(result));
    });
  }

 private:
  [[nodiscard]] std::string create_key(const Job& job) const {
    return problem_hash_ + serialize_value(job);
  }

  ResultStore& store_;
  std::unique_ptr<JobExecutor> inner_;
  std::string problem_hash_;
};

}  // namespace

std::unique_ptr<JobExecutor> create_local_executor(const Problem& problem) {
  return std::make_unique<LocalExecutor>(problem);
}

std::unique_ptr<JobExecutor> create_executor(const Problem& problem) {
  const auto& [runtime, store] = problem.environment;
  std::unique_ptr<JobExecutor> executor = create_local_executor(problem);
  // A closed form takes less time than sending it would.
  if (runtime.get_context().run_elsewhere && !problem.space.is_closed_form())
    executor = std::make_unique<RemoteExecutor>(problem);
  if (store == nullptr) return executor;
  return std::make_unique<ResumingExecutor>(problem, *store, std::move(executor));
}

}  // namespace latdim::host
