#include "option_schema.hpp"

#include <array>

namespace latdim::drivers {
namespace {

constexpr unsigned kSelecting = kSelect | kCompare | kManifestEntry;
constexpr unsigned kFitting = kSelecting | kFit;
constexpr unsigned kReading = kFitting | kInfer | kRank | kInspect | kCheckPlugin;
constexpr unsigned kAllCommands = kManifestEntry - 1;

std::vector<Option> bind_selection_options(Request& request) {
  SelectOptions& select = request.select;
  return {
      {"model", &select.model, "NAME", kSelect | kFit,
       "The model; auto lets select choose it, and gives fit a state-space model"},
      {"model", NameList{&request.model_names}, "LIST", kCompare | kManifestEntry,
       "The models; auto chooses one from the data"},
      {"dims", &select.dims, "A:B", kSelecting, "The dimensions to try",
       "from 0 until larger ones score worse"},
      {"states", &select.states, "A:B", kSelecting,
       "The numbers of states to try, for switching models"},
      {"criteria", &select.criteria, "LIST", kSelecting, "The criteria to show",
       "all but those that run only when named, such as cv"},
      {"by", &select.by, "NAME", kSelecting, "The criterion that decides", "the model's own"},
      {"strategy", &select.strategy, "sweep|annihilate", kSelecting,
       "How to search over the dimensions"},
      {"bootstrap", &select.bootstrap, "N", kSelecting,
       "Repeat the selection on this many resamples"},
      {"timeout", &select.timeout, "SECONDS", kSelecting,
       "Stop a selection after this time, and give the best answer so far"},
      {"check_bins", &request.check_bins, "", kSelect,
       "Repeat the selection at half and double the bin width"},
      {"fractions", &request.compare.fractions, "LIST", kCompare,
       "Also select on these percentages of each data set"},
      {"memory", ByteCount{&request.compare.memory}, "SIZE", kCompare,
       "The budget for data sets in progress, such as 4GB", "half of the available memory"},
      {"resume", &request.context.resume, "DIR", kSelect | kCompare,
       "Store finished fits in this directory, and run only the others"},
  };
}

std::vector<Option> bind_task_options(Request& request) {
  return {
      {"dim", &request.dim, "D", kFit, "The latent dimension"},
      {"states", &request.states, "K", kFit, "The number of states, for switching models"},
      {"from", &request.initial_model_path, "FILE", kFit, "Continue from this saved model"},
      {"validate", &request.validation_source, "FILE", kSelect | kFit,
       "Score the model on this file, or on a share such as 50% that is left out of the fit"},
      {"forecast", &request.infer.forecast, "N", kInfer, "The steps to predict after each trial"},
      {"path", &request.latent_path_file, "FILE", kInfer,
       "Latent states at which to compute the joint likelihood", "the smoothed means"},
      {"level", &request.infer.level, "P", kInfer, "The coverage of the intervals"},
      {"steps", &request.steps, "T", kSimulate,
       "The steps in each trial, or a list for unequal trials"},
      {"trials", &request.trials, "N", kSimulate, "The number of trials of that length", "1"},
      {"inputs_file", &request.input_paths[kInputs], "FILE", kSimulate,
       "Inputs, with a row for each step"},
      {"state_inputs_file", &request.input_paths[kStateInputs], "FILE", kSimulate,
       "Inputs to the state only"},
      {"obs_inputs_file", &request.input_paths[kObsInputs], "FILE", kSimulate,
       "Inputs to the observations only"},
      {"criterion", &request.criterion, "", kNewPlugin, "Write a criterion, not a model"},
      {"python", &request.python, "", kNewPlugin, "Write a Python package, not a C++ project"},
      {"timeout", &request.check_timeout, "SECONDS", kCheckPlugin,
       "The time after which a check counts as hung"},
      {"data", &request.data.paths, "FILE", kCheckPlugin, "The data to check a model on",
       "a built-in sample"},
  };
}

std::vector<Option> bind_output_options(Request& request) {
  return {
      {"json", &request.json_path, "FILE", kAllCommands,
       "Write the result as JSON; on the command line, - is standard output"},
      {"save_model", &request.model_output_path, "FILE", kSelect | kFit,
       "Write the fitted model as JSON"},
      {"save_plant", &request.plant_output_path, "FILE", kSelect | kFit,
       "Write the input-to-output model alone, as .json, .mat or .npz"},
      {"report", &request.report_path, "FILE", kSelect | kCompare,
       "Write an HTML page of plots that works offline"},
      {"figures", &request.figure_directory, "DIR", kSelect | kCompare | kFit,
       "Write each plot to this directory as SVG, at a journal's column width"},
      {"full", &request.prints_full_text, "", kSelect | kCompare | kFit,
       "Print every candidate, criterion and table"},
      {"methods", &request.prints_methods, "", kSelect | kCompare | kFit,
       "Also print a methods paragraph for a paper, with its references"},
      {"csv", &request.csv_path, "FILE", kCompare, "Write the table of picks"},
      {"out", &request.array_path, "FILE", kInfer | kSimulate,
       "Write arrays to .npy, .npz or .csv, or everything to .json"},
      {"what", NameList{&request.array_names}, "LIST", kInfer, "The arrays to write",
       "smoothed_means, state_path or forecast"},
      {"what", NameList{&request.array_names}, "LIST", kSimulate, "The arrays to write",
       "observations"},
  };
}

std::vector<Option> bind_fitting_options(Request& request) {
  EmOptions& em = request.select.em;
  return {
      {"max_iter", &em.max_iterations, "N", kFitting, "The iteration limit for each start"},
      {"tol", &em.tolerance, "NATS", kFitting, "Stop when ten iterations gain less than this",
       "0.01; more for switching models"},
      {"starts", &em.starts, "N", kFitting, "The number of starting points for each candidate",
       "the model's own"},
      {"plain_em", &em.plain_em, "", kFitting, "Use EM with no acceleration"},
  };
}

std::vector<Option> bind_column_options(Request& request) {
  ReadOptions& read = request.read;
  return {
      {"columns", &read.columns, "COLUMNS", kReading,
       "The channels to model, such as 1:18 or x,y,z"},
      {"ignore_columns", &read.ignore_columns, "COLUMNS", kReading, "The columns to exclude"},
      {"inputs", &read.inputs, "COLUMNS", kReading,
       "Inputs to both the state and the observations"},
      {"state_inputs", &read.state_inputs, "COLUMNS", kReading, "Inputs to the state only"},
      {"obs_inputs", &read.obs_inputs, "COLUMNS", kReading, "Inputs to the observations only"},
      {"inputs_file", &read.inputs_files, "FILE", kReading, "Read the inputs from this file"},
      {"inputs_var", &read.inputs_variable, "NAME", kReading, "Read the inputs from this array"},
      {"trial_column", &read.trial_column, "COLUMN", kReading,
       "A new value in this column starts a new trial"},
      {"label_column", &read.label_column, "COLUMN", kReading,
       "The column with each trial's condition"},
      {"channel_column", &read.channel_column, "COLUMN", kReading,
       "In a long table, the column that names each row's channel"},
      {"split_at_gaps", &read.split_at_gaps, "", kReading,
       "A gap in the time column starts a new trial"},
      {"keep_order", &read.keep_order, "", kReading, "Do not sort the rows by time"},
      {"repeated_times", &read.repeated_times, "first|last|keep", kReading,
       "Which of the rows that share a time to use"},
      {"skip_checks", &read.skip_checks, "LIST", kReading,
       "Do not run these checks on the data, or all"},
  };
}

std::vector<Option> bind_preparation_options(Request& request) {
  ReadOptions& read = request.read;
  return {
      {"rows", &read.rows, "FIRST:LAST", kReading, "Keep these rows of each file"},
      {"where", &read.where, "COLUMN=A,B", kReading,
       "Keep the rows with these labels; != drops them"},
      {"transform", &read.transform, "LIST", kReading,
       "Apply codes, diff, log, log1p, sqrt or zscore, in order"},
      {"input_delay", &read.input_delay, "N", kReading, "Inputs act this many steps later"},
      {"sample_rate", &read.sample_rate, "HZ", kReading, "Samples or frames per second"},
      {"bin", &read.bin, "WIDTH", kReading, "Count spikes in bins of this width, such as 20ms"},
      {"units", &read.units, "LIST", kReading, "The sorted units to keep: good, mua or all",
       "good"},
      {"keep_artefacts", &read.keep_artefacts, "", kReading,
       "Keep the few counts that are far above all others"},
      {"min_confidence", &read.min_confidence, "P", kReading,
       "Keypoints with a lower confidence are missing"},
      {"front", &read.front, "PARTS", kReading, "The body parts at the front of the animal"},
      {"back", &read.back, "PARTS", kReading, "The body parts at the back of the animal"},
      {"heading_unit", &read.heading_unit, "radians|degrees", kReading,
       "The unit of a table's heading column"},
      {"conditions", &read.conditions, "pooled|each|residual", kReading,
       "Pool the conditions, select on each, or model the residuals around each one's mean time "
       "course",
       "pooled"},
      {"knots", &read.knots, "N", kReading, "The number of knots in each mean time course", "10"},
  };
}

std::vector<Option> bind_layout_options(Request& request) {
  ReadOptions& read = request.read;
  TextOptions& text = read.text;
  return {
      {"var", &read.variable, "NAME", kReading, "The array, series or sheet to read from the file"},
      {"transpose", &read.transpose, "", kReading, "Time runs along the columns"},
      {"no_transpose", NegatedSwitch{&read.transpose}, "", kReading, "Time runs down the rows"},
      {"axes", &read.axes, "ORDER", kReading,
       "The axes of a 3-D array, such as channels,time,trials"},
      {"header", &text.header, "", kReading, "The first row holds names"},
      {"no_header", NegatedSwitch{&text.header}, "", kReading, "The first row holds data"},
      {"skip_lines", &text.skip_lines, "N", kReading, "Skip this many lines at the start"},
      {"separator", &text.separator, "NAME", kReading,
       "The field separator: comma, semicolon, tab, space or pipe"},
      {"decimal", &text.decimal, "point|comma", kReading, "The decimal mark"},
      {"encoding", &text.encoding, "NAME", kReading, "The text encoding, such as windows-1252",
       "UTF-8"},
      {"missing", &text.missing, "WORD", kReading, "A word or number that marks a missing entry"},
      {"blank_rows", &text.blank_rows, "skip|missing|trial", kReading,
       "Whether a blank row is skipped, is a missing step, or starts a trial"},
  };
}

std::vector<Option> bind_general_options(Request& request) {
  return {
      {"seed", &request.select.seed, "N", kAllCommands | kManifestEntry,
       "The seed of all random choices"},
      {"threads", &request.context.threads, "N", kAllCommands, "The number of threads",
       "every core"},
      {"set", &request.select.set, "KEY=VALUE", kAllCommands | kManifestEntry,
       "Options of the model and the criteria; on the command line, @FILE reads a JSON value"},
      {"plugin_path", &request.context.plugin_paths, "DIR", kAllCommands,
       "Also load the plugins in this directory"},
  };
}

constexpr auto kOptionGroups =
    std::to_array<std::pair<std::string_view, std::vector<Option> (*)(Request&)>>({
        {"Selection", bind_selection_options},
        {"Command options", bind_task_options},
        {"Output", bind_output_options},
        {"Fitting", bind_fitting_options},
        {"Columns and trials", bind_column_options},
        {"Preparation", bind_preparation_options},
        {"File layout", bind_layout_options},
        {"General", bind_general_options},
    });

constexpr auto kCommands = std::to_array<CommandInfo>({
    {kSelect, "select", "Choose the latent dimension"},
    {kCompare, "compare", "Compare criteria and models across data sets"},
    {kFit, "fit", "Fit a model of one dimension"},
    {kInfer, "infer", "Compute the likelihood, latent states, imputed values and forecasts"},
    {kSimulate, "simulate", "Draw data from a model"},
    {kRank, "rank", "Rank fits of one dimension by expected marginal likelihood"},
    {kInspect, "inspect", "Show how the data would be read"},
    {kListPlugins, "plugins list", "Show each plugin and its options"},
    {kNewPlugin, "plugins new", "Write a working plugin to start from"},
    {kCheckPlugin, "plugins check", "Run the conformance suite on a plugin"},
});

}  // namespace

std::span<const CommandInfo> list_commands() { return kCommands; }

std::vector<Option> bind_options(Request& request, unsigned commands) {
  std::vector<Option> options;
  for (const auto& [group, bind_group] : kOptionGroups) {
    for (Option& option : bind_group(request)) {
      option.group = group;
      if ((option.commands & commands) != 0) options.push_back(option);
    }
  }
  return options;
}

}  // namespace latdim::drivers
