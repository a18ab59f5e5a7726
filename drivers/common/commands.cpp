#include "commands.hpp"

#include <algorithm>
#include <format>

#include "latdim/page.hpp"
#include "latdim/report.hpp"
#include "latdim/validation.hpp"
#include "option_schema.hpp"
#include "outputs.hpp"
#include "validation_data.hpp"

namespace latdim::drivers {
namespace {

constexpr std::size_t kMaxTrialCount = 10'000'000;

std::shared_future<Json> defer_document(std::function<Json()> make_document) {
  return std::async(std::launch::deferred, std::move(make_document));
}

/// For a selection, fit or comparison, whose text is formatted from its document.
CommandResult make_document_result(const Request& request, std::function<Json()> make_document) {
  const std::shared_future<Json> document = defer_document(std::move(make_document));
  return {
      document, [document, is_full = request.prints_full_text, has_methods = request.prints_methods,
                 is_fit = request.command == kFit] {
        std::string text =
            format_document(document.get(), is_full ? Detail::kFull : Detail::kSummary);
        if (has_methods) return text + "\nMethods\n" + format_methods(document.get());
        if (is_full) return text;
        return std::format(
            "{}\nFor more: --full (all tables), --methods (a paragraph for a paper), {} (plots).\n",
            text, is_fit ? "--figures DIR" : "--report FILE.html");
      }};
}

/// Lets the `result` of a selection or a fit on `data` render the plots that `request` asks for.
void attach_plot_renderers(CommandResult& result, const Request& request, const Dataset& data) {
  if (!request.has_plot_output()) return;
  const std::shared_future<ModelPreview> preview =
      std::async(std::launch::deferred, [request, data, model = result.model] {
        return model ? compute_preview(*model, data, request.select.seed, request.context)
                     : ModelPreview{};
      });
  result.render_page = [preview, document = result.document, invocation = request.invocation] {
    return render_selection_page(document.get(), preview.get(), invocation);
  };
  result.render_figures = [preview, document = result.document] {
    return render_figures(document.get(), preview.get());
  };
}

std::vector<SavedModel> load_models(const Request& request) {
  std::vector<SavedModel> models = request.models;
  for (const std::string& path : request.model_paths) models.push_back(SavedModel::load(path));
  if (!request.initial_model_path.empty())
    models.push_back(SavedModel::load(request.initial_model_path));
  return models;
}

/// Prepares the data as the model's training data was, except where the request overrides that.
Dataset load_prepared_dataset(const Request& request, const SavedModel& model) {
  try {
    return request.data.load_dataset(with_preparation(request.read, model.preparation));
  } catch (const InputError& error) {
    if (model.preparation.empty()) throw;
    // The message may name a flag that the user did not give.
    throw InputError(
        std::format("{} (read with the preparation in {})", error.what(), model.source));
  }
}

CommandResult select_each_condition(const Request& request) {
  if (!request.model_output_path.empty() || !request.plant_output_path.empty() ||
      !request.validation_source.empty()) {
    throw InputError(
        "--conditions each fits a model for each condition; to save or validate one, choose it "
        "with --where");
  }
  Dataset data = request.data.load_dataset(request.read);
  require_trial_labels(data);
  const std::string name = request.data.paths.front();
  std::vector<Source> sources;
  if (request.check_bins) {
    for (const ReadOptions& read : vary_bin_width(request.read)) {
      DataSetEntry entry{name + " at " + read.bin, request};
      entry.request.read = read;
      sources.push_back(make_source(entry));
    }
  } else {
    sources.push_back(make_source({name, request}));
    sources.back().load = [&] { return std::move(data); };
  }
  const CompareOptions options{.fractions = {}, .previews = request.has_plot_output()};
  return make_comparison_result(request, compare(sources, options, request.context));
}

CommandResult run_select(const Request& request) {
  if (request.check_bins) {
    if (std::ranges::contains(request.data.paths, "-"))
      throw InputError("--check-bins reads the data three times, so it cannot take standard input");
    // This rejects a missing bin width before the work starts.
    std::ignore = vary_bin_width(request.read);
  }
  if (request.read.conditions == "each") return select_each_condition(request);

  SelectOptions options = request.select;
  options.keep_model = request.needs_model() || request.has_plot_output();
  Dataset data = request.data.load_dataset(request.read);
  require_plant_inputs(request, data);
  const std::optional<Dataset> held_out = take_validation_data(request, data);
  const auto selection = std::make_shared<Selection>(select(data, options, request.context));
  if (held_out && selection->partial != "interrupted")
    add_validation(*selection, data, *held_out, request.context);
  if (request.check_bins && selection->partial.empty()) {
    const auto load = std::bind_front(&DataInput::load_dataset, &request.data);
    selection->bin_check =
        check_bin_widths(*selection, load, request.read, request.select, request.context);
  }

  CommandResult result =
      make_document_result(request, [selection] { return selection->to_json(); });
  result.model = std::exchange(selection->model, {});
  result.selected = selection->selected;
  attach_plot_renderers(result, request, data);
  return result;
}

CommandResult run_compare(const Request& request) {
  const std::vector<DataSetEntry> entries = list_data_sets(request);
  // An earlier output among the operands has been skipped, and any other file is protected anyway.
  std::vector<std::string> input_paths = request.setting_paths;
  for (const DataSetEntry& entry : entries)
    input_paths.append_range(list_input_paths(entry.request));
  check_outputs(request, input_paths);
  return make_comparison_result(request, compare_data_sets(request, entries));
}

CommandResult run_fit(const Request& request) {
  if (request.read.conditions == "each")
    throw InputError("fit takes one data set; choose a condition with --where, or use `select`");
  FitOptions options{
      static_cast<const ModelOptions&>(request.select), request.dim, request.states, {}};
  options.keep_model = request.needs_model() || request.has_plot_output();
  if (options.model == kAutoModel) options.model.clear();
  for (SavedModel& model : load_models(request)) options.from = std::move(model);
  Dataset data = options.from ? load_prepared_dataset(request, *options.from)
                              : request.data.load_dataset(request.read);
  require_plant_inputs(request, data);
  const std::optional<Dataset> held_out = take_validation_data(request, data);
  const auto fitted = std::make_shared<FitResult>(fit(data, options, request.context));
  if (held_out) add_validation(*fitted, data, *held_out, request.context);
  CommandResult result = make_document_result(request, [fitted] { return fitted->to_json(); });
  result.model = std::exchange(fitted->model, {});
  attach_plot_renderers(result, request, data);
  return result;
}

bool has_array_file(const Request& request) {
  return !request.array_path.empty() && !is_json_path(request.array_path);
}

template <class Arrays>
CommandResult make_array_result(const Request& request, const std::shared_ptr<Arrays>& arrays,
                                const std::vector<std::string>& names) {
  for (const std::string& name : request.array_names) std::ignore = arrays->array(name);
  return {
      .document = defer_document([arrays] { return arrays->to_json(); }),
      .format_text = {},
      .arrays = arrays,
      .write_array_file = [=, path = request.array_path] { write_arrays(path, *arrays, names); }};
}

std::vector<std::string> choose_inference_arrays(const Request& request) {
  if (!request.array_names.empty()) return request.array_names;
  if (request.infer.forecast <= 0) return {"smoothed_means"};
  if (request.array_path.ends_with(".csv") || request.array_path.ends_with(".npz"))
    return {"forecast", "forecast_lower", "forecast_upper"};
  return {"forecast"};
}

CommandResult run_infer(const Request& request) {
  std::vector<std::string> names = choose_inference_arrays(request);
  InferOptions options = request.infer;
  options.set = request.select.set;
  options.seed = request.select.seed;
  if (has_array_file(request)) {
    check_array_path(request.array_path, {}, names.size());
    if (!request.keep_everything && request.json_path.empty()) {
      options.covariances =
          std::ranges::any_of(names, [](auto& name) { return name.ends_with("covariances"); });
    }
  }
  if (!request.latent_path_file.empty()) options.path = read_columns(request.latent_path_file);

  const SavedModel model = load_models(request).at(0);
  const auto inference = std::make_shared<Inference>(
      infer(model, load_prepared_dataset(request, model), options, request.context));
  const auto has_array = [&](const std::string& name) {
    return std::ranges::contains(inference->arrays, name, &Array::name);
  };
  if (request.array_names.empty() && names.front() == "smoothed_means" &&
      !has_array("smoothed_means") && has_array("state_path")) {
    names = {"state_path"};
  }
  CommandResult result = make_array_result(request, inference, names);
  result.format_text = [inference] { return format_inference(*inference); };
  return result;
}

std::vector<std::size_t> get_trial_lengths(const Request& request,
                                           const std::map<std::string, Columns>& inputs) {
  std::vector<std::size_t> lengths = request.steps;
  const std::size_t trial_count = request.trials.value_or(std::max(lengths.size(), 1UZ));
  if (trial_count < 1 || trial_count > kMaxTrialCount) {
    throw InputError(
        std::format("--trials takes a number from 1 to {}, not {}", kMaxTrialCount, trial_count));
  }
  if (std::ranges::contains(lengths, 0)) throw InputError("--steps must be 1 or more, not 0");
  if (lengths.empty() && inputs.empty()) throw InputError("simulate needs --steps");
  if (lengths.empty()) lengths = {inputs.begin()->second.rows() / trial_count};
  if (lengths.size() == 1) lengths = std::vector(trial_count, lengths.front());
  if (lengths.size() != trial_count) {
    throw InputError(
        std::format("--steps lists {} trials, but --trials is {}", lengths.size(), trial_count));
  }
  return lengths;
}

CommandResult run_simulate(const Request& request) {
  if (!request.select.set.empty()) throw InputError("simulate has no options for --set");
  const SavedModel model = load_models(request).at(0);
  SimulateOptions options{{}, request.input_arrays, request.select.seed};
  for (const auto& [name, path] : request.input_paths) {
    if (!path.empty()) options.side[name] = read_columns(path);
  }
  options.trial_lengths = get_trial_lengths(request, options.side);
  const std::vector<std::string> names =
      request.array_names.empty() ? std::vector<std::string>{"observations"} : request.array_names;
  if (has_array_file(request))
    check_array_path(request.array_path, options.trial_lengths, names.size());

  const auto simulation = std::make_shared<Simulation>(simulate(model, options, request.context));
  CommandResult result = make_array_result(request, simulation, names);
  result.format_text = [simulation] {
    const DataDescription description{.trials = simulation->trial_offsets.size() - 1,
                                      .steps = simulation->trial_offsets.back(),
                                      .channels = simulation->array("observations").shape.at(1)};
    return std::format("Simulated {}\n", format_description(description));
  };
  return result;
}

CommandResult run_rank(const Request& request) {
  const std::vector<SavedModel> models = load_models(request);
  const Dataset data = load_prepared_dataset(request, models.empty() ? SavedModel() : models[0]);
  const Ranking ranking = rank(models, data, request.context);
  return make_constant_result(ranking.to_json(), format_ranking(ranking));
}

CommandResult run_inspect(const Request& request) {
  ReadOptions options = request.read;
  options.held = request.data.held;
  const DataDescription description = !request.data.trial_labels.empty()
                                          ? describe_dataset(request.data.load_dataset(options))
                                          : inspect_files(request.data.paths, options);
  return make_constant_result({{"data", description}}, format_inspection(description));
}

CommandResult run_list_plugins(const Request& request) {
  const PluginList plugins = list_plugins(request.context);
  return make_constant_result(plugins.to_json(), format_plugins(plugins));
}

/// Converts an allocation failure that the library did not attribute to anything.
template <class Function>
auto translate_bad_alloc(const Request& request, const Function& function) {
  try {
    return function(request);
  } catch (const std::bad_alloc&) {
    const auto info = std::ranges::find(list_commands(), request.command, &CommandInfo::command);
    const std::string name = request.data.get_name();
    throw OutOfMemory(
        request.command == kSimulate
            ? std::format("simulating --steps {:n} with --trials {}", request.steps,
                          request.trials.value_or(request.steps.size()))
            : std::format("running {}{}{:.300}", info->name, name.empty() ? "" : " on ", name));
  }
}

}  // namespace

CommandResult run_command(const Request& request) {
  const std::map<Command, CommandResult (*)(const Request&)> functions{
      {kSelect, run_select},
      {kCompare, run_compare},
      {kFit, run_fit},
      {kInfer, run_infer},
      {kSimulate, run_simulate},
      {kRank, run_rank},
      {kInspect, run_inspect},
      {kListPlugins, run_list_plugins},
      {kNewPlugin, run_new_plugin},
      {kCheckPlugin, run_check_plugin}};
  if (request.command != kCompare) check_outputs(request, list_input_paths(request));
  return translate_bad_alloc(request, functions.at(request.command));
}

Comparison compare_data_sets(const Request& request, const std::vector<DataSetEntry>& entries) {
  std::vector<Source> sources;
  std::ranges::transform(entries, std::back_inserter(sources), make_source);
  CompareOptions options = request.compare;
  options.previews = request.has_plot_output();
  return compare(sources, options, request.context);
}

CommandResult make_comparison_result(const Request& request, Comparison comparison) {
  const auto shared = std::make_shared<const Comparison>(std::move(comparison));
  CommandResult result = make_document_result(request, [shared] { return shared->to_json(); });
  result.render_page = [shared, invocation = request.invocation] {
    return render_comparison_page(*shared, invocation);
  };
  result.render_figures = [shared] { return render_figures(*shared); };
  if (const std::size_t count = shared->count_failures(); count > 0)
    result.failure = std::format("{} of {} selections failed", count, shared->results.size());
  return result;
}

double score_data(const Request& request) {
  return translate_bad_alloc(request, [](const Request& scored) {
    const SavedModel model = load_models(scored).at(0);
    return score(model, load_prepared_dataset(scored, model), scored.context);
  });
}

std::string format_document(const Json& document, Detail detail) {
  if (document.contains("results")) return format_comparison(document, detail);
  return document.contains("selected") ? format_selection(document, detail)
                                       : format_fit(document, detail);
}

CommandResult make_constant_result(Json document, std::string text) {
  return {defer_document([document = std::move(document)] { return document; }),
          [text = std::move(text)] { return text; }};
}

}  // namespace latdim::drivers
