#include "validation_data.hpp"

#include <charconv>
#include <format>

#include "latdim/validation.hpp"

namespace latdim::drivers {

std::optional<Dataset> take_validation_data(const Request& request, Dataset& data) {
  const std::string& source = request.validation_source;
  if (source.empty()) return {};
  double percent = 0;
  const auto [end, error] = std::from_chars(source.data(), source.data() + source.size(), percent);
  if (error == std::errc() && std::string_view(end) == "%") {
    ValidationSplit split = split_for_validation(data, percent);
    data = std::move(split.training);
    return std::move(split.held_out);
  }
  if (error == std::errc() && *end == '\0')
    throw InputError(std::format("--validate takes a file or a share such as 50%, not {}", source));
  if (!request.read.inputs_files.empty()) {
    throw InputError(std::format(
        "--validate {} has no inputs, because those come from --inputs-file; give a share such as "
        "50%",
        source));
  }
  ReadOptions options = with_preparation(request.read, data.preparation);
  options.rows.clear();
  options.held = request.data.held;
  try {
    return read_dataset({source}, options);
  } catch (const InputError& failure) {
    throw InputError(std::format("--validate: {}", failure.what()));
  }
}

void require_plant_inputs(const Request& request, const Dataset& data) {
  if (request.plant_output_path.empty() || data.side.contains(kStateInputs)) return;
  throw InputError(std::format(
      "--save-plant needs inputs, and {} has none; name them with --inputs", data.name));
}

}  // namespace latdim::drivers
