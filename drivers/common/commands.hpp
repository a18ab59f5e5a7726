#pragma once

// Runs a Request, for both the command line and Python.

#include <future>

#include "data_sets.hpp"
#include "latdim/figures.hpp"
#include "latdim/report.hpp"

namespace latdim::drivers {

/// Its functions are evaluated on demand, since a Python caller may need only the dimension.
struct CommandResult {
  std::shared_future<Json> document;
  std::function<std::string()> format_text;
  std::optional<SavedModel> model = {};
  std::optional<Pick> selected = {};
  std::shared_ptr<TrialArrays> arrays = {};
  std::function<void()> write_array_file = {};
  std::function<std::string()> render_page = {};
  std::function<std::vector<FigureFile>()> render_figures = {};
  std::string failure = {};  ///< If not empty, why the command failed although it has a result.
};

/// Checks the output paths and runs the command. `write_outputs` then writes the files.
CommandResult run_command(const Request& request);

Comparison compare_data_sets(const Request& request, const std::vector<DataSetEntry>& entries);
CommandResult make_comparison_result(const Request& request, Comparison comparison);

/// The log-likelihood of the request's data under its model.
double score_data(const Request& request);

/// The terminal text for the document of a selection, fit or comparison.
std::string format_document(const Json& document, Detail detail = Detail::kSummary);

CommandResult run_new_plugin(const Request& request);

/// Runs each check in a child process, so that a crash or a hang is reported as a failed check.
CommandResult run_check_plugin(const Request& request);

/// A result whose document and text are already known.
CommandResult make_constant_result(Json document, std::string text);

}  // namespace latdim::drivers
