#include "io/containers/hdf5.hpp"

#include <array>
#include <cstring>
#include <format>

#include "core/limits.hpp"
#include "core/strings.hpp"

namespace latdim::io {
namespace {

bool has_all_chunks(hid_t dataset, hid_t creation, const std::vector<std::size_t>& shape) {
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  H5Pget_chunk(creation, chunk.size(), chunk.data());
  hsize_t expected_chunks = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (chunk[axis] == 0) return false;
    expected_chunks *= (shape[axis] + chunk[axis] - 1) / chunk[axis];
  }
  hsize_t written = 0;
  return H5Dget_num_chunks(dataset, Handle(H5Dget_space(dataset)), &written) >= 0 &&
         written >= expected_chunks;
}

}  // namespace

std::string get_hdf5_error() {
  std::string cause = "no cause is given";
  const auto store_message = [](unsigned, const H5E_error2_t* error, void* text) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, store_message, &cause);
  return sanitize_text(decode_text(cause, "UTF-8", "a message"), 160);
}

hid_t open_hdf5_file(const std::string& path, const std::string& location) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access, true, true);  // Cluster file systems often have no locks.
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  if (file >= 0) return file;
  throw_input_error("{}: the HDF5 file is truncated, corrupt or open for writing ({})", location,
                    get_hdf5_error());
}

std::vector<std::size_t> get_hdf5_shape(hid_t dataset, const std::string& location) {
  const Handle space(H5Dget_space(dataset));
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
  if (rank < 0) throw_input_error("{}: a shape is corrupt", location);
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  return {sizes.begin(), sizes.begin() + rank};
}

std::size_t count_hdf5_values(hid_t dataset, const std::string& location) {
  const std::vector<std::size_t> shape = get_hdf5_shape(dataset, location);
  const std::size_t count = count_values_within_limit(shape, location);
  if (count == 0) return 0;
  const Handle creation(H5Dget_create_plist(dataset));
  const H5D_layout_t layout = H5Pget_layout(creation);
  if (layout == H5D_VIRTUAL || H5Pget_external_count(creation) != 0) {
    throw_input_error("{}: its values are kept in other files. Copy it into one with h5repack",
                      location);
  }
  // HDF5 returns zeros for unwritten storage, such as after a crash during a recording.
  hsize_t file_size = 0;
  H5Fget_filesize(Handle(H5Iget_file_id(dataset)), &file_size);
  const hsize_t stored = H5Dget_storage_size(dataset);
  const bool is_complete = layout == H5D_CHUNKED
                               ? has_all_chunks(dataset, creation, shape)
                               : stored >= count * H5Tget_size(Handle(H5Dget_type(dataset)));
  if (!is_complete || stored > file_size) {
    throw_input_error("{}: its shape is {}, but not all of it was written", location,
                      format_shape(shape));
  }
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw_input_error(
        "{}: it is compressed with filter {} (such as LZF or Blosc), which is not installed. "
        "Save it with gzip compression",
        location, filter);
  }
  return count;
}

void read_hdf5_dataset(hid_t dataset, hid_t type, void* values, const std::string& location) {
  if (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0) return;
  throw_input_error("{}: the values are corrupt ({})", location, get_hdf5_error());
}

std::vector<double> read_hdf5_numbers(hid_t dataset, const std::string& location) {
  std::vector<double> values(count_hdf5_values(dataset, location));
  if (!values.empty()) read_hdf5_dataset(dataset, H5T_NATIVE_DOUBLE, values.data(), location);
  return values;
}

std::vector<std::string> read_hdf5_strings(hid_t type, std::size_t count,
                                           const std::function<void(void*)>& read,
                                           const std::string& location) {
  if (count == 0) return {};
  std::vector<std::string> texts(count);
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    read(static_cast<void*>(pointers.data()));
    for (std::size_t i = 0; i < count; ++i) {
      if (pointers[i] != nullptr) texts[i] = pointers[i];
      H5free_memory(pointers[i]);
    }
    return texts;
  }
  const std::size_t size = H5Tget_size(type);
  std::vector<char> bytes(count_values_within_limit({count, size}, location));
  read(bytes.data());
  for (std::size_t i = 0; i < count; ++i)
    texts[i].assign(bytes.data() + i * size, ::strnlen(bytes.data() + i * size, size));
  return texts;
}

Attribute read_hdf5_attribute(hid_t object, const std::string& name) {
  constexpr hssize_t kMaxAttributeValues = 1 << 16;
  Attribute result;
  if (H5Aexists(object, name.c_str()) <= 0) return result;
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  const hssize_t count = H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute)));
  if (count < 1 || count > kMaxAttributeValues) return result;
  const H5T_class_t type_class = H5Tget_class(type);
  if (is_hdf5_number(type_class)) {
    result.is_integer = type_class != H5T_FLOAT;
    result.numbers.resize(count);
    if (H5Aread(attribute, H5T_NATIVE_DOUBLE, result.numbers.data()) < 0) return {};
  } else if (type_class == H5T_STRING) {
    const auto read = [&](void* buffer) { H5Aread(attribute, type, buffer); };
    for (const std::string& text : read_hdf5_strings(type, count, read, "an attribute"))
      result.text += (result.text.empty() ? "" : " ") + text;
  } else if (count == 1 && H5Tequal(type, H5T_STD_REF_OBJ) > 0) {
    hobj_ref_t reference = 0;
    std::array<char, 1024> path{};
    if (H5Aread(attribute, type, &reference) >= 0 &&
        H5Rget_name(object, H5R_OBJECT, &reference, path.data(), path.size() - 1) > 0)
      result.text = path.data() + 1;
  }
  return result;
}

}  // namespace latdim::io
