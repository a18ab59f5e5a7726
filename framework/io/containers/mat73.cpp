// Version 7.3 is HDF5 and is read as such: matio 1.5.23 does not recognise the classes in files
// that h5py wrote, and reads parts that were never written as zeros.

#include <algorithm>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/containers/hdf5.hpp"
#include "io/containers/matlab.hpp"

namespace latdim::io {
namespace {

/// Reopens an object on demand, so that a large file does not keep thousands of handles open.
using Opener = std::function<hid_t()>;

bool has_attribute(hid_t object, const char* name) { return H5Aexists(object, name) > 0; }

std::string read_class_name(hid_t object) {
  return read_hdf5_attribute(object, "MATLAB_class").text;
}

std::size_t read_integer_attribute(hid_t object, const char* name) {
  const double number = read_hdf5_attribute(object, name).get_number(0);
  return number >= 0 && number < 1e18 ? static_cast<std::size_t>(number) : 0;
}

bool has_references(hid_t object) {
  return H5Iget_type(object) == H5I_DATASET &&
         H5Tequal(Handle(H5Dget_type(object)), H5T_STD_REF_OBJ) > 0;
}

class Mat73MetadataReader {
 public:
  Mat73MetadataReader(const std::string& path, const std::string& source)
      : file_(std::make_shared<Handle>(open_hdf5_file(path, source))), source_(source) {
    H5Fget_filesize(*file_, &remaining_objects_);
  }

  MatlabValue read_root() {
    MatlabValue value;
    const Opener open = [file = file_] { return H5Oopen(*file, "/", H5P_DEFAULT); };
    for (const std::string& name : list_hard_links(Handle(open()))) {
      if (name.starts_with('#')) continue;
      value.fields.push_back(decode_text(name, "UTF-8", source_));
      value.members.push_back(read_metadata(create_child_opener(open, name), 0));
    }
    return value;
  }

 private:
  [[noreturn]] void throw_corrupt_file() const {
    throw_input_error("{}: the MAT-file is corrupt", source_);
  }

  static Opener create_child_opener(const Opener& parent, const std::string& name) {
    return [parent, name] { return H5Oopen(Handle(parent()), name.c_str(), H5P_DEFAULT); };
  }

  /// Lists only hard links, since other links can refer to external files.
  [[nodiscard]] std::vector<std::string> list_hard_links(hid_t group) const {
    std::vector<std::string> names;
    const auto collect_name = [](hid_t, const char* name, const H5L_info_t* link,
                                 void* list) -> herr_t {
      if (link->type == H5L_TYPE_HARD)
        static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return 0;
    };
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names) < 0)
      throw_corrupt_file();
    return names;
  }

  /// HDF5 stores MATLAB's axes in reverse order.
  [[nodiscard]] std::vector<std::size_t> get_matlab_shape(hid_t dataset) const {
    std::vector<std::size_t> shape = get_hdf5_shape(dataset, source_);
    std::ranges::reverse(shape);
    shape.resize(std::max<std::size_t>(shape.size(), 2), 1);
    return shape;
  }

  MatlabValue read_metadata(const Opener& open, int depth) {
    using Class = MatlabValue::Class;
    const Handle object(open());
    // References can form cycles.
    if (object < 0 || depth > 32 || remaining_objects_-- == 0) throw_corrupt_file();
    MatlabValue value;
    if (read_integer_attribute(object, "MATLAB_empty") != 0) return value;
    const std::string name = read_class_name(object);
    const bool group = H5Iget_type(object) == H5I_GROUP;
    if (group && has_attribute(object, "MATLAB_sparse")) return read_sparse(open, object);
    if (group && (name == "struct" || name.empty())) return read_structs(open, object, depth);
    value.shape = group ? std::vector<std::size_t>{1, 1} : get_matlab_shape(object);
    value.read = [open, source = source_] { return read_hdf5_numbers(Handle(open()), source); };
    const bool numeric = is_one_of(name, {"", "double", "single", "logical"}) ||
                         name.starts_with("int") || name.starts_with("uint");
    if (has_references(object)) {
      value.type = Class::kCell;
      value.members = read_cells(object, depth);
    } else if (group || !(numeric || name == "char")) {
      value.type = Class::kObject;
    } else if (H5Tget_class(Handle(H5Dget_type(object))) == H5T_COMPOUND) {
      value.type = Class::kComplex;
    } else if (name == "char") {
      value.type = Class::kChar;
    }
    return value;
  }

  std::vector<MatlabValue> read_cells(hid_t dataset, int depth) {
    std::vector<hobj_ref_t> references(count_hdf5_values(dataset, source_));
    if (!references.empty())
      read_hdf5_dataset(dataset, H5T_STD_REF_OBJ, references.data(), source_);
    std::vector<MatlabValue> members;
    members.reserve(references.size());
    for (const hobj_ref_t reference : references) {
      const auto open = [file = file_, reference] {
        return H5Rdereference2(*file, H5P_DEFAULT, H5R_OBJECT, &reference);
      };
      members.push_back(read_metadata(open, depth + 1));
    }
    return members;
  }

  /// In a struct array, each field is a list of references with no class of its own.
  MatlabValue read_structs(const Opener& open, hid_t group, int depth) {
    MatlabValue value;
    value.type = MatlabValue::Class::kStruct;
    value.shape = {1, 1};
    std::vector<std::vector<MatlabValue>> fields;
    for (const std::string& name : list_hard_links(group)) {
      value.fields.push_back(decode_text(name, "UTF-8", source_));
      const Handle field(H5Oopen(group, name.c_str(), H5P_DEFAULT));
      if (has_references(field) && read_class_name(field).empty()) {
        value.shape = get_matlab_shape(field);
        fields.push_back(read_cells(field, depth));
      } else {
        fields.emplace_back().push_back(read_metadata(create_child_opener(open, name), depth + 1));
      }
      if (fields.back().size() != fields.front().size()) throw_corrupt_file();
    }
    for (std::size_t element = 0; !fields.empty() && element < fields.front().size(); ++element) {
      for (std::vector<MatlabValue>& field : fields)
        value.members.push_back(std::move(field[element]));
    }
    return value;
  }

  MatlabValue read_sparse(const Opener& open, hid_t group) {
    const std::vector<std::string> parts = list_hard_links(group);
    if (std::ranges::count(parts, "jc") == 0) throw_corrupt_file();
    const std::size_t starts =
        count_hdf5_values(Handle(H5Oopen(group, "jc", H5P_DEFAULT)), source_);
    if (starts == 0) throw_corrupt_file();
    MatlabValue value;
    value.shape = {read_integer_attribute(group, "MATLAB_sparse"), starts - 1};
    value.read = [open, parts, shape = value.shape, source = source_] {
      const auto read_component = [&](const char* name) {
        if (std::ranges::count(parts, name) == 0) return std::vector<double>();
        return read_hdf5_numbers(Handle(create_child_opener(open, name)()), source);
      };
      return convert_to_dense({read_component("data"), read_component("ir"), read_component("jc")},
                              shape, source);
    };
    return value;
  }

  std::shared_ptr<Handle> file_;
  std::string source_;
  hsize_t remaining_objects_ = 0;  ///< No file has more values than bytes.
};

}  // namespace

MatlabValue read_mat73(const std::string& path, const std::string& source) {
  return Mat73MetadataReader(path, source).read_root();
}

}  // namespace latdim::io
