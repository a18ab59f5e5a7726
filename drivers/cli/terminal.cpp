#include "terminal.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <print>

#include "latdim/errors.hpp"

namespace latdim::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::size_t kBarWidth = 24;

std::atomic<bool> interrupted = false;
std::atomic<bool> cancellable = false;
bool bar_visible = false;

// While files are being read nothing polls for cancellation, so the process exits at once. It also
// does so on a second Ctrl-C.
extern "C" void handle_interrupt(int /*signal*/) {
  if (interrupted.exchange(true) || !cancellable) _exit(kInterruptedStatus);
}

void clear_progress_bar() {
  if (std::exchange(bar_visible, false)) std::fputs("\r\033[K", stderr);
}

void draw_progress_bar(const Progress& progress, Clock::duration elapsed) {
  const std::size_t filled = kBarWidth * progress.done / std::max<std::size_t>(progress.total, 1);
  std::print(stderr, "\r{} [{:#<{}}{: <{}}] {}/{} fits, {} s\033[K", progress.stage, "", filled, "",
             kBarWidth - filled, progress.done, progress.total, elapsed / 1s);
  bar_visible = true;
}

}  // namespace

void attach_terminal(Context& context) {
  std::signal(SIGINT, handle_interrupt);
  // A write beyond the file size limit then fails with an error.
  std::signal(SIGXFSZ, SIG_IGN);
  context.log = print_message;
  context.cancelled = [] { return interrupted.load(); };
  context.progress = [start_time = Clock::now(), next_draw_time = Clock::now() + 500ms,
                      is_terminal = isatty(STDERR_FILENO) != 0](const Progress& progress) mutable {
    cancellable = true;
    if (!is_terminal || Clock::now() < next_draw_time) return;
    next_draw_time = Clock::now() + 100ms;
    draw_progress_bar(progress, Clock::now() - start_time);
  };
}

void defer_interrupt() { cancellable = true; }

void print_output(const std::string& text) {
  clear_progress_bar();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(std::format("cannot write standard output: {}", std::strerror(errno)));
  }
}

void print_message(const std::string& line) {
  clear_progress_bar();
  std::print(stderr, "latdim: {}\n", line);
}

}  // namespace latdim::cli
