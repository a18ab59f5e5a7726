#pragma once

// Results as text and files. A function that takes Json takes the document from a result's
// `to_json`, so that a saved result can be shown again.

#include <cstdint>
#include <string>

#include "latdim/tasks.hpp"

namespace latdim {

enum class Detail : std::uint8_t {
  kSummary,  ///< The answer and its main tables, shortened to fit a screen.
  kFull,     ///< Every candidate, criterion and table.
};

std::string format_selection(const Json& selection, Detail detail = Detail::kSummary);
std::string format_fit(const Json& fit, Detail detail = Detail::kSummary);
std::string format_comparison(const Json& comparison, Detail detail = Detail::kSummary);
/// A paragraph for a paper on the data, model, criterion and result, and then its references. For a
/// comparison, one for each selection.
std::string format_methods(const Json& document);
/// A row for each result, with each criterion's pick.
std::string format_comparison_csv(const Json& comparison);
std::string format_inference(const Inference& inference);
std::string format_inspection(const DataDescription& data);
std::string format_ranking(const Ranking& ranking);
std::string format_plugins(const PluginList& plugins);

/// Indented, but with each list of numbers on one line.
std::string format_json(const Json& document);

/// Writes named arrays as `.npy` or `.csv`, by the extension of `path`. A `.npy` file takes one
/// array, and has a leading trial axis if there are several trials of one length.
void write_arrays(const std::string& path, const Inference& arrays,
                  const std::vector<std::string>& names);
void write_arrays(const std::string& path, const Simulation& arrays,
                  const std::vector<std::string>& names);

/// Throws InputError if `write_arrays` would reject `path` for these trials.
void check_array_path(const std::string& path, const std::vector<std::size_t>& trial_lengths,
                      std::size_t array_count);

}  // namespace latdim
