#include "core/json_file.hpp"

#include <format>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"

namespace latdim {

Json parse_json(std::string_view text, const std::string& source, const std::string& description) {
  constexpr int kMaxNestingDepth = 32;
  const auto check_value = [&](int depth, Json::parse_event_t, const Json& value) {
    // Serialization recurses, so unbounded nesting would overflow the stack.
    if (depth > kMaxNestingDepth)
      throw_input_error("{} is nested too deeply to be a {}", source, description);
    // A NUL character would silently truncate a path or a message.
    if (value.is_string() && value.get_ref<const std::string&>().find('\0') != std::string::npos) {
      throw_input_error("{} is not a {}: {} has a NUL character", source, description,
                        sanitize_text(value.dump()));
    }
    return true;
  };
  try {
    return Json::parse(text, check_value);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw_input_error("{} is not a {}: {}", source, description,
                      sanitize_text(cause.substr(cause.find("] ") + 2), 300));
  }
}

Json read_json(const std::string& path, const std::string& description) {
  const std::string source = get_display_name(path);
  return translate_bad_alloc(source, [&] {
    return parse_json(decode_text(FileBytes(path).view(), "UTF-8", source), source, description);
  });
}

void check_json_schema(const Json& value, const Json& schema, const std::string& key_path) {
  const auto check_type = [&](bool condition, const char* kind) {
    if (!condition)
      throw_input_error("`{}` must be {}, not {}", key_path, kind, sanitize_text(value.dump()));
  };
  if (schema.is_string()) check_type(value.is_string(), "text");
  if (schema.is_boolean()) check_type(value.is_boolean(), "true or false");
  if (schema.is_number_float()) check_type(value.is_number(), "a number");
  if (schema.is_number_integer()) {
    check_type(
        value.is_number_integer() && value.get<double>() >= 0 && value.get<double>() <= kMaxValues,
        "a whole number from 0 to a billion");
  }
  if (schema.is_array()) {
    check_type(value.is_array(), "a list");
    for (std::size_t i = 0; i < value.size(); ++i)
      check_json_schema(value[i], schema[0], std::format("{}[{}]", key_path, i));
  }
  if (!schema.is_object()) return;
  check_type(value.is_object(), "an object");
  for (const auto& item : schema.items()) {
    const std::string key = item.key().substr(0, item.key().find('!'));
    const std::string member_path = key_path.empty() ? key : std::format("{}.{}", key_path, key);
    if (value.contains(key)) {
      check_json_schema(value[key], item.value(), member_path);
    } else if (item.key().ends_with('!')) {
      throw_input_error("there is no `{}`", member_path);
    }
  }
}

}  // namespace latdim
