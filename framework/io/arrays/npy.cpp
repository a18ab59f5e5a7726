#include "io/arrays/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <format>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/messages.hpp"
#include "core/strings.hpp"
#include "io/arrays/zip.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kMaxHeaderBytes = 1 << 16;

struct NpyHeader {
  std::string descriptor;
  char type = 0;
  std::size_t item_size = 0;
  bool swapped = false;
  bool column_major = false;
  std::vector<std::size_t> shape;
  std::size_t data_offset = 0;

  [[nodiscard]] bool is_numeric() const {
    return std::string_view("biuf").find(type) != std::string_view::npos;
  }
  [[nodiscard]] bool is_text() const { return type == 'U' || type == 'S'; }
};

/// The text after `key` in `header`, which is a Python dictionary literal. The description of a
/// record may contain the same word as a field name, but no colon follows it there.
std::string_view find_header_value(std::string_view header, std::string_view key,
                                   const std::string& source) {
  for (std::size_t at = header.find(key); at != std::string_view::npos;
       at = header.find(key, at + 1)) {
    const std::string_view rest = header.substr(at + key.size());
    if (!rest.starts_with('\'') && !rest.starts_with('"')) continue;
    if (const auto value = trim_whitespace(rest.substr(1)); value.starts_with(':'))
      return trim_whitespace(value.substr(1));
  }
  throw_input_error("{}: the .npy header has no '{}'", source, key);
}

std::vector<std::size_t> parse_shape(std::string_view text, const std::string& source) {
  const std::size_t close = text.find(')');
  if (!text.starts_with('(') || close == std::string_view::npos) {
    throw_input_error("{}: the shape in the .npy header is corrupt", source);
  }
  std::vector<std::string> sizes = split_string(text.substr(1, close - 1), ',');
  if (sizes.back().empty()) sizes.pop_back();
  std::vector<std::size_t> shape;
  for (std::string& size : sizes) {
    if (size.ends_with('L')) size.pop_back();  // Python 2
    const auto value = parse_unsigned(size);
    if (!value || shape.size() == 32)
      throw_input_error("{}: the shape in the .npy header is corrupt", source);
    shape.push_back(*value);
  }
  return shape;
}

NpyHeader parse_header(std::string_view bytes, const std::string& source) {
  if (!bytes.starts_with(kNpyMagic)) throw_input_error("{}: this is not a .npy array", source);
  const std::size_t start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
  if (bytes.size() < start) throw_input_error("{}: the file is truncated in its header", source);
  if (bytes[6] < 1 || bytes[6] > 3) throw_input_error("{}: the .npy version is unknown", source);
  std::size_t size = 0;
  for (std::size_t i = start; i-- > 8;) size = size * 256 + static_cast<unsigned char>(bytes[i]);
  if (size > bytes.size() - start)
    throw_input_error("{}: the file is truncated in its header", source);
  const std::string_view text = bytes.substr(start, size);

  NpyHeader header;
  header.data_offset = start + size;
  header.shape = parse_shape(find_header_value(text, "shape", source), source);
  const std::string_view order = find_header_value(text, "fortran_order", source);
  header.column_major = order.starts_with("True");
  if (!header.column_major && !order.starts_with("False")) {
    throw_input_error("{}: the order in the .npy header is corrupt", source);
  }
  const std::string_view type = find_header_value(text, "descr", source);
  if (type.starts_with('[')) {
    header.type = 'V';
    return header;
  }
  const std::size_t close = type.find_first_of("'\"", 1);
  if (close == std::string_view::npos || close < 3 || type.find_first_of("<>|=") != 1) {
    throw_input_error("{}: the type in the .npy header is corrupt", source);
  }
  header.descriptor = decode_text(type.substr(1, close - 1), "UTF-8", source);
  header.type = type[2];
  header.swapped = type[1] == (std::endian::native == std::endian::little ? '>' : '<');
  const std::size_t items = parse_unsigned(type.substr(3, close - 3)).value_or(0);
  header.item_size = std::min(items, kMaxHeaderBytes) * (header.type == 'U' ? 4 : 1);
  return header;
}

/// Describes a non-numeric data type and how to convert it.
std::string describe_unsupported_type(const NpyHeader& header) {
  switch (header.type) {
    case 'O':
      return "pickled Python objects, which are never loaded because that can run code. Save a "
             "numeric array, or one file for each trial";
    case 'c':
      return kComplexNumbers;
    case 'V':
      return "records with named fields. Convert them with "
             "numpy.lib.recfunctions.structured_to_unstructured";
    default:
      return std::format("values of type {}, which are not numeric", quote_text(header.descriptor));
  }
}

/// Returns the element count, after checking that `header` matches `file_size`.
std::size_t count_checked_values(const NpyHeader& header, std::size_t file_size,
                                 const std::string& source) {
  double expected_bytes = static_cast<double>(header.item_size);
  for (const std::size_t size : header.shape) expected_bytes *= static_cast<double>(size);
  const std::size_t actual_bytes = file_size - std::min(file_size, header.data_offset);
  if (expected_bytes != static_cast<double>(actual_bytes)) {
    throw_input_error("{}: the header declares {} ({:.0f} bytes), but {} follow. {}", source,
                      format_shape(header.shape), expected_bytes, actual_bytes,
                      expected_bytes > static_cast<double>(actual_bytes)
                          ? "The file is truncated or corrupt"
                          : "The file is corrupt, or several arrays were saved into it");
  }
  return count_values_within_limit(header.shape, source);
}

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 0x1F;
    const int fraction = bits & 0x3FF;
    const double size = exponent == 0   ? std::ldexp(fraction, -24)
                        : exponent < 31 ? std::ldexp(fraction + 1024, exponent - 25)
                        : fraction == 0 ? HUGE_VAL
                                        : std::nan("");
    return (bits >> 15) != 0 ? -size : size;
  }
};

template <typename Item>
bool try_convert_values(char type, const NpyHeader& header, const char* bytes,
                        std::vector<double>& values) {
  if (header.type != type || header.item_size != sizeof(Item)) return false;
  std::array<char, sizeof(Item)> raw{};
  for (double& value : values) {
    std::memcpy(raw.data(), bytes, raw.size());
    if (header.swapped) std::ranges::reverse(raw);
    value = static_cast<double>(std::bit_cast<Item>(raw));
    bytes += raw.size();
  }
  return true;
}

template <typename... Items>
bool try_convert_any(char type, const NpyHeader& header, const char* bytes,
                     std::vector<double>& values) {
  return (try_convert_values<Items>(type, header, bytes, values) || ...);
}

std::vector<std::string> parse_texts(std::string_view bytes, const std::string& source) {
  const NpyHeader header = parse_header(bytes, source);
  if (header.item_size == 0)
    throw_input_error("{}: the type in the .npy header is corrupt", source);
  const bool little = (std::endian::native == std::endian::little) != header.swapped;
  const char* encoding = header.type == 'S' ? "UTF-8" : little ? "UTF-32LE" : "UTF-32BE";
  std::vector<std::string> texts(count_checked_values(header, bytes.size(), source));
  for (std::size_t i = 0; i < texts.size(); ++i) {
    texts[i] =
        decode_text(bytes.substr(header.data_offset + i * header.item_size, header.item_size),
                    encoding, source);
    texts[i].erase(texts[i].find_last_not_of('\0') + 1);
  }
  return texts;
}

class Npz final : public Container {
 public:
  Npz(std::string_view bytes, std::string source)
      : source_(std::move(source)), archive_(bytes, source_) {
    for (const ZipEntry& entry : archive_.get_entries()) register_entry(entry);
    if (variables_.empty()) {
      throw_input_error(
          "{}: this zip archive holds neither .npy arrays nor a single table. Unpack it first",
          source_);
    }
  }

  [[nodiscard]] const std::vector<Variable>& get_variables() const override { return variables_; }

  std::vector<Array> read_arrays(const Variable& variable) override {
    std::vector<Array> result;
    result.push_back(parse_npy(read_whole_entry(variable), format_location(variable.name)));
    return result;
  }

  std::vector<std::string> read_texts(const Variable& variable) override {
    return parse_texts(read_whole_entry(variable), format_location(variable.name));
  }

 private:
  [[nodiscard]] std::string format_location(const std::string& name) const {
    return std::format("{}, array {}", source_, quote_text(name));
  }

  void register_entry(const ZipEntry& entry) {
    std::string name = entry.name;
    if (name == "content.xml" || name == "xl/workbook.bin") {
      throw_input_error("{}: this is a spreadsheet (ods or xlsb). Save it as xlsx or CSV", source_);
    }
    if (name.ends_with("data.pkl")) {
      throw_input_error("{}: this is a PyTorch file. Save the tensor with numpy.save", source_);
    }
    if (!name.ends_with(".npy")) return;
    name.resize(name.size() - 4);
    const NpyHeader header =
        parse_header(archive_.read_prefix(entry, kMaxHeaderBytes), format_location(name));
    Variable& variable = variables_.emplace_back();
    variable.name = name;
    variable.shape = header.shape;
    variable.kind = header.is_numeric() ? Variable::Kind::kNumbers
                    : header.is_text()  ? Variable::Kind::kTexts
                                        : Variable::Kind::kOther;
    variable.type = describe_unsupported_type(header);
    variable.may_be_recording = header.type == 'c';
    entries_.push_back({entry, header});
  }

  std::string read_whole_entry(const Variable& variable) {
    const Entry& entry = entries_[&variable - variables_.data()];
    count_checked_values(entry.header, entry.file.size, format_location(variable.name));
    return archive_.read_entry(entry.file);
  }

  struct Entry {
    ZipEntry file;
    NpyHeader header;
  };

  std::string source_;
  ZipArchive archive_;
  std::vector<Variable> variables_;
  std::vector<Entry> entries_;
};

}  // namespace

Array parse_npy(std::string_view bytes, const std::string& source) {
  const NpyHeader header = parse_header(bytes, source);
  if (!header.is_numeric() || header.item_size == 0) {
    throw_input_error("{}: it holds {}", source, describe_unsupported_type(header));
  }
  std::vector<double> values(count_checked_values(header, bytes.size(), source));
  const char* items = bytes.data() + header.data_offset;
  using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
  using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;
  if (!try_convert_any<double, float, Half, long double>('f', header, items, values) &&
      !try_convert_any<int8_t, int16_t, int32_t, int64_t>('i', header, items, values) &&
      !try_convert_any<uint8_t, uint16_t, uint32_t, uint64_t>('u', header, items, values) &&
      !try_convert_any<uint8_t>('b', header, items, values)) {
    throw_input_error("{}: the type {} is unknown. Save it as float64", source,
                      quote_text(header.descriptor));
  }
  if (header.column_major) return convert_column_major(header.shape, std::move(values));
  return {header.shape, std::move(values)};
}

Array read_npy_file(const std::string& path) {
  return parse_npy(FileBytes(path).view(), get_display_name(path));
}

std::unique_ptr<Container> open_npz(std::string_view bytes, const std::string& source) {
  return std::make_unique<Npz>(bytes, source);
}

}  // namespace latdim::io
