// `plugins new` and `plugins check`.

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <format>

#include "commands.hpp"
#include "latdim/authoring.hpp"

namespace latdim::drivers {
namespace {

using Status = CheckResult::Status;

constexpr double kMinCheckTimeout = 0.001;
constexpr double kMaxCheckTimeout = 1e6;
/// The other checks depend on the first two, and would only repeat their failure.
constexpr std::size_t kPrerequisiteCheckCount = 2;

[[noreturn]] void run_child_process(int descriptor, const std::function<CheckResult()>& check) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_dump{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  // Whatever the plugin prints must not mix with the result.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  Json reply;
  try {
    const CheckResult result = check();
    reply = {{"status", result.status}, {"detail", result.detail}, {"checks", result.checks}};
  } catch (const std::exception& error) {
    reply = {{"error", error.what()}};
  }
  std::fputs(reply.dump(-1, ' ', false, Json::error_handler_t::replace).c_str(),
             fdopen(descriptor, "w"));
  _exit(std::fflush(nullptr));
}

/// Returns nothing if the pipe is still open after `timeout` seconds.
std::optional<std::string> read_pipe(int descriptor, double timeout) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const auto deadline = std::chrono::steady_clock::now() + Milliseconds(1000 * timeout);
  std::string text;
  for (std::array<char, 4096> buffer{};;) {
    const Milliseconds remaining = deadline - std::chrono::steady_clock::now();
    pollfd readable{descriptor, POLLIN, 0};
    if (remaining.count() <= 0) return {};
    if (poll(&readable, 1, static_cast<int>(remaining.count()) + 1) <= 0) continue;
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count <= 0) return text;
    text.append(buffer.data(), count);
  }
}

CheckResult run_isolated_check(const std::function<CheckResult()>& check, const Request& request) {
  const double timeout = request.check_timeout;
  const auto fork_process = [&] { return request.fork_process ? request.fork_process() : fork(); };
  std::array<int, 2> descriptors{};
  const pid_t child = pipe(descriptors.data()) == 0 ? fork_process() : -1;
  if (child < 0) throw Error(std::format("cannot start a process: {}", std::strerror(errno)));
  if (child == 0) run_child_process(descriptors[1], check);
  close(descriptors[1]);
  const std::optional<std::string> text = read_pipe(descriptors[0], timeout);
  close(descriptors[0]);
  if (!text) kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);

  const Json reply = Json::parse(text.value_or(""), nullptr, false);
  if (reply.contains("error")) throw InputError(reply["error"].get<std::string>());
  if (reply.is_object()) return {reply["status"], reply["detail"], reply["checks"]};
  return {Status::kFailed,
          !text ? std::format("it hung: no answer within {:g} s (see --timeout)", timeout)
          : WIFSIGNALED(status)
              ? std::format("it crashed: {}", strsignal(WTERMSIG(status)))
              : std::format("it ended the process, with status {}", WEXITSTATUS(status))};
}

}  // namespace

CommandResult run_new_plugin(const Request& request) {
  const auto write_template = request.python ? write_python_plugin_template : write_plugin_template;
  const std::string source_name =
      write_template(request.plugin_path, request.criterion, request.context);
  const auto directory = (std::filesystem::path(request.plugin_path) / "").parent_path();
  constexpr std::string_view kPythonSteps =
      "Wrote a working {0} in {1}/{2}. To check, install and use it:\n\n"
      "  latdim plugins check {1}\n"
      "  pip install --editable {1}/\n"
      "  latdim select DATA {3} {4}\n";
  constexpr std::string_view kCppSteps =
      "Wrote a working {0} in {1}/{2}. To build, test and use it:\n\n"
      "  cmake -S {1} -B {1}/build && cmake --build {1}/build\n"
      "  ctest --test-dir {1}/build --output-on-failure\n"
      "  latdim select DATA --plugin-path {1}/build {3} {4}\n";
  const std::string kind = request.criterion ? "criterion" : "model";
  const std::string path = directory.string();
  const std::string flag = request.criterion ? "--by" : "--model";
  const std::string name = directory.filename().string();
  return make_constant_result(
      {{"folder", request.plugin_path}},
      std::vformat(request.python ? kPythonSteps : kCppSteps,
                   std::make_format_args(kind, path, source_name, flag, name)));
}

CommandResult run_check_plugin(const Request& request) {
  const std::string& file = request.plugin_path;
  const bool is_in_process =
      std::ranges::contains(request.context.in_process_plugins, file, &InProcessPlugin::file);
  if (std::error_code ignored; !is_in_process && !std::filesystem::is_regular_file(file, ignored))
    throw InputError(file + " is not a file; `latdim plugins list` gives each plugin's");
  if (request.check_timeout < kMinCheckTimeout || request.check_timeout > kMaxCheckTimeout) {
    throw InputError(std::format("--timeout takes {:g} to {:.0f} seconds, not {:g}",
                                 kMinCheckTimeout, kMaxCheckTimeout, request.check_timeout));
  }
  const Context& context = request.context;
  CheckOptions options{request.select.set, request.select.seed, {}};
  if (!request.data.paths.empty()) options.data = request.data.load_dataset(request.read);

  Json document{{"format", "latdim-check/1"}, {"file", file}, {"passed", true}};
  std::string text;
  std::vector<std::string> names{kLoadingCheck};
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (context.cancelled && context.cancelled()) throw Interrupted();
    const std::string name = names[index];
    const CheckResult result =
        run_isolated_check([&] { return check_plugin(file, name, options, context); }, request);
    names.append_range(result.checks);
    const bool failed = result.status == Status::kFailed;
    const char* status = failed                             ? "failed"
                         : result.status == Status::kPassed ? "passed"
                                                            : "skipped";
    document["checks"].push_back({{"name", name}, {"status", status}, {"detail", result.detail}});
    text += std::format("{:<8} {:<16} {}\n", failed ? "FAILED" : status, name, result.detail);
    if (request.print_check) request.print_check(std::exchange(text, {}));
    if (failed) document["passed"] = false;
    if (failed && index < kPrerequisiteCheckCount) break;
  }
  CommandResult result = make_constant_result(document, text);
  if (!document["passed"]) result.failure = file + " does not conform";
  return result;
}

}  // namespace latdim::drivers
