#include "abi/reply.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "core/messages.hpp"
#include "model/plugin_info.hpp"

namespace latdim::host {
namespace {

// A plugin's message may quote a value of any length.
constexpr std::size_t kMaxMessageLength = 600;
constexpr std::size_t kMaxTracebackLines = 200;

/// Keeps the line breaks of a traceback, and no others.
std::string sanitize_failure(const std::string& text) {
  const auto [message, traceback] = split_traceback(text);
  std::string failure = sanitize_text(message, kMaxMessageLength);
  if (traceback.empty()) return failure;
  failure += '\n';
  for (const auto line : traceback | std::views::split('\n') | std::views::take(kMaxTracebackLines))
    failure += '\n' + sanitize_text(std::string(std::string_view(line)), kMaxMessageLength);
  return failure;
}

}  // namespace

latdim_reply Reply::create_receiver() {
  return {sizeof(latdim_reply), this,
          [](void* self, const char* characters, std::size_t length) {
            static_cast<Reply*>(self)->text.assign(characters, length);
          },
          [](void* self, const latdim_array* array) {
            const std::vector<std::size_t> shape(array->shape, array->shape + array->rank);
            const auto count = std::ranges::fold_left(shape, std::size_t{1}, std::multiplies{});
            Json about = Json::parse(array->about, nullptr, false);
            static_cast<Reply*>(self)->arrays.push_back(
                {array->name, shape, about.is_object() ? std::move(about) : Json::object(),
                 std::vector<double>(array->values, array->values + count)});
          }};
}

void Reply::check_status(latdim_status status) const {
  switch (status) {
    case LATDIM_OK:
      return;
    case LATDIM_BAD_INPUT:
      throw InputError(sanitize_text(text, kMaxMessageLength));
    case LATDIM_CANCELLED:
      throw Interrupted();
    case LATDIM_INVALID_PARAMETER:
      throw parse_text([](const Json& details) {
        return InvalidParameter(
            details.value("parameter", ""),
            static_cast<InvalidParameter::Cause>(details.value("cause", 0)),
            sanitize_text(details.value("message", "a parameter is invalid"), kMaxMessageLength));
      });
    default:
      // The kit sends the exception's `what`, and the ABI has no status for this failure.
      if (text == std::bad_alloc().what()) throw std::bad_alloc();
      throw Error(text.empty() ? "the plugin failed and gave no reason" : sanitize_failure(text));
  }
}

}  // namespace latdim::host
