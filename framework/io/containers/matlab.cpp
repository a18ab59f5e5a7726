#include "io/containers/matlab.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/strings.hpp"

namespace latdim::io {
namespace {

using Class = MatlabValue::Class;
using Values = std::vector<const MatlabValue*>;

bool is_empty(const MatlabValue* value) { return std::ranges::count(value->shape, 0) > 0; }

bool is_scalar(const MatlabValue* value) {
  return std::ranges::all_of(value->shape, [](std::size_t size) { return size == 1; });
}

/// Flattens the file: `D.data` is that field of every element of `D`, as `{D.data}` is in MATLAB.
class MatlabFile final : public Container {
 public:
  MatlabFile(MatlabValue root, std::string source)
      : root_(std::move(root)), source_(std::move(source)) {
    for (std::size_t i = 0; i < root_.fields.size(); ++i) {
      add_variable(root_.fields[i], {&root_.members[i]}, false, false);
    }
  }

  [[nodiscard]] const std::vector<Variable>& get_variables() const override { return variables_; }

  std::vector<Array> read_arrays(const Variable& variable) override {
    const Values& values = values_[&variable - variables_.data()];
    std::size_t total = 0;
    for (const MatlabValue* value : values)
      total += count_values_within_limit(value->shape, source_);
    count_values_within_limit({total}, source_);
    std::vector<Array> arrays;
    for (const MatlabValue* value : values) {
      arrays.push_back(convert_column_major(value->shape, read(*value, variable)));
    }
    if (variable.kind == Variable::Kind::kTrials || variable.shape.size() > 1) return arrays;
    Array scalars{variable.shape, {}};
    for (const Array& array : arrays) {
      scalars.values.push_back(array.values.empty() ? std::nan("") : array.values.front());
    }
    return {scalars};
  }

  /// Each row of a char matrix is a string, padded with spaces.
  std::vector<std::string> read_texts(const Variable& variable) override {
    std::vector<std::string> texts;
    for (const MatlabValue* value : values_[&variable - variables_.data()]) {
      const std::vector<double> codes = read(*value, variable);
      const std::size_t rows = std::max<std::size_t>(1, std::min(value->shape[0], codes.size()));
      for (std::size_t row = 0; row < rows; ++row) {
        std::string bytes;
        for (std::size_t i = row; i < codes.size(); i += rows) {
          const unsigned code =
              codes[i] >= 0 && codes[i] <= 0xFFFF ? static_cast<unsigned>(codes[i]) : '?';
          bytes += static_cast<char>(code % 256);
          bytes += static_cast<char>(code / 256);
        }
        texts.emplace_back(trim_whitespace(decode_text(bytes, "UTF-16LE", source_)));
      }
    }
    return texts;
  }

 private:
  [[nodiscard]] std::vector<double> read(const MatlabValue& value, const Variable& variable) const {
    const std::size_t count = count_values_within_limit(value.shape, source_);
    if (count == 0) return {};
    std::vector<double> numbers = value.read();
    if (numbers.size() != count && value.type != Class::kChar) {
      throw_input_error("{}: the variable {} is corrupt", source_, quote_text(variable.name));
    }
    return numbers;
  }

  void add_variable(const std::string& name, const Values& values, bool list, bool struct_field) {
    Values non_empty = values;
    std::erase_if(non_empty, is_empty);
    const auto all_have_class = [&](Class type) {
      return !non_empty.empty() &&
             std::cmp_equal(std::ranges::count(non_empty, type, &MatlabValue::type),
                            non_empty.size());
    };
    const bool scalars = std::ranges::all_of(non_empty, is_scalar);
    const bool nested = values.size() == 1 || scalars;
    if (nested && all_have_class(Class::kStruct)) return add_fields(name, values, list);
    if (nested && all_have_class(Class::kCell)) {
      Values cells;
      for (const MatlabValue* value : values) {
        if (is_empty(value)) cells.push_back(value);
        for (const MatlabValue& cell : value->members) cells.push_back(&cell);
      }
      return add_variable(name, cells, true, struct_field);
    }

    values_.push_back(values);
    Variable& variable = variables_.emplace_back();
    variable.name = name;
    variable.struct_field = struct_field;
    if (all_have_class(Class::kChar)) {
      variable.kind = Variable::Kind::kTexts;
      variable.shape = {list ? values.size() : non_empty.front()->shape.front()};
    } else if (all_have_class(Class::kNumeric)) {
      variable.kind = list && !scalars ? Variable::Kind::kTrials : Variable::Kind::kNumbers;
      variable.shape = list && scalars ? std::vector{values.size()} : non_empty.front()->shape;
      variable.trials = values.size();
    } else if (std::ranges::count(non_empty, Class::kComplex, &MatlabValue::type) > 0) {
      variable.type = kComplexNumbers;
      variable.may_be_recording = !struct_field;
    } else if (all_have_class(Class::kObject)) {
      variable.type =
          "an object, such as a table. Save a plain matrix, for example from table2array";
    } else {
      variable.type =
          non_empty.empty() ? "nothing" : "mixed or nested cells. Save one cell array of matrices";
    }
  }

  void add_fields(const std::string& name, const Values& structs, bool list) {
    static const MatlabValue absent;
    const std::vector<std::string>& names = (*std::ranges::find_if_not(structs, is_empty))->fields;
    for (const std::string& field : names) {
      Values values;
      for (const MatlabValue* value : structs) {
        const std::vector<std::string>& field_names = value->fields;
        const auto first =
            static_cast<std::size_t>(std::ranges::find(field_names, field) - field_names.begin());
        if (first == field_names.size() || is_empty(value)) {
          values.push_back(&absent);
          continue;
        }
        for (std::size_t i = first; i < value->members.size(); i += field_names.size())
          values.push_back(&value->members[i]);
      }
      const bool is_list = list || values.size() > 1;
      add_variable(std::format("{}.{}", name, field), values, is_list, is_list);
    }
  }

  MatlabValue root_;
  std::string source_;
  std::vector<Variable> variables_;
  std::vector<Values> values_;
};

}  // namespace

std::unique_ptr<Container> open_matlab(const std::string& path, const std::string& source) {
  using namespace std::string_view_literals;
  const FileBytes file(path);
  const std::string_view version =
      file.view().substr(std::min<std::size_t>(124, file.view().size()), 4);
  if (is_one_of(version, {"\0\2IM"sv, "\2\0MI"sv}) || file.view().starts_with("MATLAB 7.3")) {
    return std::make_unique<MatlabFile>(read_mat73(path, source), source);
  }
  check_mat5(file.view(), source);
  return std::make_unique<MatlabFile>(read_mat5(path, source), source);
}

}  // namespace latdim::io
