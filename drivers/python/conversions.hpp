#pragma once

// Conversion of text, arrays and data sets to and from Python. No array is copied.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "latdim/dataset.hpp"

namespace latdim::python {

namespace nb = nanobind;

using Text = const std::string&;
using Names = std::vector<std::string>;
using Matrix = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

inline std::string dump_json(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}
inline nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
inline std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline Columns wrap_matrix(const Matrix& values, Names names = {}) {
  for (std::size_t column = names.size(); column < values.shape(1); ++column)
    names.push_back(std::to_string(column + 1));
  return {{std::make_shared<Matrix>(values), values.data()}, values.shape(0), std::move(names)};
}

template <class Owner>
nb::object make_numpy_view(Owner owner, const double* values,
                           const std::vector<std::size_t>& shape) {
  const nb::capsule capsule(new Owner(std::move(owner)),
                            [](void* pointer) noexcept { delete static_cast<Owner*>(pointer); });
  // An empty array still needs an address.
  static double placeholder = 0;
  return nb::cast(
      nb::ndarray<nb::numpy, double>(values != nullptr ? const_cast<double*>(values) : &placeholder,
                                     shape.size(), shape.data(), capsule));
}

/// A data set in a form that pickles: its metadata as JSON, its values, and its side arrays.
using PackedDataset = std::tuple<std::string, Matrix, std::map<std::string, Matrix>>;

inline nb::tuple pack_dataset(const Dataset& data) {
  const auto make_view = [](const Columns& columns) {
    return make_numpy_view(columns, columns.values().data(), {columns.rows(), columns.width()});
  };
  Json metadata{{"name", data.name},
                {"kind", data.kind},
                {"names", data.observations.names()},
                {"trial_offsets", data.trial_offsets},
                {"time_step", data.time_step.value_or(0)}};
  nb::dict side;
  for (const auto& [name, columns] : data.side) {
    metadata["side"][name] = columns.names();
    side[name.c_str()] = make_view(columns);
  }
  return nb::make_tuple(dump_json(metadata), make_view(data.observations), side);
}

inline Dataset unpack_dataset(const PackedDataset& packed) {
  const auto& [text, values, side] = packed;
  const Json metadata = Json::parse(text);
  Dataset data;
  data.name = metadata.at("name");
  data.kind = metadata.value("kind", data.kind);
  data.observations = wrap_matrix(values, metadata.value("names", Names{}));
  metadata.at("trial_offsets").get_to(data.trial_offsets);
  if (const double step = metadata.value("time_step", 0.0); step > 0) data.time_step = step;
  for (const auto& [name, columns] : side)
    data.side[name] = wrap_matrix(columns, metadata.at("side").at(name));
  return data;
}

}  // namespace latdim::python
