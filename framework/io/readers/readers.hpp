#pragma once

// One reader for each format. formats.cpp tries them in order.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "io/arrays/container.hpp"
#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// What a reader is offered: a directory, the bytes of a file, or a file that is already parsed
/// into a container or a table.
struct Input {
  std::string source;            ///< The name in messages.
  std::filesystem::path path{};  ///< Empty unless the input can be reopened by its path.
  std::string_view bytes{};
  Container* container = nullptr;
  const Table* table = nullptr;
  bool is_unpacked = false;  ///< Whether `bytes` came from a compressed file.
};

/// Returns nullopt if `input` has another format. Throws InputError if it has this format and is
/// corrupt or ambiguous.
using Reader = std::optional<Table> (*)(const Input& input, const ReadOptions& options);

// Readers of directories.
std::optional<Table> read_phy(const Input& input, const ReadOptions& options);
std::optional<Table> read_alf(const Input& input, const ReadOptions& options);
std::optional<Table> read_suite2p_directory(const Input& input, const ReadOptions& options);
bool is_phy_directory(const std::filesystem::path& directory);
bool is_alf_directory(const std::filesystem::path& directory);
bool is_suite2p_directory(const std::filesystem::path& directory);

// Readers of bytes.
std::optional<Table> read_compressed(const Input& input, const ReadOptions& options);
std::optional<Table> read_edf(const Input& input, const ReadOptions& options);
std::optional<Table> read_suite2p_traces(const Input& input, const ReadOptions& options);
std::optional<Table> read_xlsx(const Input& input, const ReadOptions& options);
/// Recognises the formats that cannot be read, and throws InputError with the way to convert them.
std::optional<Table> reject_unsupported_format(const Input& input, const ReadOptions& options);

// Readers of containers.
std::optional<Table> read_cf(const Input& input, const ReadOptions& options);
std::optional<Table> read_deeplabcut_hdf5(const Input& input, const ReadOptions& options);
std::optional<Table> read_eeglab(const Input& input, const ReadOptions& options);
std::optional<Table> read_fieldtrip(const Input& input, const ReadOptions& options);
std::optional<Table> read_nwb(const Input& input, const ReadOptions& options);
std::optional<Table> read_sleap_analysis(const Input& input, const ReadOptions& options);
std::optional<Table> read_sparse_npz(const Input& input, const ReadOptions& options);
std::optional<Table> read_suite2p_matlab(const Input& input, const ReadOptions& options);

// Readers of tables.
std::optional<Table> read_anipose(const Input& input, const ReadOptions& options);
std::optional<Table> read_sleap_table(const Input& input, const ReadOptions& options);

}  // namespace latdim::io
