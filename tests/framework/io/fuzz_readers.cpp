// A libFuzzer target. docs/data.md says how to build and run it.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "latdim/errors.hpp"
#include "latdim/read.hpp"

namespace {

/// The `size` of the input selects the options, so that any data file serves as a seed.
latdim::ReadOptions select_options(std::size_t size) {
  latdim::ReadOptions options;
  switch (size % 12) {
    case 0:
      options.transpose = true;
      break;
    case 1:
      options.transpose = false;
      break;
    case 2:
      options.text.header = true;
      break;
    case 3:
      options.text.header = false;
      break;
    case 4:
      options.trial_column = "1";
      options.label_column = "2";
      break;
    case 5:
      options.transform = {"diff,zscore"};
      options.inputs = {"1"};
      options.input_delay = 1;
      break;
    case 6:
      options.bin = "1e3s";
      options.sample_rate = 0.002;
      break;
    case 7:
      options.where = {"1!="};
      options.rows = "2:";
      options.text.blank_rows = "trial";
      break;
    default:
      break;
  }
  return options;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const int file = ::memfd_create("input", 0);
  if (::ftruncate(file, 0) != 0 || ::pwrite(file, bytes, size, 0) < 0) std::abort();
  try {
    // Dumping throws if any name or note is not UTF-8.
    latdim::Json(latdim::inspect_files({"/dev/fd/" + std::to_string(file)}, select_options(size)))
        .dump();
  } catch (const latdim::InputError&) {
    return 0;
  }
  return 0;
}
