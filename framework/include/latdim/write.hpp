#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "latdim/dataset.hpp"

namespace latdim {

/// What an output file holds. An output replaces only an earlier output of the same kind.
enum class OutputKind : std::uint8_t {
  kSelection,
  kFit,
  kComparison,
  kInference,
  kSimulation,
  kRanking,
  kInspection,
  kPluginList,
  kPluginTemplate,
  kPluginCheck,
  kModel,
  kPlant,
  kReport,
  kFigure,
  kComparisonTable,
  kInferenceArrays,
  kSimulationArrays,
};

/// Throws InputError if `path` cannot be written or is one of `input_paths`. Call it before the
/// work. "-", for standard output, always passes.
void check_writable(const std::string& path, const std::vector<std::string>& input_paths);

/// Throws InputError if `path` is a nonempty file other than an unmodified output of this `kind`,
/// or if its extension is that of another format.
void check_replaceable(const std::string& path, OutputKind kind);

/// Whether latdim wrote `path` as an output of this `kind`, and it has not been modified since.
bool is_output_file(const std::string& path, OutputKind kind);

/// Calls `check_replaceable`, writes the file atomically, and records its `kind` and checksum.
void write_output(const std::string& path, std::string_view content, OutputKind kind);

/// Replaces any file at `path` in one step, so a failure leaves the old one whole. Throws Error.
void write_file_atomically(const std::string& path, std::string_view content);

/// The bytes of a `.npy` file of row-major doubles.
std::string to_npy(std::span<const double> values, const std::vector<std::size_t>& shape);

/// The bytes of a `.npy` file of Unicode strings.
std::string to_npy(const std::vector<std::string>& texts, const std::vector<std::size_t>& shape);

/// The bytes of a `.npz` file, given each array's name and the result of `to_npy`.
std::string to_npz(const std::vector<std::pair<std::string, std::string>>& arrays);

/// A column of a table that holds text, with a cell for each row.
struct TextColumn {
  std::string name;
  std::vector<std::string_view> cells;
};

/// A table with a header. Numbers read back exactly, NaN is an empty cell, and a name that a
/// spreadsheet would run as a formula gets a leading apostrophe. So does such a cell of
/// `leading_columns`, which come first.
std::string to_csv(const Columns& columns, const std::vector<TextColumn>& leading_columns = {});

}  // namespace latdim
