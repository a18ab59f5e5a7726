#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <memory>

#include "core/messages.hpp"
#include "io/containers/matlab.hpp"

namespace latdim::io {
namespace {

constexpr std::size_t kFileHeaderBytes = 128;
constexpr int kMaxNestingDepth = 64;

enum ElementType : std::uint32_t { kMatrix = 14, kCompressed = 15 };
enum ArrayClass : std::uint32_t {
  kCell = 1,
  kStruct,
  kObject,
  kChar,
  kSparse,
  kDouble,
  kUint64 = 15
};

struct Element {
  std::uint32_t type;
  std::string_view bytes;
};

class Mat5Checker {
 public:
  Mat5Checker(bool big_endian, const std::string& source)
      : big_endian_(big_endian), source_(source) {}

  void check_variables(std::string_view rest) {
    for (variable_ = 1; !rest.empty(); ++variable_) {
      if (rest.find_first_not_of('\0') == std::string_view::npos) return;
      const Element element = consume_element(rest);
      if (element.type != kCompressed) {
        check_matrix(element, 0);
        continue;
      }
      const std::string decompressed = inflate_element(element.bytes);
      std::string_view inner = decompressed;
      check_matrix(consume_element(inner), 0);
    }
  }

 private:
  [[noreturn]] void throw_corrupt_file(std::string_view cause) const {
    throw_input_error("{}: the file is truncated or corrupt: in variable {}, {}", source_,
                      variable_, cause);
  }

  [[nodiscard]] std::uint32_t read_uint32(std::string_view bytes, std::size_t index) const {
    if (bytes.size() < 4 * index + 4) throw_corrupt_file("a header is truncated");
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < 4; ++i) {
      value =
          value << 8U | static_cast<unsigned char>(bytes[4 * index + (big_endian_ ? i : 3 - i)]);
    }
    return value;
  }

  Element consume_element(std::string_view& rest) const {
    const std::uint32_t tag = read_uint32(rest, 0);
    // A small element packs its size and up to four bytes into the tag.
    const bool small = tag >> 16U != 0;
    const std::size_t size = small ? tag >> 16U : read_uint32(rest, 1);
    const std::size_t start = small ? 4 : 8;
    if (size > rest.size() - start || (small && size > 4)) {
      throw_corrupt_file(
          std::format("{} bytes are declared and {} follow", size, rest.size() - start));
    }
    const Element element{tag & 0xFFFFU, rest.substr(start, size)};
    const std::size_t end = element.type == kCompressed ? start + size : (start + size + 7) / 8 * 8;
    rest.remove_prefix(std::min(end, rest.size()));
    return element;
  }

  [[nodiscard]] std::string inflate_element(std::string_view compressed) const {
    z_stream stream{};
    if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
    stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
    stream.avail_in = static_cast<uInt>(compressed.size());
    std::string bytes;
    std::array<char, 1 << 16> chunk{};
    for (int status = Z_OK; status != Z_STREAM_END;) {
      stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
      stream.avail_out = chunk.size();
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END)
        throw_corrupt_file("the compressed data cannot be decompressed");
      bytes.append(chunk.data(), chunk.size() - stream.avail_out);
      if (bytes.size() > 16 && bytes.size() - 16 > read_uint32(bytes, 1)) {
        throw_corrupt_file("the compressed data is longer than its header says");
      }
    }
    return bytes;
  }

  void check_matrix(const Element& matrix, int depth) const {
    if (matrix.type != kMatrix) throw_corrupt_file("an array is missing");
    if (depth > kMaxNestingDepth) throw_corrupt_file("cells or structs are nested too deeply");
    if (matrix.bytes.empty()) return;
    std::string_view rest = matrix.bytes;
    const std::uint32_t array_class = read_uint32(consume_element(rest).bytes, 0) & 0xFFU;
    if (array_class > kUint64) return;  // Function handles and objects, which are never read.
    const std::string_view sizes = consume_element(rest).bytes;
    if (sizes.size() < 8) throw_corrupt_file("an array has no shape");
    double count = 1;
    for (std::size_t axis = 0; axis < sizes.size() / 4; ++axis) count *= read_uint32(sizes, axis);
    consume_element(rest);  // The name.

    if (array_class == kCell) {
      check_members(rest, count, depth);
    } else if (array_class == kStruct || array_class == kObject) {
      if (array_class == kObject) consume_element(rest);
      const std::size_t name_size = read_uint32(consume_element(rest).bytes, 0);
      const std::size_t fields =
          consume_element(rest).bytes.size() / std::max<std::size_t>(name_size, 1);
      check_members(rest, count * static_cast<double>(fields), depth);
    } else if (array_class == kSparse) {
      while (!rest.empty()) consume_element(rest);
    } else if (array_class != kChar && count != 0) {
      static constexpr std::array<int, 14> kItemSizes = {0, 1, 1, 2, 2, 4, 4, 4, 0, 8, 0, 0, 8, 8};
      const Element values = consume_element(rest);
      if (values.type >= kItemSizes.size() ||
          count * kItemSizes[values.type] != static_cast<double>(values.bytes.size())) {
        throw_corrupt_file(std::format("{:.0f} values are declared and {} bytes follow", count,
                                       values.bytes.size()));
      }
    }
  }

  void check_members(std::string_view rest, double expected_count, int depth) const {
    std::size_t members = 0;
    for (; !rest.empty(); ++members) check_matrix(consume_element(rest), depth + 1);
    if (static_cast<double>(members) != expected_count) {
      throw_corrupt_file(
          std::format("{:.0f} members are declared and {} follow", expected_count, members));
    }
  }

  bool big_endian_;
  const std::string& source_;
  std::size_t variable_ = 0;
};

}  // namespace

void check_mat5(std::string_view bytes, const std::string& source) {
  const std::string_view order = bytes.size() < kFileHeaderBytes ? "" : bytes.substr(126, 2);
  if (order != "IM" && order != "MI")
    throw_input_error("{}: the MAT-file's header is truncated or corrupt", source);
  Mat5Checker(order == "MI", source).check_variables(bytes.substr(kFileHeaderBytes));
}

}  // namespace latdim::io
