#include <array>

#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

using namespace std::string_view_literals;

struct UnsupportedFormat {
  std::string_view signature;
  std::string_view what;
  std::string_view advice;
};

constexpr auto kUnsupportedFormats = std::to_array<UnsupportedFormat>({
    {"PAR1\x15"sv, "a Parquet file", "Convert it: pandas.read_parquet(FILE).to_csv('data.csv')"},
    {"ARROW1\0"sv, "a Feather or Arrow file",
     "Convert it: pandas.read_feather(FILE).to_csv('data.csv')"},
    {"\xD0\xCF\x11\xE0"sv, "an Excel workbook (xls)", "Save it as xlsx or CSV"},
    {"SQLite format"sv, "an SQLite database", "Export the table as CSV"},
    {"RIFF"sv, "a sound or video file", "Save its samples with numpy.save"},
    {"%PDF-"sv, "a PDF document", "Export the data as CSV"},
    {"# Created by Octave"sv, "in Octave's text format", "Save it with save -v7"},
    {"Octave-1-"sv, "in Octave's binary format", "Save it with save -v7"},
    {"X\n\0\0\0"sv, "an R data file (rds)", "Export the table with write.csv"},
    {"RDX2\n"sv, "an R workspace", "Export the table with write.csv"},
    {"RDX3\n"sv, "an R workspace", "Export the table with write.csv"},
});

}  // namespace

std::optional<Table> reject_unsupported_format(const Input& input, const ReadOptions& /*options*/) {
  const std::string_view bytes = input.bytes;
  const std::string& source = input.source;
  for (const auto& [signature, what, advice] : kUnsupportedFormats) {
    if (bytes.starts_with(signature)) throw_input_error("{}: this is {}. {}", source, what, advice);
  }
  if (bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5) {
    throw_input_error(
        "{}: this is a Python pickle, which is never loaded because that can run code. Save the "
        "array with numpy.save, or the table with to_csv",
        source);
  }
  const std::string name = to_lower(source);
  if (is_one_of(std::filesystem::path(name).extension().string(),
                {".npy", ".npz", ".nwb", ".nc", ".edf", ".bdf", ".xlsx"})) {
    throw_input_error("{}: the file is empty, corrupt or not what its name says", source);
  }
  if (name.ends_with(".mat") && bytes.substr(0, 4).find('\0') != std::string_view::npos) {
    throw_input_error("{}: this is a version 4 MAT-file. Save it with save -v7", source);
  }
  if (name.ends_with(".fdt")) {
    throw_input_error("{}: these are the samples of an EEGLAB data set. Give its .set file",
                      source);
  }
  return std::nullopt;
}

}  // namespace latdim::io
