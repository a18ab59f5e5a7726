#include <format>

#include "execution/job_executor.hpp"
#include "execution/serialization.hpp"
#include "latdim/remote.hpp"
#include "tasks/session.hpp"

namespace latdim {

struct Worker::State {
  Dataset data;
  Context context;
  host::Session session{context};
  std::unique_ptr<host::Problem> problem = {};
};

Worker::Worker(Dataset data, const std::string& problem, Context context)
    : state_(new State{std::move(data), std::move(context)}) {
  const auto description = host::deserialize_value<host::ProblemDescription>(problem);
  const host::Model& model = state_->session.registry.get_model(description.model_name);
  if (description.versions != host::format_versions(model)) {
    throw Error(std::format("a worker has {}, but the run uses {}", host::format_versions(model),
                            description.versions));
  }
  host::run_on_threads(state_->context.threads, [&] {
    state_->problem = std::make_unique<host::Problem>(state_->session.get_environment(), model,
                                                      description.settings,
                                                      description.create_view(state_->data));
  });
}

Worker::~Worker() = default;

std::string Worker::run(const std::string& fit) const {
  const std::array jobs{host::deserialize_value<host::Job>(fit)};
  std::string bytes;
  host::run_on_threads(state_->context.threads, [&] {
    host::create_local_executor(*state_->problem)
        ->run_jobs(jobs, [&](std::size_t, const host::JobResult& result) {
          bytes = host::serialize_value(result);
        });
  });
  return bytes;
}

}  // namespace latdim
