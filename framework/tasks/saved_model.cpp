#include "tasks/saved_model.hpp"

#include <algorithm>
#include <format>

#include "core/json_text.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"

namespace latdim::host {

DataView match_channels(const SavedModel& model, const Dataset& data) {
  data.validate();
  DataView view(data);
  const SavedModel::Channels& saved = model.channels;
  if (data.named_channels && !saved.names.empty()) {
    const std::vector<std::string>& names = data.observations.names();
    view.channels.clear();
    for (const std::string& name : saved.names) {
      const auto found = std::ranges::find(names, name);
      if (found == names.end()) {
        throw_input_error("{} lacks the channel '{}' of {}.{}", data.name, name, model.source,
                          format_suggestion(name, names));
      }
      view.channels.push_back(found - names.begin());
    }
  } else if (data.channels() == saved.offered && !saved.positions.empty()) {
    view.channels = saved.positions;
  }
  return view;
}

Candidate identify_saved_model(const Registry& registry, const SavedModel& model) {
  Candidate candidate;
  prefix_model_errors(model, [&] {
    candidate = registry.get_model(model.model).identify_candidate(serialize_json(model.params));
  });
  return candidate;
}

void prefix_model_errors(const SavedModel& model, const std::function<void()>& call) {
  try {
    call();
  } catch (const InvalidParameter& error) {
    throw InvalidParameter(error.parameter(), error.cause(), model.source + ": " + error.what());
  } catch (const InputError& error) {
    throw InputError(model.source + ": " + error.what());
  }
}

void attribute_model_errors(const SavedModel& model, const std::function<void()>& task) {
  const auto mentions_source = [&](const Error& error) {
    return std::string_view(error.what()).contains(model.source);
  };
  try {
    task();
  } catch (const Interrupted&) {
    throw;
  } catch (const OutOfMemory&) {
    throw;
  } catch (const InvalidParameter& error) {
    if (mentions_source(error)) throw;
    throw InvalidParameter(error.parameter(), error.cause(), model.source + ": " + error.what());
  } catch (const InputError& error) {
    if (mentions_source(error) || model.source == SavedModel().source) throw;
    throw_input_error("{} (using {})", error.what(), model.source);
  } catch (const Error& error) {
    throw InvalidParameter("", InvalidParameter::Cause::kNumericallyUnusable,
                           std::format("{} is unusable here: {}", model.source, error.what()));
  }
}

}  // namespace latdim::host
