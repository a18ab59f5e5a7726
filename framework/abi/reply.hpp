#pragma once

#include <string>
#include <vector>

#include "latdim/array.hpp"
#include "latdim/errors.hpp"
#include "latdim/plugin_abi.h"

namespace latdim::host {

/// What a plugin sent during one call.
struct Reply {
  std::string text;
  std::vector<Array> arrays;

  /// Returns the callbacks that fill this reply.
  latdim_reply create_receiver();
  /// Throws the exception that corresponds to a `status` other than LATDIM_OK.
  void check_status(latdim_status status) const;

  /// Returns `convert(document)` for the JSON object in `text`. Throws Error if it is malformed.
  template <class Convert>
  [[nodiscard]] auto parse_text(const Convert& convert) const {
    Json document = Json::parse(text, nullptr, false);
    if (!document.is_object()) throw Error("the plugin's reply is not a JSON object");
    try {
      return convert(std::move(document));
    } catch (const Json::exception& error) {
      throw Error(std::string("a reply has the wrong form: ") + error.what());
    }
  }
};

/// Calls a plugin's `function` with `arguments` and a reply, and throws unless it succeeds.
template <class Function, class... Arguments>
Reply call_plugin(Function* function, Arguments... arguments) {
  Reply reply;
  const latdim_reply receiver = reply.create_receiver();
  reply.check_status(function(arguments..., &receiver));
  return reply;
}

/// Returns null if the plugin lacks the extension `id`, or its table is smaller than `Table`.
template <class Table>
const Table* find_extension(const latdim_plugin& entry, const char* id) {
  const auto* table =
      static_cast<const Table*>(entry.extension != nullptr ? entry.extension(id) : nullptr);
  return table != nullptr && table->size >= sizeof(Table) ? table : nullptr;
}

}  // namespace latdim::host
