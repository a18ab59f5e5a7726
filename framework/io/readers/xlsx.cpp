// An Excel workbook (ECMA-376). One sheet is converted to CSV, so that the rules for text tables
// apply to it. liborcus 0.17 is not used: it drops inline strings, and finds no sheet in the files
// that openpyxl, and so pandas, writes.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>

#include "core/limits.hpp"
#include "core/strings.hpp"
#include "io/arrays/variables.hpp"
#include "io/arrays/zip.hpp"
#include "io/formats.hpp"
#include "io/text/cells.hpp"
#include "io/text/xml.hpp"

namespace latdim::io {
namespace {

constexpr const char* kWorkbookPart = "xl/workbook.xml";
constexpr std::size_t kMaxSheetRows = 1 << 20;
constexpr std::size_t kMaxSheetColumns = 1 << 14;

/// Whether a number format shows a date or a time. `code` is empty for the built-in formats.
bool is_date_format(std::size_t id, std::string_view code) {
  if (code.empty()) {
    return (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 45 && id <= 47) ||
           (id >= 50 && id <= 58);
  }
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] == '"' || code[i] == '[') {
      i = std::min(code.find(code[i] == '"' ? '"' : ']', i + 1), code.size());
    } else if (code[i] == '\\' || code[i] == '_' || code[i] == '*') {
      ++i;
    } else if (std::string_view("ymdhsYMDHS").contains(code[i])) {
      return true;
    }
  }
  return false;
}

/// Converts a count of days to ISO 8601. The 1900 system counts 29 February 1900, which did not
/// exist, and has times of day below 1.
std::string format_serial_date(double serial, bool is_1904_system) {
  using namespace std::chrono;
  const sys_days epoch = is_1904_system              ? sys_days(1904y / 1 / 1)
                         : serial > 0 && serial < 60 ? sys_days(1899y / 12 / 31)
                                                     : sys_days(1899y / 12 / 30);
  const auto time = epoch + milliseconds(std::llround(serial * 86'400'000));
  std::string text = std::format("{:%F %T}", time);
  if (text.ends_with(".000")) text.resize(text.size() - 4);
  if (serial >= 0 && serial < 1) return text.substr(text.find(' ') + 1);
  if (text.ends_with(" 00:00:00")) text.resize(text.size() - 9);
  return text;
}

std::string quote_csv_cell(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

/// Collects the runs of a string, without their phonetic guides.
struct RichText {
  std::string text;
  bool is_phonetic = false;

  void start_element(std::string_view name) {
    if (name == "si" || name == "c") text.clear();
    if (name == "rPh") is_phonetic = true;
  }
  void end_element(std::string_view name, const std::string& content) {
    if (name == "t" && !is_phonetic) text += content;
    if (name == "rPh") is_phonetic = false;
  }
};

class Workbook {
 public:
  struct Sheet {
    std::string name;
    std::string part;
    bool is_hidden = false;
  };

  Workbook(ZipArchive& archive, std::string source)
      : archive_(archive), source_(std::move(source)) {
    std::map<std::string, std::string, std::less<>> sheet_parts;
    parse_part("xl/_rels/workbook.xml.rels", {[&](const XmlElement& element) {
                 const std::string target(element.get_attribute("Target"));
                 const std::string part =
                     target.starts_with('/') ? target.substr(1) : "xl/" + target;
                 const std::string_view type = element.get_attribute("Type");
                 if (type.ends_with("/worksheet"))
                   sheet_parts.emplace(element.get_attribute("Id"), part);
                 if (type.ends_with("/sharedStrings") && strings_.empty())
                   read_shared_strings(part);
                 if (type.ends_with("/styles") && is_date_style_.empty()) read_styles(part);
               }});
    parse_part(kWorkbookPart, {[&](const XmlElement& element) {
                 if (element.name == "workbookPr" && !is_1904_system_)
                   is_1904_system_ = is_one_of(element.get_attribute("date1904"), {"1", "true"});
                 const auto part = sheet_parts.find(element.get_attribute("id"));
                 if (element.name != "sheet" || part == sheet_parts.end()) return;
                 sheets_.push_back({std::string(element.get_attribute("name")), part->second,
                                    !is_one_of(element.get_attribute("state"), {"", "visible"})});
               }});
  }

  [[nodiscard]] const std::vector<Sheet>& get_sheets() const { return sheets_; }

  /// Line numbers equal row numbers. Returns an empty string if no cell has a value.
  std::string convert_sheet_to_csv(const Sheet& sheet) {
    const std::vector<Cell> cells = read_cells(sheet);
    if (cells.empty()) return {};
    const auto [left, right] = std::ranges::minmax_element(cells, {}, &Cell::column);
    const std::size_t width = right->column - left->column + 1;
    count_values_within_limit({cells.back().row - cells.front().row + 1, width}, source_);
    std::string csv(cells.front().row - 1, '\n');
    auto cell = cells.begin();
    for (std::size_t row = cells.front().row; cell != cells.end(); ++row) {
      for (std::size_t column = left->column; column <= right->column; ++column) {
        if (cell != cells.end() && cell->row == row && cell->column == column)
          csv += quote_csv_cell(cell++->text);
        csv += column < right->column ? ',' : '\n';
      }
    }
    return csv;
  }

 private:
  struct Cell {
    std::size_t row = 0;  ///< Rows and columns count from 1.
    std::size_t column = 0;
    std::string text;
  };

  /// Counts `size` bytes of decompressed XML or of cell text against the limit.
  void consume_bytes(std::size_t size) {
    if (size > remaining_bytes_)
      throw_input_error("{}: it expands to more than the limit of {} bytes", source_,
                        kMaxTextBytes);
    remaining_bytes_ -= size;
  }

  void parse_part(const std::string& name, const XmlHandler& handler) {
    const ZipEntry* const entry = archive_.find(name);
    if (entry == nullptr)
      throw_input_error("{}: the workbook is corrupt: it lacks {}", source_, quote_text(name));
    consume_bytes(entry->size);
    parse_xml(archive_.read_entry(*entry), handler, source_);
  }

  void read_shared_strings(const std::string& part) {
    RichText string;
    parse_part(part, {[&](const XmlElement& element) { string.start_element(element.name); },
                      [&](std::string_view name, const std::string& text) {
                        string.end_element(name, text);
                        if (name == "si") strings_.push_back(string.text);
                      }});
  }

  void read_styles(const std::string& part) {
    std::map<std::size_t, std::string> codes;
    bool is_cell_style = false;
    parse_part(part, {[&](const XmlElement& element) {
                 const std::size_t id =
                     parse_unsigned(element.get_attribute("numFmtId")).value_or(0);
                 if (element.name == "numFmt") codes[id] = element.get_attribute("formatCode");
                 if (element.name.ends_with("Xfs")) is_cell_style = element.name == "cellXfs";
                 if (element.name == "xf" && is_cell_style)
                   is_date_style_.push_back(is_date_format(id, codes[id]));
               }});
  }

  /// The text of a cell whose attributes are `type` and `style`, and whose stored value is `value`.
  [[nodiscard]] std::string format_cell(std::string_view type, std::size_t style,
                                        const std::string& value) const {
    if (type == "b") return value == "0" ? "FALSE" : "TRUE";
    if (type == "s") {
      const std::size_t index = parse_unsigned(value).value_or(strings_.size());
      if (index >= strings_.size())
        throw_input_error("{}: the workbook is corrupt: it has no string {}", source_,
                          quote_text(value));
      return strings_[index];
    }
    if (is_one_of(type, {"", "n"}) && style < is_date_style_.size() && is_date_style_[style]) {
      const double serial = parse_number(value, {}).value_or(kMissing);
      if (std::abs(serial) < 1e6) return format_serial_date(serial, is_1904_system_);
    }
    return value;
  }

  /// Moves `position` to the row or cell that `element` starts. Its reference is optional.
  void advance_position(const XmlElement& element, Cell& position) const {
    const std::string_view reference = element.get_attribute("r");
    const std::pair previous(position.row, position.column);
    if (element.name == "row") {
      position = {parse_unsigned(reference).value_or(position.row + 1), 0, {}};
    } else {
      std::size_t column = 0;
      for (const char c : reference.substr(0, 4))
        column = is_letter(c) ? 26 * column + c % 32 : column;
      position.column = reference.empty() ? position.column + 1 : column;
    }
    if (std::pair(position.row, position.column) <= previous || position.row == 0 ||
        position.row > kMaxSheetRows || position.column > kMaxSheetColumns) {
      throw_input_error("{}: the workbook is corrupt: the reference {} is out of order or range",
                        source_, quote_text(reference));
    }
  }

  /// The cells that have a value, in row-major order.
  std::vector<Cell> read_cells(const Sheet& sheet) {
    std::vector<Cell> cells;
    Cell position;
    RichText value;
    std::string type;
    std::size_t style = 0;
    bool has_formula = false;
    bool is_in_data = false;
    const auto start_element = [&](const XmlElement& element) {
      is_in_data = is_in_data || element.name == "sheetData";
      if (!is_in_data) return;
      value.start_element(element.name);
      if (element.name == "row" || element.name == "c") advance_position(element, position);
      if (element.name == "f") has_formula = true;
      if (element.name != "c") return;
      type = element.get_attribute("t");
      style = parse_unsigned(element.get_attribute("s")).value_or(0);
      has_formula = false;
    };
    const auto end_element = [&](std::string_view name, const std::string& text) {
      is_in_data = is_in_data && name != "sheetData";
      value.end_element(name, text);
      if (name == "v") value.text = text;
      if (!is_in_data || name != "c") return;
      if (value.text.empty() && has_formula && type != "str") {
        throw_input_error(
            "{}, row {}, column {}: the formula has no saved value. Open the workbook in a "
            "spreadsheet program and save it",
            format_variable_source(source_, sheet.name), position.row, position.column);
      }
      if (value.text.empty()) return;
      cells.push_back(
          {position.row, position.column, format_cell(type, style, std::exchange(value.text, {}))});
      if (type == "s") consume_bytes(cells.back().text.size());
    };
    parse_part(sheet.part, {start_element, end_element});
    return cells;
  }

  ZipArchive& archive_;
  std::string source_;
  std::vector<Sheet> sheets_;
  std::vector<std::string> strings_;
  std::vector<bool> is_date_style_;
  bool is_1904_system_ = false;
  std::size_t remaining_bytes_ = kMaxTextBytes;
};

}  // namespace

std::optional<Table> read_xlsx(const Input& input, const ReadOptions& options) {
  if (!is_zip_archive(input.bytes)) return std::nullopt;
  ZipArchive archive(input.bytes, input.source);
  if (archive.find(kWorkbookPart) == nullptr) return std::nullopt;
  Workbook workbook(archive, input.source);
  std::vector<std::string> all_names;
  for (const Workbook::Sheet& sheet : workbook.get_sheets()) all_names.push_back(sheet.name);
  const bool is_named = std::ranges::contains(all_names, options.variable);
  if (is_variable_requested(options) && !is_named) {
    throw_input_error("{}: there is no sheet {}.{}", input.source, quote_text(options.variable),
                      format_suggestion(options.variable, all_names));
  }
  std::string csv;
  std::vector<std::string> names;
  for (const Workbook::Sheet& sheet : workbook.get_sheets()) {
    if (is_named ? sheet.name != options.variable : sheet.is_hidden) continue;
    std::string text = workbook.convert_sheet_to_csv(sheet);
    if (text.empty()) continue;
    csv = std::move(text);
    names.push_back(sheet.name);
  }
  if (names.empty()) throw_input_error("{}: the sheet is empty", input.source);
  if (names.size() > 1) {
    throw_input_error("{}: several sheets could be the recording: {}. Choose one with --var",
                      input.source, format_list(names, 24));
  }
  ReadOptions text_options = options;
  text_options.text.separator = "comma";
  text_options.text.decimal = "point";
  text_options.text.encoding.clear();
  Table table =
      read_delimited_text(csv, text_options, format_variable_source(input.source, names[0]));
  table.variable = names.front();
  return table;
}

}  // namespace latdim::io
