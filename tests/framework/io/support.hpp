#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "latdim/errors.hpp"
#include "latdim/read.hpp"
#include "latdim/write.hpp"

namespace latdim::testing {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Numbers = std::vector<double>;
using OptionsModifier = std::function<void(ReadOptions&)>;

inline const double kNaN = std::nan("");

inline Numbers get_values(const Columns& columns) {
  return {columns.values().begin(), columns.values().end()};
}
inline Numbers get_values(const Dataset& data) { return get_values(data.observations); }

/// Matches equal values, treating NaN as equal to NaN.
inline auto ValuesAre(const Numbers& expected) {
  return ::testing::Pointwise(::testing::NanSensitiveDoubleEq(), expected);
}

inline auto HasNote(const std::string& part) {
  return ::testing::Field(&Dataset::notes, Contains(HasSubstr(part)));
}

inline std::vector<std::string> format_set_aside(const Dataset& data) {
  std::vector<std::string> entries;
  entries.reserve(data.set_aside.size());
  for (const SetAside& column : data.set_aside)
    entries.push_back(column.name + ": " + column.reason);
  return entries;
}

inline std::string read_file_bytes(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// The message of the InputError that `action` throws.
inline std::string catch_input_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(it was accepted)";
}

/// Gives each test its own temporary directory.
class FileTest : public ::testing::Test {
 protected:
  FileTest() {
    std::string pattern = std::filesystem::temp_directory_path() / "latdim-test-XXXXXX";
    directory_ = ::mkdtemp(pattern.data());
  }
  ~FileTest() override { std::filesystem::remove_all(directory_); }

  [[nodiscard]] std::string get_path(const std::string& name) const { return directory_ / name; }

  std::string save_file(const std::string& bytes, const std::string& name = "data.csv") {
    std::filesystem::remove(get_path(name));  // Some file systems flush a file that is overwritten.
    std::ofstream(get_path(name), std::ios::binary) << bytes;
    return get_path(name);
  }

  static Dataset load_files(const std::vector<std::string>& paths,
                            const OptionsModifier& modify_options = {}) {
    ReadOptions options;
    if (modify_options) modify_options(options);
    return read_dataset(paths, options);
  }

  static std::string get_load_error(const std::vector<std::string>& paths,
                                    const OptionsModifier& modify_options = {}) {
    return catch_input_error([&] { load_files(paths, modify_options); });
  }

  Dataset read_content(const std::string& bytes, const OptionsModifier& modify_options = {}) {
    return load_files({save_file(bytes)}, modify_options);
  }

  std::string get_read_error(const std::string& bytes, const OptionsModifier& modify_options = {}) {
    return get_load_error({save_file(bytes)}, modify_options);
  }

 private:
  std::filesystem::path directory_;
};

/// Irregular values, so that no column is detected as time.
inline Numbers generate_signal(std::size_t count) {
  Numbers values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = std::round(1e4 * std::sin(static_cast<double>(i * i + 1))) / 1e4;
  return values;
}

/// Rows of two such values, each after the cells that `prefix` returns.
inline std::string generate_rows(int rows, const std::function<std::string(int)>& prefix) {
  const Numbers values = generate_signal(2 * static_cast<std::size_t>(rows));
  std::ostringstream text;
  for (int row = 0; row < rows; ++row)
    text << prefix(row) << values[2 * row] << ',' << values[2 * row + 1] << '\n';
  return text.str();
}

/// A `.npy` file with any header.
inline std::string build_npy_file(const std::string& type, const std::string& shape,
                                  const std::string& items, bool column_major = false) {
  const std::string header = "{'descr': '" + type +
                             "', 'fortran_order': " + (column_major ? "True" : "False") +
                             ", 'shape': (" + shape + "), }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + items;
}

}  // namespace latdim::testing
