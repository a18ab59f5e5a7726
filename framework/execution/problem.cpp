#include "execution/problem.hpp"

namespace latdim::host {

Problem::Problem(Environment environment, const Model& model, FitSettings settings, DataView view)
    : environment(std::move(environment)),
      model(model),
      settings(std::move(settings)),
      view(std::move(view)),
      size{this->view.count_observed_steps(), this->view.segments.size(),
           this->view.channels.size()},
      prepared(model.prepare_view(this->view, this->settings.options, this->environment.runtime,
                                  this->settings.resumed_params)),
      space(prepared->get_search_space()) {}

const ParameterCount& Problem::count_parameters(const GridIndex& index) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = counts_.find(index); found != counts_.end()) return found->second;
  ParameterCount count;
  try {
    count = prepared->count_parameters(space.get_candidate(index));
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    // The candidate fails. It takes its predecessor's count, so the next size adds both increments.
    const GridIndex smaller = index.dim > space.variants[index.variant].dims.first
                                  ? index.with_dim(index.dim - 1)
                                  : index.with_states(index.states - 1);
    count.parameters = space.is_feasible(smaller) ? count_parameters(smaller).parameters : 0;
    count.error = error.what();
  }
  return counts_.emplace(index, std::move(count)).first->second;
}

bool Problem::supports_early_stopping(const GridIndex& index) const {
  return prepared->supports_warm_start() && count_parameters(index).early_stopping_tolerance;
}

int Problem::get_start_count() const {
  return space.is_closed_form() ? 1 : settings.em.starts.value_or(space.start_count);
}

}  // namespace latdim::host
