// The compiled part of the package. Options arrive as a JSON object, which the option schema
// stores in a typed request. Documents leave as JSON text.

#include "cluster.hpp"
#include "common/option_schema.hpp"
#include "common/outputs.hpp"
#include "latdim/json_file.hpp"
#include "latdim/page.hpp"
#include "latdim/remote.hpp"
#include "latdim/report.hpp"
#include "latdim/write.hpp"
#include "task.hpp"

namespace latdim::python {
namespace {

using drivers::CommandResult;
using drivers::DataInput;
using drivers::Request;

const nb::call_guard<nb::gil_scoped_release> kReleaseGil;

void configure_task(Task& task, Text command, Text options, Text invocation) {
  Request& request = task.get_request();
  request.command =
      std::ranges::find(drivers::list_commands(), command, &drivers::CommandInfo::name)->command;
  request.invocation = invocation;
  request.keep_everything = true;
  apply_options(request, request.command, Json::parse(options));
}

CommandResult finish_result(const Request& request, CommandResult result) {
  write_outputs(request, result);
  // These refer to the task and its data, which the result outlives.
  result.render_page = {};
  result.render_figures = {};
  result.write_array_file = {};
  return result;
}

CommandResult run_task(Task& task, nb::handle run_batch) {
  Request& request = task.get_request();
  if (!run_batch.is_none()) {
    request.context.run_elsewhere = [&task, run_batch](const FitBatch& batch) {
      const nb::gil_scoped_acquire acquired;
      run_batch(nb::cast(&batch, nb::rv_policy::reference));
      if (task.is_cancelled()) throw Interrupted();
    };
  }
  const nb::gil_scoped_release released;
  return finish_result(request, run_command(request));
}

/// Manifest entries for the data sets that a file, directory or manifest stands for.
std::string list_entries(Task& task, Text path) {
  Request request = task.get_request();
  request.data.paths = {path};
  Json entries = Json::array();
  for (const drivers::DataSetEntry& entry : list_data_sets(request)) {
    entries.push_back(
        {{"name", entry.name}, {"data", entry.request.data.paths}, {"options", entry.options}});
    if (entry.true_dim) entries.back()["true_dim"] = *entry.true_dim;
    if (entry.true_states) entries.back()["true_states"] = *entry.true_states;
  }
  return dump_json(entries);
}

Comparison compare_entries(Task& task,
                           const std::vector<std::pair<DataInput, std::string>>& items) {
  std::vector<drivers::DataSetEntry> entries;
  for (const auto& [data, json] : items) {
    entries.push_back(parse_manifest_entry(Json::parse(json), task.get_request()));
    entries.back().request.data = data;
  }
  return compare_data_sets(task.get_request(), entries);
}

/// The figures of `document`, with those that show the task's model on the task's data.
std::string describe_data_figures(Task& task, Text document) {
  const Request& request = task.get_request();
  const SavedModel& model = request.models.at(0);
  const Dataset data = request.data.load_dataset(with_preparation(request.read, model.preparation));
  const ModelPreview preview = compute_preview(model, data, request.select.seed, request.context);
  return dump_json(describe_figures(Json::parse(document), preview));
}

void bind_task(nb::module_& module) {
  nb::class_<Task>(module, "Task")
      .def(nb::init<>())
      .def("configure", configure_task)
      .def("load_plugins", &Task::load_plugins)
      .def("set_data", [](Task& task, const DataInput& data) { task.get_request().data = data; })
      .def("set_plugin_path", [](Task& task, Text path) { task.get_request().plugin_path = path; })
      .def("add_model",
           [](Task& task, Text document, Text source) {
             task.get_request().models.push_back(
                 SavedModel::from_json(Json::parse(document), source));
           })
      .def("omit_covariances", [](Task& task) { task.get_request().infer.covariances = false; })
      .def(
          "set_latent_path",
          [](Task& task, const Matrix& path) { task.get_request().infer.path = wrap_matrix(path); })
      .def("set_input_array",
           [](Task& task, Text name, const Matrix& values) {
             task.get_request().input_arrays[name] = wrap_matrix(values);
           })
      .def("cancel", &Task::cancel)
      .def("is_cancelled", &Task::is_cancelled)
      .def("get_progress", &Task::get_progress)
      .def("take_messages", [](Task& task) { return dump_json(task.take_messages()); })
      .def("run_command", run_task, nb::arg("run_batch") = nb::none())
      .def(
          "score_data", [](Task& task) { return score_data(task.get_request()); }, kReleaseGil)
      .def(
          "validate_model",
          [](Task& task) {
            const Request& request = task.get_request();
            const Candidate size = validate_model(request.models.at(0), request.context);
            return std::pair(size.dim, size.states);
          },
          kReleaseGil)
      .def("describe_figures", describe_data_figures, kReleaseGil)
      .def("list_entries", list_entries, kReleaseGil)
      .def("check_outputs",
           [](Task& task, const Names& inputs) { check_outputs(task.get_request(), inputs); })
      .def("compare_entries", compare_entries, kReleaseGil)
      .def(
          "finish_comparison",
          [](Task& task, Comparison& comparison) {
            const Request& request = task.get_request();
            return finish_result(request, make_comparison_result(request, std::move(comparison)));
          },
          kReleaseGil);
}

void bind_data_input(nb::module_& module) {
  using Values = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
  nb::class_<DataInput>(module, "DataInput")
      .def(nb::init<>())
      .def_rw("paths", &DataInput::paths)
      .def_rw("trial_labels", &DataInput::trial_labels)
      .def("register_array",
           [](DataInput& input, Text path, const Values& values, Names names) {
             input.held[path] = std::make_shared<HeldData>(
                 HeldData{{values.shape_ptr(), values.shape_ptr() + values.ndim()},
                          {std::make_shared<Values>(values), values.data()},
                          std::move(names),
                          {}});
           })
      .def("register_csv", [](DataInput& input, Text path, std::string text) {
        input.held[path] = std::make_shared<HeldData>(HeldData{{}, {}, {}, std::move(text)});
      });
}

/// The facts, the trial offsets, the channel names, each array with its metadata, and the labels.
nb::tuple export_arrays(const CommandResult& result, bool is_inference) {
  const TrialArrays& all = *result.arrays;
  Json facts = all.facts;
  Json labels{{"trial_labels", all.trial_labels},
              {"trial_ids", all.trial_ids},
              {"row_label_name", all.row_label_name},
              {"row_labels", all.row_labels},
              {"source_rows", all.source_rows}};
  if (!is_inference) {
    labels["trial_labels"] = static_cast<const Simulation&>(all).conditions;
  } else {
    const auto& inference = static_cast<const Inference&>(all);
    facts.update({{"log_likelihood", inference.log_likelihood},
                  {"data", inference.data},
                  {"trial_log_likelihoods", inference.trial_log_likelihoods}});
  }
  nb::list arrays;
  for (Array& array : result.arrays->arrays) {
    const double* values = array.values.data();
    arrays.append(nb::make_tuple(array.name,
                                 make_numpy_view(std::move(array.values), values, array.shape),
                                 dump_json(array.about)));
  }
  return nb::make_tuple(dump_json(facts), all.trial_offsets, all.channel_names, arrays,
                        dump_json(labels));
}

void bind_results(nb::module_& module) {
  nb::class_<CommandResult>(module, "CommandResult")
      .def("dump_document",
           [](const CommandResult& result) { return dump_json(result.document.get()); })
      .def("dump_model",
           [](const CommandResult& result) {
             return result.model.transform([](auto& model) { return dump_json(model.to_json()); });
           })
      .def("get_selected_size",
           [](const CommandResult& result) {
             return result.selected.transform([](const Pick& pick) {
               return std::tuple(pick.candidate.dim, pick.candidate.states, pick.at_limit);
             });
           })
      .def("take_arrays", export_arrays);
  nb::class_<Comparison>(module, "Comparison")
      .def(nb::init<>())
      .def("extend", [](Comparison& whole,
                        const Comparison& part) { whole.results.append_range(part.results); })
      .def("add_failure",
           [](Comparison& whole, Text name, Text error) {
             whole.results.emplace_back().dataset = name;
             whole.results.back().error = error;
           })
      .def("set_run_info",
           [](Comparison& whole, double seconds, int threads) { whole.run = {seconds, threads}; })
      .def("__getstate__",
           [](const Comparison& part) { return to_bytes(serialize_comparison(part)); })
      .def("__setstate__", [](Comparison* part, const nb::bytes& bytes) {
        new (part) Comparison(deserialize_comparison(to_string(bytes)));
      });
}

void bind_documents(nb::module_& module) {
  nb::enum_<OutputKind>(module, "OutputKind")
      .value("SELECTION", OutputKind::kSelection)
      .value("FIT", OutputKind::kFit)
      .value("COMPARISON", OutputKind::kComparison)
      .value("MODEL", OutputKind::kModel);
  module.def("read_document",
             [](Text path) { return dump_json(read_json(path, "result or model file")); });
  module.def("write_document", [](Text path, Text document, OutputKind kind) {
    check_writable(path, {});
    write_output(path, format_json(Json::parse(document)), kind);
  });
  module.def("format_document", [](Text document, bool is_full) {
    return drivers::format_document(Json::parse(document),
                                    is_full ? Detail::kFull : Detail::kSummary);
  });
  module.def("describe_figures",
             [](Text document) { return dump_json(describe_figures(Json::parse(document))); });
  module.def("format_comparison_csv",
             [](Text document) { return format_comparison_csv(Json::parse(document)); });
  module.def("render_criteria_svg",
             [](Text document) { return render_criteria_svg(Json::parse(document)); });
}

void translate_exception(const std::exception_ptr& exception, void* /*payload*/) {
  const auto set_error = [](const char* type_name, const std::string& message, auto... details) {
    const nb::object type = nb::module_::import_("latdim._errors").attr(type_name);
    PyErr_SetObject(type.ptr(),
                    type(to_bytes(message).attr("decode")("utf-8", "replace"), details...).ptr());
  };
  try {
    std::rethrow_exception(exception);
  } catch (const InvalidParameter& error) {
    set_error("InvalidParameter", error.what(), error.parameter());
  } catch (const InputError& error) {
    set_error("InputError", error.what());
  } catch (const OutOfMemory& error) {
    set_error("OutOfMemory", error.what());
  } catch (const std::bad_alloc&) {
    set_error("OutOfMemory", OutOfMemory("converting an argument or a result").what());
  } catch (const Error& error) {
    set_error("Error", error.what());
  }
}

/// The names of the options that say how data is read.
Names list_reading_options() {
  Request request;
  Names names;
  for (const drivers::Option& option : bind_options(request, drivers::kInspect)) {
    if ((option.commands & drivers::kSimulate) == 0) names.emplace_back(option.name);
  }
  return names;
}

}  // namespace
}  // namespace latdim::python

NB_MODULE(_core, module) {
  using namespace latdim::python;
  nb::register_exception_translator(translate_exception);
  bind_data_input(module);
  bind_results(module);
  bind_task(module);
  bind_cluster(module);
  bind_command_line(module);
  bind_documents(module);
  module.def("list_reading_options", list_reading_options);
  module.attr("VERSION") = latdim::get_version();
  module.attr("MAX_PREVIEWS") = latdim::kMaxPreviews;
}
