// Conversion of an option's value to its type. A number or a switch may also be given as text.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <ranges>

#include "latdim/names.hpp"
#include "option_schema.hpp"

namespace latdim::drivers {
namespace {

/// The largest magnitude at which a double still holds every integer.
constexpr double kMaxExactInteger = 0x1p53;

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Converts "2000.0" and "2e3" to "2000", and returns any other text unchanged.
std::string normalize_integer(const std::string& text) {
  const double number = parse_number<double>(text).value_or(NAN);
  const bool is_integer = std::abs(number) < kMaxExactInteger && number == std::trunc(number);
  return is_integer ? std::to_string(static_cast<std::int64_t>(number)) : text;
}

std::vector<std::string> split_text(const std::string& text, char separator) {
  return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

/// Stores one JSON value in a target of any option type.
class ValueConverter {
 public:
  ValueConverter(const Json& value, const std::string& label) : value_(value), label_(label) {}

  void operator()(bool* target) const {
    if (value_ != true && value_ != false && value_ != "true" && value_ != "false")
      throw_type_error("true or false");
    *target = value_ == true || value_ == "true";
  }

  template <std::integral T>
  void operator()(T* target) const {
    const std::string text = normalize_integer(get_text());
    const std::optional<T> number = parse_number<T>(text);
    if (!number && parse_number<double>(text) >= static_cast<double>(std::numeric_limits<T>::max()))
      throw_type_error(std::format("a whole number up to {}", std::numeric_limits<T>::max()));
    if (!number)
      throw_type_error(std::is_signed_v<T> ? "a whole number" : "a whole number, 0 or more");
    *target = *number;
  }

  void operator()(double* target) const {
    *target = parse_number<double>(get_text()).value_or(NAN);
    if (!std::isfinite(*target)) throw_type_error("a finite number");
  }

  void operator()(std::string* target) const { *target = get_text(); }

  void operator()(Range* target) const {
    const std::vector<std::string> bounds = split_text(get_text(), ':');
    *target = Range::parse(bounds | std::views::transform(normalize_integer) |
                               std::views::join_with(':') | std::ranges::to<std::string>(),
                           label_);
  }

  void operator()(NegatedSwitch negated) const {
    (*this)(&negated.target->emplace());
    *negated.target = *negated.target == false;
  }

  void operator()(ByteCount bytes) const {
    std::string text = get_text();
    std::erase(text, ' ');
    for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (text.ends_with('b')) text.pop_back();
    if (text.ends_with('i')) text.pop_back();
    const std::size_t unit = text.empty() ? text.npos : std::string_view("kmgtp").find(text.back());
    if (unit != text.npos) text.pop_back();
    const double count =
        std::ldexp(parse_number<double>(text).value_or(-1), 10 * static_cast<int>(unit + 1));
    if (!(count >= 0 && count < 0x1p63)) throw_type_error("a size such as 4GB");
    *bytes.target = static_cast<std::size_t>(count);
  }

  void operator()(NameList names) const { convert_list(*names.target, true); }

  void operator()(Json* settings) const {
    if (!value_.is_object()) throw_type_error(R"(names with values, as in {"noise": "full"})");
    settings->update(value_);
  }

  template <class T>
  void operator()(std::optional<T>* target) const {
    (*this)(&target->emplace());
  }

  /// The library splits its own lists of text, in which a comma can be part of an entry.
  template <class T>
  void operator()(std::vector<T>* target) const {
    convert_list(*target, std::is_arithmetic_v<T>);
  }

 private:
  [[noreturn]] void throw_type_error(const std::string& expected) const {
    const std::string text = value_.is_string() ? value_.get<std::string>() : value_.dump();
    throw InputError(std::format("{} takes {}, not '{:.60}'", label_, expected, text));
  }

  [[nodiscard]] std::string get_text() const {
    if (value_.is_string()) return value_.get<std::string>();
    if (!value_.is_number()) throw_type_error("one word or number");
    return normalize_integer(value_.dump());
  }

  template <class T>
  void convert_list(std::vector<T>& target, bool split_at_commas) const {
    target.clear();
    for (const Json& item : value_.is_array() ? value_ : Json::array({value_})) {
      if (item.is_null()) continue;
      const std::string text = ValueConverter(item, label_).get_text();
      for (const Json part : split_at_commas ? split_text(text, ',') : std::vector{text})
        ValueConverter(part, label_)(&target.emplace_back());
    }
  }

  const Json& value_;
  const std::string& label_;
};

/// In the order of OptionTarget.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"switch", "switch", "switch", "integer", "integer", "integer", "integer", "number", "number",
     "text", "range", "size", "text list", "text list", "number list", "integer list", "object"});
static_assert(kTypeNames.size() == std::variant_size_v<OptionTarget>);

}  // namespace

std::string Option::get_flag() const {
  std::string flag = std::format("--{}", name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

bool Option::is_list() const {
  return kTypeNames.at(target.index()).ends_with("list") || std::holds_alternative<Json*>(target);
}

Json Option::get_value() const {
  return std::visit(
      []<class T>(T pointer) -> Json {
        if constexpr (std::is_same_v<T, NameList>) {
          return pointer.target->empty() ? Json() : Json(pointer.target->front());
        } else if constexpr (std::is_same_v<T, std::string*>) {
          return pointer->empty() ? Json() : Json(*pointer);
        } else if constexpr (std::is_arithmetic_v<std::remove_pointer_t<T>>) {
          return *pointer;
        } else {
          return {};
        }
      },
      target);
}

std::string Option::format_help() const {
  const Json value = get_value();
  const bool is_unset = value.is_null() || value == 0 || value == false;
  const std::string text = is_unset            ? std::string(default_text)
                           : value.is_string() ? value.get<std::string>()
                                               : normalize_integer(value.dump());
  return text.empty() ? std::string(help) : std::format("{} (default: {})", help, text);
}

void Option::set_value(const Json& value, const std::string& label) const {
  std::visit(ValueConverter(value, label), target);
}

void apply_options(Request& request, Command command, const Json& options) {
  if (!options.is_object()) throw InputError("`options` must be an object");
  const std::vector<Option> schema = bind_options(request, command);
  for (const auto& [key, value] : options.items()) {
    std::string name = key;
    std::ranges::replace(name, '-', '_');
    const auto option = std::ranges::find(schema, name, &Option::name);
    if (option == schema.end()) {
      const auto names = schema | std::views::transform(&Option::name) |
                         std::ranges::to<std::vector<std::string>>();
      throw InputError(
          std::format("there is no option '{}'.{}", key, format_suggestion(key, names)));
    }
    if (!value.is_null()) option->set_value(value, key);
  }
}

Json export_option_schema() {
  Request defaults;
  Json schema = Json::array();
  for (const Option& option : bind_options(defaults, ~0U)) {
    Json commands = Json::array();
    for (const CommandInfo& info : list_commands()) {
      if ((option.commands & info.command) != 0) commands.push_back(info.name);
    }
    if ((option.commands & kManifestEntry) != 0) commands.push_back("manifest");
    schema.push_back({{"name", option.name},
                      {"flag", option.get_flag()},
                      {"type", kTypeNames.at(option.target.index())},
                      {"value_name", option.value_name},
                      {"default", option.get_value()},
                      {"help", option.format_help()},
                      {"group", option.group},
                      {"commands", commands}});
  }
  return schema;
}

}  // namespace latdim::drivers
