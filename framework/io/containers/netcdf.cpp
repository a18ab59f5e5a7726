// The module that opens classic NetCDF and NetCDF-4 files as containers.

#include <fcntl.h>
#include <netcdf.h>
#include <netcdf_mem.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <format>
#include <map>
#include <mutex>
#include <optional>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/containers/netcdf_validation.hpp"
#include "io/modules.hpp"

namespace latdim::io {
namespace {

/// The value in entries that were never written. By convention, bytes have none.
std::optional<double> get_default_fill(nc_type type) {
  static const std::map<nc_type, double> fills = {{NC_SHORT, NC_FILL_SHORT},
                                                  {NC_USHORT, NC_FILL_USHORT},
                                                  {NC_INT, NC_FILL_INT},
                                                  {NC_UINT, NC_FILL_UINT},
                                                  {NC_INT64, static_cast<double>(NC_FILL_INT64)},
                                                  {NC_UINT64, static_cast<double>(NC_FILL_UINT64)},
                                                  {NC_FLOAT, NC_FILL_FLOAT},
                                                  {NC_DOUBLE, NC_FILL_DOUBLE}};
  const auto found = fills.find(type);
  return found == fills.end() ? std::nullopt : std::optional(found->second);
}

bool is_numeric_type(nc_type type) {
  return type >= NC_BYTE && type < NC_STRING && type != NC_CHAR;
}
bool is_integer_type(nc_type type) { return type != NC_FLOAT && type != NC_DOUBLE; }

std::vector<std::string> take_strings(std::vector<char*> pointers) {
  std::vector<std::string> texts;
  texts.reserve(pointers.size());
  for (const char* pointer : pointers) texts.emplace_back(pointer == nullptr ? "" : pointer);
  nc_free_string(pointers.size(), pointers.data());
  return texts;
}

/// An open file. libnetcdf is not thread-safe, so only one exists at a time.
class NetcdfHandle {
 public:
  NetcdfHandle() = default;
  NetcdfHandle(const NetcdfHandle&) = delete;
  NetcdfHandle& operator=(const NetcdfHandle&) = delete;
  ~NetcdfHandle() {
    if (id_ >= 0) nc_close(id_);
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  /// libnetcdf fetches a name that looks like a URL, so it never receives the user's `path`.
  int open(const std::string& path, std::string_view bytes) {
    int id = -1;
    // On disk, the absent part of a truncated classic file reads as zeros. In memory it is an
    // error, but so is reading ahead from a header that fills most of the file.
    int status = bytes.starts_with("CDF") ? nc_open_mem("data.nc", NC_NOWRITE, bytes.size(),
                                                        const_cast<char*>(bytes.data()), &id)
                                          : EPERM;
    if (status == EPERM && !path.empty()) {
      descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
      if (descriptor_ < 0) return errno;
      status = nc_open(std::format("/dev/fd/{}", descriptor_).c_str(), NC_NOWRITE, &id);
    }
    if (status == NC_NOERR) id_ = id;
    return status;
  }

  [[nodiscard]] int get_id() const { return id_; }

 private:
  static inline std::mutex library_mutex;
  std::scoped_lock<std::mutex> lock_{library_mutex};
  int descriptor_ = -1;
  int id_ = -1;
};

class NetcdfFile final : public Container {
 public:
  NetcdfFile(const std::string& path, std::string_view bytes, std::string source)
      : source_(std::move(source)) {
    if (bytes.starts_with("CDF")) check_classic_netcdf(bytes, source_);
    check_status(file_.open(path, bytes));
    add_group(file_.get_id(), "");
    if (bytes.starts_with("CDF") && stored_bytes_ > static_cast<double>(bytes.size())) {
      throw_input_error(
          "{}: the header declares {:.0f} bytes of values, but the file has {}. It is "
          "truncated or corrupt",
          source_, stored_bytes_, bytes.size());
    }
  }

  [[nodiscard]] const std::vector<Variable>& get_variables() const override { return variables_; }

  std::vector<Array> read_arrays(const Variable& variable) override {
    const Entry& entry = entries_.at(variable.name);
    std::vector<Array> result(1, {variable.shape, {}});
    std::vector<double>& values = result.front().values;
    values.resize(count_values_within_limit(variable.shape, source_));
    if (!values.empty()) check_status(nc_get_var_double(entry.group, entry.id, values.data()));
    convert_unsigned(entry, values);
    return result;
  }

  std::vector<std::string> read_texts(const Variable& variable) override {
    const Entry& entry = entries_.at(variable.name);
    const std::size_t count = count_values_within_limit(variable.shape, source_);
    if (count == 0) return {};
    std::vector<std::string> texts;
    if (entry.type == NC_STRING) {
      std::vector<char*> pointers(count);
      check_status(nc_get_var_string(entry.group, entry.id, pointers.data()));
      texts = take_strings(std::move(pointers));
    } else {
      const std::size_t length = entry.string_length;
      std::string characters(count_values_within_limit({count, length}, source_), '\0');
      check_status(nc_get_var_text(entry.group, entry.id, characters.data()));
      for (std::size_t i = 0; i < count; ++i)
        texts.emplace_back(&characters[i * length], ::strnlen(&characters[i * length], length));
    }
    for (std::string& text : texts) text = decode_text(trim_whitespace(text), "UTF-8", source_);
    return texts;
  }

  /// A variable with no `_FillValue` reports the default of its type.
  [[nodiscard]] Attribute read_attribute(const std::string& object,
                                         const std::string& name) const override {
    const auto found = entries_.find(object);
    if (found == entries_.end()) return {};
    const Entry& entry = found->second;
    Attribute attribute;
    nc_type type = entry.type;
    std::size_t length = 0;
    if (nc_inq_att(entry.group, entry.id, name.c_str(), &type, &length) != NC_NOERR) {
      const auto fill = get_default_fill(entry.type);
      if (name == "_FillValue" && fill && !entry.is_unsigned) attribute.numbers = {*fill};
    } else if (count_values_within_limit({length}, source_) == 0) {
      return attribute;
    } else if (type == NC_CHAR) {
      std::string text(length, '\0');
      check_status(nc_get_att_text(entry.group, entry.id, name.c_str(), text.data()));
      attribute.text = trim_whitespace(text.c_str());
    } else if (type == NC_STRING) {
      std::vector<char*> pointers(length);
      check_status(nc_get_att_string(entry.group, entry.id, name.c_str(), pointers.data()));
      attribute.text = take_strings(std::move(pointers)).front();
    } else if (is_numeric_type(type)) {
      attribute.numbers.resize(length);
      check_status(
          nc_get_att_double(entry.group, entry.id, name.c_str(), attribute.numbers.data()));
      if (type == entry.type) convert_unsigned(entry, attribute.numbers);
    }
    attribute.is_integer = !attribute.numbers.empty() && is_integer_type(type);
    return attribute;
  }

 private:
  struct Entry {
    int group = 0;
    int id = 0;
    nc_type type = NC_NAT;
    std::size_t item_size = 0;
    std::size_t string_length = 1;
    bool is_unsigned = false;
  };
  using Name = std::array<char, NC_MAX_NAME + 1>;

  void check_status(int status) const {
    if (status == NC_NOERR) return;
    throw_input_error("{}: the NetCDF file is truncated or corrupt ({})", source_,
                      status == EPERM ? "it ends too early" : nc_strerror(status));
  }

  /// Classic files have no unsigned types, and mark such values with the attribute `_Unsigned`.
  static void convert_unsigned(const Entry& entry, std::vector<double>& values) {
    if (!entry.is_unsigned) return;
    const double modulus = std::ldexp(1, static_cast<int>(8 * entry.item_size));
    for (double& value : values) value += value < 0 ? modulus : 0;
  }

  /// Calls `list` twice: for the count of identifiers, then for the identifiers.
  [[nodiscard]] std::vector<int> list_ids(const std::function<int(int*, int*)>& list) const {
    int count = 0;
    check_status(list(&count, nullptr));
    std::vector<int> ids(count);
    if (count > 0) check_status(list(&count, ids.data()));
    return ids;
  }

  [[nodiscard]] std::string decode_name(const Name& name) const {
    return decode_text(name.data(), "UTF-8", source_);
  }

  void add_group(int group, const std::string& prefix) {
    Name name{};
    for (const int id :
         list_ids([&](int* n, int* ids) { return nc_inq_dimids(group, n, ids, 0); })) {
      std::size_t size = 0;
      check_status(nc_inq_dim(group, id, name.data(), &size));
      dimensions_[id] = {prefix + decode_name(name), size};
    }
    for (const int id : list_ids([&](int* n, int* ids) { return nc_inq_varids(group, n, ids); }))
      add_variable({group, id}, prefix);
    for (const int id : list_ids([&](int* n, int* ids) { return nc_inq_grps(group, n, ids); })) {
      check_status(nc_inq_grpname(id, name.data()));
      add_group(id, prefix + decode_name(name) + "/");
    }
  }

  void add_variable(Entry entry, const std::string& prefix) {
    Name name{};
    const std::vector<int> dimension_ids = list_ids([&](int* count, int* ids) {
      return nc_inq_var(entry.group, entry.id, name.data(), &entry.type, count, ids, nullptr);
    });
    check_status(nc_inq_type(entry.group, entry.type, nullptr, &entry.item_size));
    Variable variable{.name = prefix + decode_name(name)};
    auto byte_count = static_cast<double>(entry.item_size);
    for (const int id : dimension_ids) {
      variable.dimensions.push_back(dimensions_[id].first);
      variable.shape.push_back(dimensions_[id].second);
      byte_count *= static_cast<double>(variable.shape.back());
    }
    stored_bytes_ += byte_count;
    if (entry.type == NC_CHAR && !variable.shape.empty()) {
      entry.string_length = variable.shape.back();
      variable.shape.pop_back();
      variable.dimensions.pop_back();
    }
    if (is_numeric_type(entry.type)) {
      variable.kind = Variable::Kind::kNumbers;
      variable.is_integer = is_integer_type(entry.type);
    } else if (entry.type == NC_CHAR || entry.type == NC_STRING) {
      variable.kind = Variable::Kind::kTexts;
    } else {
      variable.type = "values of a user-defined type. Save a plain numeric array";
    }
    const auto [stored, is_new] = entries_.emplace(variable.name, entry);
    if (!is_new) check_status(NC_ENAMEINUSE);
    stored->second.is_unsigned =
        variable.is_integer && to_lower(read_attribute(variable.name, "_Unsigned").text) == "true";
    variables_.push_back(std::move(variable));
  }

  std::string source_;
  NetcdfHandle file_;
  std::map<int, std::pair<std::string, std::size_t>> dimensions_;  ///< Names and sizes.
  std::map<std::string, Entry> entries_;
  std::vector<Variable> variables_;
  double stored_bytes_ = 0;
};

std::unique_ptr<Container> open_netcdf(const std::string& path, std::string_view bytes,
                                       const std::string& source) {
  return std::make_unique<NetcdfFile>(path, bytes, source);
}

}  // namespace
}  // namespace latdim::io

extern "C" [[gnu::visibility("default")]] const latdim::io::NetcdfModule latdim_module = {
    latdim::io::open_netcdf};
