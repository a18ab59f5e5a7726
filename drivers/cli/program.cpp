#include "program.hpp"

#include <new>

#include "command_line.hpp"
#include "common/outputs.hpp"
#include "latdim/report.hpp"
#include "terminal.hpp"

namespace latdim::cli {
namespace {

void run_request(drivers::Request request) {
  attach_terminal(request.context);
  if (request.json_path != "-") request.print_check = print_output;
  const drivers::CommandResult result = run_command(request);
  defer_interrupt();
  // Files are written first, since a closed pipe ends the process. A search's result is printed
  // even if one of them fails.
  std::exception_ptr write_error;
  try {
    write_outputs(request, result);
  } catch (const std::exception&) {
    if (result.arrays) throw;
    write_error = std::current_exception();
  }
  print_output(request.json_path == "-" ? format_json(result.document.get())
                                        : result.format_text());
  if (write_error) std::rethrow_exception(write_error);
  if (request.context.cancelled()) throw Interrupted();
  if (!result.failure.empty()) throw Error(result.failure);
}

int report_error(const std::exception& error, int exit_status) {
  print_message(error.what());
  return exit_status;
}

}  // namespace

int run_program(int argc, const char* const* argv,
                const std::function<void(drivers::Request&)>& prepare_request) {
  try {
    if (auto request = parse_command_line(argc, argv)) {
      prepare_request(*request);
      run_request(std::move(*request));
    }
    return 0;
  } catch (const Interrupted& error) {
    return report_error(error, kInterruptedStatus);
  } catch (const InputError& error) {
    return report_error(error, 2);
  } catch (const std::bad_alloc&) {
    return report_error(OutOfMemory("formatting the result for standard output"), 1);
  } catch (const std::exception& error) {
    return report_error(error, 1);
  }
}

}  // namespace latdim::cli
