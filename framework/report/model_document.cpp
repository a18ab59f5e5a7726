// The file format of a saved model.

#include "core/files.hpp"
#include "core/json_file.hpp"
#include "core/messages.hpp"
#include "latdim/report.hpp"
#include "latdim/write.hpp"

namespace latdim {
namespace {

constexpr const char* kModelFormat = "latdim-model/1";
constexpr const char* kModelSchema = R"({
  "model!": "", "params!": {}, "options": {}, "preparation": {}, "time_step": 0.5,
  "channels": {"names": [""], "positions": [1], "offered": 1}})";

void decode_model(const Json& document, SavedModel& saved) {
  static const Json schema = Json::parse(kModelSchema);
  check_json_schema(document, schema);
  const auto read_member = [](const Json& parent, const char* key, auto& member) {
    if (parent.contains(key)) parent[key].get_to(member);
  };
  read_member(document, "model", saved.model);
  read_member(document, "params", saved.params);
  read_member(document, "options", saved.options);
  read_member(document, "preparation", saved.preparation);
  const Json channels = document.value("channels", Json::object());
  read_member(channels, "names", saved.channels.names);
  read_member(channels, "positions", saved.channels.positions);
  read_member(channels, "offered", saved.channels.offered);
  if (const double step = document.value("time_step", 0.0); step > 0) saved.time_step = step;
  for (std::size_t& position : saved.channels.positions) {
    if (position == 0 || position > saved.channels.offered) {
      throw_input_error("`positions` must lie between 1 and `offered` ({}), not {}",
                        saved.channels.offered, position);
    }
    --position;
  }
}

}  // namespace

SavedModel SavedModel::load(const std::string& path) {
  return from_json(read_json(path, "model file"), get_display_name(path));
}

SavedModel SavedModel::from_json(const Json& document, const std::string& source) {
  const Json format = document.is_object() ? document.value("format", Json()) : Json();
  if (format != kModelFormat) {
    const bool is_newer =
        format.is_string() && format.get<std::string>().starts_with("latdim-model/");
    throw_input_error("{} has the format {}, not \"{}\"; {}", source, sanitize_text(format.dump()),
                      kModelFormat,
                      is_newer ? "it needs a newer latdim" : "--save-model writes a model");
  }
  SavedModel saved;
  saved.source = source;
  try {
    decode_model(document, saved);
  } catch (const InputError& error) {
    throw_input_error("{}: {}", source, error.what());
  }
  return saved;
}

Json SavedModel::to_json() const {
  Json document{{"format", kModelFormat}, {"model", model}, {"params", params}};
  if (!options.empty()) document["options"] = options;
  if (!preparation.empty()) document["preparation"] = preparation;
  if (time_step) document["time_step"] = *time_step;
  if (!channels.names.empty()) document["channels"]["names"] = channels.names;
  for (const std::size_t position : channels.positions)
    document["channels"]["positions"].push_back(position + 1);
  if (channels.offered > 0) document["channels"]["offered"] = channels.offered;
  return document;
}

void SavedModel::save(const std::string& path) const {
  write_output(path, format_json(to_json()), OutputKind::kModel);
}

}  // namespace latdim
