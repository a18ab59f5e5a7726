#include <matio.h>
#include <unicode/unistr.h>

#include <mutex>
#include <span>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/containers/matlab.hpp"

namespace latdim::io {
namespace {

using OwnedVariable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

std::span<matvar_t* const> get_members(const matvar_t* value) {
  const bool is_container = value->class_type == MAT_C_CELL || value->class_type == MAT_C_STRUCT;
  if (!is_container || value->data == nullptr) return {};
  return {static_cast<matvar_t* const*>(value->data), value->nbytes / sizeof(void*)};
}

template <typename Item>
std::vector<double> convert_to_doubles(const void* data, std::size_t count) {
  const auto* items = static_cast<const Item*>(data);
  return std::vector<double>(items, items + count);
}

/// Returns an empty vector for a non-numeric `type`, which fails the caller's size check.
std::vector<double> convert_numbers(const void* data, std::size_t count, matio_types type) {
  if (data == nullptr) return {};
  switch (type) {
    case MAT_T_DOUBLE:
      return convert_to_doubles<double>(data, count);
    case MAT_T_SINGLE:
      return convert_to_doubles<float>(data, count);
    case MAT_T_INT8:
      return convert_to_doubles<std::int8_t>(data, count);
    case MAT_T_UTF8: {
      const auto text = icu::UnicodeString::fromUTF8(
          {static_cast<const char*>(data), static_cast<int32_t>(count)});
      return convert_to_doubles<char16_t>(text.getBuffer(), text.length());
    }
    case MAT_T_UINT8:
      return convert_to_doubles<std::uint8_t>(data, count);
    case MAT_T_INT16:
      return convert_to_doubles<std::int16_t>(data, count);
    case MAT_T_UTF16:
    case MAT_T_UINT16:
      return convert_to_doubles<std::uint16_t>(data, count);
    case MAT_T_INT32:
      return convert_to_doubles<std::int32_t>(data, count);
    case MAT_T_UINT32:
      return convert_to_doubles<std::uint32_t>(data, count);
    case MAT_T_INT64:
      return convert_to_doubles<std::int64_t>(data, count);
    case MAT_T_UINT64:
      return convert_to_doubles<std::uint64_t>(data, count);
    default:
      return {};
  }
}

/// matio reads whole variables, so the last one is cached for reading its other members.
class Mat5File {
 public:
  Mat5File(const std::string& path, std::string source)
      : source_(std::move(source)), file_(Mat_Open(path.c_str(), MAT_ACC_RDONLY), Mat_Close) {
    if (!file_ || Mat_GetVersion(file_.get()) != MAT_FT_MAT5) {
      throw_input_error("{}: the MAT-file's header is corrupt", source_);
    }
  }

  [[nodiscard]] const std::string& get_source() const { return source_; }
  OwnedVariable read_next_metadata() { return {Mat_VarReadNextInfo(file_.get()), Mat_VarFree}; }

  /// `member_path` holds the index of a member at each level below the variable.
  std::vector<double> read(const std::string& name, const std::vector<std::size_t>& member_path) {
    if (!loaded_ || name != loaded_name_) {
      Mat_Rewind(file_.get());
      loaded_.reset(Mat_VarRead(file_.get(), name.c_str()));
      loaded_name_ = name;
    }
    const matvar_t* value = loaded_.get();
    for (const std::size_t index : member_path) {
      value = value != nullptr && index < get_members(value).size() ? get_members(value)[index]
                                                                    : nullptr;
    }
    if (value == nullptr || value->data == nullptr || value->isComplex != 0) return {};
    if (value->class_type == MAT_C_SPARSE) return read_sparse(*value);
    const std::size_t item_size = std::max<std::size_t>(1, Mat_SizeOf(value->data_type));
    return convert_numbers(value->data, value->nbytes / item_size, value->data_type);
  }

 private:
  [[nodiscard]] std::vector<double> read_sparse(const matvar_t& value) const {
    const auto& stored = *static_cast<const mat_sparse_t*>(value.data);
    CscMatrix sparse;
    sparse.rows = convert_numbers(stored.ir, stored.nir, MAT_T_UINT32);
    sparse.column_starts = convert_numbers(stored.jc, stored.njc, MAT_T_UINT32);
    // MATLAB tags the one-byte values of a logical sparse matrix as doubles.
    sparse.values = value.isLogical != 0
                        ? std::vector<double>(stored.nir, 1)
                        : convert_numbers(stored.data, stored.ndata, value.data_type);
    return convert_to_dense(sparse, {value.dims, value.dims + value.rank}, source_);
  }

  std::string source_;
  std::unique_ptr<mat_t, decltype(&Mat_Close)> file_;
  OwnedVariable loaded_{nullptr, Mat_VarFree};
  std::string loaded_name_;
};

MatlabValue::Class get_class(const matvar_t& stored) {
  using Class = MatlabValue::Class;
  if (stored.class_type == MAT_C_CELL) return Class::kCell;
  if (stored.class_type == MAT_C_STRUCT) return Class::kStruct;
  if (stored.class_type == MAT_C_CHAR) return Class::kChar;
  if (stored.class_type == MAT_C_OBJECT || stored.class_type > MAT_C_UINT64) return Class::kObject;
  return stored.isComplex != 0 ? Class::kComplex : Class::kNumeric;
}

MatlabValue read_metadata(matvar_t* stored, const std::shared_ptr<Mat5File>& file,
                          const std::string& name, std::vector<std::size_t> member_path) {
  MatlabValue value;
  if (stored == nullptr || stored->class_type == MAT_C_EMPTY) return value;
  value.type = get_class(*stored);
  if (value.type == MatlabValue::Class::kObject) {
    value.shape = {1, 1};
    return value;
  }
  if (stored->dims == nullptr || stored->rank < 2) {
    throw_input_error("{}: the shape of {} cannot be read. Save the file again with save -v7",
                      file->get_source(), quote_text(name));
  }
  value.shape.assign(stored->dims, stored->dims + stored->rank);
  value.read = [file, name, member_path] { return file->read(name, member_path); };
  char* const* fields = Mat_VarGetStructFieldnames(stored);
  for (unsigned i = 0; fields != nullptr && i < Mat_VarGetNumberOfFields(stored); ++i) {
    value.fields.push_back(
        decode_text(fields[i] == nullptr ? "" : fields[i], "UTF-8", file->get_source()));
  }
  member_path.push_back(0);
  for (matvar_t* member : get_members(stored)) {
    value.members.push_back(read_metadata(member, file, name, member_path));
    ++member_path.back();
  }
  return value;
}

}  // namespace

MatlabValue read_mat5(const std::string& path, const std::string& source) {
  static std::once_flag logging_disabled;
  std::call_once(logging_disabled, [] { Mat_LogInitFunc("latdim", [](int, auto*) {}); });
  const auto file = std::make_shared<Mat5File>(path, source);
  MatlabValue root;
  while (const OwnedVariable stored = file->read_next_metadata()) {
    const std::string name = stored->name == nullptr ? "" : stored->name;
    // matio does not read the names of objects, and their subsystem data is unnamed too.
    if (name.empty() && stored->class_type != MAT_C_OPAQUE) continue;
    root.fields.push_back(name.empty() ? "a variable" : decode_text(name, "UTF-8", source));
    root.members.push_back(read_metadata(stored.get(), file, name, {}));
  }
  return root;
}

}  // namespace latdim::io
