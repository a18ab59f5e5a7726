#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <vector>

#include "latdim/errors.hpp"
#include "latdim/plugin_abi.h"

namespace latdim::kit {

/// The threads, cancellation and log that the host lends. A default Host runs everything in turn.
class Host {
 public:
  Host() = default;
  explicit Host(const latdim_host* host) : host_(host) {}

  /// Calls `body(i)` for each i < count, and rethrows the exception of the lowest i that threw.
  template <class Body>
  void parallel_for(std::size_t count, const Body& body) const {
    if (host_ == nullptr || count < 2) {
      for (std::size_t i = 0; i < count; ++i) body(i);
      return;
    }
    struct Loop {
      const Body& body;
      std::vector<std::exception_ptr> failures;
    } loop{body, std::vector<std::exception_ptr>(count)};
    const auto run_one = [](void* argument, std::size_t i) {
      auto& state = *static_cast<Loop*>(argument);
      try {
        state.body(i);
      } catch (...) {
        state.failures[i] = std::current_exception();
      }
    };
    host_->parallel_for(host_->context, count, run_one, &loop);
    for (const auto& failure : loop.failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

  void throw_if_cancelled() const {
    if (host_ != nullptr && host_->cancelled(host_->context) != 0) throw Interrupted();
  }

  void log(const std::string& message) const {
    if (host_ != nullptr) host_->log(host_->context, message.c_str());
  }

 private:
  const latdim_host* host_ = nullptr;
};

}  // namespace latdim::kit
