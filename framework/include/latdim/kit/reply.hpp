#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "latdim/array.hpp"
#include "latdim/errors.hpp"
#include "latdim/json.hpp"
#include "latdim/plugin_abi.h"

namespace latdim::kit {

inline void send_text(const latdim_reply* reply, std::string_view text) {
  reply->text(reply->context, text.data(), text.size());
}

inline void send(const latdim_reply* reply, const Json& json) { send_text(reply, json.dump()); }

inline void send(const latdim_reply* reply, const Answer& answer) {
  send(reply, answer.facts);
  for (const Array& array : answer.arrays) {
    const std::string about = array.about.dump();
    const latdim_array sent{sizeof(latdim_array), array.name.c_str(), about.c_str(),
                            array.shape.size(),   array.shape.data(), array.values.data()};
    reply->array(reply->context, &sent);
  }
}

/// Runs `call`, turning whatever it throws into a status and a message.
template <class Call>
latdim_status guarded(const latdim_reply* reply, const Call& call) noexcept {
  const auto fail = [reply](latdim_status status, std::string_view message) {
    send_text(reply, message);
    return status;
  };
  try {
    call();
    return LATDIM_OK;
  } catch (const InvalidParameter& error) {
    const Json details{{"parameter", error.parameter()},
                       {"cause", static_cast<int>(error.cause())},
                       {"message", error.what()}};
    return fail(LATDIM_INVALID_PARAMETER, details.dump());
  } catch (const InputError& error) {
    return fail(LATDIM_BAD_INPUT, error.what());
  } catch (const Interrupted& error) {
    return fail(LATDIM_CANCELLED, error.what());
  } catch (const std::exception& error) {
    return fail(LATDIM_FAILED, error.what());
  } catch (...) {
    return fail(LATDIM_FAILED, "the plugin threw an exception of unknown type");
  }
}

}  // namespace latdim::kit
