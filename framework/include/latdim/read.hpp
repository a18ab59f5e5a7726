#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "latdim/dataset.hpp"
#include "latdim/preparation.hpp"

namespace latdim {

/// Column names, 1-based positions and ranges ("1:18"). An entry may hold several, with commas.
using ColumnList = std::vector<std::string>;

/// The dialect of a text table. Members that are empty are detected from the file.
struct TextOptions {
  std::string separator;  ///< "comma", "semicolon", "tab", "space" or "pipe".
  std::string decimal;    ///< "point" or "comma".
  std::string encoding;   ///< For files with no byte-order mark. UTF-8 if empty.
  std::optional<bool> header;
  std::size_t skip_lines = 0;
  std::string blank_rows;            ///< "skip", "missing" or "trial".
  std::vector<std::string> missing;  ///< Additional tokens that denote a missing entry.
};

/// In-memory data, which is read like a file with the same content.
struct HeldData {
  std::vector<std::size_t> shape;        ///< The shape of `values`.
  std::shared_ptr<const double> values;  ///< Row-major. The reader copies them.
  std::vector<std::string> names;        ///< Column names, which make a matrix a table.
  std::string csv;  ///< Alternatively, CSV text with a header, commas and decimal points.
};

/// What to read from the files, and how to prepare it. docs/data.md explains each option.
struct ReadOptions {
  ColumnList columns;  ///< The channels. If empty, every numeric column with no other use.
  ColumnList ignore_columns;
  ColumnList state_inputs;
  ColumnList obs_inputs;
  ColumnList inputs;                      ///< Both state and observation inputs.
  std::vector<std::string> inputs_files;  ///< Their concatenated rows match the data's.
  std::string inputs_variable;            ///< An array of inputs, in those files or the data's.
  std::optional<std::size_t> input_delay;

  std::string trial_column;
  std::string label_column;
  std::string channel_column;  ///< In a long table, the column that names each row's channel.
  bool split_at_gaps = false;  ///< A gap in the time column starts a new trial.
  bool keep_order = false;     ///< Disables sorting the rows by time.
  std::string repeated_times;  ///< Of different rows with one time: "first", "last" or "keep".
  std::vector<std::string> skip_checks;  ///< The names of the data checks to disable, or "all".

  TextOptions text;
  std::string variable;           ///< An array inside a container.
  std::optional<bool> transpose;  ///< If unset, an ambiguous orientation is an error.
  std::string axes;  ///< The axis order of a 3-D array, such as "channels,time,trials".

  std::optional<double> sample_rate;     ///< Samples or frames per second.
  std::string bin;                       ///< A width with its unit, such as "20ms".
  std::vector<std::string> units;        ///< The spike sorter's groups to keep, or "all".
  bool keep_artefacts = false;           ///< Disables treating extreme counts as missing.
  std::optional<double> min_confidence;  ///< Keypoints below it are missing.
  std::vector<std::string> front;        ///< Body parts. The heading runs from `back` to these.
  std::vector<std::string> back;
  std::string heading_unit;  ///< The unit of a table's heading: "radians" or "degrees".

  /// "pooled" (if empty); "residual", which models deviations from each condition's mean time
  /// course; or "each", which is read as pooled and split by the task.
  std::string conditions;
  std::optional<std::size_t> knots;  ///< The knot count of each time course.

  std::string rows;                    ///< "FIRST:LAST", 1-based, with both ends included.
  std::vector<std::string> where;      ///< "COLUMN=A,B" or "COLUMN!=A"; "all" for no filter.
  std::vector<std::string> transform;  ///< Such as "log" and "diff", in order; or "none".

  /// In-memory data, keyed by the path that it replaces.
  std::map<std::string, std::shared_ptr<const HeldData>> held;

  Preparation trained;              ///< Set by `with_preparation`.
  bool for_saved_model = false;     ///< Set by `with_preparation`.
  std::set<std::string> inherited;  ///< The names of the options that it copied from `trained`.
};

/// Reads `paths` as trials of one data set. "-" is standard input. Throws InputError, naming the
/// file, the location and the cause, if a file is corrupt or ambiguous.
Dataset read_dataset(const std::vector<std::string>& paths, const ReadOptions& options = {});

/// Describes the data. Spike times need no bin width here: without one, `steps` is
/// unset and `spikes` counts them.
DataDescription inspect_files(const std::vector<std::string>& paths,
                              const ReadOptions& options = {});

/// The numeric columns of a table or array, with one row for each step and all trials concatenated.
Columns read_columns(const std::string& path);

/// Returns "counts" if `values` are non-negative integers and at least a quarter are 0, else
/// "real".
std::string detect_value_kind(std::span<const double> values);

/// Options that repeat a `Dataset::preparation` on new data. Values already set in `options` take
/// precedence.
ReadOptions with_preparation(ReadOptions options, const Preparation& preparation);

}  // namespace latdim
