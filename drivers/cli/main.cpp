#include "program.hpp"
#include "python_delegation.hpp"

int main(int argc, char** argv) {
  return latdim::cli::run_program(argc, argv, [&](const latdim::drivers::Request& request) {
    latdim::cli::delegate_to_python(request, {argv + 1, argv + argc});
  });
}
