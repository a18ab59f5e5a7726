#include "latdim/plant_file.hpp"

#include "core/strings.hpp"
#include "io/arrays/matrix_files.hpp"
#include "io/modules.hpp"
#include "latdim/report.hpp"
#include "latdim/write.hpp"

namespace latdim {
namespace {

std::vector<Array> list_plant_arrays(const Json& plant, const Preparation& preparation) {
  const std::size_t n = plant.at("order");
  const std::size_t m = plant.at("input_names").size();
  const std::size_t p = plant.at("output_names").size();
  std::vector<Array> arrays;
  const auto add_array = [&](const std::string& name, std::vector<std::size_t> shape,
                             double increment = 0) {
    Array& array = arrays.emplace_back(name, std::move(shape));
    // Iterating over a number visits the number itself.
    for (const Json& row : plant.at(name)) {
      for (const Json& value : row) array.values.push_back(value.get<double>() + increment);
    }
  };
  add_array("A", {n, n});
  add_array("B", {n, m});
  add_array("C", {p, n});
  add_array("D", {p, m});
  // These formats have no `preparation`, so they count the shift that --input-delay made.
  const auto shift = static_cast<double>(preparation.input_delay.value_or(0));
  add_array("input_delay", {m}, shift);
  add_array("input_offset", {m});
  add_array("output_offset", {p});
  add_array("initial_state", {n});
  add_array("first_step", {}, shift);
  add_array("time_step", {});
  if (arrays.back().values.empty()) arrays.back().values = {1};
  return arrays;
}

}  // namespace

void save_plant(const std::string& path, const Json& plant, SavedModel model) {
  std::string content;
  if (to_lower(path).ends_with(".mat")) {
    content = io::load_module<io::ContainersModule>().encode_matlab(
        list_plant_arrays(plant, model.preparation));
  } else if (to_lower(path).ends_with(".npz")) {
    content = io::encode_npz(list_plant_arrays(plant, model.preparation));
  } else {
    model.params = plant.at("params");
    model.options = Json::object();
    Json document = model.to_json();
    for (const auto& [key, value] : plant.items()) {
      if (key != "params" && !model.params.contains(key)) document["plant"][key] = value;
    }
    content = format_json(document);
  }
  write_output(path, content, OutputKind::kPlant);
}

}  // namespace latdim
