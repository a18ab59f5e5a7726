#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "latdim/read.hpp"

namespace latdim::io {

/// A mutable row-major matrix with column names.
struct Block {
  std::vector<double> values;
  std::vector<std::string> names;

  [[nodiscard]] std::size_t get_width() const { return names.size(); }
  [[nodiscard]] Columns to_columns() && { return {std::move(values), std::move(names)}; }
};

/// A data set under construction: `data` holds everything except the values.
struct Recording {
  Dataset data;
  Block channels;
  std::map<std::string, Block> side;
  bool is_binned = false;  ///< The rows are already bins.
  /// The file's FRED-MD code for each channel, or none.
  std::vector<std::size_t> transformation_codes;
  double rows_per_step = 1;  ///< Above 1 once regular repeats of rows have been dropped.
};

/// Applies the binning, delay and transforms in `options`, and records them in the preparation.
void prepare_recording(Recording& recording, const ReadOptions& options);

/// Validates those options, before any file is read.
void check_preparation_options(const ReadOptions& options);

/// Whether all `values` are non-negative integers or missing.
bool are_counts(std::span<const double> values);

/// Throws InputError unless each z-score in `steps` has a mean and a positive scale per channel.
void check_transform_steps(const std::vector<TransformStep>& steps);

}  // namespace latdim::io
