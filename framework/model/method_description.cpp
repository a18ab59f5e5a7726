#include "core/json_text.hpp"
#include "latdim/results.hpp"

namespace latdim {

MethodDescription MethodDescription::from_json(const Json& description) {
  MethodDescription method;
  if (!description.is_object()) return method;
  method.text = host::format_value(description.value("methods", Json("")));
  for (const Json& reference : description.value("references", Json::array()))
    method.references.push_back(host::format_value(reference));
  return method;
}

}  // namespace latdim
