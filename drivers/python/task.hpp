#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "common/request.hpp"
#include "plugins.hpp"

namespace latdim::python {

/// A request that runs on another thread. Python's calling thread polls it, so that a worker
/// thread waits for the interpreter only in a plugin that is written in Python.
class Task {
 public:
  Task() {
    request_.context.cancelled = [this] { return is_cancelled(); };
    request_.context.progress = [this](const Progress& progress) {
      const std::scoped_lock lock(mutex_);
      progress_ = {progress.done, progress.total};
    };
    request_.context.log = [this](const std::string& message) {
      const std::scoped_lock lock(mutex_);
      messages_.push_back(message);
    };
  }

  drivers::Request& get_request() { return request_; }

  void load_plugins(nb::handle export_plugins) {
    plugins_ = attach_plugins(request_, export_plugins);
  }

  void cancel() { cancelled_ = true; }
  [[nodiscard]] bool is_cancelled() const { return cancelled_; }

  /// The numbers of finished and planned fits.
  [[nodiscard]] std::pair<std::size_t, std::size_t> get_progress() {
    const std::scoped_lock lock(mutex_);
    return progress_;
  }

  std::vector<std::string> take_messages() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(messages_, {});
  }

 private:
  nb::object plugins_;
  drivers::Request request_;
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  std::pair<std::size_t, std::size_t> progress_;
  std::vector<std::string> messages_;
};

}  // namespace latdim::python
