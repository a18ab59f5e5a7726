// An HDF5 file as a container, with a variable for each name by which a data set can be reached.

#include <array>
#include <filesystem>
#include <format>
#include <map>
#include <optional>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/containers/hdf5.hpp"

namespace latdim::io {
namespace {

struct Link {
  std::string path;
  H5L_info_t info;
};

class Hdf5File final : public Container {
 public:
  Hdf5File(const std::string& path, std::string source, bool follow_external_links)
      : source_(std::move(source)), file_(std::make_shared<Handle>(open_hdf5_file(path, source_))) {
    // The library would search the working directory too, and might find another file of the name.
    H5Pset_elink_cb(
        local_access_,
        [](const char*, const char*, const char*, const char*, unsigned*, hid_t, void*) -> herr_t {
          return -1;
        },
        nullptr);
    const std::vector<Link> links = list_links();
    for (const Link& link : links) {
      if (link.info.type == H5L_TYPE_HARD) add_local_link(link);
    }
    for (const Link& link : links) {
      if (link.info.type == H5L_TYPE_EXTERNAL && follow_external_links)
        add_external_link(link, std::filesystem::path(path).parent_path());
    }
    for (const Link& link : links) {
      if (link.info.type == H5L_TYPE_SOFT) add_local_link(link);
    }
  }

  [[nodiscard]] const std::vector<Variable>& get_variables() const override { return variables_; }

  std::vector<Array> read_arrays(const Variable& variable) override {
    std::vector<Array> result;
    result.push_back({variable.shape, read_hdf5_numbers(Handle(open_dataset(variable)),
                                                        format_location(variable))});
    return result;
  }

  std::vector<std::string> read_texts(const Variable& variable) override {
    const Handle dataset(open_dataset(variable));
    const Handle type(H5Dget_type(dataset));
    const std::string location = format_location(variable);
    std::vector<std::string> texts = read_hdf5_strings(
        type, count_hdf5_values(dataset, location),
        [&](void* buffer) { read_hdf5_dataset(dataset, type, buffer, location); }, location);
    for (std::string& text : texts) text = decode_text(trim_whitespace(text), "UTF-8", source_);
    return texts;
  }

  [[nodiscard]] Attribute read_attribute(const std::string& object,
                                         const std::string& name) const override {
    const auto index = indices_.find(object);
    return read_hdf5_attribute(
        Handle(index != indices_.end() ? open_dataset(variables_[index->second])
                                       : H5Oopen(*file_, ("/" + object).c_str(), local_access_)),
        name);
  }

  Array read_member(const Variable& records, const std::string& member) override {
    const Handle dataset(open_dataset(records));
    const Handle record_type(H5Dget_type(dataset));
    const int index = H5Tget_member_index(record_type, member.c_str());
    if (index < 0) return {};
    const Handle stored_type(H5Tget_member_type(record_type, index));
    const bool is_array = H5Tget_class(stored_type) == H5T_ARRAY;
    hsize_t width = 1;
    if (is_array &&
        (H5Tget_array_ndims(stored_type) != 1 || H5Tget_array_dims2(stored_type, &width) < 0))
      return {};
    const std::string location = format_location(records);
    Array array{{count_hdf5_values(dataset, location), width}, {}};
    array.values.resize(count_values_within_limit(array.shape, location));
    if (array.values.empty()) return {};
    const Handle member_type(is_array ? H5Tarray_create2(H5T_NATIVE_DOUBLE, 1, &width)
                                      : H5Tcopy(H5T_NATIVE_DOUBLE));
    const Handle memory_type(H5Tcreate(H5T_COMPOUND, width * sizeof(double)));
    H5Tinsert(memory_type, member.c_str(), 0, member_type);
    read_hdf5_dataset(dataset, memory_type, array.values.data(), location);
    return array;
  }

 private:
  struct Location {
    std::shared_ptr<Handle> file;
    std::string path;
  };

  [[nodiscard]] std::vector<Link> list_links() const {
    std::vector<Link> links;
    const auto collect_link = [](hid_t, const char* name, const H5L_info_t* info,
                                 void* list) -> herr_t {
      static_cast<std::vector<Link>*>(list)->push_back({name, *info});
      return 0;
    };
    if (H5Lvisit(*file_, H5_INDEX_NAME, H5_ITER_INC, collect_link, &links) < 0)
      throw_input_error("{}: the HDF5 file is corrupt ({})", source_, get_hdf5_error());
    return links;
  }

  [[nodiscard]] std::string decode_name(const std::string& path) const {
    return decode_text(path, "UTF-8", source_);
  }

  void add_variable(Variable variable, Location location) {
    if (variables_.size() == kMaxColumns)
      throw_input_error("{}: it has more than {} data sets and links", source_, kMaxColumns);
    if (!indices_.emplace(variable.name, variables_.size()).second) return;
    variables_.push_back(std::move(variable));
    locations_.push_back(std::move(location));
  }

  /// Adds the variables of `owner` that are at or below `target`, under `name`. Returns whether
  /// there were any.
  bool add_linked_variables(const Hdf5File& owner, const std::string& target,
                            const std::string& name) {
    std::vector<std::size_t> matches;
    if (const auto exact = owner.indices_.find(target); exact != owner.indices_.end())
      matches.push_back(exact->second);
    const std::string prefix = target.empty() ? "" : target + "/";
    for (auto entry = owner.indices_.lower_bound(prefix);
         entry != owner.indices_.end() && entry->first.starts_with(prefix); ++entry) {
      if (&owner != this || variables_[entry->second].link_target.empty())
        matches.push_back(entry->second);
    }
    for (const std::size_t index : matches) {
      Variable variable = owner.variables_[index];
      if (variable.link_target.empty()) variable.link_target = variable.name;
      if (&owner != this) variable.link_target.insert(0, owner.source_ + ":");
      variable.name =
          variable.name == target ? name : name + "/" + variable.name.substr(prefix.size());
      add_variable(std::move(variable), owner.locations_[index]);
    }
    return !matches.empty();
  }

  void add_local_link(const Link& link) {
    const std::string name = decode_name(link.path);
    H5O_info_t object;
    if (H5Oget_info_by_name2(*file_, link.path.c_str(), &object, H5O_INFO_BASIC, local_access_) <
        0) {
      if (link.info.type == H5L_TYPE_HARD)
        throw_input_error("{}: the HDF5 file is corrupt ({})", source_, get_hdf5_error());
      // A soft link may lead to an external link.
      std::string target = decode_name(read_link_value(link).c_str());
      target =
          target.starts_with('/') ? target.substr(1) : name.substr(0, name.rfind('/') + 1) + target;
      if (!add_linked_variables(*this, target, name))
        add_unreadable_variable(name, "a link to " + quote_text(target) + ", which is absent");
      return;
    }
    const auto [first, is_new] = first_names_.emplace(object.addr, name);
    if (!is_new) {
      add_linked_variables(*this, first->second, name);
    } else if (object.type == H5O_TYPE_DATASET) {
      add_dataset(name, link.path);
    }
  }

  [[nodiscard]] std::string read_link_value(const Link& link) const {
    std::string value(std::min<std::size_t>(link.info.u.val_size, 1 << 16), '\0');
    H5Lget_val(*file_, link.path.c_str(), value.data(), value.size(), H5P_DEFAULT);
    return value;
  }

  /// The target is relative to `directory`. A file that was moved there with its name is found too.
  void add_external_link(const Link& link, const std::filesystem::path& directory) {
    const std::string value = read_link_value(link);
    const char* file_name = nullptr;
    const char* object_path = nullptr;
    if (H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file_name, &object_path) < 0)
      throw_input_error("{}: the link {} is corrupt", source_, quote_text(decode_name(link.path)));
    std::error_code ignored;
    std::filesystem::path path = directory / file_name;
    if (!std::filesystem::is_regular_file(path, ignored)) path = directory / path.filename();
    std::string target = decode_name(object_path);
    if (target.starts_with('/')) target.erase(0, 1);
    const std::string name = decode_name(link.path);
    if (std::filesystem::is_regular_file(path, ignored)) {
      std::unique_ptr<Hdf5File>& linked = linked_files_[path];
      if (!linked) linked = std::make_unique<Hdf5File>(path, decode_name(path), false);
      if (add_linked_variables(*linked, target, name)) return;
    }
    add_unreadable_variable(
        name, std::format("a link to an absent array. It points to {} in {}", quote_text(target),
                          quote_text(decode_name(file_name))));
  }

  void add_unreadable_variable(const std::string& name, const std::string& description) {
    add_variable({.name = name, .type = description, .may_be_recording = true}, {file_, {}});
  }

  void add_dataset(const std::string& name, const std::string& path) {
    const Handle dataset(H5Dopen2(*file_, path.c_str(), H5P_DEFAULT));
    if (dataset < 0) {
      const std::string cause = get_hdf5_error();
      return add_unreadable_variable(
          name, std::format("data that is corrupt or needs a newer HDF5. Version {}.{} reports "
                            "'{}'. Save it without libver='latest'",
                            H5_VERS_MAJOR, H5_VERS_MINOR, cause));
    }
    Variable variable{.name = name};
    variable.shape = get_hdf5_shape(dataset, format_location(variable));
    const H5T_class_t type = H5Tget_class(Handle(H5Dget_type(dataset)));
    if (is_hdf5_number(type)) {
      variable.kind = Variable::Kind::kNumbers;
      variable.is_integer = type != H5T_FLOAT;
    } else if (type == H5T_STRING) {
      variable.kind = Variable::Kind::kTexts;
    } else {
      variable.type = "records, complex numbers or references. Save a plain numeric array";
    }
    add_variable(std::move(variable), {file_, path});
  }

  [[nodiscard]] hid_t open_dataset(const Variable& variable) const {
    const Location& location = locations_[&variable - variables_.data()];
    return H5Dopen2(*location.file, location.path.c_str(), H5P_DEFAULT);
  }

  [[nodiscard]] std::string format_location(const Variable& variable) const {
    return std::format("{}, data set {}", source_, quote_text(variable.name));
  }

  std::string source_;
  std::shared_ptr<Handle> file_;
  Handle local_access_{H5Pcreate(H5P_LINK_ACCESS)};  ///< Does not follow external links.
  std::vector<Variable> variables_;
  std::vector<Location> locations_;
  std::map<std::string, std::size_t> indices_;
  std::map<haddr_t, std::string> first_names_;
  std::map<std::filesystem::path, std::unique_ptr<Hdf5File>> linked_files_;
};

}  // namespace

std::unique_ptr<Container> open_hdf5(const std::string& path, const std::string& source) {
  return std::make_unique<Hdf5File>(path, source, true);
}

}  // namespace latdim::io
