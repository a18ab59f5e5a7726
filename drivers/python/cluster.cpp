#include "cluster.hpp"

#include "latdim/remote.hpp"
#include "plugins.hpp"

namespace latdim::python {

void bind_cluster(nb::module_& module) {
  nb::class_<FitBatch>(module, "FitBatch")
      .def("pack_data", [](const FitBatch& batch) { return pack_dataset(batch.data); })
      .def("get_data_hash", [](const FitBatch& batch) { return batch.data_hash; })
      .def("get_problem", [](const FitBatch& batch) { return to_bytes(batch.problem); })
      .def("get_fits",
           [](const FitBatch& batch) {
             nb::list fits;
             for (Text fit : batch.fits) fits.append(to_bytes(fit));
             return fits;
           })
      .def("deliver_result", [](const FitBatch& batch, std::size_t index, const nb::bytes& result) {
        const std::string bytes = to_string(result);
        const nb::gil_scoped_release released;
        batch.deliver(index, bytes);
      });
  nb::class_<Worker>(module, "Worker")
      .def(
          "__init__",
          [](Worker* worker, const PackedDataset& data, const nb::bytes& problem,
             Names plugin_paths, nb::handle plugins) {
            const std::string problem_bytes = to_string(problem);
            Context context;
            context.in_process_plugins = convert_plugins(plugins);
            const nb::gil_scoped_release released;
            context.threads = 1;
            context.plugin_paths = std::move(plugin_paths);
            new (worker) Worker(unpack_dataset(data), problem_bytes, context);
          },
          nb::keep_alive<1, 5>())
      .def("run_fit", [](const Worker& worker, const nb::bytes& fit) {
        std::string text = to_string(fit);
        {
          const nb::gil_scoped_release released;
          text = worker.run(text);
        }
        return to_bytes(text);
      });
}

}  // namespace latdim::python
