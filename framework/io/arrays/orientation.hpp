#pragma once

#include <string>
#include <vector>

#include "io/arrays/container.hpp"
#include "io/table.hpp"
#include "latdim/read.hpp"

namespace latdim::io {

/// The conventions of the program that wrote an array.
struct ArrayOrigin {
  std::string source;
  bool matlab = false;           ///< MATLAB arrays often have trials as the last axis.
  bool suite2p = false;          ///< suite2p stores time in columns for any cell count.
  bool time_in_columns = false;  ///< Known, as in DataHigh and GPFA structs.
};

/// Whether time is the column axis of a matrix. Throws InputError if the shape is ambiguous.
bool has_time_in_columns(std::size_t rows, std::size_t columns, const ReadOptions& options,
                         const ArrayOrigin& origin);

/// A table from a vector, a matrix or a 3-D array.
Table convert_array_to_table(Array array, const ReadOptions& options, const ArrayOrigin& origin);

/// A table from one non-empty matrix for each trial.
Table convert_trials_to_table(std::vector<Array> trials, const ReadOptions& options,
                              const ArrayOrigin& origin);

}  // namespace latdim::io
