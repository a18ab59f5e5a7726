#include "core/json_text.hpp"

#include <format>

#include "core/messages.hpp"
#include "latdim/join.hpp"

namespace latdim::host {

std::string serialize_json(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string format_value(const Json& value) {
  return value.is_string() ? value.get<std::string>() : serialize_json(value);
}

std::string format_options(const Json& options) {
  constexpr std::size_t kMaxValueLength = 30;
  std::vector<std::string> parts;
  for (const auto& item : options.items()) {
    if (item.value() == false) continue;
    parts.push_back(item.key() + "=" +
                    (item.value().is_number_float()
                         ? std::format("{:g}", item.value().get<double>())
                         : sanitize_text(format_value(item.value()), kMaxValueLength)));
  }
  return join_strings(parts, ", ");
}

}  // namespace latdim::host
