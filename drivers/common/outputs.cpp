#include "outputs.hpp"

#include <filesystem>
#include <format>
#include <ranges>

#include "latdim/plant_file.hpp"
#include "latdim/report.hpp"
#include "latdim/write.hpp"

namespace latdim::drivers {
namespace {

struct Output {
  std::string_view flag;
  std::string path;
  OutputKind kind;
};

OutputKind get_document_kind(const Request& request) {
  using enum OutputKind;
  if (request.command == kSelect && request.read.conditions == "each") return kComparison;
  const std::map<Command, OutputKind> kinds{
      {kSelect, kSelection},       {kCompare, kComparison},     {Command::kFit, OutputKind::kFit},
      {kInfer, kInference},        {kSimulate, kSimulation},    {kRank, kRanking},
      {kInspect, kInspection},     {kListPlugins, kPluginList}, {kNewPlugin, kPluginTemplate},
      {kCheckPlugin, kPluginCheck}};
  return kinds.at(request.command);
}

/// The plots are last, so that the answer is saved before the model computes a preview.
std::vector<Output> list_outputs(const Request& request) {
  using enum OutputKind;
  const OutputKind document_kind = get_document_kind(request);
  const OutputKind array_kind = request.command == kInfer ? kInferenceArrays : kSimulationArrays;
  std::vector<Output> outputs{
      {"--json", request.json_path, document_kind},
      {"--save-model", request.model_output_path, kModel},
      {"--save-plant", request.plant_output_path, kPlant},
      {"--out", request.array_path, is_json_path(request.array_path) ? document_kind : array_kind},
      {"--csv", request.csv_path, kComparisonTable},
      {"--report", request.report_path, kReport},
      {"--figures", request.figure_directory, kFigure}};
  std::erase_if(outputs, [](const Output& output) {
    return output.path.empty() || (output.flag == "--json" && output.path == "-");
  });
  return outputs;
}

/// The names of the figures are not known before the work, so only their directory is checked.
void check_figure_directory(const std::string& directory) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::is_directory(directory, ignored)) {
    check_writable((fs::path(directory) / "figure.svg").string(), {});
  } else if (fs::exists(directory, ignored)) {
    throw InputError(std::format("{} is a file; expected a directory", directory));
  } else {
    check_writable(directory.substr(0, directory.find_last_not_of('/') + 1), {});
  }
}

/// Writes no figure if one of them would replace a file that must be kept.
void write_figure_files(const std::string& directory, const std::vector<FigureFile>& figures) {
  const auto get_path = [&](const FigureFile& figure) {
    return (std::filesystem::path(directory) / (figure.name + ".svg")).string();
  };
  std::error_code error;
  std::filesystem::create_directory(directory, error);
  if (error) throw Error(std::format("cannot create {}: {}", directory, error.message()));
  for (const FigureFile& figure : figures) check_replaceable(get_path(figure), OutputKind::kFigure);
  for (const FigureFile& figure : figures)
    write_output(get_path(figure), figure.svg, OutputKind::kFigure);
}

void write_result_file(const Output& output, const CommandResult& result) {
  const auto write_text = [&](const std::string& text) {
    write_output(output.path, text, output.kind);
  };
  switch (output.kind) {
    case OutputKind::kInferenceArrays:
    case OutputKind::kSimulationArrays:
      return result.write_array_file();
    case OutputKind::kModel:
      if (!result.model)
        throw Error(std::format("cannot write {}: there is no model", output.path));
      return write_text(format_json(result.model->to_json()));
    case OutputKind::kPlant: {
      const Json& summary = result.document.get().at("summary");
      if (!result.model || !summary.contains("plant")) {
        throw InputError(
            std::format("cannot write {}: the result has no input-to-output model", output.path));
      }
      return save_plant(output.path, summary["plant"], *result.model);
    }
    case OutputKind::kComparisonTable:
      return write_text(format_comparison_csv(result.document.get()));
    case OutputKind::kReport:
      return write_text(result.render_page());
    case OutputKind::kFigure:
      return write_figure_files(output.path, result.render_figures());
    default:
      return write_text(format_json(result.document.get()));
  }
}

}  // namespace

bool is_json_path(const std::string& path) { return path.ends_with(".json"); }

std::vector<std::string> list_input_paths(const Request& request) {
  std::vector paths{request.initial_model_path, request.latent_path_file, request.plugin_path,
                    request.validation_source};
  paths.append_range(std::views::values(request.input_paths));
  for (const auto* list : {&request.data.paths, &request.read.inputs_files, &request.model_paths,
                           &request.setting_paths}) {
    paths.append_range(*list);
  }
  std::erase(paths, "");
  return paths;
}

void check_outputs(const Request& request, const std::vector<std::string>& input_paths) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  std::map<fs::path, std::string_view> flags_by_path;
  const auto reserve_path = [&](const std::string& path, std::string_view flag) {
    if (fs::is_other(path, ignored)) return;
    const auto [other, inserted] =
        flags_by_path.emplace(fs::weakly_canonical(fs::absolute(path, ignored), ignored), flag);
    if (!inserted) {
      throw InputError(
          std::format("{} is given for two outputs, {} and {}", path, other->second, flag));
    }
  };
  if (const std::string& directory = request.context.resume; !directory.empty()) {
    if (fs::exists(directory, ignored) && !fs::is_directory(directory, ignored))
      throw InputError(std::format("--resume takes a directory, but {} is a file", directory));
    reserve_path(directory, "--resume");
  }
  for (const auto& [flag, path, kind] : list_outputs(request)) {
    if (path == "-") throw InputError(std::format("{} takes a file name, not -", flag));
    reserve_path(path, flag);
    try {
      if (kind == OutputKind::kFigure) {
        check_figure_directory(path);
        continue;
      }
      check_writable(path, input_paths);
      check_replaceable(path, kind);
    } catch (const InputError& error) {
      throw InputError(std::format("{}: {}", flag, error.what()));
    }
  }
}

void write_outputs(const Request& request, const CommandResult& result) {
  std::exception_ptr first_error;
  for (const Output& output : list_outputs(request)) {
    try {
      write_result_file(output, result);
    } catch (const std::bad_alloc&) {
      if (!first_error)
        first_error = std::make_exception_ptr(OutOfMemory("writing " + output.path));
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace latdim::drivers
