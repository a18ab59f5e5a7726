// DeepLabCut's HDF5 file: a pandas DataFrame, in the "table" or the "fixed" format.

#include <algorithm>
#include <charconv>
#include <format>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/arrays/variables.hpp"
#include "io/lab/pose.hpp"
#include "io/readers/readers.hpp"

namespace latdim::io {
namespace {

/// The levels of a column's name: the scorer, any individual, the body part and the coordinate.
using ColumnLevels = std::vector<std::string>;

/// Decodes Latin-1 text with \uXXXX escapes.
std::string decode_pickled_text(std::string_view text, const std::string& source) {
  std::string utf16;
  while (!text.empty()) {
    unsigned code = static_cast<unsigned char>(text.front());
    const bool is_escape = text.starts_with("\\u") && text.size() >= 6;
    if (is_escape) std::from_chars(text.data() + 2, text.data() + 6, code, 16);
    text.remove_prefix(is_escape ? 6 : 1);
    utf16 += {static_cast<char>(code % 256), static_cast<char>(code / 256)};
  }
  return decode_text(utf16, "UTF-16LE", source);
}

/// Parses a list of tuples of strings in pickle protocol 0, or returns none. Nothing is executed:
/// the only opcodes accepted are those that build such a list.
std::vector<ColumnLevels> parse_pickled_tuples(std::string_view pickle, const std::string& source) {
  std::vector<ColumnLevels> tuples;
  ColumnLevels items;
  std::map<std::string_view, std::string> memo;
  while (!pickle.empty() && pickle.front() != '.') {
    const char opcode = pickle.front();
    pickle.remove_prefix(1);
    if (opcode == 't') tuples.push_back(std::exchange(items, {}));
    if (std::string_view("(lat").contains(opcode)) continue;
    const std::string_view argument = pickle.substr(0, pickle.find('\n'));
    pickle.remove_prefix(std::min(argument.size() + 1, pickle.size()));
    if (opcode == 'V' || opcode == 'I') {
      items.push_back(decode_pickled_text(argument, source));
    } else if (opcode == 'S' && argument.size() >= 2) {
      items.push_back(decode_pickled_text(argument.substr(1, argument.size() - 2), source));
    } else if (opcode == 'g' && memo.contains(argument)) {
      items.push_back(memo[argument]);
    } else if (opcode != 'p') {
      return {};
    } else if (!items.empty()) {
      memo[argument] = items.back();
    }
  }
  return tuples;
}

/// The columns of a DataFrame that share a type.
struct FrameBlock {
  Array values;
  std::vector<ColumnLevels> columns;
};

FrameBlock read_table_block(const Input& input, const Variable& records, int number) {
  const std::string member = std::format("values_block_{}", number);
  const Attribute names = input.container->read_attribute(records.name, member + "_kind");
  return {input.container->read_member(records, member),
          parse_pickled_tuples(names.text, input.source)};
}

FrameBlock read_fixed_block(const Input& input, const std::string& group, int number) {
  Container& container = *input.container;
  const std::string prefix = std::format("{}block{}_", group, number);
  if (container.find(prefix + "values") == nullptr) return {};
  FrameBlock block{read_required_array(container, prefix + "values", input.source), {}};
  for (int level = 0; level < 4; ++level) {
    const auto names =
        read_optional_labels(container, std::format("{}items_level{}", prefix, level));
    const auto codes =
        read_optional_numbers(container, std::format("{}items_label{}", prefix, level));
    block.columns.resize(std::max(block.columns.size(), codes.size()));
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (codes[i] >= 0 && codes[i] < static_cast<double>(names.size()))
        block.columns[i].push_back(names[static_cast<std::size_t>(codes[i])]);
    }
  }
  return block;
}

bool is_pose_block(const FrameBlock& block, std::size_t frame_count) {
  return block.values.shape == std::vector{frame_count, block.columns.size()} &&
         std::ranges::all_of(block.columns, [](const ColumnLevels& levels) {
           return levels.size() == 3 || levels.size() == 4;
         });
}

/// Returns nullopt unless the DataFrame that includes `values` has DeepLabCut's columns.
std::optional<Table> read_pose_frame(const Input& input, const Variable& values,
                                     const ReadOptions& options) {
  if (values.shape.empty()) return std::nullopt;
  const std::string group = get_parent_prefix(values.name);
  const bool is_table = values.name.ends_with("/table");
  const std::size_t frame_count = values.shape.front();
  // The columns, one after another, starting with the frame numbers.
  std::vector<double> columns = is_table ? input.container->read_member(values, "index").values
                                         : read_optional_numbers(*input.container, group + "axis1");
  if (columns.size() != frame_count) return std::nullopt;
  std::vector<DeepLabCutColumn> labels(1);
  for (int number = 0;; ++number) {
    FrameBlock block =
        is_table ? read_table_block(input, values, number) : read_fixed_block(input, group, number);
    if (block.values.values.empty()) break;
    if (!is_pose_block(block, frame_count)) return std::nullopt;
    for (const ColumnLevels& levels : block.columns)
      labels.push_back({levels.size() == 4 ? levels[1] : "1", levels.end()[-2], levels.back()});
    count_values_within_limit({frame_count, labels.size()}, input.source);
    columns.append_range(permute_axes(std::move(block.values), {1, 0}).values);
  }
  if (!std::ranges::contains(labels, "x", &DeepLabCutColumn::coordinate)) return std::nullopt;
  Table stored;
  stored.source = input.source;
  stored.number_columns(labels.size());
  stored.rows = frame_count;
  stored.trial_offsets = {0, frame_count};
  stored.values = convert_column_major({frame_count, labels.size()}, std::move(columns)).values;
  return convert_deeplabcut_table(stored, labels, true, options);
}

}  // namespace

std::optional<Table> read_deeplabcut_hdf5(const Input& input, const ReadOptions& options) {
  std::vector<const Variable*> frames;
  for (const Variable& variable : input.container->get_variables()) {
    // --var may name the plain array of values.
    if (variable.name == options.variable && variable.kind == Variable::Kind::kNumbers)
      return std::nullopt;
    if (variable.name.ends_with("/block0_values") ||
        (variable.name.ends_with("/table") && variable.kind == Variable::Kind::kOther))
      frames.push_back(&variable);
  }
  const Variable* const values = select_recording(*input.container, frames, options, input.source);
  if (values == nullptr) return std::nullopt;
  std::optional<Table> table = read_pose_frame(input, *values, options);
  if (!table) {
    throw_input_error(
        "{}: this is a pandas HDF5 file without DeepLabCut's frames and columns. Convert it: "
        "pandas.read_hdf(FILE).to_csv('data.csv')",
        input.source);
  }
  table->variable = options.variable;
  return table;
}

}  // namespace latdim::io
